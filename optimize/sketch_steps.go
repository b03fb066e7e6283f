package optimize

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/query"
)

// splitter chooses the steps of a join or an aggregate together with their
// seats, by dynamic programming over sets of inputs. Its vectors have an entry for
// each seat that a step may take, and then one for the operator's pin, if any.
type splitter struct {
	*sketch
	vertex *query.Vertex
	merge  *query.Merge
	// steps holds the seats of a step, and columns those of the vectors.
	steps   seating
	columns []int
	penalty []float64 // by column
	fit     []float64 // by column
	cells   map[uint64]*cell
}

// cell holds the least costs of having a set of inputs at each column.
type cell struct {
	// heads lists the parts of the set, each with its first input, that may come as
	// one stream beside the rest.
	heads []uint64
	// one is the cost as one stream, several as two or more, and either the lesser.
	one, several, either []float64
}

// split returns the table of a vertex that may be split into steps.
func (s *sketch) split(x *query.Vertex) (table, func(entry int)) {
	step := *x
	step.Name, step.StepOf, step.Pin = "", x.Name, ""
	sp := &splitter{sketch: s, vertex: x, merge: x.Merge(), steps: s.seats(&step, elasticityOf(x)), cells: map[uint64]*cell{}}
	sp.columns, sp.penalty, sp.fit = sp.steps.seats, s.penalties(sp.steps.seats), sp.steps.fit
	last := s.seats(x, elasticityOf(x))
	columnOf := make([]int, len(last.seats))
	for k, seat := range last.seats {
		column, found := slices.BinarySearch(sp.steps.seats, seat)
		if !found || x.Pin != "" {
			column = len(sp.columns)
			sp.columns, sp.fit = append(slices.Clip(sp.columns), seat), append(slices.Clip(sp.fit), last.fit[k])
			if sp.penalty = append(sp.penalty, 0); x.Pin == "" {
				sp.penalty[column] = s.penalties([]int{seat})[0]
			}
		}
		columnOf[k] = column
	}
	if len(sp.merge.Inputs) <= exactInputs {
		sp.fillSubsets()
	} else {
		sp.fillRuns()
	}
	all := sp.merge.All()
	for k, column := range columnOf {
		last.cost[k] += sp.cells[all].several[column]
	}
	return last.table, func(entry int) {
		s.settle(x.Name, last.seats[entry], nil)
		sp.unfold(all, columnOf[entry])
	}
}

// fillSubsets considers every set of inputs.
func (sp *splitter) fillSubsets() {
	for set := uint64(1); set <= sp.merge.All(); set++ {
		first := set & -set
		others := set &^ first
		var heads []uint64
		for more := uint64(0); more != others; more = (more - others) & others {
			heads = append(heads, first|more)
		}
		sp.fill(set, heads)
	}
}

// fillRuns lines the inputs up so that like ones are neighbours, and considers
// each run of that line: n^2 sets and not 2^n.
func (sp *splitter) fillRuns() {
	near := make([]int, len(sp.merge.Inputs)) // a node for each input
	for i, feeds := range sp.merge.Feeds {
		t := sp.tables[sp.seed.circuit.Index(feeds[0].From)]
		if entry, least := sp.pick(t, nil); least < never {
			near[i] = sp.grid.ids[t.seats[entry]]
		} else if t.reused != nil {
			near[i] = t.reused[0].node
		}
	}
	line, _ := cluster(sp.merge, func(a, b int) float64 { return sp.rtt(near[a], near[b]) })
	for start := len(line) - 1; start >= 0; start-- {
		var heads []uint64
		var set uint64
		for _, input := range line[start:] {
			set |= 1 << input
			sp.fill(set, slices.Clip(heads))
			heads = append(heads, set)
		}
	}
}

// fill computes a set's cell from those of its parts.
func (sp *splitter) fill(set uint64, heads []uint64) {
	c := &cell{heads: heads, several: filled(len(sp.columns), never)}
	sp.cells[set] = c
	for _, head := range heads {
		one, rest, size := sp.sides(set, head)
		if one == nil || rest == nil {
			continue
		}
		for k, cost := range one {
			if cost += rest[k]; cost < c.several[k] && size <= sp.fit[k] {
				c.several[k] = cost
			}
		}
	}
	weight := sp.job.objective.StreamWeight(sp.merge.Rate(set))
	switch {
	case len(heads) == 0:
		c.one = make([]float64, len(sp.columns))
		for _, feed := range sp.merge.Feeds[bits.TrailingZeros64(set)] {
			addScaled(c.one, sp.deliver(feed, sp.columns), 1)
		}
	case set != sp.merge.All() && sp.merge.Connected(set):
		c.one = sp.carry(sp.step(set), 1, weight, sp.columns)
	}
	c.either = slices.Clone(c.several)
	for k := range c.one {
		c.one[k] += weight * sp.penalty[k]
		c.either[k] = min(c.either[k], c.one[k])
	}
}

// sides returns the costs of a set's head and of its rest; either may be nil.
// Where they are all that a step reads, it also returns the part of the operator's
// demand that one node must then hold.
func (sp *splitter) sides(set, head uint64) (one, rest []float64, size float64) {
	if sp.rewrite != lightest {
		return sp.cells[head].one, sp.cells[set&^head].either, 0
	}
	if entering := sp.job.entering(sp.vertex); entering > 0 && !sp.vertex.Splits() {
		size = wholeFit * sp.job.objective.StreamWeight(sp.merge.Rate(head)+sp.merge.Rate(set&^head)) / entering
	}
	return sp.cells[head].one, sp.cells[set&^head].one, size
}

// step returns the table of the step over a set.
func (sp *splitter) step(set uint64) table {
	t := table{seats: sp.steps.seats, cost: slices.Clone(sp.steps.cost)}
	addScaled(t.cost, sp.cells[set].several[:len(t.cost)], 1)
	if sp.ledger != nil && sp.job.running != nil {
		ran := sp.job.ran[sp.merge.Step(set).Name()]
		for k, seat := range t.seats {
			if fractionOn(ran, sp.grid.ids[seat]) == 0 {
				t.cost[k] += sp.moves.PerStart
			}
		}
	}
	return t
}

// unfold records how a set best comes to a column as several streams. Smaller heads
// come first and win ties, so that no step is made for nothing.
func (sp *splitter) unfold(set uint64, column int) {
	var best uint64
	least := never
	for _, head := range sp.cells[set].heads {
		one, rest, size := sp.sides(set, head)
		if one != nil && rest != nil && size <= sp.fit[column] && cheaper(one[column]+rest[column], least) {
			best, least = head, one[column]+rest[column]
		}
	}
	sp.send(best, column)
	rest := set &^ best
	if c := sp.cells[rest]; sp.rewrite == lightest || (c.one != nil && cheaper(c.one[column], c.several[column])) {
		sp.send(rest, column)
	} else {
		sp.unfold(rest, column)
	}
}

// send records how a set best comes to a column as one stream.
func (sp *splitter) send(set uint64, column int) {
	if bits.OnesCount64(set) == 1 {
		sp.draw(sp.merge.Feeds[bits.TrailingZeros64(set)], sp.columns[column])
		return
	}
	entry, _ := sp.pick(sp.step(set), []pull{{sp.columns[column], sp.job.objective.StreamWeight(sp.merge.Rate(set))}})
	step := sp.merge.Step(set)
	sp.shape.Steps = append(sp.shape.Steps, step)
	sp.settle(step.Name(), sp.columns[entry], nil)
	sp.unfold(set, entry)
}
