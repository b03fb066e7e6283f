package damping

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var (
	defaults = Settings{MinGain: 0.1, GainWindow: 30 * time.Second, CoolDown: 2 * time.Minute, Retry: 30 * time.Second}
	start    = time.Unix(0, 0)
)

func (d *Damper) note(query string, e Event, now time.Time) {
	d.Adopt(query, d.After(query, e, now), now)
}

// scenario is a query that runs on "near" and could run on "far", as an owner would
// see it at some time after the start.
type scenario struct {
	// gain is what a move off a node would save.
	gain func(on string, at time.Duration) float64
	// fails says that a node cannot hold the query, and saturates that the query
	// cannot tell whether it is the cause. Either may be nil.
	fails, saturates func(node string, at time.Duration) bool
}

// run plays the owner's part, and returns the times of the moves.
func (s scenario) run(length time.Duration) (moves []time.Duration) {
	const quietReviews = 90 * time.Second
	holds := func(f func(string, time.Duration) bool, node string, at time.Duration) bool {
		return f != nil && f(node, at)
	}
	d, on, other := New(defaults), "near", "far"
	var reviewAt time.Duration
	var calmAt, movedAt time.Time
	for at := time.Duration(0); at < length; at += time.Second {
		now, saturated := start.Add(at), holds(s.saturates, on, at)
		if !saturated {
			calmAt = now
		}
		open := !d.Barred(now)[other] && !holds(s.fails, other, at)
		event := Event{Moved: true, Saturated: saturated}
		switch {
		case holds(s.fails, on, at), saturated && open && d.MayLeave("q", on, calmAt, now):
			event.Failed = []string{on}
		case saturated || at < reviewAt:
			continue
		default:
			var gain float64
			if open {
				gain = s.gain(on, at)
			}
			wait, watch := d.Offer("q", gain, movedAt, now)
			if reviewAt = at + quietReviews; watch {
				reviewAt = at + defaults.GainWindow/2
			}
			if !watch || wait > 0 {
				continue
			}
		}
		// The move gives the query an owner that knows nothing but its record.
		record := d.After("q", event, now)
		d = New(defaults)
		d.Adopt("q", record, now)
		on, other, calmAt, movedAt, moves = other, on, now, now, append(moves, at)
	}
	return moves
}

func nearSaves(gain float64) func(string, time.Duration) float64 {
	return func(on string, _ time.Duration) float64 { return map[string]float64{"far": gain}[on] }
}

func TestGainHasToLastTheLongerTheSmallerItIs(t *testing.T) {
	for gain, want := range map[float64]time.Duration{0.9: 30 * time.Second, 0.21: 30 * time.Second, 0.131: 390 * time.Second, 0.09: 0} {
		moves := scenario{gain: func(on string, _ time.Duration) float64 { return map[string]float64{"near": gain}[on] }}.run(24 * time.Hour)
		if got := append(moves, 0)[0]; got != want || len(moves) > 1 {
			t.Errorf("a gain of %v is taken after %v, want %v", gain, moves, want)
		}
	}
}

func TestOneFailureIsSoonForgiven(t *testing.T) {
	moves := scenario{gain: nearSaves(0.8), fails: func(node string, at time.Duration) bool { return node == "near" && at < time.Minute }}.run(time.Hour)
	if len(moves) != 2 || moves[1] < defaults.CoolDown || moves[1] > 5*time.Minute {
		t.Errorf("it moves at %v, want away at once and back soon after a cool-down", moves)
	}
}

func TestLongTroubleIsForgivenOnceItEnds(t *testing.T) {
	const end = 24 * time.Hour
	fails := func(node string, at time.Duration) bool {
		return node == "near" && at < end && at%(10*time.Minute) < time.Minute
	}
	moves := scenario{gain: nearSaves(0.8), fails: fails}.run(2 * end)
	if last := moves[len(moves)-1]; len(moves)%2 != 0 || last > end+2*time.Hour || len(moves) > 10 {
		t.Errorf("it moves at %v, want seldom, and back within two hours of %v", moves, end)
	}
}

func TestOneOverloadIsOneSetback(t *testing.T) {
	d, last := New(defaults), start
	for i := range 20 { // a throttled exodus takes longer than a cool-down
		last = start.Add(time.Duration(i) * 20 * time.Second)
		d.note(fmt.Sprint("q", i), Event{Moved: true, Failed: []string{"a"}}, last)
	}
	if !d.Barred(last.Add(time.Minute))["a"] || d.Barred(last.Add(defaults.CoolDown))["a"] {
		t.Error("want the node barred for one cool-down after the last has left")
	}
}

func TestRecordsAgreeInAnyOrder(t *testing.T) {
	grave := Record{Nodes: map[string]Penalty{"a": {Factor: growth * growth, Age: time.Minute}}}
	recent := Record{Nodes: map[string]Penalty{"a": {Factor: growth}}}
	for _, records := range [][]Record{{grave, recent}, {recent, grave}} {
		d := New(defaults)
		d.Adopt("p", records[0], start)
		d.Adopt("q", records[1], start)
		if !d.Barred(start.Add(5 * defaults.CoolDown))["a"] || d.Barred(start.Add(growth * defaults.CoolDown))["a"] {
			t.Errorf("after %v, want the bar of a second setback", records)
		}
	}
}

