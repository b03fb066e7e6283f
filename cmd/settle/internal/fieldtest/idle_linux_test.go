package fieldtest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/query"
)

const (
	heldQueries = 1000
	idleTime    = time.Minute
	// The targets for an idle agent.
	maxIdleCores  = 0.02
	maxResidentMB = 100
)

// fiveOperators is a small query of the usual kinds, which revision changes a little.
func fiveOperators(i, revision int, from, to *agent) query.Query {
	return parse(`
name: q%04d
operators:
  - {name: trades, node: %s, rate: %dkB/s}
  - {name: large, inputs: [trades], selectivity: 0.2, distribution: free, demand: {cpu: 0.01, memory: 8MiB},
     config: {epl: "select * from trades where amount > %d"}}
  - {name: totals, inputs: [large], selectivity: 0.1, distribution: keyed, key: symbol, state: 1MiB,
     demand: {cpu: 0.02, memory: 16MiB}, config: {epl: "select symbol, sum(amount) from large#time(60) group by symbol"}}
  - {name: top, inputs: [totals], rate: 1kB/s, demand: {cpu: 0.01, memory: 4MiB}}
  - {name: alerts, inputs: [top], node: %s}`, i, from.name, 100+i%400, revision, to.name)
}

// roomy is an agent that measures its host, and has room for every query.
func roomy(t *testing.T, name string) *agent {
	return newAgent(t, name, "--load-source", "host", "--capacity", "cpu=128,memory=256GiB")
}

func TestIdleAlone(t *testing.T) {
	a := roomy(t, "alone")
	fill(t, a)
	measureIdle(t, "alone", a)

	ctx, cancel := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for list, err := range a.Watch(ctx) {
			if ctx.Err() == nil && (err != nil || len(list.Assignments) != 5*heldQueries) {
				t.Errorf("the reader got %d assignments and error %v", len(list.Assignments), err)
			}
		}
	})
	measureIdle(t, "with a blocking reader", a)
	cancel()
	reader.Wait()
}

func TestIdleAmongThree(t *testing.T) {
	agents := []*agent{roomy(t, "a"), roomy(t, "b"), roomy(t, "c")}
	fill(t, agents...)
	measureIdle(t, "one of three", agents...)
}

// fill starts a cluster, and submits the queries to its first agent one at a time.
func fill(t *testing.T, agents ...*agent) {
	startCluster(t, agents...)
	for _, a := range agents {
		a.reportLoad(0, time.Hour) // sampling goes on, but a busy machine causes no overload
	}
	const batch = heldQueries / 4
	var cpuMs []float64
	for first := 0; first < heldQueries; first += batch {
		started, before := time.Now(), agents[0].usage()
		for i := first; i < first+batch; i++ {
			agents[0].place(fiveOperators(i, 0, agents[i%len(agents)], agents[i/3%len(agents)]))
		}
		ms := 1000 * (agents[0].usage().cpuSeconds - before.cpuSeconds) / batch
		t.Logf("submits %4d to %4d: %5.1f s, and %4.1f ms of the agent's CPU each", first+1, first+batch, time.Since(started).Seconds(), ms)
		cpuMs = append(cpuMs, ms)
	}
	// With peers, the figure also holds the reviews that run meanwhile.
	if len(agents) == 1 && cpuMs[len(cpuMs)-1] > 2*cpuMs[0] {
		t.Error("submits slow down as queries accumulate")
	}
}

// measureIdle holds each agent, with its solver, to the targets. The CPU time is the
// processes' own, so other work on the machine hardly changes it.
func measureIdle(t *testing.T, what string, agents ...*agent) {
	time.Sleep(5 * time.Second) // for the last requests to be over
	before, peakMB := make([]usage, len(agents)), make([]float64, len(agents))
	for i, a := range agents {
		before[i] = a.usage()
	}
	started := time.Now()
	for time.Since(started) < idleTime {
		time.Sleep(2 * time.Second)
		for i, a := range agents {
			peakMB[i] = max(peakMB[i], a.usage().residentMB)
		}
	}
	for i, a := range agents {
		after := a.usage()
		cores := (after.cpuSeconds - before[i].cpuSeconds) / time.Since(started).Seconds()
		figures := fmt.Sprintf("%s: %.2f%% of a core, at most %.0f MB resident, %d processes", what, 100*cores, peakMB[i], after.processes)
		if cores >= maxIdleCores || peakMB[i] >= maxResidentMB {
			t.Error(figures, "misses the target")
		} else {
			t.Log(figures)
		}
	}
}
