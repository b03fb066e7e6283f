// Package highs solves allocation problems exactly with the HiGHS library, which
// it finds at run time and runs in child processes, beside the built-in solver.
package highs

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/highs/child"
	"github.com/settle/settle/allocate/internal/highs/model"
	"github.com/settle/settle/allocate/internal/problem"
)

// name is the Solution.Solver of what HiGHS found or proved.
const name = "highs"

const (
	// maxChildren keeps a burst of solves on a large host from multiplying memoryCap.
	maxChildren = 4
	// maxThreads is where more copies of a model cost more memory than they save time.
	maxThreads = 4
	// memoryCap stops a search tree from pushing the engine beside it into swap.
	memoryCap = 1 << 30
	// mostColumns keeps HiGHS from models whose first LP would take it minutes and
	// most of memoryCap.
	mostColumns = 300_000
)

// Solver is an [allocate.Solver] that races HiGHS against [allocate.Builtin]. If
// HiGHS fails, the built-in solver's answer stands.
type Solver struct {
	children   *child.Pool
	log        *slog.Logger
	background bool
}

// Option changes a [Solver].
type Option func(*Solver)

// InBackground runs HiGHS at a low priority and on one core for each solve, as a
// daemon should.
func InBackground() Option { return func(s *Solver) { s.background = true } }

// WithLogger reports failures of HiGHS, which are otherwise silent.
func WithLogger(log *slog.Logger) Option { return func(s *Solver) { s.log = log } }

// NewSolver returns a solver that starts processes as it needs them. The binary
// must call [RunChildIfAsked].
func NewSolver(lib Library, options ...Option) *Solver {
	s := &Solver{log: slog.New(slog.DiscardHandler)}
	for _, apply := range options {
		apply(s)
	}
	s.children = child.NewPool(child.Config{
		Argument:   lib.Path,
		Size:       min(runtime.GOMAXPROCS(0), maxChildren),
		MemoryCap:  memoryCap,
		Background: s.background,
	})
	return s
}

// Close ends the child processes. Solves that go on use the built-in solver alone.
func (s *Solver) Close() { s.children.Close() }

// Solve implements [allocate.Solver]. It calls HiGHS only for a problem that the
// built-in solver does not settle in its head start. HiGHS takes a unit of work as a
// microsecond on the clock.
func (s *Solver) Solve(ctx context.Context, p *allocate.Problem, opts allocate.Options) (allocate.Solution, error) {
	return s.solve(ctx, p, opts, false)
}

// Always returns a solver on the same processes that hands every problem to
// HiGHS, and names it in the solution unless it failed or had no time to start.
func (s *Solver) Always() allocate.Solver { return always{s} }

type always struct{ s *Solver }

func (a always) Solve(ctx context.Context, p *allocate.Problem, opts allocate.Options) (allocate.Solution, error) {
	return a.s.solve(ctx, p, opts, true)
}

func (s *Solver) solve(ctx context.Context, p *allocate.Problem, opts allocate.Options, insist bool) (allocate.Solution, error) {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	r := newRace(p, opts.Progress, insist, finish)

	builtinDone, highsDone := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(highsDone)
		if !insist {
			wait(ctx, builtinDone, s.headStart(p))
		}
		s.runHighs(ctx, r, time.Duration(opts.Work)*time.Microsecond)
	}()
	r.runBuiltin(ctx, opts)
	close(builtinDone)
	select {
	case <-highsDone:
	case <-ctx.Done():
	}
	return r.result()
}

// runHighs lets HiGHS work on the race's problem for up to limit, or 0 for no limit.
func (s *Solver) runHighs(ctx context.Context, r *race, limit time.Duration) {
	if ctx.Err() != nil {
		return
	}
	p := r.detach()
	if p == nil || model.Size((*problem.Problem)(p).WithoutAmpleLimits()) > mostColumns {
		r.excuse()
		return
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	describe := func() child.Job {
		job := child.Job{Problem: p, Cost: r.knownCost(), Limit: limit, Threads: min(runtime.GOMAXPROCS(0), maxThreads)}
		if s.background {
			job.Threads = 1
		}
		return job
	}
	if err := s.children.Run(ctx, describe, r.costs, func(report child.Report) { r.hear(p, report) }); err != nil {
		s.log.Warn("HiGHS failed; the built-in solver goes on", "error", err)
		r.excuse()
	}
}
