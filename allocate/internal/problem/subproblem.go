package problem

import (
	"slices"

	"github.com/settle/settle/internal/lists"
)

// Subproblem is the problem of some operators on some nodes, while all other
// operators stay as they are.
type Subproblem struct {
	*Problem
	// operators, nodes and streams hold the whole problem's indices, ascending.
	operators, nodes, streams []int
}

// Subproblem frees operators from a plan, and lets them choose among nodes. Their
// neighbours come along as Fixed operators that need and cost nothing. The plan may lack
// any flows, and the shares of operators that are not tied to these.
func (m *Index) Subproblem(plan Solution, operators, nodes []int) *Subproblem {
	rest := slices.Clone(plan.Shares)
	for _, i := range operators {
		rest[i] = nil
	}
	e := &Subproblem{operators: operators, streams: m.streamsAround(operators)}
	all := slices.Concat(operators, m.bordering(operators, e.streams))
	e.nodes = m.withNodesOf(all, plan.Shares, nodes)
	p := *m.Problem
	p.Nodes, p.Streams, p.Operators, p.Apart = lists.Picked(m.Nodes, e.nodes), lists.Picked(m.Streams, e.streams), nil, nil
	room, paid := m.RoomAfter(rest), m.Incurred(rest)
	for k, n := range e.nodes {
		node := &p.Nodes[k]
		if node.Free, node.PriceIn = room[n], slices.Clone(node.PriceIn); paid[n] {
			node.Price = 0
		}
		for t := range node.PriceIn {
			if paid[m.ChargeOf(t+1, n)] {
				node.PriceIn[t] = 0
			}
		}
	}
	index := make(map[int]int)
	for k, i := range all {
		index[i], p.Operators = k, append(p.Operators, e.operator(m.Operators[i], m.Domain[i], rest[i]))
	}
	for k := range p.Streams {
		s := &p.Streams[k]
		if m.isFixed(*s) { // It is here only for its delay.
			s.Weight, s.Rate, s.Rates = 0, 0, nil
		}
		s.From, s.To = index[s.From], index[s.To]
	}
	for _, rule := range m.Apart {
		if lists.Contains(operators, rule.A) || lists.Contains(operators, rule.B) {
			rule.A, rule.B, rule.Domain = index[rule.A], index[rule.B], lists.Picked(rule.Domain, e.nodes)
			p.Apart = append(p.Apart, rule)
		}
	}
	p.Nestings = nil
	for _, n := range m.Nestings {
		if lists.Contains(operators, n.Light) || lists.Contains(operators, n.Heavy) {
			n.Light, n.Heavy = index[n.Light], index[n.Heavy]
			p.Nestings = append(p.Nestings, n)
		}
	}
	p.Limits, p.DelayLimits = e.limits(m, plan), nil
	for _, limit := range m.DelayLimits {
		if limit.Streams = positionsIn(e.streams, limit.Streams); limit.Streams != nil {
			p.DelayLimits = append(p.DelayLimits, limit)
		}
	}
	e.Problem = &p
	return e
}

func (m *Index) isFixed(s Stream) bool { return m.Fixed[s.From] != nil && m.Fixed[s.To] != nil }

// streamsAround lists the operators' streams, and all that share a delay limit with any.
func (m *Index) streamsAround(operators []int) []int {
	in := make([]bool, len(m.Streams))
	for _, i := range operators {
		for _, l := range m.Links[i] {
			in[l.Stream] = true
		}
	}
	isIn := func(k int) bool { return in[k] }
	for grown := true; grown; {
		grown = false
		for _, limit := range m.DelayLimits {
			if !slices.ContainsFunc(limit.Streams, isIn) {
				continue
			}
			for _, k := range limit.Streams {
				in[k], grown = true, grown || !in[k]
			}
		}
	}
	return lists.Filter(lists.UpTo(len(in)), isIn)
}

