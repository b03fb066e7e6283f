// Package profile turns what engines measure into corrections of what queries
// declare. It does no I/O.
package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/settle/settle/query"
)

const (
	// A value is smoothed to the median of the latest samples in this window, which
	// drops a spike and yet follows a step to its full height.
	smoothing  = 10 * time.Second
	maxSamples = 9
	// A peak is remembered for spans x span, so that a lull lowers nothing.
	span  = time.Minute
	spans = 5
	// warmUp keeps the low figures of an operator that is just starting from counting.
	warmUp = 5 * time.Second
)

type sample struct {
	value float64
	at    time.Time
}

// peak follows the recent maximum of a smoothed series.
type peak struct {
	recent  []sample
	highs   [spans]float64 // newest first
	started time.Time      // when highs[0] began
}

func (p *peak) add(value float64, now time.Time) {
	if now.Sub(p.started) >= spans*span {
		*p = peak{started: now}
	}
	for ; now.Sub(p.started) >= span; p.started = p.started.Add(span) {
		copy(p.highs[1:], p.highs[:])
		p.highs[0] = 0
	}
	p.recent = append(p.recent, sample{value, now})
	for len(p.recent) > maxSamples || now.Sub(p.recent[0].at) >= smoothing {
		p.recent = p.recent[1:]
	}
	sorted := slices.SortedFunc(slices.Values(p.recent), func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	p.highs[0] = max(p.highs[0], sorted[len(sorted)/2].value)
}

func (p *peak) high() float64 {
	var high float64
	for _, h := range p.highs {
		high = max(high, h)
	}
	return high
}

// peaks follows several named series.
type peaks map[string]*peak

// add scales the values of a share up to the whole.
func (ps *peaks) add(values map[string]float64, share float64, now time.Time) {
	if *ps == nil {
		*ps = peaks{}
	}
	for name, value := range values {
		if (*ps)[name] == nil {
			(*ps)[name] = &peak{}
		}
		(*ps)[name].add(value/share, now)
	}
}

func (ps peaks) highs() map[string]float64 {
	highs := map[string]float64{}
	for name, p := range ps {
		highs[name] = p.high()
	}
	return highs
}

// Observation is what one host saw of an operator, scaled up to the whole of it.
type Observation struct {
	Operator string
	// Rate is the output in bytes per second, or nil.
	Rate *float64
	Use  query.Resources
	// Inputs holds the bytes per second of substreams, by sender.
	Inputs map[string]float64
	// State is in bytes, or nil.
	State *float64
	// Throttled says that the host was saturated or the operator is starting, so
	// the true figures may be higher.
	Throttled bool
}

// Series follows one operator on one host. Its zero value is empty.
type Series struct {
	rate                          *peak
	use, inputs                   peaks
	state                         *float64
	latest                        query.Resources
	started, updated, throttledAt time.Time
}

// Add takes in what the engine measured of its share.
func (s *Series) Add(rate *float64, use query.Resources, share float64, now time.Time) {
	if s.updated = now; s.started.IsZero() {
		s.started = now
	}
	if rate != nil {
		if s.rate == nil {
			s.rate = &peak{}
		}
		s.rate.add(*rate/share, now)
	}
	s.use.add(use, share, now)
	if len(use) > 0 {
		s.latest = use
	}
}

// AddSizes takes in the rates of the share's substreams, and its state.
func (s *Series) AddSizes(inputs map[string]float64, state *float64, share float64, now time.Time) {
	s.inputs.add(inputs, share, now)
	if state != nil {
		s.state = new(*state / share)
	}
}

// Throttle notes that the host is saturated.
func (s *Series) Throttle(now time.Time) { s.throttledAt = now }

// Latest returns the share's use as last reported.
func (s *Series) Latest() query.Resources { return s.latest }

// Expired reports whether the engine has stopped reporting.
func (s *Series) Expired(now time.Time) bool { return now.Sub(s.updated) >= spans*span }

// Observation returns the recent peaks.
func (s *Series) Observation(operator string, now time.Time) Observation {
	o := Observation{Operator: operator, Use: s.use.highs(), Inputs: s.inputs.highs(), State: s.state}
	o.Throttled = now.Sub(s.throttledAt) < spans*span || now.Sub(s.started) < warmUp
	if s.rate != nil {
		o.Rate = new(s.rate.high())
	}
	return o
}
