package allocate

import (
	"fmt"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// Diagnose returns every cause that it can prove for which no placement exists,
// each a sentence that names the operators, the resource or rule, and the
// shortfall. Where counting finds none it searches, for a fraction of a second at
// most. An empty answer does not prove that a placement exists.
func (p *Problem) Diagnose() []string {
	if causes := (diagnosis{problem.NewIndex(p.core())}).causes(); causes != nil {
		return causes
	}
	if cause := p.conflict(); cause != "" {
		return []string{cause}
	}
	return nil
}

// diagnosis words why a problem has no solution.
type diagnosis struct{ *problem.Index }

// causes returns what simple counting proves.
func (m diagnosis) causes() []string {
	causes := m.fixedCauses()
	for _, i := range m.Movable {
		causes = append(causes, m.operatorCauses(i)...)
	}
	causes = append(causes, m.capacityCauses()...)
	causes = append(causes, m.apartCauses()...)
	for _, s := range m.Streams {
		from, to := m.Domain[s.From], m.Domain[s.To]
		if len(from) > 0 && len(to) > 0 && !m.Reachable(from, to) {
			causes = append(causes, fmt.Sprintf("%s (on %s) cannot send to %s (on %s): those nodes cannot reach each other",
				m.Operators[s.From].Name, m.NodeNames(from), m.Operators[s.To].Name, m.NodeNames(to)))
		}
	}
	return causes
}

// fixedCauses finds the nodes that Fixed operators overfill.
func (m diagnosis) fixedCauses() []string {
	var causes []string
	for n, room := range m.Room {
		var short []shortage
		for d := range m.Dimensions {
			free := max(m.Nodes[n].Free[d], 0)
			if room[d] >= -m.Slack(n, d) {
				continue
			}
			short = append(short, shortage{d, -room[d], func(dimension Dimension) string {
				held := lists.Filter(lists.UpTo(len(m.Operators)), func(i int) bool { return problem.FractionOn(m.Fixed[i], n) > 0 && m.Demand(i, d) > 0 })
				return fmt.Sprintf("%s must stay on %s and %s %s", m.OperatorNames(held), m.Nodes[n].Name,
					problem.Agree(len(held), "needs", "need"), dimension.Shortfall(free-room[d], "it has", free))
			}})
		}
		causes = append(causes, m.worstOf(short)...)
	}
	return causes
}

// operatorCauses finds why an operator would not fit even beside the Fixed ones alone.
func (m diagnosis) operatorCauses(i int) []string {
	op := &m.Operators[i]
	if len(m.Eligible[i]) == 0 {
		return []string{op.Name + " has no node that it may run on"}
	}
	if m.reach(i, m.Domain[i]) >= 1-2*problem.CapacityTolerance {
		return nil
	}
	var short []shortage
	count := min(op.MostNodes(), len(m.Eligible[i]))
	for d, demand := range op.Demand {
		free := lists.SumOfLargest(m.Eligible[i], count, func(n int) float64 { return max(m.Room[n][d], 0) })
		if !problem.Fits(demand, free, problem.CapacityTolerance) {
			short = append(short, shortage{d, demand - free, func(dimension Dimension) string {
				return op.Name + m.limitOf(i) + " needs " + dimension.Shortfall(demand, m.holders(i, count), free)
			}})
		}
	}
	causes := m.worstOf(short)
	if reach := m.reach(i, m.Eligible[i]); causes == nil && reach < 1-2*problem.CapacityTolerance {
		causes = append(causes, fmt.Sprintf("%s%s needs several resources together, and %s room for %s of it: short by %s",
			op.Name, m.limitOf(i), m.holders(i, count), problem.Percent(reach), problem.Percent(1-reach)))
	}
	if causes == nil {
		var others []int
		for _, r := range m.Separations[i] {
			if m.Fixed[r.Other] != nil {
				others = append(others, r.Other)
			}
		}
		causes = append(causes, fmt.Sprintf("%s must be apart from %s, which leaves room for %s of it",
			op.Name, m.OperatorNames(others), problem.Percent(m.reach(i, m.Domain[i]))))
	}
	return causes
}

// reach returns how much of an operator its best choice among nodes could hold.
func (m diagnosis) reach(i int, nodes []int) float64 {
	portion := func(n int) float64 { return m.Portion(i, m.Room[n], n) }
	held, most := 0.0, m.Operators[i].MostNodes()
	for k, n := range nodes {
		if held += portion(n); portion(n) == 1 || (held >= 1 && k < most) {
			return 1
		}
	}
	return lists.SumOfLargest(nodes, most, portion)
}

// limitOf words the rule that limits an operator's nodes, to follow its name.
func (m diagnosis) limitOf(i int) string {
	switch op := &m.Operators[i]; {
	case op.MostNodes() >= len(m.Eligible[i]):
		return ""
	case op.Split:
		return fmt.Sprintf(", with max_nodes %d,", op.MaxNodes)
	}
	return ", which cannot be split,"
}

// holders words the best count of an operator's nodes, with a verb.
func (m diagnosis) holders(i, count int) string {
	switch {
	case count == len(m.Eligible[i]):
		return m.nodesHave(m.Eligible[i])
	case count == 1:
		return "the best node that it may use has"
	}
	return fmt.Sprintf("the %d best nodes that it may use have", count)
}

func (m diagnosis) nodesHave(nodes []int) string {
	return m.NodeNames(nodes) + problem.Agree(len(nodes), " has", " together have")
}
