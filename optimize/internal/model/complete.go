package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
)

// Complete prices a set with each vertex where its plan has it, or says which rule that breaks.
func (b Builder) Complete(set logical.Set) (*Outcome, error) {
	var ids []int
	for _, p := range set {
		if err := b.checkPlaces(p); err != nil {
			return nil, err
		}
		for _, shares := range p.Shares {
			ids = append(ids, shares.Nodes()...)
		}
	}
	m := b.newModel(set, ids)
	if !m.Connect() {
		return nil, fmt.Errorf("the placement spans over %d sites", region.MaxSites)
	}
	u := m.unroll(true)
	solution, err := u.Complete(u.start(set))
	if err != nil {
		return nil, err
	}
	solution.Solver = "builtin"
	return u.outcome(solution), nil
}

// checkPlaces checks the rules that the problem holds only as each operator's candidates.
func (b Builder) checkPlaces(p *logical.Plan) error {
	q := p.Query
	if p.Shares == nil {
		return fmt.Errorf("%s has no place", q.Name)
	}
	for i, shares := range p.Shares {
		if !shares.Complete() {
			return b.missing(q, p.Circuit.Vertices[i].Name)
		}
	}
	for i, x := range p.Own() {
		fixed := q.Fixed(x)
		if fixed != nil && !slices.Equal(fixed.Nodes(), p.Shares[i].Nodes()) {
			return fmt.Errorf("%s is not on %s, where it is pinned", q.Path(x.Name), x.Pin)
		}
		for _, s := range p.Shares[i] {
			if n := b.View.Node(s.Node); fixed == nil && !q.Admits(b.View, x, s.Node) {
				return fmt.Errorf("%s may not be on %s: %s", q.Path(x.Name), n.Name, logical.Exclusion(x, n))
			}
		}
	}
	return nil
}

// missing says why a vertex does not run in full.
func (b Builder) missing(q *logical.Query, name string) error {
	if q.Running == nil {
		return fmt.Errorf("%s does not run", q.Name)
	}
	if origin := q.Reuses[name]; origin != "" {
		return fmt.Errorf("%s reuses %s, which is no longer on offer", q.Path(name), origin)
	}
	for _, op := range q.Running.Operators {
		for _, node := range slices.Sorted(maps.Keys(op.Shares)) {
			if _, known := b.View.ID(node); !known && op.Name == name {
				return fmt.Errorf("%s has a share on %s, which is gone", q.Path(name), node)
			}
		}
	}
	return fmt.Errorf("%s does not run in full", q.Path(name))
}
