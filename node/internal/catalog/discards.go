package catalog

import (
	"cmp"
	"fmt"

	"github.com/settle/settle/query"
)

// Discards says whose state is lost if spec replaces d. With next, the deployment that
// realises spec, it also finds what the plan loses, such as a shared operator that it leaves.
func (d *Deployment) Discards(spec query.Query, next *Deployment) (warnings []string) {
	if spec.OnMove == query.Restart {
		return nil // the engine restores state by its own rules
	}
	edited := map[string]query.Operator{}
	for _, op := range spec.Operators {
		edited[op.Name] = op
	}
	told := map[string]bool{}
	for _, op := range d.Placed().Operators {
		was := d.Declared(op)
		// A step that is dropped passes on what it holds.
		if told[was.Name] || !holdsState(was) || op.StepOf != "" {
			continue
		}
		why := whyDiscarded(was, edited)
		if _, goesOn := next.Find(d.IDs[op.Name]); why == "" && next != nil && !goesOn {
			why = "its copy " + op.Name + " loses its input"
			if _, named := next.IDs[op.Name]; named {
				why = "it changes over to or from an operator that other queries share"
			}
		}
		if why != "" {
			told[was.Name] = true
			warnings = append(warnings, fmt.Sprintf("operator %s/%s loses its state, since %s", spec.Name, was.Name, why))
		}
	}
	return warnings
}

// holdsState goes by an operator's kind too, since few queries declare their state's size.
func holdsState(op query.Operator) bool {
	return op.State > 0 || op.Distribution == query.Keyed || op.Kind == query.Aggregate || op.Kind == query.Join
}

// whyDiscarded returns the edit that an operator's state does not outlast, or nothing.
func whyDiscarded(was query.Operator, edited map[string]query.Operator) string {
	is, kept := edited[was.Name]
	changes := func(d query.Distribution) bool { return (was.Distribution == d) != (is.Distribution == d) }
	switch {
	case !kept:
		return "it is removed or renamed"
	case changes(query.Keyed) || changes(query.PerInput):
		return fmt.Sprintf("its distribution changes from %s to %s", cmp.Or(was.Distribution, query.Single), cmp.Or(is.Distribution, query.Single))
	case was.Key != is.Key:
		return fmt.Sprintf("its key changes from %q to %q", was.Key, is.Key)
	}
	return ""
}
