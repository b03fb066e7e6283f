package colgen

import (
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// Branching holds discrete choices, which leave a linear program. Its methods
// return changed copies.
type Branching struct {
	// Domain holds the nodes that each operator may still use.
	Domain [][]int
	// Kept holds the nodes that each operator is taken to use, which count
	// against its MaxNodes and whose StartCost is sunk.
	Kept [][]int
	// Paid marks the charges that are sunk.
	Paid []bool
	// Held holds the shares of the operators that may not change, and nil for the others.
	Held [][]problem.Share
	// Narrowings holds the choices made of when events arrive.
	Narrowings []problem.Narrowing
	// About, if set, holds shares about which shuffles that they split at both ends
	// are made linear. The relaxation is then an estimate, and gives no bound.
	About [][]problem.Share
}

// Root returns the branching in which nothing is decided.
func (s *Solver) Root() Branching {
	return Branching{Domain: s.Domain, Kept: make([][]int, len(s.Operators)), Paid: s.Paid, Held: s.Fixed}
}

// banning keeps an operator off nodes.
func (l Branching) banning(i int, banned func(node int) bool) Branching {
	l.Domain = lists.Replaced(l.Domain, i, lists.Filter(l.Domain[i], func(n int) bool { return !banned(n) }))
	return l
}

// keeping takes an operator that may use so many nodes to use one.
func (l Branching) keeping(i, node, most int) Branching {
	kept := append(slices.Clone(l.Kept[i]), node)
	slices.Sort(kept)
	if l.Kept = lists.Replaced(l.Kept, i, kept); len(kept) == most {
		return l.banning(i, func(n int) bool { return !slices.Contains(kept, n) })
	}
	return l
}

// closing keeps some operators off nodes.
func (l Branching) closing(nodes []int, affects func(operator int) bool) Branching {
	l.Domain = slices.Clone(l.Domain)
	for i, domain := range l.Domain {
		if affects(i) {
			l.Domain[i] = lists.Filter(domain, func(n int) bool { return !lists.Contains(nodes, n) })
		}
	}
	return l
}

func (l Branching) paying(charge int) Branching {
	l.Paid = lists.Replaced(l.Paid, charge, true)
	return l
}

// orbit returns a node with the others of its class that the branching does not tell
// from it. A plan that uses any of them has a mirror image that uses the node.
func (r *relaxation) orbit(node int) []int {
	l := r.branching
	return lists.Filter(r.Class[node], func(t int) bool {
		for term := range r.Terms() {
			if l.Paid[r.ChargeOf(term, t)] != l.Paid[r.ChargeOf(term, node)] {
				return false
			}
		}
		for i := range l.Domain {
			if lists.Contains(l.Domain[i], t) != lists.Contains(l.Domain[i], node) || lists.Contains(l.Kept[i], t) != lists.Contains(l.Kept[i], node) {
				return false
			}
		}
		timed := func(n problem.Narrowing) bool { return (n.Node == t) != (n.Node == node) }
		return !slices.ContainsFunc(l.Narrowings, timed)
	})
}

// Hash identifies a branching's domains.
func (l Branching) Hash() uint64 {
	const prime = 0x100000001b3
	h := uint64(0xcbf29ce484222325) + uint64(len(l.About))
	for _, lists := range [][][]int{l.Domain, l.Kept} {
		for _, nodes := range lists {
			for _, n := range nodes {
				h = (h ^ uint64(n+1)) * prime
			}
			h = (h ^ h>>29) * prime
		}
	}
	return h
}
