package dp

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// splitter chooses the steps of a join or an aggregate together with their nodes, by
// dynamic programming over sets of inputs. Its vectors have a column for each index
// that a step may take, and then one for each that only the last step may.
type splitter struct {
	*run
	vertex  *query.Vertex
	merge   *query.Merge
	steps   domain
	columns []int
	load    []float64      // by column
	fit     []snapshot.Fit // by column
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

// splitIntoSteps returns the table of a vertex that may be split.
func (r *run) splitIntoSteps(x *query.Vertex) (table, choice) {
	step := *x
	step.Name, step.StepOf, step.Pin = "", x.Name, ""
	s := &splitter{run: r, vertex: x, merge: x.Merge(), steps: r.domainOf(&step, demandChangeOf(x)), cells: map[uint64]*cell{}}
	last := r.domainOf(x, demandChangeOf(x))
	s.columns, s.fit = slices.Clone(s.steps.at), slices.Clone(s.steps.fit)
	columnOf := make([]int, len(last.at))
	for k, at := range last.at {
		column, found := slices.BinarySearch(s.steps.at, at)
		if !found || x.Pin != "" {
			column, s.columns, s.fit = len(s.columns), append(s.columns, at), append(s.fit, last.fit[k])
		}
		columnOf[k] = column
	}
	if s.load = r.loadCosts(s.columns); x.Pin != "" {
		clear(s.load[len(s.steps.at):])
	}
	if len(s.merge.Inputs) <= rewrite.ExactInputs {
		s.fillSubsets()
	} else {
		s.fillRuns()
	}
	all := s.merge.All()
	lists.AddScaled(last.cost, lists.Picked(s.cells[all].several, columnOf), 1)
	return last.table, func(entry int) {
		r.assign(x.Name, last.at[entry])
		s.traceSeveral(all, columnOf[entry])
	}
}

// fillSubsets considers every set of inputs.
func (s *splitter) fillSubsets() {
	for set := uint64(1); set <= s.merge.All(); set++ {
		first := set & -set
		others := set &^ first
		var heads []uint64
		for more := uint64(0); more != others; more = (more - others) & others {
			heads = append(heads, first|more)
		}
		s.fill(set, heads)
	}
}

// fillRuns lines the inputs up so that like ones are neighbours, and considers
// each run of that line: n^2 sets and not 2^n.
func (s *splitter) fillRuns() {
	near := make([]int, len(s.merge.Inputs)) // a node for each input
	for i, feeds := range s.merge.Feeds {
		t := s.tables[s.plan.Circuit.Index(feeds[0].From)]
		if binding, reused := s.plan.Reused[feeds[0].From]; reused {
			near[i] = binding.Shares[0].Node
		} else if entry, least := s.pick(t); least < cost.Infinite {
			near[i] = s.matrix.ids[t.at[entry]]
		}
	}
	line, _ := rewrite.Agglomerate(s.merge, func(a, b int) float64 { return s.view.Hop(near[a], near[b]).RTTMs })
	for start := len(line) - 1; start >= 0; start-- {
		var heads []uint64
		var set uint64
		for _, input := range line[start:] {
			set |= 1 << input
			s.fill(set, slices.Clip(heads))
			heads = append(heads, set)
		}
	}
}

// fill computes a set's cell from those of its parts.
func (s *splitter) fill(set uint64, heads []uint64) {
	c := &cell{heads: heads, several: unreached(len(s.columns))}
	s.cells[set] = c
	for _, head := range heads {
		one, rest, part := s.sides(set, head)
		if one == nil || rest == nil {
			continue
		}
		for k := range one {
			if sum := one[k] + rest[k]; sum < c.several[k] && s.fit[k].Holds(part) {
				c.several[k] = sum
			}
		}
	}
	rate := s.merge.Rate(set)
	switch {
	case len(heads) == 0:
		c.one = s.deliver(s.merge.Feeds[bits.TrailingZeros64(set)], s.columns)
	case set != s.merge.All() && s.merge.Connected(set):
		c.one = s.carry(s.step(set), 1, rate, s.columns)
	}
	c.either = slices.Clone(c.several)
	for k := range c.one {
		c.one[k] += rate * s.load[k]
		c.either[k] = min(c.either[k], c.one[k])
	}
}

// sides returns the costs of a set's head and of its rest; either may be nil.
// Where they are all that a step reads, it also returns the part of the operator's
// demand that one node must then hold.
func (s *splitter) sides(set, head uint64) (one, rest []float64, part float64) {
	if s.Shapes != Lightest {
		return s.cells[head].one, s.cells[set&^head].either, 0
	}
	return s.cells[head].one, s.cells[set&^head].one, partOf(s.vertex, s.merge.Rate(head)+s.merge.Rate(set&^head))
}

// step returns the table of the step over a set.
func (s *splitter) step(set uint64) table {
	t := table{s.steps.at, slices.Clone(s.steps.cost)}
	lists.AddScaled(t.cost, s.cells[set].several[:len(t.cost)], 1)
	if s.Residual != nil && s.query.Running != nil {
		ran := s.query.Ran[s.merge.Step(set).Name()]
		for k, at := range t.at {
			if ran.On(s.matrix.ids[at]) == 0 {
				t.cost[k] += s.Moves.PerStart
			}
		}
	}
	return t
}

// traceSeveral records how a set best comes to a column as several streams. Smaller
// heads come first and win ties, so that no step is made for nothing.
func (s *splitter) traceSeveral(set uint64, column int) {
	var best uint64
	least := cost.Infinite
	for _, head := range s.cells[set].heads {
		one, rest, part := s.sides(set, head)
		if one != nil && rest != nil && s.fit[column].Holds(part) && cost.Less(one[column]+rest[column], least) {
			best, least = head, one[column]+rest[column]
		}
	}
	s.traceOne(best, column)
	rest := set &^ best
	if c := s.cells[rest]; s.Shapes == Lightest || (c.one != nil && cost.Less(c.one[column], c.several[column])) {
		s.traceOne(rest, column)
	} else {
		s.traceSeveral(rest, column)
	}
}

// traceOne records how a set best comes to a column as one stream.
func (s *splitter) traceOne(set uint64, column int) {
	if bits.OnesCount64(set) == 1 {
		s.read(s.merge.Feeds[bits.TrailingZeros64(set)], s.columns[column])
		return
	}
	entry, _ := s.pick(s.step(set), reader{s.columns[column], s.merge.Rate(set)})
	step := s.merge.Step(set)
	s.shape.Steps = append(s.shape.Steps, step)
	s.assign(step.Name(), s.columns[entry])
	s.traceSeveral(set, entry)
}
