package allocate

import (
	"fmt"
)

// Diagnose returns every cause that it can prove for which no placement exists,
// each a sentence that names the operators, the resource or rule, and the
// shortfall. Where counting finds none it searches, for a fraction of a second at
// most. An empty answer does not prove that a placement exists.
func (p *Problem) Diagnose() []string {
	if causes := (diagnosis{newModel(p)}).causes(); causes != nil {
		return causes
	}
	if cause := p.conflict(); cause != "" {
		return []string{cause}
	}
	return nil
}

// diagnosis words why a problem has no solution.
type diagnosis struct{ *model }

// causes returns what simple counting proves.
func (m diagnosis) causes() []string {
	causes := m.fixedCauses()
	for _, i := range m.movable {
		causes = append(causes, m.operatorCauses(i)...)
	}
	causes = append(causes, m.capacityCauses()...)
	causes = append(causes, m.apartCauses()...)
	for _, s := range m.Streams {
		from, to := m.domain[s.From], m.domain[s.To]
		if len(from) > 0 && len(to) > 0 && !m.reachable(from, to) {
			causes = append(causes, fmt.Sprintf("%s (on %s) cannot send to %s (on %s): those nodes cannot reach each other",
				m.Operators[s.From].Name, m.nodeNames(from), m.Operators[s.To].Name, m.nodeNames(to)))
		}
	}
	return causes
}

// fixedCauses finds the nodes that Fixed operators overfill.
func (m diagnosis) fixedCauses() []string {
	var causes []string
	for n, room := range m.room {
		var short []shortage
		for d := range m.Dimensions {
			free := max(m.Nodes[n].Free[d], 0)
			if room[d] >= -free*capacityTolerance {
				continue
			}
			short = append(short, shortage{d, -room[d], func(dimension Dimension) string {
				held := filter(upTo(len(m.Operators)), func(i int) bool { return fractionOn(m.fixed[i], n) > 0 && m.demand(i, d) > 0 })
				return fmt.Sprintf("%s must stay on %s and %s %s", m.operatorNames(held), m.Nodes[n].Name,
					agree(len(held), "needs", "need"), dimension.shortfall(free-room[d], "it has", free))
			}})
		}
		causes = append(causes, m.worstOf(short)...)
	}
	return causes
}

// operatorCauses finds why an operator would not fit even beside the Fixed ones alone.
func (m diagnosis) operatorCauses(i int) []string {
	op := &m.Operators[i]
	if len(m.eligible[i]) == 0 {
		return []string{op.Name + " has no node that it may run on"}
	}
	if m.reach(i, m.domain[i]) >= 1-2*capacityTolerance {
		return nil
	}
	var short []shortage
	count := min(op.mostNodes(), len(m.eligible[i]))
	for d, demand := range op.Demand {
		free := sumOfLargest(m.eligible[i], count, func(n int) float64 { return max(m.room[n][d], 0) })
		if !fits(demand, free, capacityTolerance) {
			short = append(short, shortage{d, demand - free, func(dimension Dimension) string {
				return op.Name + m.limitOf(i) + " needs " + dimension.shortfall(demand, m.holders(i, count), free)
			}})
		}
	}
	causes := m.worstOf(short)
	if reach := m.reach(i, m.eligible[i]); causes == nil && reach < 1-2*capacityTolerance {
		causes = append(causes, fmt.Sprintf("%s%s needs several resources together, and %s room for %s of it: short by %s",
			op.Name, m.limitOf(i), m.holders(i, count), percent(reach), percent(1-reach)))
	}
	if causes == nil {
		var others []int
		for _, r := range m.rivals[i] {
			if m.fixed[r.other] != nil {
				others = append(others, r.other)
			}
		}
		causes = append(causes, fmt.Sprintf("%s must be apart from %s, which leaves room for %s of it",
			op.Name, m.operatorNames(others), percent(m.reach(i, m.domain[i]))))
	}
	return causes
}

// reach returns how much of an operator its best choice among nodes could hold.
func (m diagnosis) reach(i int, nodes []int) float64 {
	portion := func(n int) float64 { return m.portion(i, m.room[n], n) }
	held, most := 0.0, m.Operators[i].mostNodes()
	for k, n := range nodes {
		if held += portion(n); portion(n) == 1 || (held >= 1 && k < most) {
			return 1
		}
	}
	return sumOfLargest(nodes, most, portion)
}

// limitOf words the rule that limits an operator's nodes, to follow its name.
func (m diagnosis) limitOf(i int) string {
	switch op := &m.Operators[i]; {
	case op.mostNodes() >= len(m.eligible[i]):
		return ""
	case op.Split:
		return fmt.Sprintf(", with max_nodes %d,", op.MaxNodes)
	}
	return ", which cannot be split,"
}

// holders words the best count of an operator's nodes, with a verb.
func (m diagnosis) holders(i, count int) string {
	switch {
	case count == len(m.eligible[i]):
		return m.nodesHave(m.eligible[i])
	case count == 1:
		return "the best node that it may use has"
	}
	return fmt.Sprintf("the %d best nodes that it may use have", count)
}

func (m diagnosis) nodesHave(nodes []int) string {
	return m.nodeNames(nodes) + agree(len(nodes), " has", " together have")
}
