package search

import (
	"context"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/highs/model"
)

// mostTurns ends an alternation that creeps on by tiny gains.
const mostTurns = 12

// untangle looks for placements where shuffles are split at both ends. Holding one
// end of each makes the problem linear, so it holds the senders and the readers in
// turn. It starts from the relaxation's optimum, and from the best placements that
// keep the senders or the readers whole. None of this bounds the cost.
func (s Searcher) untangle(ctx context.Context, r *Record, relaxed [][]allocate.Share) error {
	for _, start := range [][][]allocate.Share{nil, relaxed} {
		for first := range 2 {
			if err := s.alternate(ctx, r, start, first); err != nil {
				return err
			}
		}
		if relaxed == nil {
			break
		}
	}
	return nil
}

// alternate improves on shares, which if nil stand for a start with one side whole.
func (s Searcher) alternate(ctx context.Context, r *Record, shares [][]allocate.Share, first int) error {
	cost := math.Inf(1)
	for turn := first; turn < mostTurns && ctx.Err() == nil && !r.Closed(); turn++ {
		improved := false
		held := NewRecord(holdSide(r.p, shares, turn%2 == 0), func(better [][]allocate.Share, _ float64) {
			if better != nil {
				shares, improved = better, true
				r.Offer(better)
			}
		})
		held.Match(cost)
		if _, err := s.solveLinear(ctx, held); err != nil || !improved {
			return err
		}
		cost = held.Cost()
	}
	return nil
}

// holdSide returns p with one end of each bilinear shuffle fixed at its shares, or
// kept whole if there are none.
func holdSide(p *allocate.Problem, shares [][]allocate.Share, senders bool) *allocate.Problem {
	held := *p
	held.Operators = slices.Clone(p.Operators)
	for _, s := range p.Streams {
		if !model.Bilinear(&held, s) {
			continue
		}
		i := s.To
		if senders {
			i = s.From
		}
		if shares == nil {
			held.Operators[i].MaxNodes = 1
			continue
		}
		for _, share := range shares[i] { // Without their slots, which are for the whole placement to decide.
			held.Operators[i].Fixed = append(held.Operators[i].Fixed, allocate.Share{Node: share.Node, Fraction: share.Fraction})
		}
	}
	return &held
}
