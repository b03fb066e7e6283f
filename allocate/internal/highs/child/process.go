package child

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	// grace is how long a child may take to stop before it is killed. Without it
	// every deadline would cost a warm process.
	grace = 100 * time.Millisecond
	// watchInterval keeps a runaway allocation to some hundred MB over the cap.
	watchInterval = 50 * time.Millisecond
)

// proc is a running child.
type proc struct {
	cmd     *exec.Cmd
	pipes   [2]*os.File
	orders  *gob.Encoder
	replies *gob.Decoder
	// expiry retires the child while it is idle.
	expiry *time.Timer

	once sync.Once
	// exit says how the process ended, once kill has returned.
	exit error
}

func start(cfg Config) (*proc, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	childIn, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, childOut, err := os.Pipe()
	if err != nil {
		closeAll(childIn, orders)
		return nil, err
	}
	defer closeAll(childIn, childOut)
	cmd := &exec.Cmd{
		Path: path,
		// A binary that does not serve refuses this flag, and so starts no children of its own.
		Args:        []string{"settle", "--solver-child"},
		Env:         append(os.Environ(), variable+"="+cfg.Argument),
		Stdin:       childIn,
		ExtraFiles:  []*os.File{childOut},
		SysProcAttr: ownGroup(),
	}
	if err := cmd.Start(); err != nil {
		closeAll(orders, replies)
		return nil, err
	}
	if cfg.Background {
		lowerPriority(cmd.Process.Pid)
	}
	return &proc{cmd: cmd, pipes: [2]*os.File{orders, replies}, orders: gob.NewEncoder(orders), replies: gob.NewDecoder(replies)}, nil
}

// executable returns this binary. On Linux that holds after an upgrade has
// replaced its file, so that parent and child always speak one protocol.
func executable() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); runtime.GOOS == "linux" && err == nil {
		return self, nil
	}
	return os.Executable()
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // A pipe holds nothing that closing could lose.
	}
}

// kill ends the process and reaps it.
func (p *proc) kill() {
	p.once.Do(func() {
		_ = p.cmd.Process.Kill() // It may have ended already.
		closeAll(p.pipes[:]...)
		p.exit = p.cmd.Wait()
	})
}

// memory returns the resident bytes of the process, or 0 if they cannot be read.
func (p *proc) memory() uint64 {
	info, err := (&process.Process{Pid: int32(p.cmd.Process.Pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return info.RSS
}

var (
	errDied    = errors.New("the solver process died")
	errOverran = errors.New("the solver process did not stop in time, and was killed")
)

// run sees a job through, and kills the process if it fails in any way.
func (p *proc) run(ctx context.Context, job Job, memoryCap uint64, costs <-chan float64, report func(Report)) error {
	var talk sync.WaitGroup
	finished, over := make(chan error, 1), make(chan struct{})
	talk.Go(func() { p.write(ctx, job, costs, over) })
	talk.Go(func() { finished <- p.read(report) })
	err := p.watch(ctx, finished, memoryCap)
	close(over)
	if err != nil {
		p.kill()
	}
	// A child that is done but reads no more would leave the writer stuck.
	stuck := time.AfterFunc(grace, p.kill)
	talk.Wait()
	if !stuck.Stop() && err == nil {
		err = errOverran
	}
	if errors.Is(err, errDied) {
		return fmt.Errorf("%w (%w)", err, p.exit)
	}
	return err
}

// write sends the job and what follows it. If that fails, so does read.
func (p *proc) write(ctx context.Context, job Job, costs <-chan float64, over <-chan struct{}) {
	for next := (order{Job: &job}); p.orders.Encode(next) == nil && !next.Stop; {
		select {
		case cost := <-costs:
			next = order{Cost: cost}
		case <-ctx.Done():
			next = order{Stop: true}
		case <-over:
			return
		}
	}
}

func (p *proc) read(report func(Report)) error {
	for {
		var r reply
		switch err := p.replies.Decode(&r); {
		case err != nil:
			return errDied
		case r.Fault != "":
			return errors.New(r.Fault)
		case r.Done:
			return nil
		}
		report(r.Report)
	}
}

// watch waits for the job to finish, to overrun ctx or to exceed the memory cap.
func (p *proc) watch(ctx context.Context, finished <-chan error, memoryCap uint64) error {
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	var overrun <-chan time.Time
	for ended := ctx.Done(); ; {
		select {
		case err := <-finished:
			return err
		case <-ended:
			ended, overrun = nil, time.After(grace)
		case <-overrun:
			return errOverran
		case <-tick.C:
			if used := p.memory(); used > memoryCap {
				return fmt.Errorf("the solver process was killed for using %d MiB, over its cap of %d MiB", used>>20, memoryCap>>20)
			}
		}
	}
}
