package profile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func TestSeriesIgnoresASpikeAndRemembersAPeak(t *testing.T) {
	var s Series
	now := time.Now()
	after := func(seconds int, rate float64) float64 {
		for range seconds {
			now = now.Add(time.Second)
			s.Add(&rate, nil, 0.5, now)
		}
		return *s.Observation("w", now).Rate
	}
	for _, step := range []struct {
		seconds    int
		rate, want float64
	}{{10, 1, 2}, {1, 50, 2}, {10, 1, 2}, {10, 4, 8}, {200, 1, 8}, {120, 1, 2}} {
		if got := after(step.seconds, step.rate); got != step.want {
			t.Errorf("after %d s at %v the peak is %v, want %v", step.seconds, step.rate, got, step.want)
		}
	}
}

// planned places a query on the one node a.
func planned(t *testing.T, text string) (query.Query, query.Placement) {
	t.Helper()
	specs, err := query.ParseQueries("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	world := optimize.NewWorld([]optimize.Node{{Node: query.Node{Name: "a", Capacity: query.Resources{query.CPU: 4}}}},
		map[string]query.Objective{query.DefaultSpace: query.DefaultObjective()})
	region, err := world.FindRegion(optimize.Request{Queries: specs})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := region.Solve(t.Context(), allocate.Builtin{}, optimize.Measurements{}, allocate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return specs[0], plan.Queries[0]
}

func TestSubstreamShrinksWithAnOutputThatFallsBelowIt(t *testing.T) {
	spec, placed := planned(t, `{name: q, operators: [{name: x, node: a, rate: 100}, {name: y, node: a, inputs: [{from: x, rate: 90}]}]}`)
	for output, want := range map[float64]float64{10: 10, 400: 90} {
		seen := Observations{}
		seen.Add("a", Observation{Operator: "x", Rate: &output}, Observation{Operator: "y", Rate: &want})
		corrected, notes := Correct(spec, spec, placed, seen)
		circuit, err := corrected.Circuit()
		if err != nil {
			t.Fatal(err)
		}
		if y := circuit.Vertex("y"); y.Inputs[0].Rate != want || y.Rate != want || len(notes) != 1 {
			t.Errorf("of %v, y reads %v and puts out %v, after %q; want %v, and only x corrected", output, y.Inputs[0].Rate, y.Rate, notes, want)
		}
	}
}

func TestCorrect(t *testing.T) {
	spec, placed := planned(t, `
name: q
operators:
  - {name: x, node: a, rate: 100}
  - {name: y, node: a, rate: 100}
  - {name: half, node: a, inputs: [x], selectivity: 0.5, demand: {cpu: 1}}
  - {name: join, node: a, kind: join, inputs: [half, y], predicates: [{between: [half, y], selectivity: 0.2}]}`)
	rate := func(v float64) Observation { return Observation{Rate: &v} }
	for _, c := range []struct {
		seen map[string]Observation
		want string
	}{
		{map[string]Observation{"x": rate(110)}, ""},
		{map[string]Observation{"x": rate(400), "half": rate(200), "join": rate(60)}, "x: rate 400, not 100"},
		{map[string]Observation{"x": {Rate: new(10.0), Throttled: true}}, ""},
		{map[string]Observation{"half": rate(25)}, "half: selectivity 0.25, not 0.5"},
		{map[string]Observation{"join": rate(90)}, "join: selectivity of half and y 0.6, not 0.2"},
		{map[string]Observation{"half": {Use: query.Resources{query.CPU: 0.1, query.Memory: 5}}}, "half: memory 5, not 0"},
	} {
		seen := Observations{}
		for operator, o := range c.seen {
			o.Operator = operator
			seen.Add("a", o)
		}
		before := fmt.Sprint(spec.Rates(), spec.Operators[2].Demand)
		if _, notes := Correct(spec, spec, placed, seen); strings.Join(notes, "; ") != c.want {
			t.Errorf("got %q, want %q", notes, c.want)
		}
		if fmt.Sprint(spec.Rates(), spec.Operators[2].Demand) != before {
			t.Fatal("the spec itself was changed")
		}
	}
}
