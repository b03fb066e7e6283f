package control

import "time"

const (
	// The best of many measured alternatives always looks a little better than it is.
	// So a gain below clearGain times the least one has to last marginalWindows windows.
	clearGain       = 2
	marginalWindows = 6
	// habituation is the weight of one review in the usual gain.
	habituation = 0.25
)

// offer follows what reviews find that a move would save, as a part of the cost.
type offer struct {
	// usual is the gain that has been passed up lately. It raises the threshold, or a
	// gain just under that would cross it by noise, sooner or later.
	usual float64
	// since is when the gain rose above the threshold, and clearSince when it became clear.
	since, clearSince time.Time
}

// observe takes in a review's gain, and returns when it will have lasted long
// enough, or false if it is too small.
func (o *offer) observe(gain float64, t Tuning, now time.Time) (ripe time.Time, worthwhile bool) {
	if gain <= t.MinGain+o.usual {
		*o = offer{usual: min(t.MinGain, o.usual+habituation*(max(0, gain)-o.usual))}
		return ripe, false
	}
	if o.since.IsZero() {
		o.since = now
	}
	ripe = o.since.Add(marginalWindows * t.GainWindow)
	if gain < clearGain*t.MinGain {
		o.clearSince = time.Time{}
		return ripe, true
	}
	if o.clearSince.IsZero() {
		o.clearSince = now
	}
	return earlier(ripe, o.clearSince.Add(t.GainWindow)), true
}
