package problem

import (
	"slices"

	"github.com/settle/settle/internal/lists"
)

// Subproblem is the problem of some operators on some nodes, while all other
// operators stay as they are.
type Subproblem struct {
	*Problem
	// operators and nodes hold the whole problem's indices, ascending.
	operators, nodes []int
}

// Subproblem frees operators from shares, and lets them choose among nodes. Their
// neighbours come along as Fixed operators that need and cost nothing.
func (m *Index) Subproblem(shares [][]Share, operators, nodes []int) *Subproblem {
	rest := slices.Clone(shares)
	for _, i := range operators {
		rest[i] = nil
	}
	all := slices.Concat(operators, m.bordering(operators))
	e := &Subproblem{operators: operators, nodes: m.withNodesOf(all, shares, nodes)}
	p := *m.Problem
	p.Nodes, p.Operators, p.Streams, p.Apart = lists.Picked(m.Nodes, e.nodes), nil, nil, nil
	room, used := m.RoomAfter(rest), m.Used(rest)
	for k, n := range e.nodes {
		if p.Nodes[k].Free = room[n]; used[n] {
			p.Nodes[k].Price = 0
		}
	}
	index := make(map[int]int)
	for k, i := range all {
		index[i], p.Operators = k, append(p.Operators, e.operator(m.Operators[i], m.Domain[i], rest[i]))
	}
	for _, stream := range m.Streams {
		if lists.Contains(operators, stream.From) || lists.Contains(operators, stream.To) {
			stream.From, stream.To = index[stream.From], index[stream.To]
			p.Streams = append(p.Streams, stream)
		}
	}
	for _, rule := range m.Apart {
		if lists.Contains(operators, rule.A) || lists.Contains(operators, rule.B) {
			rule.A, rule.B, rule.Domain = index[rule.A], index[rule.B], lists.Picked(rule.Domain, e.nodes)
			p.Apart = append(p.Apart, rule)
		}
	}
	e.Problem = &p
	return e
}

// bordering lists the other operators that a stream or a rule ties to some.
func (m *Index) bordering(operators []int) []int {
	var others []int
	for _, i := range operators {
		others = append(others, lists.Filter(m.Tied(i), func(other int) bool { return !lists.Contains(operators, other) })...)
	}
	slices.Sort(others)
	return slices.Compact(others)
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
		return Operator{Name: op.Name, Keyed: op.Keyed, Fixed: e.inwards(keep)}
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

// Paste writes shares that solve the subproblem into the whole problem's.
func (e *Subproblem) Paste(shares, solved [][]Share) {
	for k, i := range e.operators {
		shares[i] = slices.Clone(solved[k])
		for j := range shares[i] {
			shares[i][j].Node = e.nodes[shares[i][j].Node]
		}
	}
}
