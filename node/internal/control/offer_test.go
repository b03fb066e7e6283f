package control

import (
	"testing"
	"time"
)

func TestOfferRipens(t *testing.T) {
	tuning := Tuning{MinGain: 0.1, GainWindow: time.Minute}
	for name, c := range map[string]struct {
		usual, gain float64
		want        time.Duration // 0 for never
	}{
		"a clear gain":                  {0, 0.3, time.Minute},
		"a marginal gain":               {0, 0.12, marginalWindows * time.Minute},
		"a small gain":                  {0, 0.09, 0},
		"noise on a gain that is usual": {0.09, 0.15, 0},
		"a clear gain beyond the usual": {0.09, 0.3, time.Minute},
	} {
		var o offer
		now := time.Now()
		for range 20 {
			o.observe(c.usual, tuning, now)
		}
		if ripe, worthwhile := o.observe(c.gain, tuning, now); worthwhile != (c.want > 0) || (worthwhile && ripe.Sub(now) != c.want) {
			t.Errorf("%s: worthwhile is %v after %v, want %v", name, worthwhile, ripe.Sub(now), c.want)
		}
	}
}

func TestMeanDecidesANoisyGain(t *testing.T) {
	tuning := Tuning{MinGain: 0.1, GainWindow: time.Minute}
	for mean, want := range map[float64]bool{0.13: true, 0.09: false} {
		var o offer
		now, moved := time.Now(), false
		for i := range 100 {
			now = now.Add(30 * time.Second)
			ripe, worthwhile := o.observe(mean+[]float64{0.035, -0.035}[i%2], tuning, now)
			moved = moved || (worthwhile && !now.Before(ripe))
		}
		if moved != want {
			t.Errorf("with a mean gain of %v, moved is %v", mean, moved)
		}
	}
}
