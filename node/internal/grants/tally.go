package grants

import (
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/query"
)

// holder is a reservation or, with granted set, a query's grants.
type holder struct {
	Reservation
	granted bool
}

// tally adds up claims, counting each operator once, at its largest demand.
//
// A running total would drift, and adding all up afresh would make each submit
// slower than the last. So operators fall into bins, and a change adds up only
// its own bins again.
type tally struct {
	holdings map[string][]holding // by operator ID
	// bins holds the operators of each bin, and sums the sum of each that is not empty.
	bins    map[string]Claims
	sums    Claims
	changed map[string]bool // bins
	total   query.Usage     // nil once a bin has changed
}

type holding struct {
	by    holder
	usage query.Usage
}

// binCount balances the two sums at some thousands of operators.
const binCount = 128

func binOf(id string) string { return strconv.FormatUint(xxhash.Sum64String(id)%binCount, 10) }

func newTally() *tally {
	return &tally{holdings: map[string][]holding{}, bins: map[string]Claims{}, sums: Claims{}, changed: map[string]bool{}}
}

// replace changes what a holder claims.
func (t *tally) replace(by holder, before, after Claims) {
	for id := range before {
		t.set(id, slices.DeleteFunc(t.holdings[id], func(h holding) bool { return h.by == by }))
	}
	for id, usage := range after {
		t.set(id, append(t.holdings[id], holding{by, usage}))
	}
}

func (t *tally) set(id string, holdings []holding) {
	if t.holdings[id] = holdings; len(holdings) == 0 {
		delete(t.holdings, id)
	}
	bin := binOf(id)
	if t.bins[bin] == nil {
		t.bins[bin] = Claims{}
	}
	delete(t.bins[bin], id)
	for _, h := range holdings {
		t.bins[bin].Cover(Claims{id: h.usage})
	}
	t.changed[bin], t.total = true, nil
}

func (t *tally) claim(id string) (query.Usage, bool) {
	usage, ok := t.bins[binOf(id)][id]
	return usage, ok
}

func (t *tally) sum() query.Usage {
	if t.total == nil {
		for bin := range t.changed {
			if t.sums[bin] = t.bins[bin].Sum(); len(t.bins[bin]) == 0 {
				delete(t.sums, bin)
			}
		}
		clear(t.changed)
		t.total = t.sums.Sum()
	}
	return t.total
}
