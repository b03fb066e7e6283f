package problem

import "slices"

const (
	// keepWeight is what moving all of an operator's slots weighs against the
	// dearest route. It breaks ties, and is too small to cost traffic.
	keepWeight = 1e-9
	// realignments bounds the rounds of improvement on a cycle of aligned streams.
	realignments = 4
	// mostRealigned, in parts times members, keeps those rounds from taking seconds.
	mostRealigned = 1000
)

// keyGroup holds split, keyed operators that aligned streams join. Their flows
// and slots come from one set of parts, so that the slots give the flows.
type keyGroup struct {
	*router
	// members holds the operators, each after one of its neighbours.
	members []int
	// streams holds the aligned streams between members.
	streams []int
	place   map[int]int // operator to position in members
	blocks  []slotBlock
	parts   []keyPart
}

// keyPart is a fraction of the keys that is on one node for each member.
type keyPart struct {
	block    int
	fraction float64
	nodes    []int // by member; -1 while undecided
}

// keyGroups partitions the keyed operators. One that is whole on a node lines
// up with anything, so it joins no others.
func (r *router) keyGroups() []*keyGroup {
	aligned := make(map[int][]int)
	for i, s := range r.Streams {
		if s.Routing == Aligned && len(r.shares[s.From]) > 1 && len(r.shares[s.To]) > 1 {
			aligned[s.From] = append(aligned[s.From], i)
			aligned[s.To] = append(aligned[s.To], i)
		}
	}
	var groups []*keyGroup
	grouped := make([]bool, len(r.shares))
	// Fixed slots cannot give way, so a group starts from them if it has any.
	for _, fixedOnly := range []bool{true, false} {
		for i := range r.Operators {
			if op := &r.Operators[i]; op.Keyed && !grouped[i] && (!fixedOnly || op.fixedSlots()) {
				groups = append(groups, r.groupFrom(i, aligned, grouped))
			}
		}
	}
	return groups
}

func (r *router) groupFrom(root int, aligned map[int][]int, grouped []bool) *keyGroup {
	g := &keyGroup{router: r, members: []int{root}, place: map[int]int{root: 0}}
	grouped[root] = true
	for k := 0; k < len(g.members); k++ {
		for _, i := range aligned[g.members[k]] {
			s := r.Streams[i]
			if s.From == g.members[k] {
				g.streams = append(g.streams, i)
			}
			if other := s.From + s.To - g.members[k]; !grouped[other] {
				grouped[other], g.place[other] = true, len(g.members)
				g.members = append(g.members, other)
			}
		}
	}
	return g
}

func (o *Operator) fixedSlots() bool { return o.IsFixed() && len(o.Fixed[0].Slots) > 0 }

// cyclic reports whether the streams cannot all have their cheapest flows at
// once: they form a cycle, or more than one member has fixed slots.
func (g *keyGroup) cyclic() bool {
	return len(g.streams) >= len(g.members) || g.fixedTwice()
}

func (g *keyGroup) fixedTwice() bool {
	return slices.ContainsFunc(g.members[1:], func(i int) bool { return g.Operators[i].fixedSlots() })
}

// align builds the parts, one member at a time. That is optimal unless the
// group is cyclic.
func (g *keyGroup) align() error {
	g.blocks = g.slotBlocks()
	for b, block := range g.blocks {
		g.parts = append(g.parts, keyPart{b, block.fraction(), slices.Repeat([]int{-1}, len(g.members))})
	}
	for _, fixed := range []bool{true, false} {
		for k, i := range g.members {
			if g.Operators[i].fixedSlots() != fixed || g.alignMember(k) {
				continue
			}
			if g.alignExactly() {
				return nil
			}
			return g.unreachable(i, g.members[g.linksOf(k)[0].Other])
		}
	}
	small := len(g.parts)*len(g.members) <= mostRealigned
	if g.cyclic() && small && g.cost() > g.leastCost()*(1+keepWeight) && !g.alignExactly() {
		for k := range realignments * len(g.members) {
			g.alignMember(k % len(g.members))
		}
	}
	return nil
}

// moveWeight weighs giving a block's slots of member k to a node, against a
// dearest route of 1.
func (g *keyGroup) moveWeight(block, k, node int) float64 {
	switch {
	case g.blocks[block].owners[k] == node:
		return 0
	case g.Operators[g.members[k]].fixedSlots():
		// Not +Inf: shares differ from their slots by rounding.
		return float64(2 * len(g.shares[g.members[k]]) * len(g.members))
	}
	return keepWeight
}

func byBlockAndNodes(a, b keyPart) int {
	if a.block != b.block {
		return a.block - b.block
	}
	return slices.Compare(a.nodes, b.nodes)
}

// writeFlows sets the flows of the group's streams.
func (g *keyGroup) writeFlows(flows [][]Flow) {
	for _, i := range g.streams {
		from, to := g.place[g.Streams[i].From], g.place[g.Streams[i].To]
		for _, s := range g.parts {
			flows[i] = WithFlow(flows[i], s.nodes[from], s.nodes[to], s.fraction)
		}
	}
}
