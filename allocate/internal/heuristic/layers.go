package heuristic

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// ConstructByLayer builds a plan that scales out. The first layer is all that must be on the
// nodes at any time: the operators that always run, and the lightest of those that are nested.
// Each further layer adds what the next heavier ones need beyond that. A layer is a problem
// without periods, which solve places in the room that is left.
func (s *Search) ConstructByLayer(solve func(*anytime.State)) {
	f, layers := s.newFilling(s.Fixed), s.layers()
	for k, layer := range layers {
		operators := lists.Filter(layer, func(i int) bool { return f.left[i] > problem.Residue })
		if len(operators) == 0 {
			continue
		}
		index, placed := f.layer(operators)
		e, sub := anytime.NewState(index, s.Budget, nil).Restrict(problem.Solution{Shares: placed}, operators, s.Union(operators, s.Domain))
		if s.Budget.Within(s.Budget.Left()/int64(len(layers)-k), func() { solve(sub) }); sub.Best == nil {
			return
		}
		e.Paste(problem.Solution{Shares: placed}, sub.Best)
		for _, i := range operators {
			left := f.left[i]
			for _, share := range placed[i] {
				f.add(i, share.Node, left*share.Fraction)
			}
		}
	}
	s.Evaluate(f.shares)
}

// layers groups the movable operators by how many nested ones are lighter, in that order.
func (s *Search) layers() [][]int {
	lighter := make([]int, len(s.Operators))
	for _, i := range s.Movable {
		for _, heavy := range s.Implied[i] {
			lighter[heavy.Operator]++
		}
	}
	order := slices.SortedStableFunc(slices.Values(s.Movable), func(a, b int) int { return lighter[a] - lighter[b] })
	return lists.GroupBy(order, func(i int) int { return lighter[i] })
}

// layer states the problem of placing what is left of some operators, with all that they
// imply. It also returns the shares of those that are placed in full, which need nothing in it.
func (f *filling) layer(operators []int) (*problem.Index, [][]problem.Share) {
	p := problem.Problem{Dimensions: f.Dimensions, RTT: f.RTT, Egress: f.Egress, Nodes: slices.Clone(f.Nodes), Operators: slices.Clone(f.Operators)}
	for n := range p.Nodes {
		p.Nodes[n].Free, p.Nodes[n].Price, p.Nodes[n].PriceIn = f.room[n], 0, nil
		for term := range f.Terms() {
			if charge := f.ChargeOf(term, n); !f.paid[charge] {
				p.Nodes[n].Price += f.Charge(charge)
			}
		}
	}
	placed, part := make([][]problem.Share, len(p.Operators)), make([]float64, len(p.Operators))
	for i := range p.Operators {
		op := &p.Operators[i]
		op.Demand, op.During = nil, nil
		if lists.Contains(operators, i) {
			op.Demand, part[i] = make([]float64, len(p.Dimensions)), f.left[i]
			lists.AddScaled(op.Demand, f.Footprint[i], f.left[i])
		} else if f.left[i] <= problem.Residue {
			placed[i], part[i] = f.shares[i], 1
		}
	}
	for _, stream := range f.Streams {
		if scale := min(part[stream.From], part[stream.To]); scale > 0 {
			stream.Weight, stream.Rate = scale*stream.Weight, scale*stream.Rate
			p.Streams = append(p.Streams, stream)
		}
	}
	p.Apart = lists.Filter(f.Apart, func(rule problem.Apart) bool { return part[rule.A] > 0 && part[rule.B] > 0 })
	return problem.NewIndex(&p), placed
}
