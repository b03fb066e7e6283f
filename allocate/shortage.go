package allocate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// candidateSets bounds the sets of nodes whose capacity is added up, so that
// thousands of operators with regions of their own do not take quadratic time.
const candidateSets = 64

// shortage is a lack in one dimension.
type shortage struct {
	dimension int
	missing   float64
	word      func(Dimension) string
}

// worstOf words shortages that differ only in their dimension, once for each
// resource. It names the worst period, unless all are alike.
func (m diagnosis) worstOf(short []shortage) []string {
	var causes []string
	for len(short) > 0 {
		resource := m.Dimensions[short[0].dimension].Resource
		same := func(s shortage) bool { return m.Dimensions[s.dimension].Resource == resource }
		periods := lists.Filter(short, same)
		worst := slices.MaxFunc(periods, func(a, b shortage) int { return cmp.Compare(a.missing, b.missing) })
		dimension := m.Dimensions[worst.dimension]
		alike := lists.Filter(periods, func(s shortage) bool { return s.missing == worst.missing })
		if len(alike) > 1 && len(alike) == len(lists.Filter(m.Dimensions, func(d Dimension) bool { return d.Resource == resource })) {
			dimension.Period = ""
		}
		causes, short = append(causes, worst.word(dimension)), slices.DeleteFunc(short, same)
	}
	return causes
}

// capacityCauses finds sets of nodes too small for the operators confined to them.
func (m diagnosis) capacityCauses() []string {
	var causes []string
	movable := lists.Filter(m.Movable, func(i int) bool { return len(m.Eligible[i]) > 0 })
	for _, nodes := range m.nodeSets(movable) {
		confined := lists.Filter(movable, func(i int) bool { return lists.Subset(m.Eligible[i], nodes) })
		var short []shortage
		for d := range m.Dimensions {
			users := lists.Filter(confined, func(i int) bool { return m.Demand(i, d) > 0 })
			if len(users) < 2 {
				continue
			}
			need := lists.Sum(users, func(i int) float64 { return m.Demand(i, d) })
			room := lists.Sum(nodes, func(n int) float64 { return max(m.Room[n][d], 0) })
			slack := lists.Sum(nodes, func(n int) float64 { return m.Slack(n, d) })
			if need > room+slack {
				short = append(short, shortage{d, need - room, func(dimension Dimension) string {
					return m.OperatorNames(users) + " together need " + dimension.Shortfall(need, m.nodesHave(nodes), room)
				}})
			} else if word := m.crowding(users, nodes, d); word != nil {
				short = append(short, shortage{d, need - room, word})
			}
		}
		causes = append(causes, m.worstOf(short)...)
	}
	return causes
}

// nodeSets returns the operators' distinct sets of candidates, and their union.
func (m diagnosis) nodeSets(operators []int) [][]int {
	var sets [][]int
	add := func(nodes []int) {
		if !slices.ContainsFunc(sets, func(set []int) bool { return len(set) == len(nodes) && lists.Subset(set, nodes) }) {
			sets = append(sets, nodes)
		}
	}
	for _, i := range operators {
		if len(sets) < candidateSets {
			add(m.Eligible[i])
		}
	}
	add(m.Union(operators, m.Eligible))
	return sets
}

// crowding finds more whole operators of some size than the nodes have places for.
func (m diagnosis) crowding(users, nodes []int, d int) (word func(Dimension) string) {
	whole := slices.Clone(lists.Filter(users, func(i int) bool { return !m.Splits(i) && len(m.Domain[i]) > 0 }))
	slices.SortStableFunc(whole, lists.Descending(func(i int) float64 { return m.Demand(i, d) }))
	for k, i := range whole {
		size, places := m.Demand(i, d), 0
		for _, n := range nodes {
			if places += int(min(max(m.Room[n][d]+m.Slack(n, d), 0)/size, float64(k+1))); places > k {
				break
			}
		}
		if places <= k && (k+1 == len(whole) || m.Demand(whole[k+1], d) < size) {
			return func(dimension Dimension) string {
				return fmt.Sprintf("%s cannot be split and each need at least %s, but %s room for %d of that size: short by %d",
					m.OperatorNames(whole[:k+1]), dimension.Need(size), m.nodesHave(nodes), places, k+1-places)
			}
		}
	}
	return nil
}

// apartCauses finds operators that must all be apart, with too few domains for them.
func (m diagnosis) apartCauses() []string {
	var causes []string
	for k := range m.Apart {
		rule := &m.Apart[k]
		place, places := "on", "nodes"
		if rule.Domain != nil {
			place, places = "in the domain of", "apart_by domains"
		}
		if n, _, found := rule.Clash(m.Fixed[rule.A], m.Fixed[rule.B]); found {
			causes = append(causes, fmt.Sprintf("%s must be apart, but both must stay %s %s",
				m.OperatorNames([]int{rule.A, rule.B}), place, m.Nodes[n].Name))
			continue
		}
		clique := m.clique(rule)
		if slices.ContainsFunc(clique, func(i int) bool { return len(m.Domain[i]) == 0 }) {
			continue // operatorCauses has said why
		}
		nodes := m.Union(clique, m.Domain)
		domains := make(map[int]bool)
		for _, n := range nodes {
			if domains[rule.DomainOf(n)] = true; len(domains) == len(clique) {
				break
			}
		}
		if len(domains) < len(clique) {
			cause := fmt.Sprintf("%s must be apart, which takes %d %s, but they can use only %d (%s): short by %d",
				m.OperatorNames(clique), len(clique), places,
				len(domains), m.NodeNames(nodes), len(clique)-len(domains))
			if !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// clique grows a rule's pair into operators that are all apart in the same domains.
func (m diagnosis) clique(rule *Apart) []int {
	clique := []int{rule.A, rule.B}
	for _, r := range m.Separations[rule.A] {
		joined := 0
		for _, member := range clique {
			if slices.ContainsFunc(m.Separations[r.Other], func(s problem.Separation) bool {
				return s.Other == member && slices.Equal(s.Rule.Domain, rule.Domain)
			}) {
				joined++
			}
		}
		if joined == len(clique) {
			clique = append(clique, r.Other)
		}
	}
	slices.Sort(clique)
	return clique
}
