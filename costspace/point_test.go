package costspace

import (
	"math"
	"slices"
	"testing"

	"github.com/settle/settle/query"
)

func TestDistanceIsWhatAStreamFromTheIdealPointPays(t *testing.T) {
	objective := query.Objective{
		Load:      map[string]float64{"queue": 10, query.CPU: 20, query.Memory: 5},
		Weighting: map[string]query.Weighting{"queue": query.Linear},
	}
	load := query.Resources{query.CPU: 0.5, "queue": 0.25, "unweighted": 1}
	at := Coordinate{Vec: [Dimensions]float64{3, 0, 0, 0, 0, 0, 0, 5}, Height: 2}
	ideal := Coordinate{Vec: [Dimensions]float64{7: 1}}

	p := NewPoint(at, load, objective)
	if want := []float64{5, 0, 2.5}; !slices.Equal(p.Load, want) {
		t.Errorf("Load = %v, want %v", p.Load, want)
	}
	if got := ideal.RTT(at); got != 7 {
		t.Errorf("RTT = %v, want 7", got)
	}
	if got, want := p.Distance(ideal.Vec), 7+objective.Penalty(load); math.Abs(got-want) > 1e-12 {
		t.Errorf("Distance = %v, want %v", got, want)
	}
}
