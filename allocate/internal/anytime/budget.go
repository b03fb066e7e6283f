package anytime

import (
	"context"
	"math"
)

// Effort is counted in steps, each about a nanosecond of one core.
const (
	Microsecond = 1000
	Millisecond = 1000 * Microsecond
	// watchInterval is the effort between looks at the context, which take a lock.
	watchInterval = 20 * Microsecond
)

// Budget counts effort, so that a solve can be bounded without a clock.
type Budget struct {
	// Spent is in steps. Cancelled is set once the context was seen to have ended.
	Spent     int64
	Cancelled bool

	ended            func() error
	limit, nextWatch int64
}

// NewBudget returns a budget of so many microseconds, or without a limit for 0,
// that also ends with ctx.
func NewBudget(ctx context.Context, work int64) *Budget {
	b := &Budget{ended: ctx.Err, limit: math.MaxInt64}
	if work > 0 && work < math.MaxInt64/Microsecond {
		b.limit = work * Microsecond
	}
	return b
}

// Spend counts steps, and reports whether the search may go on.
func (b *Budget) Spend(steps int) bool {
	if b.Spent += int64(steps); b.Spent >= b.nextWatch {
		b.nextWatch, b.Cancelled = b.Spent+watchInterval, b.ended() != nil
	}
	return !b.Over()
}

// Over reports whether the search must stop.
func (b *Budget) Over() bool { return b.Cancelled || b.Spent >= b.limit }

// Left returns the steps that may still be spent.
func (b *Budget) Left() int64 { return max(b.limit-b.Spent, 0) }

// Within runs a stage, unless the budget is over, and lets it spend so many steps.
func (b *Budget) Within(steps int64, stage func()) {
	if b.Over() {
		return
	}
	limit := b.limit
	b.limit = b.Spent + min(steps, b.Left())
	stage()
	b.limit = limit
}
