package worker

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
)

// startOperator builds the operator that an assignment's config names.
func (cfg Config) startOperator(a api.Assignment, emit engine.Emit) (engine.Operator, error) {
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
		return source{func(string, []byte) {}, cfg.Source, emit}, nil
	case spec.Op == "filter":
		return engine.Func(func(_ string, car []byte) {
			if decodeEvent(car).SpeedKmh < spec.BelowKmh {
				emit(car)
			}
		}), nil
	case spec.Op == "count" && spec.WindowMs > 0:
		return &counter{spec.WindowMs, map[window]Event{}, emit}, nil
	case spec.Op == "sink":
		return engine.Func(func(_ string, count []byte) { cfg.Sink([]Event{decodeEvent(count)}) }), nil
	}
	return nil, fmt.Errorf("config: op is %q; want source, filter, count with a window_ms, or sink", spec.Op)
}

type source struct {
	engine.Func
	read func() []Event
	emit engine.Emit
}

func (s source) Tick(time.Time) {
	for _, car := range s.read() {
		s.emit(car.encode())
	}
}

// counter counts cars by road, in tumbling windows of arrival time. Its state is
// its open windows.
type counter struct {
	windowMs int64
	open     map[window]Event
	emit     engine.Emit
}

type window struct {
	road    [8]byte
	startMs int64
}

func (c *counter) Process(_ string, event []byte) {
	car := decodeEvent(event)
	c.add(Event{Road: car.Road, TimeMs: time.Now().UnixMilli() / c.windowMs * c.windowMs, Plates: car.Plates, Cars: car.Cars})
}

func (c *counter) Tick(now time.Time) {
	c.take(func(e Event) bool { return e.TimeMs+c.windowMs <= now.UnixMilli() }, c.emit)
}

func (c *counter) Stop() { c.take(func(Event) bool { return true }, c.emit) }

func (c *counter) Save(slots engine.Slots) (state []byte, _ error) {
	c.take(func(e Event) bool { return slots.Has(e.Road[:]) }, func(count []byte) { state = append(state, count...) })
	return state, nil
}

func (c *counter) Load(state []byte) error {
	for count := range slices.Chunk(state, EventBytes) {
		c.add(decodeEvent(count))
	}
	return nil
}

func (c *counter) add(e Event) {
	w := window{e.Road, e.TimeMs}
	e.Cars, e.Plates = e.Cars+c.open[w].Cars, e.Plates+c.open[w].Plates
	c.open[w] = e
}

// take removes the open windows that match, and passes them on.
func (c *counter) take(match func(Event) bool, to engine.Emit) {
	for w, e := range c.open {
		if match(e) {
			to(e.encode())
			delete(c.open, w)
		}
	}
}
