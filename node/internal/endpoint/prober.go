// Package endpoint measures places that run no agent, and finds their coordinates.
package endpoint

import (
	"context"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/settle/settle/node/internal/rtt"
)

const (
	// Interval is the least time between two connects from one agent to one address.
	Interval = 20 * time.Second
	// connectTime outlasts the resending of a lost SYN.
	connectTime = 3 * time.Second
	// memory is how long an address that nobody asks about is remembered.
	memory = 5 * time.Minute
)

// Connect opens a connection, closes it unused, and returns how long the opening took.
type Connect func(ctx context.Context, address string) (time.Duration, error)

// ConnectTCP is the [Connect] of the real network. It does not count looking up a name.
func ConnectTCP(ctx context.Context, address string) (time.Duration, error) {
	var began atomic.Pointer[time.Time] // a name's addresses may be tried side by side
	dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
		began.Store(new(time.Now()))
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return 0, err
	}
	took := time.Since(*began.Load())
	_ = conn.Close() // the measurement stands
	return took, nil
}

// Result is what an agent knows of the way to an endpoint.
type Result struct {
	// RTTMs and JitterMs are from the connects that succeeded, and 0 before the first.
	RTTMs, JitterMs float64
	// Failure says why the latest connect failed, if it did.
	Failure string
}

// Prober times connects, at a bounded rate. It is safe for concurrent use.
type Prober struct {
	connect Connect
	running sync.WaitGroup
	ctx     context.Context
	stop    context.CancelFunc

	mu     sync.Mutex
	probes map[string]*probe // by address
}

type probe struct {
	rtt.Filter
	began   time.Time
	done    chan struct{} // closed when the connect that began then has ended
	failure string
}

// NewProber returns a prober that connects only when it is asked to measure.
func NewProber(connect Connect) *Prober {
	p := &Prober{connect: connect, probes: map[string]*probe{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Close ends the connects under way.
func (p *Prober) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.running.Wait()
}

// Refresh starts a connect unless one began within the [Interval]. The channel is closed
// when the latest has ended.
func (p *Prober) Refresh(address string) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr := p.probes[address]
	if pr == nil {
		maps.DeleteFunc(p.probes, func(_ string, old *probe) bool { return time.Since(old.began) > memory })
		pr = &probe{}
		p.probes[address] = pr
	}
	if p.ctx.Err() != nil {
		return p.ctx.Done()
	}
	if time.Since(pr.began) >= Interval {
		done := make(chan struct{})
		pr.began, pr.done = time.Now(), done
		p.running.Go(func() {
			defer close(done)
			p.run(pr, address)
		})
	}
	return pr.done
}

func (p *Prober) run(pr *probe, address string) {
	ctx, cancel := context.WithTimeout(p.ctx, connectTime)
	defer cancel()
	took, err := p.connect(ctx, address)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		pr.failure = err.Error()
		return
	}
	pr.failure = ""
	pr.Add(max(took, time.Microsecond))
}

// Latest returns what is known of an address, which is nothing once that is out of date.
func (p *Prober) Latest(address string) Result {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr := p.probes[address]
	if pr == nil || time.Since(pr.began) > memory {
		return Result{}
	}
	return Result{RTTMs: pr.Ms(), JitterMs: pr.JitterMs(), Failure: pr.failure}
}

// Measure refreshes some addresses, and returns their results once that or ctx has ended.
func (p *Prober) Measure(ctx context.Context, addresses ...string) []Result {
	var refreshed []<-chan struct{}
	for _, address := range addresses {
		refreshed = append(refreshed, p.Refresh(address))
	}
	results := make([]Result, len(addresses))
	for i, done := range refreshed {
		select {
		case <-done:
		case <-ctx.Done():
		}
		results[i] = p.Latest(addresses[i])
	}
	return results
}
