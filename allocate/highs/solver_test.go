package highs_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/child"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/model"
	"github.com/settle/settle/allocate/internal/problem"
)

// These paths of a library make the child misbehave.
const crashes, hangs, lies = "crashes", "hangs", "lies"

// optimum is the cost of [unprovable], which a hanging child first finds and proves.
const optimum = 0.4375

func TestMain(m *testing.M) {
	if path, _ := child.Argument(); path == crashes || path == hangs || path == lies {
		child.Serve(func(_ context.Context, job child.Job, _ <-chan float64, report func(child.Report)) error {
			switch path {
			case crashes:
				panic("on purpose")
			case hangs:
				report(child.Report{Bound: optimum, Shares: [][]allocate.Share{
					{{Node: 0, Fraction: 0.625}, {Node: 1, Fraction: 0.375}},
					{{Node: 0, Fraction: 0.75}, {Node: 1, Fraction: 0.25}},
				}})
				time.Sleep(time.Minute)
			}
			shares := make([][]allocate.Share, len(job.Problem.Operators))
			for i := range shares {
				shares[i] = []allocate.Share{{Node: 0, Fraction: 1}}
			}
			report(child.Report{Shares: shares, Bound: math.NaN()})
			report(child.Report{Bound: math.Inf(1)})
			return nil
		})
		return
	}
	highs.RunChildIfAsked()
	os.Exit(m.Run())
}

func newSolver(t *testing.T, lib highs.Library, options ...highs.Option) *highs.Solver {
	t.Helper()
	s := highs.NewSolver(lib, options...)
	t.Cleanup(s.Close)
	return s
}

// unprovable returns a shuffle whose cost no linear bound reaches.
func unprovable() *allocate.Problem {
	return &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "cpu"}},
		Nodes:      []allocate.Node{{Free: []float64{2}}, {Free: []float64{1}}, {Free: []float64{0.5}}},
		RTT:        [][]float64{{1}},
		Operators:  []allocate.Operator{{Demand: []float64{2}, Split: true}, {Demand: []float64{1}, Split: true, Keyed: true}},
		Streams:    []allocate.Stream{{From: 0, To: 1, Weight: 1, Routing: allocate.Shuffle}},
	}
}

func requireValid(t *testing.T, p *allocate.Problem, s allocate.Solution, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if again, err := p.Complete(s.Shares); err != nil || !alloctest.Same(again.Cost, s.Cost) || s.Bound > s.Cost {
		t.Fatalf("cost %v over bound %v; checked again: %v, %v", s.Cost, s.Bound, again.Cost, err)
	}
}

func TestProgressLeadsToAProof(t *testing.T) {
	p := alloctest.Mixed(1, 12, 1)
	lastCost, lastBound := math.Inf(1), 0.0
	s, err := newSolver(t, highstest.Library(t)).Always().Solve(t.Context(), p, allocate.Options{Progress: func(cost, bound float64) {
		if cost > lastCost || bound < min(lastBound, cost) {
			t.Errorf("progress went from %v, %v to %v, %v", lastCost, lastBound, cost, bound)
		}
		lastCost, lastBound = cost, bound
	}})
	requireValid(t, p, s, err)
	if !alloctest.Same(s.Cost, s.Bound) || !alloctest.Same(s.Cost, lastCost) || s.Solver != "highs" {
		t.Errorf("%s gave %v over %v; the last progress was %v", s.Solver, s.Cost, s.Bound, lastCost)
	}
}

func TestSolveSettlesRandomProblems(t *testing.T) {
	solver := newSolver(t, highstest.Library(t), highs.InBackground())
	for seed := range uint64(alloctest.Seeds(60)) {
		p := alloctest.Random(seed)
		whole := alloctest.Enumerate(p)
		for _, insist := range []bool{false, true} {
			var s allocate.Solver = solver
			if insist {
				s = solver.Always()
			}
			got, err := s.Solve(t.Context(), p, allocate.Options{})
			if err != nil && math.IsInf(whole, 1) && (errors.Is(err, allocate.ErrInfeasible) || model.Relaxed((*problem.Problem)(p))) {
				continue
			}
			requireValid(t, p, got, err)
			if !model.Relaxed((*problem.Problem)(p)) && !alloctest.Same(got.Cost, got.Bound) || got.Bound > whole && !alloctest.Same(got.Bound, whole) {
				t.Errorf("seed %d: %v over %v, and enumeration gives %v", seed, got.Cost, got.Bound, whole)
			}
			if insist && got.Solver != "highs" {
				t.Errorf("seed %d: solved by %q", seed, got.Solver)
			}
		}
	}
}

func TestAnEasyProblemStartsNoProcess(t *testing.T) {
	var log bytes.Buffer
	solver := newSolver(t, highs.Library{Path: crashes}, highs.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	p := alloctest.Scenario3(1, 8, 5)
	s, err := solver.Solve(t.Context(), p, allocate.Options{})
	requireValid(t, p, s, err)
	if s.Solver != "builtin" || !alloctest.Same(s.Cost, s.Bound) || log.Len() > 0 {
		t.Errorf("%s gave %v over %v; log: %s", s.Solver, s.Cost, s.Bound, &log)
	}
}

func TestTheBuiltinAnswerStandsWhenHighsFails(t *testing.T) {
	p, opts := unprovable(), allocate.Options{}
	for _, path := range []string{crashes, lies, "/no/such/library"} {
		var log bytes.Buffer
		solver := newSolver(t, highs.Library{Path: path}, highs.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		s, err := solver.Solve(t.Context(), p, opts)
		requireValid(t, p, s, err)
		if logged := strings.Contains(log.String(), "HiGHS failed"); s.Solver != "builtin" || logged == (path == lies) {
			t.Errorf("%s: solved by %s; log: %s", path, s.Solver, &log)
		}
		if alloctest.Same(s.Cost, s.Bound) {
			t.Errorf("%s: %v counts as proven", path, s.Cost)
		}
	}
}

func TestAHangingHighsKeepsItsProofAndNotItsCaller(t *testing.T) {
	p := unprovable()
	s, err := newSolver(t, highs.Library{Path: hangs}).Solve(t.Context(), p, allocate.Options{})
	requireValid(t, p, s, err)
	if !alloctest.Same(s.Cost, optimum) || !alloctest.Same(s.Bound, optimum) || s.Solver != "highs" {
		t.Errorf("%s gave %v over %v, want %v", s.Solver, s.Cost, s.Bound, optimum)
	}
}

func TestCancellingReturnsTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, heard := alloctest.Mixed(1, 40, 3), 0.0
	s, err := newSolver(t, highs.Library{Path: hangs}).Always().Solve(ctx, p, allocate.Options{Progress: func(cost, _ float64) {
		heard = cost
		cancel()
	}})
	requireValid(t, p, s, err)
	if s.Cost > heard {
		t.Errorf("the cost is %v, but %v was announced", s.Cost, heard)
	}
}

func TestWorkEndsASolveWithNoDeadline(t *testing.T) {
	p := alloctest.Mixed(1, 40, 3)
	s, err := newSolver(t, highs.Library{Path: hangs}).Solve(t.Context(), p, allocate.Options{Work: 5000})
	requireValid(t, p, s, err)
}

func TestAClosedSolverStillAnswers(t *testing.T) {
	solver, p := newSolver(t, highs.Library{Path: hangs}), unprovable()
	solver.Close()
	s, err := solver.Always().Solve(t.Context(), p, allocate.Options{Work: 5000})
	requireValid(t, p, s, err)
	if s.Solver != "builtin" {
		t.Errorf("solved by %s", s.Solver)
	}
}
