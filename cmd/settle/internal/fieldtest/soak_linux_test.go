package fieldtest

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const (
	soakNames = 100
	// A round has a fixed number of writes, so that a slow machine shows a leak too.
	soakRounds, soakWrites = 8, 400
	// warmRounds let each query's history fill up to its bound.
	warmRounds = 4
)

// footprint is what must not grow.
type footprint struct{ heapMB, goroutines, files float64 }

func TestSoak(t *testing.T) {
	watched, steady, restless := roomy(t, "watched"), roomy(t, "steady"), roomy(t, "restless")
	agents := []*agent{watched, steady, restless}
	startCluster(t, agents...)
	random := rand.New(rand.NewPCG(1, 1))
	var warm, last footprint
	for round := 1; round <= soakRounds; round++ {
		churn(t, random, agents)
		if round%2 == 0 {
			restless.stop()
		} else {
			restless.kill()
		}
		restless.start()
		for i := range soakNames { // so that every round ends with as much to hold
			watched.reportLoad(0, time.Hour)
			_, err := watched.Submit(t.Context(), fiveOperators(i, 0, watched, steady))
			check(t, err)
		}
		last = leastFootprint(watched)
		t.Logf("round %d: %+v", round, last)
		if round == warmRounds {
			warm = last
		}
	}
	within(t, time.Minute, "all agree", func() error { return agree(agents...) })
	if last.heapMB > 1.15*warm.heapMB || last.goroutines > warm.goroutines+5 || last.files > warm.files+5 {
		t.Errorf("grew from %+v to %+v", warm, last)
	}
}

// churn submits, updates and deletes queries, and changes the load.
func churn(t *testing.T, random *rand.Rand, agents []*agent) {
	pick := func() *agent { return agents[random.IntN(len(agents))] }
	for write := range soakWrites {
		if write%20 == 0 {
			for _, a := range agents {
				a.reportLoad(0.8*random.Float64(), time.Hour)
			}
		}
		q := fiveOperators(random.IntN(soakNames), write, pick(), pick())
		_, err := pick().Submit(t.Context(), q)
		if check(t, err); random.IntN(3) == 0 {
			_, err = pick().Remove(t.Context(), q.Name)
			check(t, err)
		}
	}
}

// leastFootprint takes the least of some readings, since requests come and go. The
// collector sets its goal at twice the live heap, so that is free of garbage.
func leastFootprint(a *agent) footprint {
	least := footprint{math.Inf(1), math.Inf(1), math.Inf(1)}
	for range 50 {
		time.Sleep(100 * time.Millisecond)
		least = footprint{
			min(least.heapMB, math.Round(a.metric("go_memstats_next_gc_bytes")/2/1e4)/100),
			min(least.goroutines, a.metric("go_goroutines")),
			min(least.files, a.metric("process_open_fds")),
		}
	}
	return least
}
