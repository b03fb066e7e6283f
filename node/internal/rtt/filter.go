// Package rtt turns samples of a round trip into its typical time and its jitter.
package rtt

import (
	"math"
	"slices"
	"time"
)

const (
	// Window is the number of samples in the median, which hides two spikes.
	Window = 5
	// jitterSamples is about how many samples the jitter remembers, as in RFC 3550.
	jitterSamples = 16
)

// Filter holds the latest samples of one path. Its zero value has none.
type Filter struct {
	samples [Window]time.Duration
	count   int
	// variance is in square ms.
	variance float64
}

// Add takes in a sample.
func (f *Filter) Add(sample time.Duration) {
	// Half the squared step between samples estimates the variance, and a path that
	// changes for good then counts as one step and not as lasting jitter.
	if f.count > 0 {
		step := milliseconds(sample - f.samples[(f.count-1)%Window])
		f.variance += (step*step/2 - f.variance) / float64(min(f.count, jitterSamples))
	}
	f.samples[f.count%Window] = max(sample, 0)
	f.count++
}

// Count returns how many samples there have been.
func (f *Filter) Count() int { return f.count }

// Ms returns the lower median, as spikes only go up, or 0 without a sample.
func (f *Filter) Ms() float64 {
	samples := f.samples
	kept := samples[:max(1, min(f.count, Window))]
	slices.Sort(kept)
	return milliseconds(kept[(len(kept)-1)/2])
}

// JitterMs returns the standard deviation.
func (f *Filter) JitterMs() float64 { return math.Sqrt(f.variance) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
