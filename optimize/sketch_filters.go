package optimize

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/settle/settle/query"
)

// lookAhead bounds the search of a long chain: a filter may pass only this many,
// less one, that are more selective.
const lookAhead = 4

// orderer chooses the order of a chain's filters together with their seats, by
// dynamic programming over the set of filters passed so far.
type orderer struct {
	*sketch
	// filters are in the order in which they are tried; a set has a bit for each.
	filters  []*query.Vertex
	seatings []seating
	feeds    []query.Feed // into the chain
	columns  []int        // the seats of any filter
	stages   map[uint64]*stage
}

// stage holds what is known about the stream that has passed a set of filters.
type stage struct {
	weight float64
	// made is the least cost of producing it at each column, by the filter last.
	made []float64
	last []int
}

// order returns the table of a chain of filters.
func (s *sketch) order(chain []string) (table, func(entry int)) {
	o := &orderer{sketch: s, feeds: s.seed.circuit.Vertex(chain[0]).Inputs, stages: map[uint64]*stage{}}
	for _, name := range chain {
		o.filters = append(o.filters, s.seed.circuit.Vertex(name))
	}
	o.stages[0] = &stage{weight: s.job.entering(o.filters[0])}
	window := len(chain)
	if s.rewrite == lightest || len(chain) > exactInputs {
		slices.SortStableFunc(o.filters, func(a, b *query.Vertex) int { return cmp.Compare(a.Selectivity(), b.Selectivity()) })
		if window = lookAhead; s.rewrite == lightest {
			window = 1
		}
	}
	for _, x := range o.filters {
		o.seatings = append(o.seatings, s.seats(x, elasticityOf(o.filters...)))
		o.columns = append(o.columns, o.seatings[len(o.seatings)-1].seats...)
	}
	o.columns = sortedSet(o.columns)
	sets := []uint64{0}
	for range chain {
		sets = o.advance(sets, window)
	}
	all := sets[0]
	return table{seats: o.columns, cost: o.stages[all].made}, func(entry int) {
		s.shape = merged(s.shape, query.Reorder(chain, o.unfold(all, entry)))
	}
}

// advance passes each of some sets through one more filter, and returns the new sets.
func (o *orderer) advance(sets []uint64, window int) []uint64 {
	var next []uint64
	penalties := o.penalties(o.columns)
	for _, set := range sets {
		from := o.stages[set]
		arrived := o.arrive(set)
		addScaled(arrived, penalties, from.weight)
		first := bits.TrailingZeros64(^set)
		for f := first; f < min(first+window, len(o.filters)); f++ {
			grown := set | 1<<f
			if grown == set {
				continue
			}
			if o.stages[grown] == nil {
				o.stages[grown] = &stage{from.weight * o.filters[f].Selectivity(), filled(len(o.columns), never), make([]int, len(o.columns))}
				next = append(next, grown)
			}
			o.pass(f, from, o.stages[grown], arrived)
		}
	}
	return next
}

// arrive returns the least cost of having a set's stream at each column.
func (o *orderer) arrive(set uint64) []float64 {
	if set != 0 {
		return o.carry(table{seats: o.columns, cost: o.stages[set].made}, 1, o.stages[set].weight, o.columns)
	}
	cost := make([]float64, len(o.columns))
	for _, feed := range o.feeds {
		addScaled(cost, o.deliver(feed, o.columns), 1)
	}
	return cost
}

// pass tries a filter as the one between two stages. The first tried wins a tie,
// which keeps the written order unless another gains.
func (o *orderer) pass(f int, from, to *stage, arrived []float64) {
	x, st := o.filters[f], o.seatings[f]
	var size float64
	if entering := o.job.entering(x); entering > 0 && !x.Splits() {
		size = wholeFit * from.weight / entering
	}
	for k, seat := range st.seats {
		column, _ := slices.BinarySearch(o.columns, seat)
		if cost := arrived[column] + st.cost[k]; size <= st.fit[k] && cheaper(cost, to.made[column]) {
			to.made[column], to.last[column] = cost, f
		}
	}
}

// unfold seats the filters of a set whose last is at a column, and returns their order.
func (o *orderer) unfold(set uint64, column int) []string {
	f, seat := o.stages[set].last[column], o.columns[column]
	name, before := o.filters[f].Name, set&^(1<<f)
	if before == 0 {
		o.settle(name, seat, o.feeds)
		return []string{name}
	}
	o.settle(name, seat, nil)
	from := o.stages[before]
	entry, _ := o.pick(table{seats: o.columns, cost: from.made}, []pull{{seat, from.weight}})
	return append(o.unfold(before, entry), name)
}
