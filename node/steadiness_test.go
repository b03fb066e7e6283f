package node

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// burn has every operator named "work" use what cores says at the time, with no profile.
func (s *sim) burn(cores func(at time.Duration) float64) {
	start := time.Now()
	s.every(time.Second, func() {
		for _, node := range s.running() {
			var use float64
			for _, a := range s.agent(node).host.Assignments() {
				if a.Operator == "work" {
					use += a.Share * cores(time.Since(start))
				}
			}
			s.nodes[node].Host.(*fakeHost).use(use)
		}
	})
}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

// spells returns whether a time is in a bad spell, and a description. The spells come
// every 2 to 30 minutes.
func spells(r *rand.Rand) (bad func(time.Duration) bool, description string) {
	period := time.Duration(between(r, 2, 30) * float64(time.Minute)).Round(time.Second)
	spell := time.Duration(between(r, 0.2, 0.5) * float64(period)).Round(time.Second)
	return func(at time.Duration) bool { return at%period < spell }, fmt.Sprintf("for %v in %v", spell, period)
}

// row adds nodes a, b and so on, each further from a than the last.
func (s *sim) row(nodes int, r *rand.Rand, options ...option) {
	at, step := map[string]float64{}, between(r, 2, 20)
	for i := range nodes {
		at[string(rune('a'+i))] = float64(i) * step
	}
	s.line(at, options...)
}

// recurringTroubles each set up a kind of trouble that never ends, on hosts of 4 cores.
// The work would rather be on node a.
var recurringTroubles = map[string]func(*sim, *rand.Rand) (description string){
	"operators use more than they declare": func(s *sim, r *rand.Rand) string {
		nodes, count := 2+r.IntN(3), 3+r.IntN(2)
		declared, used := between(r, 0.2, 0.8), between(r, 1.3, 1.8)
		s.row(nodes, r, measured)
		for i := range count {
			s.place(pipeline(fmt.Sprint("q", i), "a", "a", fmt.Sprintf("demand: {cpu: %f}", declared)))
		}
		s.burn(func(time.Duration) float64 { return used })
		return fmt.Sprintf("%d declare %.2f and use %.2f, on %d nodes", count, declared, used, nodes)
	},
	"an operator bursts": func(s *sim, r *rand.Rand) string {
		nodes, declared := 2+r.IntN(4), between(r, 0.5, 3)
		bad, when := spells(r)
		s.row(nodes, r, measured)
		s.place(pipeline("q", "a", "a", fmt.Sprintf("demand: {cpu: %f}", declared)))
		s.burn(func(at time.Duration) float64 { return map[bool]float64{true: 6, false: declared}[bad(at)] })
		return fmt.Sprintf("%s, on %d nodes", when, nodes)
	},
	"a profiled operator bursts": func(s *sim, r *rand.Rand) string {
		bad, when := spells(r)
		s.row(3, r, func(n *simNode) { n.Capacity[query.CPU] = map[string]float64{"a": 4, "b": 16, "c": 16}[n.Name] })
		s.place(pipeline("q", "a", "a", "adapt: true, demand: {cpu: 2}"))
		start := time.Now()
		s.every(5*time.Second, func() {
			use := query.Resources{query.CPU: map[bool]float64{true: 6, false: 2}[bad(time.Since(start))]}
			s.profile(s.hosts("q", "work"), api.Measurement{ID: "q.work", Use: use})
		})
		return when
	},
	"a node keeps being overloaded": func(s *sim, r *rand.Rand) string {
		bad, when := spells(r)
		s.row(3, r)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}"))
		start := time.Now()
		s.every(5*time.Second, func() { s.load("a", map[bool]float64{true: 0.9}[bad(time.Since(start))]) })
		return when
	},
	"a node keeps crashing": func(s *sim, r *rand.Rand) string {
		bad, when := spells(r)
		s.row(3, r, func(n *simNode) { n.Capacity[query.CPU] = map[string]float64{"b": 4, "c": 4}[n.Name] })
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}"))
		start := time.Now()
		s.every(5*time.Second, func() {
			if down := s.agent("b") == nil; bad(time.Since(start)) {
				s.kill("b")
			} else if down {
				s.start("b")
			}
		})
		return when
	},
}

// endure returns the moves that two hours of a seeded trouble make.
func endure(t *testing.T, trouble string, seed uint64) (moves int) {
	simulate(t, seed, func(s *sim) {
		description := recurringTroubles[trouble](s, rand.New(rand.NewPCG(seed, 7)))
		seen := map[string]bool{} // a crash takes an agent's counters along
		for range 2 * 60 {
			time.Sleep(time.Minute)
			for _, d := range s.agent("a").catalog.History("", 100) {
				if d.Action == api.ActionMove {
					seen[fmt.Sprint(d.Query, " ", d.Epoch)] = true
				}
			}
		}
		if moves = len(seen); moves == 0 || moves > 6 {
			s.Errorf("seed %d, %s: %d moves, want 1 to 6\n%s", seed, description, moves, s.describe())
		}
	})
	return moves
}

func TestRecurringTroubleMakesFewMoves(t *testing.T) {
	for trouble := range recurringTroubles {
		t.Run(trouble, func(t *testing.T) { endure(t, trouble, 0) })
	}
}

func TestCoordinatorThatKeepsRefusingIsAskedEverMoreSeldom(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(s.job(pipeline("q", "a", "a", "demand: {cpu: 3}"), "a", "c"))
		must(s.client("a").Drain(s.ctx, "a"))
		for _, hold := range []time.Duration{25 * time.Second, 3 * time.Minute} {
			s.answer(api.Prepare, "the savepoint failed")
			s.settlesOn(5*time.Second, "q", "work", "a")
			s.staysStill(hold, "q")
		}
		s.says(0, "q", "keep being rolled back")
		s.answer(api.Prepare, "")
	})
}

func TestRefusedRepairIsTriedAgainAfterAPause(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(s.job(parse("{name: q, operators: [{name: work, demand: {cpu: 3}}]}"), "a"))
		must(s.client("c").OfferNodes(s.ctx, "flink", []string{"b"}))
		var last time.Time
		for _, pause := range []time.Duration{0, 3 * time.Second, 15 * time.Second, 15 * time.Second, 15 * time.Second} {
			s.answer(api.Prepare, "no slots")
			if took := time.Since(last); pause > 0 && (took < pause || took > pause+3*time.Second) {
				s.Errorf("it tried again after %v, want %v", took, pause)
			}
			s.within(5*time.Second, "a rollback", func() bool { return s.queryAt("c", "q").Phase == api.Run })
			last = time.Now().Add(-time.Second / 2) // the owner saw it first
		}
	})
}

func TestFigureTrouble(t *testing.T) {
	figure(t)
	const firstSeed = 100 // the rule was tuned on those below
	for trouble := range recurringTroubles {
		t.Run(strings.ReplaceAll(trouble, " ", "_"), func(t *testing.T) {
			var moves []int
			for seed := range seeds(20) {
				moves = append(moves, endure(t, trouble, firstSeed+seed))
			}
			slices.Sort(moves)
			report("%s, %d runs of two hours: median %d moves, at most %d", trouble, len(moves), moves[len(moves)/2], slices.Max(moves))
		})
	}
}
