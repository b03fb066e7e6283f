package allocate

import "slices"

// tangles reports whether shares split a shuffle at both ends, so that the
// relaxation takes it for cheaper than it is.
func (s *relaxer) tangles(stream Stream, shares [][]Share) bool {
	from, to := stream.From, stream.To
	return stream.Routing == Shuffle && len(shares[from]) > 1 && len(shares[to]) > 1 && s.fixed[from] == nil && s.fixed[to] == nil
}

// tangled reports whether any stream [Solver.tangles].
func (s *relaxer) tangled(shares [][]Share) bool {
	return slices.ContainsFunc(s.Streams, func(stream Stream) bool { return s.tangles(stream, shares) })
}

// untangle improves a tangled plan. A shuffle's cost is linear in either end, so
// it moves each towards where the other is, for as long as that pays.
func (s *relaxer) untangle(l layout, c *candidate) *candidate {
	for {
		l.about = c.Shares
		next := s.dive(l, c.Cost*(1-minGain), shortDive, c.mix).found
		if next == nil {
			return c
		}
		c = next
	}
}

// splitOnTangle returns new layouts that each take one end of the heaviest tangled
// shuffle off one of its nodes.
func (r *relaxation) splitOnTangle(shares [][]Share) []layout {
	var heaviest Stream
	for _, s := range r.Streams {
		if s.Weight > heaviest.Weight && r.tangles(s, shares) {
			heaviest = s
		}
	}
	if heaviest.Weight == 0 {
		return nil
	}
	var children []layout
	for _, i := range []int{heaviest.From, heaviest.To} {
		for _, s := range shares[i] {
			if child := r.layout.banning(i, is(s.Node)); !r.untangled[child.hash()] {
				r.untangled[child.hash()], children = true, append(children, child)
			}
		}
	}
	return children
}
