package allocate

import (
	"math"
	"slices"
)

// splitOnRule returns layouts that cover this one and exclude shares, the most
// promising first; or nil if shares break no rule.
func (r *relaxation) splitOnRule(shares [][]Share) []layout {
	worst, node, score := -1, -1, -1.0
	for i, held := range shares {
		if len(held) <= r.Operators[i].mostNodes() {
			continue
		}
		for _, s := range held {
			// The bulkiest go first, while the others can still make room.
			if sure := s.Fraction * (r.bulk[i] + dust); sure > score && !contains(r.layout.kept[i], s.Node) {
				worst, node, score = i, s.Node, sure
			}
		}
	}
	if worst >= 0 {
		return r.keepOrBan(worst, node)
	}
	for k := range r.Apart {
		rule := &r.Apart[k]
		if n, m, found := rule.clash(shares[rule.A], shares[rule.B]); found {
			inside := func(node int) bool { return rule.domain(node) == rule.domain(n) }
			return r.banEither(shares, end{rule.A, n, inside}, end{rule.B, m, inside})
		}
	}
	for _, s := range r.Streams {
		if s.Routing == Shuffle {
			for _, f := range productFlows(shares[s.From], shares[s.To]) {
				if math.IsInf(r.rtt(f.From, f.To), 1) {
					return r.banEither(shares, end{s.From, f.From, is(f.From)}, end{s.To, f.To, is(f.To)})
				}
			}
		}
	}
	return nil
}

// end is one side of a clash: an operator, its node, and the nodes to ban it from.
type end struct {
	operator, node int
	banned         func(node int) bool
}

func is(node int) func(int) bool { return func(n int) bool { return n == node } }

// banEither bans first the end with the smaller share.
func (r *relaxation) banEither(shares [][]Share, a, b end) []layout {
	if fractionOn(shares[a.operator], a.node) > fractionOn(shares[b.operator], b.node) {
		a, b = b, a
	}
	var children []layout
	for _, e := range []end{a, b} {
		if r.held[e.operator] == nil {
			children = append(children, r.layout.banning(e.operator, e.banned))
		}
	}
	return children
}

func (r *relaxation) keepOrBan(i, node int) []layout {
	orbit := r.layout.orbit(node, r.twins[node])
	r.budget.spend(20 * len(r.twins[node]) * len(r.Operators))
	return []layout{
		r.layout.keeping(i, node, r.Operators[i].mostNodes()),
		r.layout.banning(i, func(n int) bool { return contains(orbit, n) }),
	}
}

// splitOnCharge is splitOnRule for the price or start cost that shares pay least
// of here. It also returns how much they leave unpaid in all.
func (r *relaxation) splitOnCharge(shares [][]Share) (children []layout, unpaid float64) {
	worst, node, most, mostlyPaid := -1, -1, r.tolerance()/16, false
	owe := func(i, n int, due, paid float64) {
		if unpaid += max(due-paid, 0); due-paid > most {
			worst, node, most, mostlyPaid = i, n, due-paid, paid > due/4
		}
	}
	paid := make([]float64, len(r.Nodes))
	for i, held := range shares {
		for k := 0; r.held[i] == nil && k < len(held); k++ {
			n := held[k].Node
			paid[n] += held[k].Fraction * r.slope[n] * r.bulk[i]
			if due := r.Operators[i].hostingCost(n, 0); due > 0 && r.splits(i) && !contains(r.layout.kept[i], n) {
				owe(i, n, due, due*held[k].Fraction/r.portion(i, r.room[n], n))
			}
		}
	}
	for n, used := range r.used(shares) {
		if used && !r.layout.paid[n] {
			owe(-1, n, r.Nodes[n].Price, paid[n])
		}
	}
	switch {
	case node < 0:
		return nil, unpaid
	case worst >= 0:
		children = r.keepOrBan(worst, node)
	default:
		children = []layout{r.layout.paying(node), r.layout.closing(r.layout.orbit(node, r.twins[node]))}
	}
	if !mostlyPaid {
		slices.Reverse(children)
	}
	return children, unpaid
}
