package homogeneous

import "slices"

// node is a part of the search space. Its children share its slices, so only the
// thread that solves it may change them, after it has made them its own.
type node struct {
	bound  float64
	isRoot bool
	// Its placements use between least and most servers.
	least, most int
	// together and apart hold, for each whole operator, those that must share its
	// server, itself included, and those that must not.
	together, apart []mask

	// The rest is what its parent learnt.

	// blocks holds the blocks of each leader: the first whole operator on a server.
	blocks  [][]block
	columns []*column
	// duals are the prices of the master's rows that gave the best bound.
	duals []float64
}

// Bound implements [bestfirst.Node].
func (n *node) Bound() float64 { return n.bound }

func (s *search) root() *node {
	n := &node{
		isRoot: true, bound: s.price * float64(s.fewest), least: s.fewest, most: s.servers,
		together: make([]mask, s.whole), apart: make([]mask, s.whole), duals: make([]float64, s.mergedRow(s.dims)),
	}
	n.duals[s.atLeastRow()] = s.price
	blank := s.newCertificate(nil)
	for i := range s.whole {
		n.together[i] = bit(i)
		if i < s.pinned {
			n.apart[i] = below(s.pinned) &^ bit(i)
		}
		n.blocks = append(n.blocks, []block{{in: bit(i), out: below(i), certificate: blank}})
	}
	return n
}

func (n *node) child() *node {
	c := *n
	c.isRoot = false
	c.together, c.apart = slices.Clone(n.together), slices.Clone(n.apart)
	return &c
}

// join puts whole operators a and b on one server.
func (n *node) join(a, b int) {
	class, others := n.together[a]|n.together[b], n.apart[a]|n.apart[b]
	for i := range class.all() {
		n.together[i] = class
	}
	n.part(class, others)
}

// part keeps the operators of a away from those of b.
func (n *node) part(a, b mask) {
	for i := range a.all() {
		n.apart[i] |= b
	}
	for i := range b.all() {
		n.apart[i] |= a
	}
}

// allows reports whether one server may hold exactly these whole operators.
func (n *node) allows(whole mask) bool {
	for i := range whole.all() {
		if n.together[i]&^whole != 0 || n.apart[i]&whole != 0 {
			return false
		}
	}
	return true
}

// narrow adds to b what follows from n's rules and from capacity, and reports
// whether any server is left in it.
func (f *filler) narrow(n *node, b *block) bool {
	for i := range b.in.all() {
		b.in |= n.together[i]
		b.out |= n.apart[i]
	}
	f.load(f.sizes, set{b.in})
	if b.in&b.out != 0 || !f.fits(f.sizes, 0) {
		return false
	}
	for i := range (below(f.whole) &^ b.in &^ b.out).all() {
		if n.together[i]&b.out != 0 || !f.fits(f.sizes, n.together[i]) {
			b.out |= bit(i)
		}
	}
	f.steps += 4 * f.whole
	return true
}
