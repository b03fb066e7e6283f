// Package heuristic builds solutions greedily and improves them by local search.
package heuristic

import (
	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/colgen"
	"github.com/settle/settle/allocate/internal/pricebound"
	"github.com/settle/settle/allocate/internal/problem"
)

// Search holds what the methods carry from one turn to the next. Each gives the
// state the solutions that it finds.
type Search struct {
	*anytime.State
	relax      *colgen.Solver
	priceBound *pricebound.Bounder

	// start holds the shares that the caller gave, or else the running ones.
	start [][]problem.Share
	// unfinished is a dive that the last turn cut short.
	unfinished *colgen.Tree
	// tried holds what the walk found each branching to cost at least, by its hash.
	tried map[uint64]float64
	// weights holds how hard each whole operator has been to pack, and ejects says that
	// ejection found the last packing.
	weights []float64
	ejects  bool
	// Stuck is set when the walk has run out of branchings.
	Stuck bool
}

// New returns a search that works on s. It leaves the shares of split
// operators to relax, and asks bound whether fewer nodes could do.
func New(s *anytime.State, relax *colgen.Solver, bound *pricebound.Bounder) *Search {
	return &Search{State: s, relax: relax, priceBound: bound, tried: make(map[uint64]float64), weights: make([]float64, len(s.Operators))}
}

// Resume tries the running shares and then start, and repairs those that break a rule.
func (s *Search) Resume(start [][]problem.Share) {
	running := make([][]problem.Share, len(s.Operators))
	for i := range running {
		running[i] = s.Operators[i].Running
	}
	for _, shares := range [][][]problem.Share{running, start} {
		if len(shares) != len(s.Operators) || problem.Pieces(shares) == 0 {
			continue
		}
		if s.start = shares; s.Evaluate(shares) == nil {
			s.Evaluate(s.repair(shares))
		}
	}
}
