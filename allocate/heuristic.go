package allocate

// heuristics holds what the methods carry from one turn to the next. Each gives the
// state the solutions that it finds.
type heuristics struct {
	*state
	relax      *relaxer
	priceBound *priceBound

	// start holds the shares that the caller gave, or else the running ones.
	start [][]Share
	// unfinished is a dive that the last turn cut short.
	unfinished *tree
	// tried holds what the walk found each layout to cost at least, by its hash.
	tried map[uint64]float64
	// stuck is set when the walk has run out of layouts.
	stuck bool
}

// newHeuristics returns a search that works on s. It leaves the shares of split
// operators to relax, and asks bound whether fewer nodes could do.
func newHeuristics(s *state, relax *relaxer, bound *priceBound) *heuristics {
	return &heuristics{state: s, relax: relax, priceBound: bound, tried: make(map[uint64]float64)}
}

// resume tries the running shares and then start, and mends those that break a rule.
func (s *heuristics) resume(start [][]Share) {
	running := make([][]Share, len(s.Operators))
	for i := range running {
		running[i] = s.Operators[i].Running
	}
	for _, shares := range [][][]Share{running, start} {
		if len(shares) != len(s.Operators) || pieces(shares) == 0 {
			continue
		}
		if s.start = shares; s.evaluate(shares) == nil {
			s.evaluate(s.mend(shares))
		}
	}
}
