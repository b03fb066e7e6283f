package rtt

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestJitterIsTheStandardDeviation(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var f Filter
	var mean float64
	const n = 2000
	for range n {
		f.Add(time.Duration((50 + 4*r.NormFloat64()) * float64(time.Millisecond)))
		mean += f.JitterMs() / n
	}
	if math.Abs(mean-4) > 0.3 {
		t.Errorf("the jitter reads %v ms on average, want 4", mean)
	}
}

func TestAPathThatChangesIsFollowedAndCalmsDown(t *testing.T) {
	var f Filter
	for i := range 200 {
		f.Add(time.Duration(10+90*min(1, i/50)) * time.Millisecond)
		if want := 10 + 90*float64(min(1, i/52)); f.Ms() != want {
			t.Fatalf("after sample %d the RTT is %v ms, want %v", i, f.Ms(), want)
		}
	}
	if f.JitterMs() > 0.2 {
		t.Errorf("the jitter is still %v ms", f.JitterMs())
	}
}
