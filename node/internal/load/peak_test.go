package load

import (
	"testing"
	"time"

	"github.com/settle/settle/query"
)

func TestPeak(t *testing.T) {
	for name, c := range map[string]struct {
		eachMinute []float64
		want       float64
	}{
		"a rise counts at once":           {[]float64{0.4, 0.5}, 0.5},
		"a dip does not count":            {[]float64{0.4, 0.5, 0.4, 0.4}, 0.5},
		"a lower load counts in the end":  {[]float64{0.5, 0.4, 0.4, 0.4, 0.4}, 0.4},
		"a large fall counts at once":     {[]float64{0.8, 0.8, 0.4}, 0.4},
		"a dip after a fall still is one": {[]float64{0.8, 0.45, 0.4}, 0.45},
	} {
		p, now := Peak{Memory: 2 * time.Minute}, time.Now()
		var got float64
		for _, load := range c.eachMinute {
			now = now.Add(time.Minute)
			got = p.Observe(query.Resources{query.CPU: load}, now)[query.CPU]
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