func TestEachRollbackLengthensTheWait(t *testing.T) {
	d, now := New(defaults), start
	for _, want := range []time.Duration{defaults.Retry, growth * defaults.Retry} {
		d.note("q", Event{RolledBack: true}, now)
		wait := d.RetryIn("q", now)
		if now = now.Add(wait); wait > want || wait < want*9/10 || d.RetryIn("q", now) > 0 {
			t.Errorf("it waits %v, want about %v", wait, want)
		}
	}
}

func TestGainsThatCameToNothingKeepNoQueryOnASaturatedHost(t *testing.T) {
	d := New(defaults)
	for range 5 {
		d.note("q", Event{Moved: true}, start)
	}
	if !d.MayLeave("q", "a", start, start) {
		t.Error("it has to wait")
	}
}

// troubles are kinds of scenario, with the period, the length of a bad spell and the gain left open.
var troubles = map[string]func(bad func(time.Duration) bool, gain float64) scenario{
	"a node keeps failing": func(bad func(time.Duration) bool, gain float64) scenario {
		return scenario{gain: nearSaves(gain), fails: func(node string, at time.Duration) bool { return node == "near" && bad(at) }}
	},
	"the query bursts": func(bad func(time.Duration) bool, gain float64) scenario {
		return scenario{gain: nearSaves(gain), saturates: func(_ string, at time.Duration) bool { return bad(at) }}
	},
	"the query fits nowhere": func(_ func(time.Duration) bool, gain float64) scenario {
		return scenario{gain: nearSaves(gain), saturates: func(string, time.Duration) bool { return true }}
	},
	"the query fits only far away": func(_ func(time.Duration) bool, gain float64) scenario {
		return scenario{gain: nearSaves(gain), saturates: func(node string, _ time.Duration) bool { return node == "near" }}
	},
	"the best node keeps changing": func(bad func(time.Duration) bool, gain float64) scenario {
		return scenario{gain: func(on string, at time.Duration) float64 {
			return map[bool]float64{true: gain}[bad(at) == (on == "near")]
		}}
	},
}

const firstSeed, lastSeed = 100, 200

func TestRecurringTroubleMakesFewMoves(t *testing.T) {
	for name, trouble := range troubles {
		var total, most int
		for seed := uint64(firstSeed); seed < lastSeed; seed++ {
			r := rand.New(rand.NewPCG(seed, 1))
			period := time.Duration(math.Pow(60, r.Float64()) * float64(time.Minute))
			spell, gain := time.Duration((0.1+0.6*r.Float64())*float64(period)), 0.15+0.85*r.Float64()
			moves := trouble(func(at time.Duration) bool { return at%period < spell }, gain).run(2 * time.Hour)
			if total, most = total+len(moves), max(most, len(moves)); len(moves) > 6 {
				t.Errorf("%s, for %v in %v, with a gain of %.2f: moves at %v", name, spell, period, gain, moves)
			}
		}
		t.Logf("%s: %.1f moves in two hours, %d at most", name, float64(total)/(lastSeed-firstSeed), most)
	}
}

func TestNoisyGainIsTakenEarlyOrNever(t *testing.T) {
	const settling = 15 * time.Minute
	for _, c := range []struct{ mean, deviation, leastEarly, mostEarly float64 }{
		{0.04, 0.03, 0, 0}, {0.07, 0.03, 0, 0.02}, {0.09, 0.03, 0, 0.1}, {0.11, 0.03, 0, 1}, {0.15, 0.03, 0.95, 1}, {0.3, 0.12, 0.95, 1},
	} {
		var early, late float64
		for seed := uint64(firstSeed); seed < lastSeed; seed++ {
			r := rand.New(rand.NewPCG(seed, 2))
			moves := scenario{gain: func(on string, _ time.Duration) float64 {
				return map[string]float64{"near": c.mean + c.deviation*r.NormFloat64()}[on]
			}}.run(settling + time.Hour)
			if len(moves) > 0 && moves[0] < settling {
				early += 1.0 / (lastSeed - firstSeed)
			} else if len(moves) > 0 {
				late += 1.0 / (lastSeed - firstSeed)
			}
		}
		t.Logf("a gain of %v ± %v: %.1f%% move while settling, %.1f%% in the hour after", c.mean, c.deviation, 100*early, 100*late)
		if early < c.leastEarly || early > c.mostEarly+1e-9 || (c.mean < defaults.MinGain && late > 0.01) {
			t.Errorf("a gain of %v ± %v: %.3f move early and %.3f late", c.mean, c.deviation, early, late)
		}
	}
}

// Filtered RTTs drift, so that a high reading tends to be followed by another.
func TestGainThatDriftsAboutIsSeldomTakenLate(t *testing.T) {
	const settling, mean, deviation, memory = 15 * time.Minute, 0.07, 0.06, 50 * time.Second
	late := 0
	for seed := uint64(firstSeed); seed < lastSeed; seed++ {
		r := rand.New(rand.NewPCG(seed, 3))
		noise, last := r.NormFloat64(), time.Duration(0)
		moves := scenario{gain: func(on string, at time.Duration) float64 {
			kept := math.Exp(-float64(at-last) / float64(memory))
			noise, last = kept*noise+math.Sqrt(1-kept*kept)*r.NormFloat64(), at
			return map[string]float64{"near": mean + deviation*noise}[on]
		}}.run(settling + time.Hour)
		if len(moves) > 0 && moves[0] >= settling {
			late++
		}
	}
	if late > 3 {
		t.Errorf("%d of %d queries move in the hour after settling", late, lastSeed-firstSeed)
	}
}
