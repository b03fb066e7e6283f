package allocate

import (
	"fmt"
	"slices"
)

// candidateSets bounds the sets of nodes whose capacity is added up, so that
// thousands of operators with regions of their own do not take quadratic time.
const candidateSets = 64

// Diagnose returns every cause that it can prove for which no placement exists,
// each a sentence that names the operators, the resource or rule, and the
// shortfall. No causes do not prove that a placement exists.
func (p *Problem) Diagnose() []string {
	return newModel(p).causes()
}

// causes returns what simple counting proves.
func (m *model) causes() []string {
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
func (m *model) fixedCauses() []string {
	var causes []string
	for n, room := range m.room {
		for d, dimension := range m.Dimensions {
			free := max(m.Nodes[n].Free[d], 0)
			if room[d] >= -free*capacityTolerance {
				continue
			}
			held := filter(upTo(len(m.Operators)), func(i int) bool { return fractionOn(m.fixed[i], n) > 0 && m.demand(i, d) > 0 })
			causes = append(causes, fmt.Sprintf("%s must stay on %s and %s %s", m.operatorNames(held), m.Nodes[n].Name,
				agree(len(held), "needs", "need"), dimension.shortfall(free-room[d], "it has", free)))
		}
	}
	return causes
}

func (m *model) demand(i, d int) float64 {
	if demand := m.Operators[i].Demand; d < len(demand) {
		return demand[d]
	}
	return 0
}

// operatorCauses finds why an operator would not fit even beside the Fixed ones alone.
func (m *model) operatorCauses(i int) []string {
	op := &m.Operators[i]
	if len(m.eligible[i]) == 0 {
		return []string{op.Name + " has no node that it may run on"}
	}
	if m.reach(i, m.domain[i]) >= 1-2*capacityTolerance {
		return nil
	}
	var causes []string
	count := min(op.mostNodes(), len(m.eligible[i]))
	for d, demand := range op.Demand {
		free := sumOfLargest(m.eligible[i], count, func(n int) float64 { return max(m.room[n][d], 0) })
		if !fits(demand, free, capacityTolerance) {
			causes = append(causes, op.Name+m.limitOf(i)+" needs "+m.Dimensions[d].shortfall(demand, m.holders(i, count), free))
		}
	}
	if reach := m.reach(i, m.eligible[i]); causes == nil && reach < 1-2*capacityTolerance {
		causes = append(causes, fmt.Sprintf("%s%s needs several resources together, and %s room for %s%% of it: short by %s%%",
			op.Name, m.limitOf(i), m.holders(i, count), number(100*reach), number(100*(1-reach))))
	}
	if causes == nil {
		var others []int
		for _, r := range m.rivals[i] {
			if m.fixed[r.other] != nil {
				others = append(others, r.other)
			}
		}
		causes = append(causes, fmt.Sprintf("%s must be apart from %s, which leaves room for %s%% of it",
			op.Name, m.operatorNames(others), number(100*m.reach(i, m.domain[i]))))
	}
	return causes
}

// reach returns how much of an operator its best choice among nodes could hold.
func (m *model) reach(i int, nodes []int) float64 {
	portion := func(n int) float64 { return m.portion(i, m.room[n], n) }
	if slices.ContainsFunc(nodes, func(n int) bool { return portion(n) == 1 }) {
		return 1
	}
	return sumOfLargest(nodes, m.Operators[i].mostNodes(), portion)
}

func sumOfLargest(items []int, count int, value func(int) float64) float64 {
	values := make([]float64, len(items))
	for k, item := range items {
		values[k] = value(item)
	}
	if count < len(values) {
		slices.Sort(values)
		values = values[len(values)-count:]
	}
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum
}

// limitOf words the rule that limits an operator's nodes, to follow its name.
func (m *model) limitOf(i int) string {
	switch op := &m.Operators[i]; {
	case op.mostNodes() >= len(m.eligible[i]):
		return ""
	case op.Split:
		return fmt.Sprintf(", with max_nodes %d,", op.MaxNodes)
	}
	return ", which cannot be split,"
}

// holders words the best count of an operator's nodes, with a verb.
func (m *model) holders(i, count int) string {
	switch {
	case count == len(m.eligible[i]):
		return m.nodesHave(m.eligible[i])
	case count == 1:
		return "the best node that it may use has"
	}
	return fmt.Sprintf("the %d best nodes that it may use have", count)
}

func (m *model) nodesHave(nodes []int) string {
	return m.nodeNames(nodes) + agree(len(nodes), " has", " together have")
}

// capacityCauses finds sets of nodes too small for the operators confined to them.
func (m *model) capacityCauses() []string {
	var causes []string
	movable := filter(m.movable, func(i int) bool { return len(m.eligible[i]) > 0 })
	for _, nodes := range m.nodeSets(movable) {
		confined := filter(movable, func(i int) bool { return subset(m.eligible[i], nodes) })
		for d, dimension := range m.Dimensions {
			users := filter(confined, func(i int) bool { return m.demand(i, d) > 0 })
			if len(users) < 2 {
				continue
			}
			need := sum(users, func(i int) float64 { return m.demand(i, d) })
			room := sum(nodes, func(n int) float64 { return max(m.room[n][d], 0) })
			slack := capacityTolerance * sum(nodes, func(n int) float64 { return max(m.Nodes[n].Free[d], 0) })
			if need > room+slack {
				causes = append(causes, m.operatorNames(users)+" together need "+dimension.shortfall(need, m.nodesHave(nodes), room))
			} else if cause := m.crowding(users, nodes, d); cause != "" {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// nodeSets returns the operators' distinct sets of candidates, and their union.
func (m *model) nodeSets(operators []int) [][]int {
	var sets [][]int
	add := func(nodes []int) {
		if !slices.ContainsFunc(sets, func(set []int) bool { return len(set) == len(nodes) && subset(set, nodes) }) {
			sets = append(sets, nodes)
		}
	}
	for _, i := range operators {
		if len(sets) < candidateSets {
			add(m.eligible[i])
		}
	}
	add(m.union(operators, m.eligible))
	return sets
}

// union returns the nodes that are in the set of any of the operators, ascending.
func (m *model) union(operators []int, sets [][]int) []int {
	in := make([]bool, len(m.Nodes))
	for _, i := range operators {
		if len(sets[i]) == len(in) {
			return sets[i]
		}
		for _, n := range sets[i] {
			in[n] = true
		}
	}
	return filter(upTo(len(in)), func(n int) bool { return in[n] })
}

// subset reports whether one ascending list lies within another.
func subset(small, large []int) bool {
	if len(small) == 0 || (len(small) <= len(large) && &small[0] == &large[0]) {
		return true
	}
	for _, n := range large {
		if len(small) > 0 && small[0] == n {
			small = small[1:]
		}
	}
	return len(small) == 0
}

// crowding finds more whole operators of some size than the nodes have places for.
func (m *model) crowding(users, nodes []int, d int) string {
	whole := slices.Clone(filter(users, func(i int) bool { return !m.splits(i) && len(m.domain[i]) > 0 }))
	slices.SortStableFunc(whole, descending(func(i int) float64 { return m.demand(i, d) }))
	for k, i := range whole {
		size, places := m.demand(i, d), 0
		for _, n := range nodes {
			if places += int(min(max(m.room[n][d]+m.Nodes[n].Free[d]*capacityTolerance, 0)/size, float64(k+1))); places > k {
				break
			}
		}
		if places <= k && (k+1 == len(whole) || m.demand(whole[k+1], d) < size) {
			return fmt.Sprintf("%s cannot be split and each need at least %s, but %s room for %d of that size: short by %d",
				m.operatorNames(whole[:k+1]), m.Dimensions[d].need(size), m.nodesHave(nodes), places, k+1-places)
		}
	}
	return ""
}

// apartCauses finds operators that must all be apart, with too few domains for them.
func (m *model) apartCauses() []string {
	var causes []string
	for k := range m.Apart {
		rule := &m.Apart[k]
		names := m.operatorNames([]int{rule.A, rule.B})
		if n, _, found := rule.clash(m.fixed[rule.A], m.fixed[rule.B]); found {
			causes = append(causes, fmt.Sprintf("%s must be apart, but both must stay %s %s",
				names, agree(len(rule.Domain)+1, "on", "in the domain of"), m.Nodes[n].Name))
			continue
		}
		clique := m.clique(rule)
		if slices.ContainsFunc(clique, func(i int) bool { return len(m.domain[i]) == 0 }) {
			continue // operatorCauses has said why
		}
		nodes := m.union(clique, m.domain)
		domains := make(map[int]bool)
		for _, n := range nodes {
			if domains[rule.domain(n)] = true; len(domains) == len(clique) {
				break
			}
		}
		if len(domains) < len(clique) {
			cause := fmt.Sprintf("%s must be apart, which takes %d %s, but they can use only %d (%s): short by %d",
				m.operatorNames(clique), len(clique), agree(len(rule.Domain)+1, "nodes", "apart_by domains"),
				len(domains), m.nodeNames(nodes), len(clique)-len(domains))
			if !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// clique grows a rule's pair into operators that are all apart in the same domains.
func (m *model) clique(rule *Apart) []int {
	clique := []int{rule.A, rule.B}
	for _, r := range m.rivals[rule.A] {
		joined := 0
		for _, member := range clique {
			if slices.ContainsFunc(m.rivals[r.other], func(s rival) bool {
				return s.other == member && slices.Equal(s.rule.Domain, rule.Domain)
			}) {
				joined++
			}
		}
		if joined == len(clique) {
			clique = append(clique, r.other)
		}
	}
	slices.Sort(clique)
	return clique
}
