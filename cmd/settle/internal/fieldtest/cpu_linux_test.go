package fieldtest

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// lastCPU returns the one CPU that a measured agent and its load are confined to.
func lastCPU() (cpu int) {
	var allowed unix.CPUSet
	must(0, unix.SchedGetaffinity(0, &allowed))
	for left := allowed.Count(); ; cpu++ {
		if allowed.IsSet(cpu) {
			if left--; left == 0 {
				return cpu
			}
		}
	}
}

// measuredPair starts an agent that measures one CPU, and a spare one that reports
// no load. The query "job" has its ends and its work on the first.
func measuredPair(t *testing.T, declared float64, flags ...string) (measured, spare *agent) {
	measured = newAgent(t, "measured", append([]string{"--load-source", "host", "--capacity", "cpu=1"}, flags...)...)
	measured.prefix = []string{"taskset", "--cpu-list", strconv.Itoa(lastCPU())}
	spare = newAgent(t, "spare", flags...)
	measured.start()
	measured.reportLoad(0, time.Minute) // so that other work on the machine cannot turn the query away
	measured.place(pipeline("job", measured, fmt.Sprintf("demand: {cpu: %g}", declared)))
	spare.start(measured)
	within(t, time.Minute, "the agents meet", func() error { return seeOnly(measured, spare) })
	measured.reportLoad(0, time.Millisecond)
	return measured, spare
}

// burn uses a part of the last CPU, for at most limit or until stop is called.
func burn(t *testing.T, part float64, limit time.Duration) (stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	var burning sync.WaitGroup
	burning.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var before, one unix.CPUSet
		one.Set(lastCPU())
		must(0, unix.SchedGetaffinity(0, &before))
		must(0, unix.SchedSetaffinity(0, &one))
		defer func() { must(0, unix.SchedSetaffinity(0, &before)) }()
		for started, used := time.Now(), threadTime(); ctx.Err() == nil; {
			if (threadTime() - used).Seconds() > part*time.Since(started).Seconds() {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
	stop = func() { cancel(); burning.Wait() }
	t.Cleanup(stop)
	return stop
}

func threadTime() time.Duration {
	var now unix.Timespec
	must(0, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// needQuiet skips while other work would load the measured CPU by itself.
func needQuiet(t *testing.T) {
	binary(t)
	for range 5 {
		if busyPart(func() { time.Sleep(2 * time.Second) }) < 0.25 {
			return
		}
	}
	t.Skipf("other work keeps CPU %d busy; run this on a quiet machine", lastCPU())
}

func TestCPULoadDrivesWorkAway(t *testing.T) {
	needQuiet(t)
	measured, spare := measuredPair(t, 0.3)
	time.Sleep(3 * time.Second)
	if measured.jobOn(measured) != nil {
		t.Fatal("the work left before any load")
	}
	const limit = 25 * time.Second
	stop := burn(t, 1, limit)
	took := within(t, limit, "the work leaves", func() error { return spare.jobOn(spare) })
	stop()
	t.Logf("the work left %v after the load began: %s", took, must(spare.History(t.Context(), "job")).Decisions[0].Reason)
	within(t, 10*time.Second, "the work runs once", func() error { return runOnce([]*agent{measured, spare}, "job") })
}

// An operator that uses more than it declares looks like other load, and the spare
// node like a saving. The engine sends no profile that would clear this up.
func TestCPUMisdeclaredWorkStays(t *testing.T) {
	for _, c := range []struct{ declared, used float64 }{{0.15, 0.45}, {0.6, 0.18}} {
		t.Run(fmt.Sprintf("%.1f times", c.used/c.declared), func(t *testing.T) {
			needQuiet(t)
			// At these settings a move that pays is made within seconds.
			measured, _ := measuredPair(t, c.declared, "--gain-window", "1s", "--cool-down", "1s")
			const span = 15 * time.Second
			stop := burn(t, c.used, span)
			busy := busyPart(func() { time.Sleep(span) })
			stop()
			if busy-c.used > 0.25 {
				t.Skipf("other work took %.0f%% of the CPU meanwhile, which may justify a move", 100*(busy-c.used))
			}
			load := measured.node(measured.name).Load[query.CPU]
			t.Logf("%g cores declared and %g used; the CPU was %.0f%% busy, and the agent put other load at %.0f%%", c.declared, c.used, 100*busy, 100*load)
			if excess := c.used - c.declared; load < excess/2 || load > max(0, excess)+0.25 {
				t.Error("that is not what the operator uses beyond its demand")
			}
			for _, d := range must(measured.History(t.Context(), "job")).Decisions {
				if d.Action != api.ActionPlace {
					t.Errorf("decided to %s: %s", d.Action, d.Reason)
				}
			}
			check(t, measured.jobOn(measured))
		})
	}
}
