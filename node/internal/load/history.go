package load

import (
	"math"
	"slices"
	"time"

	"github.com/settle/settle/query"
)

const (
	// spikeSwing is the rise and the fall in load that make a spike, and rippleSwing a ripple.
	spikeSwing, rippleSwing = 0.15, 0.005
	// maxCrests bounds what is remembered of a load that swings all the time.
	maxCrests = 256
)

// History remembers how high a node's load keeps going, so that work is not drawn
// to it in a lull.
type History struct {
	// SpikeMemory and RippleMemory are how long a spike and a ripple count.
	SpikeMemory, RippleMemory time.Duration

	resources map[string]*swings
}

type swings struct{ spikes, ripples wave }

// Observe takes in the present load.
func (h *History) Observe(load query.Resources, now time.Time) {
	if h.resources == nil {
		h.resources = map[string]*swings{}
	}
	for resource, part := range load {
		if h.resources[resource] == nil {
			h.resources[resource] = &swings{}
		}
		h.resources[resource].spikes.observe(part, spikeSwing, now)
		h.resources[resource].ripples.observe(part, rippleSwing, now)
	}
	for resource, s := range h.resources {
		s.spikes.forget(now.Add(-h.SpikeMemory))
		s.ripples.forget(now.Add(-h.RippleMemory))
		if _, present := load[resource]; !present && len(s.spikes.crests) == 0 {
			delete(h.resources, resource)
		}
	}
}

// Spikes returns the load that two spikes have reached. The next one would evict
// work that does not fit beside it.
func (h *History) Spikes() query.Resources {
	load := query.Resources{}
	for resource, s := range h.resources {
		load[resource] = s.spikes.recurring(math.Inf(1))
	}
	return load
}

// Ripples returns the present load, raised to what two ripples have reached. The room
// on a well-filled node is a small difference, which a slight dip can double. Ripples
// far above the present load belong to a level that it has left.
func (h *History) Ripples(present query.Resources) query.Resources {
	load := query.Resources{}
	for resource, part := range present {
		if s := h.resources[resource]; s != nil {
			part = max(part, s.ripples.recurring(part+spikeSwing))
		}
		load[resource] = part
	}
	return load
}

// wave finds the crests of one resource's load.
type wave struct {
	rising  bool
	extreme float64 // the high of a rise, or the low of a fall
	crests  []crest
}

type crest struct {
	load float64
	at   time.Time
}

func (w *wave) observe(part, swing float64, now time.Time) {
	switch {
	case w.rising && part <= w.extreme-swing:
		w.crests = append(w.crests[max(0, len(w.crests)+1-maxCrests):], crest{w.extreme, now})
		w.rising, w.extreme = false, part
	case w.rising || part >= w.extreme+swing:
		w.rising, w.extreme = true, max(w.extreme, part)
	default:
		w.extreme = min(w.extreme, part)
	}
}

func (w *wave) forget(before time.Time) {
	w.crests = slices.DeleteFunc(w.crests, func(c crest) bool { return c.at.Before(before) })
}

// recurring returns the load that two crests below a ceiling have reached. One alone
// is forgiven.
func (w *wave) recurring(ceiling float64) float64 {
	var highest, second float64
	for _, c := range w.crests {
		if c.load < ceiling {
			highest, second = max(highest, c.load), max(second, min(highest, c.load))
		}
	}
	return second
}
