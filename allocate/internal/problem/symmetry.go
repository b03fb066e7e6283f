package problem

import "slices"

// Interchangeable partitions the nodes into ascending groups, within each of
// which any two could swap their shares without changing a solution's cost or
// validity. A node with a Fixed or Running share is in a group of its own.
func (p *Problem) Interchangeable() [][]int {
	taken := make([]bool, len(p.Nodes))
	var choosy []*Operator
	for i := range p.Operators {
		op := &p.Operators[i]
		for _, s := range slices.Concat(op.Fixed, op.Running) {
			if s.Node >= 0 && s.Node < len(taken) {
				taken[s.Node] = true
			}
		}
		if !op.IsFixed() && (op.Cost != nil || op.restricted(len(p.Nodes))) {
			choosy = append(choosy, op)
		}
	}
	type kind struct {
		site        int
		price, room float64
	}
	var groups [][]int
	limits := p.IndexLimits()
	kinds := make(map[kind][]int)
	for n, node := range p.Nodes {
		key := kind{site: node.Site, price: node.Price}
		for _, free := range node.Free {
			key.room += free
		}
		known := kinds[key]
		k := slices.IndexFunc(known, func(g int) bool {
			return !taken[n] && limits.Alike(groups[g][0], n) && p.alike(groups[g][0], n, choosy)
		})
		if k >= 0 {
			groups[known[k]] = append(groups[known[k]], n)
			continue
		}
		if !taken[n] {
			kinds[key] = append(known, len(groups))
		}
		groups = append(groups, []int{n})
	}
	return groups
}

func (o *Operator) restricted(nodes int) bool {
	return o.Candidates != nil && len(o.Candidates) < nodes
}

// SameKind reports whether two nodes differ at most in their names and sites.
func SameKind(a, b Node) bool {
	return a.Price == b.Price && slices.Equal(a.PriceIn, b.PriceIn) && slices.Equal(a.Free, b.Free)
}

// alike reports whether nothing tells two nodes of one site apart.
func (p *Problem) alike(a, b int, choosy []*Operator) bool {
	if !SameKind(p.Nodes[a], p.Nodes[b]) {
		return false
	}
	for _, op := range choosy {
		if (op.Cost != nil && op.Cost[a] != op.Cost[b]) || (op.restricted(len(p.Nodes)) && op.Allows(a) != op.Allows(b)) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Apart, func(rule Apart) bool { return rule.Domain != nil && rule.Domain[a] != rule.Domain[b] })
}

// countsNodes reports whether a rule or a cost depends on which nodes a split
// operator is on, rather than on how much of it is there.
func (m *Index) countsNodes(i int) bool {
	op := &m.Operators[i]
	return m.Splits(i) && (op.MaxNodes > 0 || m.Separations[i] != nil || (len(op.Running) > 0 && op.StartCost > 0) ||
		slices.ContainsFunc(m.Links[i], func(l Link) bool { return l.Shuffle && m.Splits(l.Other) && m.Fixed[l.Other] == nil }))
}

func (m *Index) findPools() {
	m.Class = make([][]int, len(m.Nodes))
	for _, group := range m.Interchangeable() {
		if len(group) > 1 {
			m.Pools = append(m.Pools, group)
		}
		for _, n := range group {
			m.Class[n] = group
		}
	}
	m.Mergeable = m.Pools != nil && len(m.DelayLimits) == 0 && !m.HasPeriods() && !slices.ContainsFunc(m.Movable, m.countsNodes)
}
