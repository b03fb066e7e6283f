package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/settle/settle/cmd/settle/internal/render"
)

const (
	// meterDelay keeps a quick solve from flickering.
	meterDelay = 300 * time.Millisecond
	meterTick  = 100 * time.Millisecond
	clearLine  = "\r\x1b[K"
)

// meter shows a solve's progress on one line of a terminal.
type meter struct {
	mu          sync.Mutex
	cost, bound float64

	done    chan struct{}
	drawing sync.WaitGroup
}

// startMeter returns a meter that draws on w only if that is a terminal.
func startMeter(w io.Writer, start time.Time) *meter {
	m := &meter{done: make(chan struct{})}
	if isTerminal(w) && os.Getenv("TERM") != "dumb" {
		m.drawing.Go(func() { m.draw(w, start) })
	}
	return m
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (m *meter) report(cost, bound float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cost, m.bound = cost, bound
}

func (m *meter) draw(w io.Writer, start time.Time) {
	for wait := meterDelay; ; wait = meterTick {
		select {
		case <-m.done:
			if wait == meterTick {
				fmt.Fprint(w, clearLine)
			}
			return
		case <-time.After(wait):
		}
		m.mu.Lock()
		line := render.Progress(m.cost, m.bound, time.Since(start).Seconds())
		m.mu.Unlock()
		fmt.Fprint(w, clearLine+line)
	}
}

// stop returns once the line is wiped.
func (m *meter) stop() {
	close(m.done)
	m.drawing.Wait()
}
