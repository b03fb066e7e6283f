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

// Observation is what one host saw of an operator, scaled up to the whole of it.
type Observation struct {
	Operator string
	// Rate is the output in bytes per second, or nil.
	Rate *float64
	Use  query.Resources
	// Throttled says that the host was saturated or the operator is starting, so
	// the true figures may be higher.
	Throttled bool
}

// Series follows one operator on one host. Its zero value is empty.
type Series struct {
	rate                          *peak
	use                           map[string]*peak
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
	if s.use == nil {
		s.use = map[string]*peak{}
	}
	for resource, amount := range use {
		if s.use[resource] == nil {
			s.use[resource] = &peak{}
		}
		s.use[resource].add(amount/share, now)
	}
	if len(use) > 0 {
		s.latest = use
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
	o := Observation{Operator: operator, Use: query.Resources{}}
	o.Throttled = now.Sub(s.throttledAt) < spans*span || now.Sub(s.started) < warmUp
	if s.rate != nil {
		o.Rate = new(s.rate.high())
	}
	for resource, p := range s.use {
		o.Use[resource] = p.high()
	}
	return o
}
