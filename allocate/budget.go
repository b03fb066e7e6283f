package allocate

import (
	"context"
	"math"
)

// Effort is counted in steps, each about a nanosecond of one core.
const (
	microsecond = 1000
	millisecond = 1000 * microsecond
	// watchInterval is the effort between looks at the context, which take a lock.
	watchInterval = 20 * microsecond
)

// budget counts effort, so that a solve can be bounded without a clock.
type budget struct {
	ended        func() error
	spent, limit int64
	nextWatch    int64
	cancelled    bool
}

func newBudget(ctx context.Context, work int64) *budget {
	b := &budget{ended: ctx.Err, limit: math.MaxInt64}
	if work > 0 && work < math.MaxInt64/microsecond {
		b.limit = work * microsecond
	}
	return b
}

// spend counts steps, and reports whether the search may go on.
func (b *budget) spend(steps int) bool {
	if b.spent += int64(steps); b.spent >= b.nextWatch {
		b.nextWatch, b.cancelled = b.spent+watchInterval, b.ended() != nil
	}
	return !b.over()
}

func (b *budget) over() bool { return b.cancelled || b.spent >= b.limit }

func (b *budget) left() int64 { return max(b.limit-b.spent, 0) }

// within runs a stage, unless the budget is over, and lets it spend so many steps.
func (b *budget) within(steps int64, stage func()) {
	if b.over() {
		return
	}
	limit := b.limit
	b.limit = b.spent + min(steps, b.left())
	stage()
	b.limit = limit
}
