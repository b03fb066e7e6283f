package allocate

import "slices"

// layout holds discrete choices, which leave a linear program. Its methods
// return changed copies.
type layout struct {
	// domain holds the nodes that each operator may still use.
	domain [][]int
	// kept holds the nodes that each operator is taken to use, which count
	// against its MaxNodes and whose StartCost is sunk.
	kept [][]int
	// paid marks the nodes whose price is sunk.
	paid []bool
	// about, if set, holds shares about which shuffles that they split at both ends
	// are made linear. The relaxation is then an estimate, and gives no bound.
	about [][]Share
}

// root returns the layout in which nothing is decided.
func (s *relaxer) root() layout {
	return layout{domain: s.domain, kept: make([][]int, len(s.Operators)), paid: s.paid}
}

// banning keeps an operator off nodes.
func (l layout) banning(i int, banned func(node int) bool) layout {
	l.domain = replaced(l.domain, i, filter(l.domain[i], func(n int) bool { return !banned(n) }))
	return l
}

// keeping takes an operator that may use so many nodes to use one.
func (l layout) keeping(i, node, most int) layout {
	kept := append(slices.Clone(l.kept[i]), node)
	slices.Sort(kept)
	if l.kept = replaced(l.kept, i, kept); len(kept) == most {
		return l.banning(i, func(n int) bool { return !slices.Contains(kept, n) })
	}
	return l
}

// closing keeps all operators off nodes.
func (l layout) closing(nodes []int) layout {
	l.domain = slices.Clone(l.domain)
	for i, domain := range l.domain {
		l.domain[i] = filter(domain, func(n int) bool { return !contains(nodes, n) })
	}
	return l
}

func (l layout) paying(node int) layout {
	l.paid = replaced(l.paid, node, true)
	return l
}

// orbit returns a node with its twins that the layout does not tell from it. A
// plan that uses any of them has a mirror image that uses the node.
func (l layout) orbit(node int, twins []int) []int {
	return filter(twins, func(t int) bool {
		for i := range l.domain {
			if contains(l.domain[i], t) != contains(l.domain[i], node) || contains(l.kept[i], t) != contains(l.kept[i], node) {
				return false
			}
		}
		return l.paid[t] == l.paid[node]
	})
}

// hash identifies a layout's domains.
func (l layout) hash() uint64 {
	const prime = 0x100000001b3
	h := uint64(0xcbf29ce484222325) + uint64(len(l.about))
	for _, lists := range [][][]int{l.domain, l.kept} {
		for _, nodes := range lists {
			for _, n := range nodes {
				h = (h ^ uint64(n+1)) * prime
			}
			h = (h ^ h>>29) * prime
		}
	}
	return h
}
