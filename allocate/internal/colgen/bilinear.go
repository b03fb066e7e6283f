package colgen

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
)

// isBilinear reports whether shares split a shuffle at both ends, so that the
// relaxation takes it for cheaper than it is.
func (s *Solver) isBilinear(stream problem.Stream, shares [][]problem.Share) bool {
	from, to := stream.From, stream.To
	return stream.Routing == problem.Shuffle && len(shares[from]) > 1 && len(shares[to]) > 1 && s.Fixed[from] == nil && s.Fixed[to] == nil
}

// HasBilinear reports whether shares make any shuffle bilinear.
func (s *Solver) HasBilinear(shares [][]problem.Share) bool {
	return slices.ContainsFunc(s.Streams, func(stream problem.Stream) bool { return s.isBilinear(stream, shares) })
}

// alternate improves a bilinear plan. A shuffle's cost is linear in either end, so
// it moves each towards where the other is, for as long as that pays.
func (s *Solver) alternate(l Branching, c *Plan) *Plan {
	for {
		l.About = c.Shares
		next := s.Dive(l, c.Cost*(1-anytime.MinGain), ShortDive, c.Mix).Found
		if next == nil {
			return c
		}
		c = next
	}
}

// holdOneEnd looks for a plan near a mix whose bilinear shuffles break a limit, or returns
// nil. With one end of each held at its shares, the relaxation knows their true flows.
func (s *Solver) holdOneEnd(r *relaxation, solved *Mix, cutoff float64) *Plan {
	var best *Plan
	for side := 0; s.LimitsFlows() && r.branching.About == nil && side < 2; side++ {
		l, changed := r.branching, false
		l.Held = slices.Clone(r.held)
		for _, stream := range s.Streams {
			if s.isBilinear(stream, solved.shares) && l.Held[stream.From] == nil && l.Held[stream.To] == nil {
				i := [2]int{stream.From, stream.To}[side]
				l.Held[i], changed = solved.shares[i], true
			}
		}
		if !changed {
			break
		}
		if found := s.Dive(l, cutoff, ShortDive, solved).Found; found != nil {
			best, cutoff = found, found.Cost
		}
	}
	return best
}

// splitOnBilinear returns new branchings that each take one end of the heaviest bilinear
// shuffle off one of its nodes.
func (r *relaxation) splitOnBilinear(shares [][]problem.Share) []Branching {
	var heaviest problem.Stream
	for _, s := range r.Streams {
		if s.Weight > heaviest.Weight && r.isBilinear(s, shares) {
			heaviest = s
		}
	}
	if heaviest.Weight == 0 {
		return nil
	}
	var children []Branching
	for _, i := range []int{heaviest.From, heaviest.To} {
		for _, s := range shares[i] {
			if child := r.branching.banning(i, is(s.Node)); !r.bilinearTried[child.Hash()] {
				r.bilinearTried[child.Hash()], children = true, append(children, child)
			}
		}
	}
	return children
}
