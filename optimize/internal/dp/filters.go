package dp

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/query"
)

// lookAhead bounds the search of a long chain: a filter may pass only this many,
// less one, that are more selective.
const lookAhead = 4

// orderer chooses the order of a chain's filters together with their nodes, by
// dynamic programming over the set of filters passed so far.
type orderer struct {
	*run
	// filters are in the order in which they are tried; a set has a bit for each.
	filters []*query.Vertex
	domains []domain
	feeds   []query.Feed // into the chain
	columns []int        // the indices of any filter
	stages  map[uint64]*stage
}

// stage holds what is known about the stream that has passed a set of filters.
type stage struct {
	rate float64
	// made is the least cost of producing it at each column, by the filter last.
	made []float64
	last []int
}

// orderFilters returns the table of a chain of filters.
func (r *run) orderFilters(chain []string) (table, choice) {
	o := &orderer{run: r}
	for _, name := range chain {
		o.filters = append(o.filters, r.plan.Circuit.Vertex(name))
	}
	o.feeds, o.stages = o.filters[0].Inputs, map[uint64]*stage{0: {rate: o.filters[0].InputRate()}}
	window := len(chain)
	if r.Shapes == Lightest || len(chain) > rewrite.ExactInputs {
		slices.SortStableFunc(o.filters, func(a, b *query.Vertex) int { return cmp.Compare(a.Selectivity(), b.Selectivity()) })
		if window = lookAhead; r.Shapes == Lightest {
			window = 1
		}
	}
	for _, x := range o.filters {
		d := r.domainOf(x, demandChangeOf(o.filters...))
		o.domains, o.columns = append(o.domains, d), append(o.columns, d.at...)
	}
	o.columns = lists.SortedSet(o.columns)
	sets := []uint64{0}
	for range chain {
		sets = o.advance(sets, window)
	}
	all := sets[0]
	return o.table(all), func(entry int) { r.shape = rewrite.Union(r.shape, query.Reorder(chain, o.trace(all, entry))) }
}

func (o *orderer) table(set uint64) table { return table{o.columns, o.stages[set].made} }

// advance passes each of some sets through one more filter, and returns the new sets.
func (o *orderer) advance(sets []uint64, window int) []uint64 {
	var next []uint64
	load := o.loadCosts(o.columns)
	for _, set := range sets {
		from, arrived := o.stages[set], o.arrive(set)
		lists.AddScaled(arrived, load, from.rate)
		first := bits.TrailingZeros64(^set)
		for f := first; f < min(first+window, len(o.filters)); f++ {
			grown := set | 1<<f
			if grown == set {
				continue
			}
			if o.stages[grown] == nil {
				o.stages[grown] = &stage{from.rate * o.filters[f].Selectivity(), unreached(len(o.columns)), make([]int, len(o.columns))}
				next = append(next, grown)
			}
			o.pass(f, from, o.stages[grown], arrived)
		}
	}
	return next
}

// arrive returns the least cost of having a set's stream at each column.
func (o *orderer) arrive(set uint64) []float64 {
	if set == 0 {
		return o.deliver(o.feeds, o.columns)
	}
	return o.carry(o.table(set), 1, o.stages[set].rate, o.columns)
}

// pass tries a filter as the one between two stages. The first tried wins a tie,
// which keeps the written order unless another gains.
func (o *orderer) pass(f int, from, to *stage, arrived []float64) {
	d, part := o.domains[f], partOf(o.filters[f], from.rate)
	for k, at := range d.at {
		column, _ := slices.BinarySearch(o.columns, at)
		if sum := arrived[column] + d.cost[k]; d.fit[k].Holds(part) && cost.Less(sum, to.made[column]) {
			to.made[column], to.last[column] = sum, f
		}
	}
}

// trace assigns the filters of a set whose last is at a column, and returns their order.
func (o *orderer) trace(set uint64, column int) []string {
	f, at := o.stages[set].last[column], o.columns[column]
	name, before := o.filters[f].Name, set&^(1<<f)
	o.assign(name, at)
	if before == 0 {
		o.read(o.feeds, at)
		return []string{name}
	}
	entry, _ := o.pick(o.table(before), reader{at, o.stages[before].rate})
	return append(o.trace(before, entry), name)
}
