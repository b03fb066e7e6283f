package load

import (
	"testing"
	"time"

	"github.com/settle/settle/query"
)

func TestHistory(t *testing.T) {
	for name, c := range map[string]struct {
		byMinute        []float64
		spikes, ripples float64
	}{
		"a flat load":                {[]float64{0.4, 0.4, 0.4}, 0, 0.4},
		"one spike":                  {[]float64{0.1, 0.9, 0.1}, 0, 0.1},
		"two spikes":                 {[]float64{0.1, 0.9, 0.1, 0.7, 0.1}, 0.7, 0.1},
		"a slow decline":             {[]float64{0.5, 0.48, 0.46, 0.44}, 0, 0.44},
		"a dip between ripples":      {[]float64{0.55, 0.5, 0.53, 0.45}, 0, 0.53},
		"a rise above the ripples":   {[]float64{0.55, 0.5, 0.53, 0.45, 0.6}, 0, 0.6},
		"ripples on a level it left": {[]float64{0.9, 0.85, 0.9, 0.85, 0.2}, 0, 0.2},
		"ripples that have died out": {[]float64{0.55, 0.5, 0.55, 0.5, 0.5, 0.5, 0.5, 0.5}, 0, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			h := History{SpikeMemory: time.Hour, RippleMemory: 5 * time.Minute}
			var present query.Resources
			for minute, part := range c.byMinute {
				present = query.Resources{query.CPU: part}
				h.Observe(present, time.Unix(int64(60*minute), 0))
			}
			if spikes, ripples := h.Spikes()[query.CPU], h.Ripples(present)[query.CPU]; spikes != c.spikes || ripples != c.ripples {
				t.Errorf("spikes reach %v and ripples %v, want %v and %v", spikes, ripples, c.spikes, c.ripples)
			}
		})
	}
}
