package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// splitOnRule returns branchings that cover this one and exclude shares, the most
// promising first; or nil if shares break no rule.
func (r *relaxation) splitOnRule(shares [][]problem.Share) []Branching {
	worst, node, score := -1, -1, -1.0
	for i, held := range shares {
		if len(held) <= r.Operators[i].MostNodes() {
			continue
		}
		for _, s := range held {
			// The bulkiest go first, while the others can still make room.
			if sure := s.Fraction * (r.Bulk[i] + problem.Dust); sure > score && !lists.Contains(r.branching.Kept[i], s.Node) {
				worst, node, score = i, s.Node, sure
			}
		}
	}
	if worst >= 0 {
		return r.keepOrBan(worst, node)
	}
	for k := range r.Apart {
		rule := &r.Apart[k]
		if n, m, found := rule.Clash(shares[rule.A], shares[rule.B]); found {
			inside := func(node int) bool { return rule.DomainOf(node) == rule.DomainOf(n) }
			return r.banEither(shares, end{rule.A, n, inside}, end{rule.B, m, inside})
		}
	}
	for k, s := range r.Streams {
		if s.Routing == problem.Shuffle {
			for _, f := range problem.ProductFlows(shares[s.From], shares[s.To]) {
				if math.IsInf(r.flowCost(k, f.From, f.To), 1) {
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
func (r *relaxation) banEither(shares [][]problem.Share, a, b end) []Branching {
	if problem.FractionOn(shares[a.operator], a.node) > problem.FractionOn(shares[b.operator], b.node) {
		a, b = b, a
	}
	var children []Branching
	for _, e := range []end{a, b} {
		if r.held[e.operator] == nil {
			children = append(children, r.branching.banning(e.operator, e.banned))
		}
	}
	return children
}

func (r *relaxation) keepOrBan(i, node int) []Branching {
	orbit := r.orbit(node)
	r.Budget.Spend(20 * len(r.Class[node]) * len(r.Operators))
	return []Branching{
		r.branching.keeping(i, node, r.Operators[i].MostNodes()),
		r.branching.banning(i, func(n int) bool { return lists.Contains(orbit, n) }),
	}
}

// splitOnCharge is splitOnRule for the price or start cost that shares pay least
// of here. It also returns how much they leave unpaid in all.
func (r *relaxation) splitOnCharge(shares [][]problem.Share) (children []Branching, unpaid float64) {
	// at is a node for an operator's start cost, and a charge where there is no operator.
	worst, at, most, mostlyPaid := -1, -1, r.Tolerance()/16, false
	owe := func(i, n int, due, paid float64) {
		if unpaid += max(due-paid, 0); due-paid > most {
			worst, at, most, mostlyPaid = i, n, due-paid, paid > due/4
		}
	}
	paid := make([]float64, len(r.slope))
	for i, held := range shares {
		for k := 0; r.held[i] == nil && k < len(held); k++ {
			n := held[k].Node
			for term, charge := range r.Charges(i, n) {
				paid[charge] += held[k].Fraction * r.slope[charge] * r.BulkIn[term][i]
			}
			if due := r.Operators[i].HostingCost(n, 0); due > 0 && r.Splits(i) && !lists.Contains(r.branching.Kept[i], n) {
				owe(i, n, due, due*held[k].Fraction/r.Portion(i, r.room[n], n))
			}
		}
	}
	for charge, incurred := range r.Incurred(shares) {
		if incurred && !r.branching.Paid[charge] {
			owe(-1, charge, r.Charge(charge), paid[charge])
		}
	}
	switch {
	case at < 0:
		return nil, unpaid
	case worst >= 0:
		children = r.keepOrBan(worst, at)
	default:
		term, node := at/len(r.Nodes), at%len(r.Nodes)
		incurs := func(i int) bool { return r.Operators[i].Incurs(term) }
		children = []Branching{r.branching.paying(at), r.branching.closing(r.orbit(node), incurs)}
	}
	if !mostlyPaid {
		slices.Reverse(children)
	}
	return children, unpaid
}
