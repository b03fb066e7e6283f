package allocate

import (
	"context"
	"runtime"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/homogeneous"
)

const (
	// firstProof is branch-and-price's first turn, which settles most pools of up to
	// quickProof operators. On others the search should not wait so long.
	firstProof, shortProof, quickProof = 160 * anytime.Millisecond, 20 * anytime.Millisecond, 60
	// packingLead is the search's lead on a pool with no streams, which it packs
	// sooner than branch-and-price, and largeLead that on one too large for a quick proof.
	packingLead, largeLead = 5 * anytime.Millisecond, 80 * anytime.Millisecond
	// longestProof ends a proof that nothing else would.
	longestProof = 60_000 * anytime.Millisecond
)

// improveHomogeneous is improve in turns with branch-and-price, whose first plan may
// come late. Only a solve without a limit on work uses all cores, since that is not
// repeatable.
func (s *portfolio) improveHomogeneous(ctx context.Context, f *homogeneous.Instance, unlimited bool) {
	searching := true
	searchFor := func(effort int64) {
		for until := s.Budget.Spent + effort; searching && s.Budget.Spent < until; {
			searching = s.round()
		}
	}
	if len(s.Streams) == 0 {
		searchFor(packingLead)
	} else if len(s.Operators) > quickProof {
		searchFor(largeLead)
	}
	if s.Stopped() {
		return
	}
	turn := min(firstProof, s.Budget.Left()/2)
	if len(s.Streams) == 0 || len(s.Operators) > quickProof {
		turn = min(turn, shortProof)
	}
	opts := homogeneous.Options{Work: turn/anytime.Microsecond + 1, Known: s.KnownCost, Bound: s.Prove}
	if unlimited {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	_, timed := ctx.Deadline()
	opts.Renew = func() int64 {
		s.Budget.Spend(int(turn))
		if len(s.Streams) == 0 {
			searchFor(turn)
		} else {
			searchFor(min(turn, max(turn/8, shortProof)))
		}
		if turn = min(2*turn, 2*longestRound, s.Budget.Left()/2); s.Stopped() || (!timed && s.Budget.Spent > longestProof) {
			return 0
		}
		return turn / anytime.Microsecond
	}
	f.Prove(ctx, opts, func(shares [][]Share) { s.Evaluate(shares) })
	for searching {
		searching = s.round()
	}
}
