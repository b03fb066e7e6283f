package optimize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// Price returns the cost of Request.Running as it stands, priced as [Region.Solve]
// prices a plan. It returns an error if that breaks a rule, or lacks an operator.
func (r *Region) Price(m Measurements) (query.Breakdown, error) {
	v := r.view(m)
	o, err := v.asRunning(v.runningDraft())
	if err != nil {
		return query.Breakdown{}, err
	}
	plan, err := o.plan()
	return plan.Breakdown, err
}

// runningDraft returns the designs that run, or as near to them as the queries
// and the providers still allow.
func (v *view) runningDraft() draft {
	var d draft
	lenders := map[string]*lender{}
	for _, j := range v.region.jobs {
		design := v.runningDesign(j, lenders)
		d, lenders[j.query.Name] = append(d, design), newLender(design)
	}
	return d
}

// runningDesign returns a job's running design, with the shares that still run.
func (v *view) runningDesign(j *job, lenders map[string]*lender) *design {
	d := v.borrowAsRunning(j.design(j.kept), lenders, func(string) bool { return true })
	shape, _ := j.runningShape()
	own := merged(d.shape, without(shape, d.frozen))
	if circuit, err := j.written.Rewrite(own); err == nil {
		d.shape, d.circuit = own, circuit
	}
	d.parts = make([][]part, len(d.circuit.Vertices))
	for i, x := range d.circuit.Vertices {
		if loan, borrowed := d.borrowed[x.Name]; borrowed {
			d.parts[i] = loan.parts()
		} else {
			d.parts[i] = j.ran[x.Name]
		}
	}
	return d
}

// asRunning completes a draft of running designs, or says which rule it breaks.
func (v *view) asRunning(d draft) (*outcome, error) {
	for _, design := range d {
		for i, x := range design.circuit.Vertices {
			if !isWhole(design.parts[i]) {
				return nil, v.missing(design.job, x.Name)
			}
		}
	}
	return v.complete(d)
}

// missing says why a vertex does not run in full.
func (v *view) missing(j *job, name string) error {
	if j.running == nil {
		return fmt.Errorf("%s does not run", j.query.Name)
	}
	for _, op := range j.running.Operators {
		if op.Name != name {
			continue
		}
		if op.Reuses != "" {
			return fmt.Errorf("%s reuses %s, which is no longer on offer", j.path(name), op.Reuses)
		}
		for _, node := range slices.Sorted(maps.Keys(op.Shares)) {
			if _, known := v.world.ids[node]; !known {
				return fmt.Errorf("%s has a share on %s, which is gone", j.path(name), node)
			}
		}
	}
	return fmt.Errorf("%s does not run in full", j.path(name))
}

// complete prices a draft with each vertex where its design has it, or says which
// rule that breaks.
func (v *view) complete(d draft) (*outcome, error) {
	var ids []int
	for _, design := range d {
		if design.parts == nil {
			return nil, fmt.Errorf("%s has no place", design.job.query.Name)
		}
		for i, parts := range design.parts {
			x := &design.circuit.Vertices[i]
			_, borrowed := design.borrowed[x.Name]
			for _, p := range parts {
				ids = append(ids, p.node)
				if n := v.node(p.node); !borrowed && v.fixed(design.job, x) == nil && !design.job.admits(x, p.node, n) {
					return nil, fmt.Errorf("%s may not be on %s: %s", design.job.path(x.Name), n.Name, exclusion(x, n))
				}
			}
			if fixed := v.fixed(design.job, x); !borrowed && fixed != nil && !slices.Equal(nodesOf(fixed), nodesOf(parts)) {
				return nil, fmt.Errorf("%s is not on %s, where it is pinned", design.job.path(x.Name), x.Pin)
			}
		}
	}
	m := v.newModel(d, ids)
	if !m.connect() {
		return nil, fmt.Errorf("the placement spans over %d sites", largestGrid)
	}
	solution, err := m.Complete(m.startFrom(d.start()))
	if err != nil {
		return nil, err
	}
	solution.Solver = "builtin"
	return &outcome{m, solution}, nil
}

// exclusion words the rule by which a node does not admit a vertex.
func exclusion(x *query.Vertex, n *Node) string {
	var causes []string
	if !x.Operator.Accepts(n.Node) {
		causes = append(causes, "it lacks the label "+missingLabels(x.Operator, n.Node))
	}
	if causes == nil || n.Admission != Open && x.Pin == "" {
		causes = append(causes, "it takes no new work ("+n.closedBecause()+")")
	}
	return strings.Join(causes, "; ")
}
