package child

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// idleLifetime keeps a quiet agent from holding processes for ever.
	idleLifetime = 2 * time.Minute
	// idleMemory keeps one large solve from leaving its heap resident.
	idleMemory = 128 << 20
)

// Config describes a pool's children.
type Config struct {
	// Argument is handed to each child.
	Argument string
	// Size is the most children at any time.
	Size int
	// MemoryCap is the resident bytes above which a child is killed.
	MemoryCap uint64
	// Background runs children at a low priority.
	Background bool
}

// Pool starts children as jobs need them, and keeps them warm.
type Pool struct {
	cfg   Config
	slots chan struct{}

	mu         sync.Mutex
	idle, busy []*proc
	closed     bool
}

var errClosed = errors.New("the solver is closed")

// NewPool returns a pool with no children yet.
func NewPool(cfg Config) *Pool {
	return &Pool{cfg: cfg, slots: make(chan struct{}, cfg.Size)}
}

// Run waits for a child and has it do the job that describe then returns. It
// forwards costs to the child, and its reports to report. After ctx ends Run may
// take a moment to stop or kill the child, so a caller in a hurry does not wait
// for it. An error means that the child failed; its earlier reports stand.
func (p *Pool) Run(ctx context.Context, describe func() Job, costs <-chan float64, report func(Report)) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		child, warm, err := p.take()
		if errors.Is(err, errClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("start the solver process: %w", err)
		}
		err = child.run(ctx, describe(), p.cfg.MemoryCap, costs, report)
		closed := p.put(child, err == nil && child.memory() <= idleMemory)
		switch {
		case closed || errors.Is(err, errOverran): // A long LP cannot be stopped; that is no fault.
			return nil
		case !warm || !errors.Is(err, errDied): // A warm child may have died while idle.
			return err
		}
	}
	return nil
}

func (p *Pool) take() (child *proc, warm bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, errClosed
	}
	if last := len(p.idle) - 1; last >= 0 {
		child, p.idle, warm = p.idle[last], p.idle[:last], true
		child.expiry.Stop()
	} else if child, err = start(p.cfg); err != nil { // Under the lock, so that Close misses no child.
		return nil, false, err
	}
	p.busy = append(p.busy, child)
	return child, warm, nil
}

// put takes back a child, and reports whether the pool was closed meanwhile.
func (p *Pool) put(child *proc, keep bool) (closed bool) {
	if !keep {
		child.kill()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = slices.DeleteFunc(p.busy, func(c *proc) bool { return c == child })
	if keep && !p.closed {
		p.idle = append(p.idle, child)
		child.expiry = time.AfterFunc(idleLifetime, func() { p.retire(child) })
	}
	return p.closed
}

func (p *Pool) retire(child *proc) {
	p.mu.Lock()
	at := slices.Index(p.idle, child)
	if at >= 0 {
		p.idle = slices.Delete(p.idle, at, at+1)
	}
	p.mu.Unlock()
	if at >= 0 {
		child.kill()
	}
}

// Close kills all children. Later jobs do nothing.
func (p *Pool) Close() {
	p.mu.Lock()
	idle, busy := p.idle, p.busy
	p.idle, p.busy, p.closed = nil, nil, true
	p.mu.Unlock()
	for _, child := range idle {
		child.expiry.Stop()
	}
	for _, child := range slices.Concat(idle, busy) {
		child.kill()
	}
}
