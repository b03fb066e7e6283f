package fieldtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// absent is the revision of a query that is deleted, or was never there.
const absent = ""

// writer submits and deletes queries whose names are its own, one write at a time.
type writer struct {
	name   string
	random *rand.Rand
	writes int
	// possible holds, by query, the revision of the last acknowledged write and of
	// each later one that got no answer.
	possible map[string][]string
}

// write makes one write through any agent, and reports whether it was acknowledged.
func (w *writer) write(t *testing.T, agents []*agent) bool {
	w.writes++
	via, name := agents[w.random.IntN(len(agents))], fmt.Sprintf("%s-%d", w.name, w.random.IntN(8))
	revision := fmt.Sprint(w.writes)
	var err error
	if _, known := w.possible[name]; !known {
		w.possible[name] = []string{absent}
	}
	if !slices.Contains(w.possible[name], absent) && w.random.IntN(3) == 0 {
		revision = absent
		_, err = via.Remove(t.Context(), name)
	} else {
		_, err = via.Submit(t.Context(), pipeline(name, via, "demand: {cpu: 0.01}, config: "+revision))
	}
	if status(err) != 0 {
		t.Errorf("%s refused a write of %s: %v", via.name, name, err)
	}
	if err == nil {
		w.possible[name] = nil
	}
	w.possible[name] = append(w.possible[name], revision)
	return err == nil
}

// lost returns an error if an agent lacks an acknowledged write.
func (w *writer) lost(a *agent) error {
	held := a.queries()
	for name, possible := range w.possible {
		revision := absent
		if q, there := held[name]; there && q.Spec != nil {
			revision = string(q.Spec.Operators[1].Config)
		}
		if !slices.Contains(possible, revision) {
			return fmt.Errorf("%s has %s at revision %q, not one of %q", a.name, name, revision, possible)
		}
	}
	return nil
}

func TestKillEveryAgent(t *testing.T) {
	agents := []*agent{newAgent(t, "a"), newAgent(t, "b"), newAgent(t, "c")}
	writers := make([]*writer, 4)
	for i := range writers {
		writers[i] = &writer{name: fmt.Sprint("w", i), random: rand.New(rand.NewPCG(1, uint64(i))), possible: map[string][]string{}}
	}
	startCluster(t, agents...)
	for round := range 6 {
		acknowledged := killInMidStream(t, agents, writers)
		// Among three, each has every acknowledged write on its own disk.
		alone := agents[round%len(agents)]
		alone.start()
		for _, w := range writers {
			check(t, w.lost(alone))
		}
		for _, a := range agents {
			if a != alone {
				a.start(alone)
			}
		}
		within(t, time.Minute, "the agents meet", func() error { return seeOnly(agents...) })
		took := within(t, time.Minute, "all agree", func() error { return agree(agents...) })
		for _, w := range writers {
			check(t, w.lost(agents[0]))
		}
		t.Logf("killed after %d acknowledged writes; none lost, and all placed %v after meeting", acknowledged, took)
	}
}

// killInMidStream kills all agents at once while the writers write.
func killInMidStream(t *testing.T, agents []*agent, writers []*writer) (acknowledged int32) {
	var count atomic.Int32
	var writing sync.WaitGroup
	defer func() {
		for _, a := range agents {
			_ = a.process.Process.Signal(syscall.SIGKILL) // kill waits, which would stagger them
		}
		for _, a := range agents {
			a.kill()
		}
		writing.Wait()
		acknowledged = count.Load()
	}()
	for _, w := range writers {
		writing.Go(func() {
			for w.write(t, agents) {
				count.Add(1)
			}
		})
	}
	within(t, time.Minute, "the writes get under way", func() error {
		if n := count.Load(); n < 100 {
			return fmt.Errorf("%d are acknowledged", n)
		}
		return nil
	})
	return
}
