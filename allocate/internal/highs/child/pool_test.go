//go:build unix

package child

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/settle/settle/allocate"
)

// A child of these tests behaves as its argument says. It first reports its process id.
func TestMain(m *testing.M) {
	behaviour, isChild := Argument()
	if !isChild {
		os.Exit(m.Run())
	}
	if behaviour == "deaf" {
		time.Sleep(time.Minute)
	}
	Serve(func(ctx context.Context, job Job, costs <-chan float64, report func(Report)) error {
		if behaviour == "parent" {
			return NewPool(config("hang")).Run(ctx, func() Job { return job }, nil, report)
		}
		report(Report{Bound: float64(os.Getpid())})
		return behave(ctx, behaviour, costs, report)
	})
	syscall.Exit(0)
}

func behave(ctx context.Context, behaviour string, costs <-chan float64, report func(Report)) error {
	switch behaviour {
	case "crash":
		if err := syscall.Kill(os.Getpid(), syscall.SIGABRT); err != nil {
			return err
		}
		time.Sleep(time.Minute)
	case "fail":
		return os.ErrInvalid
	case "eat":
		defer runtime.KeepAlive(slices.Repeat([]byte{1}, 160<<20))
		time.Sleep(time.Minute)
	case "hang":
		time.Sleep(time.Minute)
	case "echo":
		for {
			select {
			case cost := <-costs:
				report(Report{Bound: cost})
			case <-ctx.Done():
				return nil
			}
		}
	}
	return nil
}

func config(behaviour string) Config {
	return Config{Argument: behaviour, Size: 2, MemoryCap: 150 << 20}
}

func newPool(t *testing.T, cfg Config) *Pool {
	t.Helper()
	p := NewPool(cfg)
	t.Cleanup(p.Close)
	return p
}

// session is a job in progress.
type session struct {
	costs, heard chan float64
	stop         context.CancelFunc
	ended        chan error
}

func begin(t *testing.T, p *Pool, job Job) session {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	s := session{costs: make(chan float64, 1), heard: make(chan float64, 16), stop: stop, ended: make(chan error, 1)}
	go func() {
		s.ended <- p.Run(ctx, func() Job { return job }, s.costs, func(r Report) { s.heard <- r.Bound })
	}()
	return s
}

func (s session) pid() int { return int(<-s.heard) }

func alive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	for poll, limit := time.Tick(time.Millisecond), time.After(30*time.Second); alive(pid); {
		select {
		case <-poll:
		case <-limit:
			t.Fatalf("process %d lives on", pid)
		}
	}
}

func TestChildrenAreFewAndReused(t *testing.T) {
	p := newPool(t, config("quick"))
	var mu sync.Mutex
	jobs := map[int]int{}
	var all sync.WaitGroup
	for range 33 {
		all.Go(func() {
			err := p.Run(t.Context(), func() Job { return Job{} }, nil, func(r Report) {
				mu.Lock()
				defer mu.Unlock()
				jobs[int(r.Bound)]++
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	p.Close()
	done := 0
	for pid, count := range jobs {
		if done += count; alive(pid) {
			t.Errorf("process %d outlived Close", pid)
		}
	}
	if len(jobs) > 2 || done != 33 {
		t.Errorf("jobs by process: %v, want 33 on at most 2", jobs)
	}
}

func TestAFailingChildIsReportedAndReplaced(t *testing.T) {
	for behaviour, want := range map[string]string{"crash": "died", "eat": "over its cap", "fail": os.ErrInvalid.Error()} {
		p := newPool(t, config(behaviour))
		for range 2 {
			s := begin(t, p, Job{})
			pid := s.pid()
			if err := <-s.ended; err == nil || !strings.Contains(err.Error(), want) || alive(pid) {
				t.Errorf("%s: got %v, want %q; alive: %v", behaviour, err, want, alive(pid))
			}
		}
	}
}

func TestAHangingChildIsKilledAfterItsDeadline(t *testing.T) {
	s := begin(t, newPool(t, config("hang")), Job{})
	pid := s.pid()
	s.stop()
	if err := <-s.ended; err != nil || alive(pid) {
		t.Errorf("got %v; alive: %v", err, alive(pid))
	}
}

func TestAChildThatReadsNothingBlocksNobody(t *testing.T) {
	p := newPool(t, config("deaf"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := p.Run(ctx, func() Job {
		stop()
		return Job{Problem: &allocate.Problem{Nodes: []allocate.Node{{Name: strings.Repeat("more than a pipe holds", 1e5)}}}}
	}, nil, func(Report) {})
	if err != nil || len(p.idle)+len(p.busy) > 0 {
		t.Errorf("got %v, with %d idle and %d busy", err, len(p.idle), len(p.busy))
	}
}

func TestAChildHearsCostsAndOutlivesAnInterrupt(t *testing.T) {
	s := begin(t, newPool(t, config("echo")), Job{})
	pid := s.pid()
	if group, err := syscall.Getpgid(pid); err != nil || group != pid {
		t.Errorf("the child is in group %d (%v), where the terminal's signals reach it", group, err)
	}
	if err := syscall.Kill(pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	s.costs <- 7
	select {
	case cost := <-s.heard:
		if cost != 7 {
			t.Errorf("the child heard %v, want 7", cost)
		}
	case err := <-s.ended:
		t.Errorf("the job ended: %v", err)
	}
}

func TestAChildStopsAtItsLimitAndStaysWarm(t *testing.T) {
	p := newPool(t, config("echo"))
	var pids []int
	for range 2 {
		s := begin(t, p, Job{Limit: time.Millisecond})
		pids = append(pids, s.pid())
		if err := <-s.ended; err != nil {
			t.Fatal(err)
		}
	}
	if pids[0] != pids[1] {
		t.Errorf("the jobs ran in %v", pids)
	}
}

func TestAChildThatDiedIdleCostsNoJob(t *testing.T) {
	p := newPool(t, config("quick"))
	for range 2 {
		s := begin(t, p, Job{})
		if err := <-s.ended; err != nil {
			t.Fatal(err)
		}
		pid := s.pid()
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		awaitDeath(t, pid)
	}
}

func TestABusyChildDiesWithItsParent(t *testing.T) {
	p := newPool(t, config("parent"))
	grandchild := begin(t, p, Job{}).pid()
	if !alive(grandchild) {
		t.Fatal("the child's child is not running")
	}
	p.Close() // It kills the child with no warning.
	awaitDeath(t, grandchild)
}

func TestAJobGivesUpItsPlaceInTheQueue(t *testing.T) {
	p := newPool(t, Config{Argument: "echo", Size: 1, MemoryCap: 1 << 30})
	begin(t, p, Job{}).pid()
	waiting := begin(t, p, Job{})
	waiting.stop()
	if err := <-waiting.ended; err != nil || len(waiting.heard) > 0 {
		t.Errorf("got %v after %d reports", err, len(waiting.heard))
	}
}

func TestABackgroundChildIsNice(t *testing.T) {
	cfg := config("echo")
	cfg.Background = true
	nice, err := syscall.Getpriority(syscall.PRIO_PGRP, begin(t, newPool(t, cfg), Job{}).pid())
	if runtime.GOOS == "linux" {
		nice = 20 - nice // The system call avoids negative results.
	}
	if err != nil || nice < backgroundNiceness {
		t.Errorf("its least nice thread is at %d (%v)", nice, err)
	}
}
