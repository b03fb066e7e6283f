package child

import (
	"context"
	"encoding/gob"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// Handler does a job in the child, until ctx ends. It hears on costs of the
// placements that the parent finds meanwhile, and may report from any goroutine.
type Handler func(ctx context.Context, job Job, costs <-chan float64, report func(Report)) error

// Argument returns what the pool handed to this process, if it is a child.
func Argument() (argument string, isChild bool) { return os.LookupEnv(variable) }

// Serve does the parent's jobs. It returns once the parent has closed the pipe or
// died, even in mid-job, and the process must then exit.
func Serve(handle Handler) {
	// The parent decides what an interrupt means, and may want the best so far.
	signal.Ignore(syscall.SIGINT)
	// If memory runs out between two of the parent's checks, Linux should pick this process.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0o600)

	s := server{handle: handle, replies: gob.NewEncoder(os.NewFile(reportDescriptor, "reports")), stop: func() {}}
	for orders := gob.NewDecoder(os.Stdin); ; {
		var o order
		switch err := orders.Decode(&o); {
		case err != nil:
			return
		case o.Job != nil:
			s.start(*o.Job)
		case o.Stop:
			s.stop()
		default:
			Replace(s.costs, o.Cost)
		}
	}
}

type server struct {
	handle Handler
	stop   context.CancelFunc
	costs  chan float64

	mu      sync.Mutex
	replies *gob.Encoder
}

func (s *server) start(job Job) {
	ctx, cancel := context.WithCancel(context.Background())
	costs := make(chan float64, 1)
	s.stop, s.costs = cancel, costs
	go func() {
		defer cancel()
		if job.Limit > 0 {
			var release context.CancelFunc
			ctx, release = context.WithTimeout(ctx, job.Limit)
			defer release()
		}
		last := reply{Done: true}
		if err := s.handle(ctx, job, costs, func(r Report) { s.send(reply{Report: r}) }); err != nil {
			last.Fault = err.Error()
		}
		s.send(last)
	}()
}

func (s *server) send(r reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.replies.Encode(r) // It fails only without a parent, and then Serve returns.
}

// Replace leaves cost as the one value in a channel of capacity 1, without
// blocking. It must be the channel's only sender.
func Replace(costs chan float64, cost float64) {
	select {
	case <-costs:
	default:
	}
	select {
	case costs <- cost:
	default:
	}
}
