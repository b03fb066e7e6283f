package allocate

import (
	"math"
	"slices"
)

const (
	// windowSize is the number of operators that a large problem re-solves at a time.
	windowSize = 20
	// windowEffort is what each such window gets.
	windowEffort = 10 * millisecond
)

// excerpt is the problem of some operators while all others stay as they are.
type excerpt struct {
	*search
	// operators holds the whole problem's index of each that is placed here.
	operators []int
}

// newExcerpt frees operators from shares. Their neighbours come along as Fixed
// operators that need and cost nothing.
func (s *search) newExcerpt(shares [][]Share, operators []int) excerpt {
	rest := slices.Clone(shares)
	p := &Problem{Dimensions: s.Dimensions, RTT: s.RTT, Nodes: slices.Clone(s.Nodes)}
	index := make(map[int]int)
	for k, i := range operators {
		rest[i], index[i], p.Operators = nil, k, append(p.Operators, s.Operators[i])
	}
	room, used := s.roomAfter(rest), s.used(rest)
	for n := range p.Nodes {
		if p.Nodes[n].Free = room[n]; used[n] {
			p.Nodes[n].Price = 0
		}
	}
	local := func(i int) int {
		if _, ok := index[i]; !ok {
			index[i] = len(p.Operators)
			p.Operators = append(p.Operators, Operator{Name: s.Operators[i].Name, Keyed: s.Operators[i].Keyed, Fixed: rest[i]})
		}
		return index[i]
	}
	touches := func(a, b int) bool { return contains(operators, a) || contains(operators, b) }
	for _, stream := range s.Streams {
		if touches(stream.From, stream.To) {
			stream.From, stream.To = local(stream.From), local(stream.To)
			p.Streams = append(p.Streams, stream)
		}
	}
	for _, rule := range s.Apart {
		if touches(rule.A, rule.B) {
			p.Apart = append(p.Apart, Apart{local(rule.A), local(rule.B), rule.Domain})
		}
	}
	s.budget.spend(60*len(s.Nodes) + 20*(pieces(shares)+len(s.Streams)))
	return excerpt{newSearch(newModel(p), s.budget), operators}
}

// start returns the excerpt's part of the whole problem's shares.
func (e excerpt) start(shares [][]Share) [][]Share {
	start := make([][]Share, len(e.Operators))
	for k, i := range e.operators {
		start[k] = shares[i]
	}
	return start
}

// paste writes the excerpt's best shares into the whole problem's.
func (e excerpt) paste(shares [][]Share) {
	for k, i := range e.operators {
		shares[i] = e.best.Shares[k]
	}
}

// parts partitions the movable operators so that no stream, rule, price or room
// that could run out joins two parts.
func (m *model) parts() [][]int {
	movable := m.movable
	leader := upTo(len(m.Operators) + len(m.Nodes))
	find := func(x int) int {
		for leader[x] != x {
			leader[x], x = leader[leader[x]], leader[x]
		}
		return x
	}
	wanted := matrix(len(m.Nodes), len(m.Dimensions))
	for _, i := range movable {
		for _, n := range m.domain[i] {
			addScaled(wanted[n], m.Operators[i].Demand, 1)
		}
	}
	contested := make([]bool, len(m.Nodes))
	for n := range contested {
		contested[n] = m.price(n) > 0
		for d, demand := range wanted[n] {
			contested[n] = contested[n] || (demand > 0 && demand > m.room[n][d])
		}
	}
	for _, i := range movable {
		for _, other := range m.neighbours(i) {
			leader[find(other)] = find(i)
		}
		for _, n := range m.domain[i] {
			if contested[n] {
				leader[find(len(m.Operators)+n)] = find(i)
			}
		}
	}
	var parts [][]int
	partOf := make(map[int]int)
	for _, i := range movable {
		if _, ok := partOf[find(i)]; !ok {
			partOf[find(i)], parts = len(parts), append(parts, nil)
		}
		parts[partOf[find(i)]] = append(parts[partOf[find(i)]], i)
	}
	return parts
}

// neighbours lists the movable operators that a stream or a rule ties to one.
func (m *model) neighbours(i int) []int {
	var others []int
	for _, l := range m.links[i] {
		others = append(others, l.other)
	}
	for _, r := range m.rivals[i] {
		others = append(others, r.other)
	}
	return filter(others, func(other int) bool { return m.fixed[other] == nil })
}

// solveParts solves independent parts one by one, and reports whether there were several.
func (s *search) solveParts() bool {
	parts := s.parts()
	if len(parts) < 2 {
		return false
	}
	var excerpts []excerpt
	for _, part := range parts {
		if s.budget.over() {
			return true
		}
		e := s.newExcerpt(s.fixed, part)
		var start [][]Share
		if s.best != nil {
			start = e.start(s.best.Shares)
		}
		e.begin(start)
		excerpts = append(excerpts, e)
	}
	for active := true; s.join(excerpts) && active; {
		active = false
		for _, e := range excerpts {
			active = e.round() || active
		}
	}
	return true
}

// join adds up the excerpts of all parts, and reports whether to go on.
func (s *search) join(excerpts []excerpt) bool {
	shares, bound := slices.Clone(s.fixed), s.partialCost(s.fixed)
	for _, e := range excerpts {
		switch {
		case e.infeasible():
			bound = math.Inf(1)
		case e.best == nil:
			shares = nil
		case shares != nil:
			e.paste(shares)
		}
		bound += min(e.bound, e.cost())
	}
	s.evaluate(shares)
	s.prove(bound)
	return !s.stopped()
}

// solveWindows re-solves one group of neighbouring operators after another.
func (s *search) solveWindows() {
	if s.best == nil || len(s.movable) <= windowSize {
		return
	}
	shares, cost := slices.Clone(s.best.Shares), 0.0
	for !s.budget.over() {
		e := s.newExcerpt(shares, s.window(shares))
		before := e.evaluate(e.start(shares))
		if before == nil {
			continue
		}
		s.budget.within(min(max(s.effort/8, millisecond), windowEffort), func() {
			e.solveIgnoringRoom()
			e.improve()
		})
		if e.cost() < before.Cost*(1-gapTolerance) {
			e.paste(shares)
			cost += before.Cost - e.cost()
		}
	}
	if cost > 0 {
		s.evaluate(shares)
	}
}

// window draws operators that are linked, and then others that share their nodes.
func (s *search) window(shares [][]Share) []int {
	movable := s.movable
	size := 2 + s.random.IntN(windowSize-1)
	window := []int{movable[s.random.IntN(len(movable))]}
	add := func(i int) {
		if len(window) < size && !slices.Contains(window, i) {
			window = append(window, i)
		}
	}
	for k := 0; k < len(window) && len(window) < size; k++ {
		for _, i := range s.neighbours(window[k]) {
			add(i)
		}
		if k == len(window)-1 {
			node := shares[window[s.random.IntN(len(window))]][0].Node
			if beside := filter(movable, func(i int) bool { return fractionOn(shares[i], node) > 0 }); len(beside) > 0 {
				add(beside[s.random.IntN(len(beside))])
			}
		}
	}
	slices.Sort(window)
	return window
}
