package query

import (
	"maps"
	"slices"
	"strings"
)

// checkReuse checks that a reused vertex stands for one that runs, computes the
// same stream in the same way, and is where the placement says.
func (a *checkRun) checkReuse(c *placedCircuit, v *Vertex) {
	op := c.placed[v.Name]
	for _, feed := range v.Inputs {
		if c.placed[feed.From].Reuses == "" {
			a.failf("%s is reused, but its input %s is not", c.path(v), feed.From)
		}
	}
	name, operator, _ := strings.Cut(op.Reuses, "/")
	provider := a.provider(name)
	if provider == nil || provider.placed[operator] == nil || provider.placed[operator].Reuses != "" {
		a.failf("%s reuses %s, which does not run", c.path(v), op.Reuses)
		return
	}
	original, theirs := provider.placed[operator], provider.Vertex(operator)
	switch {
	case v.Fingerprint == "" || v.Fingerprint != theirs.Fingerprint || !slices.Equal(c.inputFingerprints(v), provider.inputFingerprints(theirs)):
		a.failf("%s reuses %s, which does not compute the same stream", c.path(v), op.Reuses)
	case !within(op.Shares, original.Shares, Tolerance) || !maps.EqualFunc(op.Slots, original.Slots, slices.Equal):
		a.failf("%s reuses %s, but not its shares and slots", c.path(v), op.Reuses)
	}
}

// inputFingerprints identifies a vertex's inputs after rewriting. A filter that changed
// places keeps its fingerprint, but not its output.
func (c *placedCircuit) inputFingerprints(v *Vertex) []string {
	fingerprints := make([]string, len(v.Inputs))
	for i, feed := range v.Inputs {
		fingerprints[i] = c.Vertex(feed.From).Fingerprint
	}
	slices.Sort(fingerprints)
	return fingerprints
}

func (a *checkRun) provider(name string) *placedCircuit {
	if _, seen := a.circuits[name]; !seen && a.Provider != nil {
		if q, p, found := a.Provider(name); found {
			a.circuits[name], _ = placeCircuit(q, p) // nil counts as not running
		}
	}
	return a.circuits[name]
}
