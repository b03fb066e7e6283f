package allocate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// limitWork is the work allowed for each variation of the limits, and mostLimitTrials
	// the number of those that look for the limits to blame.
	limitWork, mostLimitTrials = 4 * trialWork, 60
	// mostBottlenecks is the most limits whose shortfall is worked out.
	mostBottlenecks = 3
	// shortfallPrecision is relative, and below what a message shows.
	shortfallPrecision = 1e-5
)

// allowances holds what each of a problem's Limits allows and then each of its
// DelayLimits, or +Inf for one that is lifted.
type allowances []float64

func (p *Problem) allowances() allowances {
	var all allowances
	for _, limit := range p.Limits {
		all = append(all, limit.Free)
	}
	for _, limit := range p.DelayLimits {
		all = append(all, limit.MostMs)
	}
	return all
}

func (a allowances) lifting(limits []int) allowances {
	a = slices.Clone(a)
	for _, l := range limits {
		a[l] = math.Inf(1)
	}
	return a
}

func (p *Problem) solveWithin(allowed allowances) (Solution, error) {
	q := *p
	q.Limits, q.DelayLimits = slices.Clone(p.Limits), slices.Clone(p.DelayLimits)
	for l := range q.Limits {
		q.Limits[l].Free = allowed[l]
	}
	for l := range q.DelayLimits {
		q.DelayLimits[l].MostMs = allowed[len(q.Limits)+l]
	}
	q.DelayLimits = slices.DeleteFunc(q.DelayLimits, func(d DelayLimit) bool { return math.IsInf(d.MostMs, 1) })
	return Builtin{}.Solve(context.Background(), &q, Options{Work: limitWork})
}

// bottleneck explains a costless problem that has no solution: which limits on flows are
// to blame, and by how much each falls short. It returns "" if it has none without them.
func (p *Problem) bottleneck() string {
	allowed := p.allowances()
	blamed := lists.UpTo(len(allowed))
	// Limits are lifted in ever smaller runs, for as long as no solution appears.
	for run, trials := len(blamed), mostLimitTrials; run > 0; run /= 2 {
		for k := 0; k < len(blamed) && trials > 0; trials-- {
			end := min(k+run, len(blamed))
			fewer := allowed.lifting(blamed[k:end])
			if _, err := p.solveWithin(fewer); errors.Is(err, ErrInfeasible) {
				allowed, blamed = fewer, slices.Delete(blamed, k, end)
			} else {
				k = end
			}
		}
	}
	var shortfalls []string
	for _, l := range blamed[:min(len(blamed), mostBottlenecks)] {
		if shortfall := p.shortfall(allowed, l); shortfall != "" {
			shortfalls = append(shortfalls, shortfall)
		}
	}
	switch {
	case len(blamed) == 0:
		return ""
	case shortfalls == nil:
		return "no placement keeps " + problem.List(blamed, p.limitName)
	case len(blamed) == 1:
		return shortfalls[0]
	}
	return fmt.Sprintf("no placement keeps %s together: %s", problem.List(blamed, p.limitName), strings.Join(shortfalls, "; or "))
}

func (p *Problem) limitName(l int) string {
	if l < len(p.Limits) {
		return p.Limits[l].Name
	}
	return p.DelayLimits[l-len(p.Limits)].Name
}

// shortfall words the least that limit l would have to allow, which it finds by bisection.
// It returns "" if no amount is enough.
func (p *Problem) shortfall(allowed allowances, l int) string {
	s, err := p.solveWithin(allowed.lifting([]int{l}))
	if err != nil {
		return ""
	}
	enough, words := p.use(l, s)
	for short := max(allowed[l], 0); enough-short > shortfallPrecision*enough; {
		between := (short + enough) / 2
		if s, err := p.solveWithin(lists.Replaced(allowed, l, between)); err == nil {
			enough, words = p.use(l, s)
		} else {
			short = between
		}
	}
	return words
}

// use returns what a solution takes of limit l, also in words.
func (p *Problem) use(l int, s Solution) (amount float64, words string) {
	if l < len(p.Limits) {
		load := p.core().Loads(s.Flows)[l]
		return load, p.Limits[l].Shortfall(load)
	}
	limit := p.DelayLimits[l-len(p.Limits)]
	path, ms := p.core().SlowestPath(limit, s.Flows)
	return ms, p.core().Lateness(limit, path, ms)
}
