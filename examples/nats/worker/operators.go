package worker

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/api"
)

// operator turns the events that arrived, if any, into those to send on.
type operator interface {
	process(now time.Time, in []Event) []Event
}

// stateless is an operator with nothing to hand over.
type stateless func(in []Event) []Event

func (f stateless) process(_ time.Time, in []Event) []Event { return f(in) }

// newOperator builds the operator that an assignment's config names.
func newOperator(a api.Assignment, cfg Config) (operator, error) {
	var spec struct {
		Op       string `json:"op"`
		BelowKmh uint32 `json:"below_kmh"`
		WindowMs int64  `json:"window_ms"`
	}
	if err := json.Unmarshal(a.Config, &spec); err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	switch {
	case spec.Op == "source":
		return stateless(func([]Event) []Event { return cfg.Source() }), nil
	case spec.Op == "filter":
		return stateless(func(in []Event) []Event {
			return slices.DeleteFunc(in, func(e Event) bool { return e.SpeedKmh >= spec.BelowKmh })
		}), nil
	case spec.Op == "count" && spec.WindowMs > 0:
		return &counter{windowMs: spec.WindowMs, open: map[window]Event{}}, nil
	case spec.Op == "sink":
		return stateless(func(in []Event) []Event { cfg.Sink(in); return nil }), nil
	}
	return nil, fmt.Errorf("config: op is %q; want source, filter, count with a window_ms, or sink", spec.Op)
}

// counter counts cars by road, in tumbling windows of arrival time. Its state is
// its open windows.
type counter struct {
	windowMs int64
	// startMs is the start of the current window.
	startMs int64
	open    map[window]Event
	// stale is set while open may hold a window that has ended.
	stale bool
}

type window struct {
	road    [8]byte
	startMs int64
}

func (c *counter) process(now time.Time, in []Event) []Event {
	if start := now.UnixMilli() / c.windowMs * c.windowMs; start > c.startMs {
		c.startMs, c.stale = start, true
	}
	for _, car := range in {
		c.add(Event{Road: car.Road, TimeMs: c.startMs, Plates: car.Plates, Cars: car.Cars})
	}
	if !c.stale {
		return nil
	}
	c.stale = false
	return c.take(func(e Event) bool { return e.TimeMs < c.startMs })
}

func (c *counter) add(e Event) {
	w := window{e.Road, e.TimeMs}
	before := c.open[w]
	e.Cars += before.Cars
	e.Plates += before.Plates
	c.open[w] = e
}

// restore takes in windows from another node.
func (c *counter) restore(windows []Event) {
	for _, e := range windows {
		c.add(e)
	}
	c.stale = true
}

// take removes and returns the open windows that match.
func (c *counter) take(match func(Event) bool) []Event {
	var taken []Event
	for w, e := range c.open {
		if match(e) {
			taken = append(taken, e)
			delete(c.open, w)
		}
	}
	return taken
}
