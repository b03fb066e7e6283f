package load

import (
	"slices"
	"time"

	"github.com/settle/settle/query"
)

const (
	// swing is the rise and the fall in load that make a spike.
	swing = 0.15
	// maxSpikes bounds what is remembered of a load that swings all the time.
	maxSpikes = 256
)

// Spikes remembers how high a node's load keeps going. Work that is drawn to it in
// each lull is only evicted again by the next spike.
type Spikes struct {
	// Memory is how long a spike counts.
	Memory time.Duration
	series map[string]*series
}

type series struct {
	rising  bool
	extreme float64 // the high of a rise, or the low of a fall
	spikes  []spike
}

type spike struct {
	load float64
	at   time.Time
}

// Observe takes in the present load.
func (s *Spikes) Observe(load query.Resources, now time.Time) {
	if s.series == nil {
		s.series = map[string]*series{}
	}
	for resource, part := range load {
		if s.series[resource] == nil {
			s.series[resource] = &series{}
		}
		s.series[resource].observe(part, now)
	}
	for resource, r := range s.series {
		r.spikes = slices.DeleteFunc(r.spikes, func(old spike) bool { return now.Sub(old.at) > s.Memory })
		if _, present := load[resource]; !present && len(r.spikes) == 0 {
			delete(s.series, resource)
		}
	}
}

func (r *series) observe(part float64, now time.Time) {
	switch {
	case r.rising && part <= r.extreme-swing:
		r.spikes = append(r.spikes[max(0, len(r.spikes)+1-maxSpikes):], spike{r.extreme, now})
		r.rising, r.extreme = false, part
	case r.rising || part >= r.extreme+swing:
		r.rising, r.extreme = true, max(r.extreme, part)
	default:
		r.extreme = min(r.extreme, part)
	}
}

// Recurring returns the load that two spikes have reached. One alone is forgiven.
func (s *Spikes) Recurring(resource string) float64 {
	var highest, second float64
	if r := s.series[resource]; r != nil {
		for _, spike := range r.spikes {
			highest, second = max(highest, spike.load), max(second, min(highest, spike.load))
		}
	}
	return second
}
