package control

import "time"

const (
	// The best of many measured alternatives always looks a little better than it is.
	// So a gain below clearGain times the least one has to last marginalWindows windows.
	clearGain       = 2
	marginalWindows = 6
	// The usual gain rises quickly and falls slowly, so that it also covers a gain that
	// comes and goes. These are the weights of one review.
	rising, falling = 0.5, 0.05
)

// offer follows what reviews find that a move would save, as a part of the cost.
type offer struct {
	// usual is the gain that has been passed up lately. It raises the threshold, or a
	// gain just under that would cross it by noise, sooner or later.
	usual float64
	// since is when the gain rose above the threshold, and clearSince when it became clear.
	since, clearSince time.Time
	// sum and reviews give the mean gain from since on.
	sum     float64
	reviews int
}

// observe takes in a review's gain, and returns when it will have lasted long
// enough, or false if it is too small. Once it has crossed the threshold its mean
// decides, so that one dip does not put off a move that will come anyway.
func (o *offer) observe(gain float64, t Tuning, now time.Time) (ripe time.Time, worthwhile bool) {
	threshold := t.MinGain + o.usual
	if gain <= threshold/2 || (gain <= threshold && o.reviews == 0) {
		o.passUp(max(0, gain, o.mean()), t)
		return ripe, false
	}
	if o.reviews == 0 {
		o.since = now
	}
	o.sum, o.reviews = o.sum+gain, o.reviews+1
	ripe = o.since.Add(marginalWindows * t.GainWindow)
	if gain >= o.usual+clearGain*t.MinGain {
		if o.clearSince.IsZero() {
			o.clearSince = now
		}
		return earlier(ripe, o.clearSince.Add(t.GainWindow)), true
	}
	o.clearSince = time.Time{}
	if o.mean() <= threshold && !now.Before(ripe) {
		o.passUp(o.mean(), t)
		return ripe, false
	}
	return ripe, true
}

func (o *offer) mean() float64 { return o.sum / float64(max(1, o.reviews)) }

func (o *offer) passUp(gain float64, t Tuning) {
	weight := falling
	if gain > o.usual {
		weight = rising
	}
	*o = offer{usual: min(t.MinGain, o.usual+weight*(gain-o.usual))}
}
