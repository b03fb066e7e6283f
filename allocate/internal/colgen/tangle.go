package colgen

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
)

// tangles reports whether shares split a shuffle at both ends, so that the
// relaxation takes it for cheaper than it is.
func (s *Solver) tangles(stream problem.Stream, shares [][]problem.Share) bool {
	from, to := stream.From, stream.To
	return stream.Routing == problem.Shuffle && len(shares[from]) > 1 && len(shares[to]) > 1 && s.Fixed[from] == nil && s.Fixed[to] == nil
}

// Tangled reports whether any stream [Solver.tangles].
func (s *Solver) Tangled(shares [][]problem.Share) bool {
	return slices.ContainsFunc(s.Streams, func(stream problem.Stream) bool { return s.tangles(stream, shares) })
}

// untangle improves a tangled plan. A shuffle's cost is linear in either end, so
// it moves each towards where the other is, for as long as that pays.
func (s *Solver) untangle(l Branching, c *Plan) *Plan {
	for {
		l.About = c.Shares
		next := s.Dive(l, c.Cost*(1-anytime.MinGain), ShortDive, c.Mix).Found
		if next == nil {
			return c
		}
		c = next
	}
}

// splitOnTangle returns new layouts that each take one end of the heaviest tangled
// shuffle off one of its nodes.
func (r *relaxation) splitOnTangle(shares [][]problem.Share) []Branching {
	var heaviest problem.Stream
	for _, s := range r.Streams {
		if s.Weight > heaviest.Weight && r.tangles(s, shares) {
			heaviest = s
		}
	}
	if heaviest.Weight == 0 {
		return nil
	}
	var children []Branching
	for _, i := range []int{heaviest.From, heaviest.To} {
		for _, s := range shares[i] {
			if child := r.layout.banning(i, is(s.Node)); !r.untangled[child.Hash()] {
				r.untangled[child.Hash()], children = true, append(children, child)
			}
		}
	}
	return children
}