// bordering lists the other operators at the ends of streams, or tied to operators.
func (m *Index) bordering(operators, streams []int) []int {
	var others []int
	for _, k := range streams {
		others = append(others, m.Streams[k].From, m.Streams[k].To)
	}
	for _, i := range operators {
		others = append(others, m.Tied(i)...)
	}
	slices.Sort(others)
	return slices.DeleteFunc(slices.Compact(others), func(i int) bool { return lists.Contains(operators, i) })
}

// limits restates the limits on the subproblem's nodes, less what the other streams take.
func (e *Subproblem) limits(m *Index, plan Solution) []Limit {
	if len(m.Limits) == 0 {
		return nil
	}
	taken := make([]float64, len(m.Limits))
	for k, s := range m.Streams {
		switch {
		case lists.Contains(e.streams, k) && !m.isFixed(s):
		case plan.Flows != nil && plan.Flows[k] != nil:
			m.AddLoads(taken, 1, s, plan.Flows[k])
		case plan.Shares[s.From] != nil && plan.Shares[s.To] != nil:
			m.AddLoads(taken, 1, s, m.Route(k, plan.Shares))
		}
	}
	var limits []Limit
	for l, limit := range m.Limits {
		from, to := positionsIn(e.nodes, limit.From), positionsIn(e.nodes, limit.To)
		if (from != nil || len(limit.From) == 0) && (to != nil || len(limit.To) == 0) {
			limit.From, limit.To, limit.Free = from, to, limit.Free-taken[l]
			limits = append(limits, limit)
		}
	}
	return limits
}

// positionsIn returns where in an ascending list those of the items are that it holds.
func positionsIn(list, items []int) []int {
	var positions []int
	for _, item := range items {
		if k, found := slices.BinarySearch(list, item); found {
			positions = append(positions, k)
		}
	}
	return positions
}

// withNodesOf returns nodes and those where the operators are or run, ascending.
func (m *Index) withNodesOf(operators []int, shares [][]Share, nodes []int) []int {
	nodes = slices.Clone(nodes)
	for _, i := range operators {
		nodes = append(append(nodes, NodesOf(shares[i])...), NodesOf(m.Operators[i].Running)...)
	}
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(n int) bool { return n < 0 || n >= len(m.Nodes) })
}

// operator restates an operator, as a neighbour if it has shares to keep.
func (e *Subproblem) operator(op Operator, domain []int, keep []Share) Operator {
	if keep != nil {
		return Operator{Name: op.Name, Keyed: op.Keyed, Fixed: e.inwards(keep), During: op.During}
	}
	op.Cost, op.Running = lists.Picked(op.Cost, e.nodes), e.inwards(op.Running)
	op.Candidates = lists.Filter(lists.UpTo(len(e.nodes)), func(k int) bool { return lists.Contains(domain, e.nodes[k]) })
	return op
}

// inwards restates shares on the subproblem's nodes; any other becomes -1.
func (e *Subproblem) inwards(shares []Share) []Share {
	shares = slices.Clone(shares)
	for k := range shares {
		var ok bool
		if shares[k].Node, ok = slices.BinarySearch(e.nodes, shares[k].Node); !ok {
			shares[k].Node = -1
		}
	}
	return shares
}

// Start returns the subproblem's part of the whole problem's shares.
func (e *Subproblem) Start(shares [][]Share) [][]Share {
	start := make([][]Share, len(e.Operators))
	for k, i := range e.operators {
		start[k] = e.inwards(shares[i])
	}
	return start
}

// Paste writes a solution of the subproblem into a plan of the whole, and into its flows
// if it has any.
func (e *Subproblem) Paste(plan Solution, solved *Solution) {
	for k, i := range e.operators {
		plan.Shares[i] = slices.Clone(solved.Shares[k])
		for j, s := range plan.Shares[i] {
			plan.Shares[i][j].Node = e.nodes[s.Node]
		}
	}
	for k := 0; plan.Flows != nil && k < len(e.streams); k++ {
		flows := slices.Clone(solved.Flows[k])
		for j, f := range flows {
			flows[j].From, flows[j].To = e.nodes[f.From], e.nodes[f.To]
		}
		plan.Flows[e.streams[k]] = flows
	}
}
