package query_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/query"
)

const dayAndNight = `
name: q
periods: [day, night]
operators:
  - {name: in, node: a, rate: [8MB/s, 2MB/s]}
  - {name: work, inputs: [{from: in, rate: [4MB/s, 2MB/s]}], distribution: free, elastic: true, demand: {cpu: [4, 1], memory: 1}}
`

type rates = map[string]float64

// newElasticScene has work on two nodes by day, and on one at night.
func newElasticScene(t *testing.T) *scene {
	day := shares{"a": 0.5, "b": 0.5}
	s := &scene{queries: []query.Query{parsedQuery(t, dayAndNight)}, nodes: map[string]*query.Node{}}
	s.plan = []query.Placement{{Name: "q", Operators: []query.PlacedOperator{
		{Name: "in", Shares: shares{"a": 1}},
		{Name: "work", Shares: day, SharesByPeriod: map[string]shares{"day": day, "night": {"a": 1}}},
	}, Streams: []query.Stream{{
		From: "in", To: "work", Rate: 4e6, RateByPeriod: rates{"day": 4e6, "night": 2e6},
		Flows: flowsOf(0.5, "aa", "ab"), FlowsByPeriod: map[string][]query.Flow{"day": flowsOf(0.5, "aa", "ab"), "night": flowsOf(1, "aa")},
	}}}}
	for _, name := range []string{"a", "b", "c"} {
		s.nodes[name] = &query.Node{Name: name, Capacity: query.Resources{query.CPU: 2, query.Memory: 1}}
	}
	return s
}

func TestTheCostIsTheMeanOverTheCalendar(t *testing.T) {
	s := newElasticScene(t)
	other := query.Query{Periods: []string{"weekend"}}
	for _, c := range []struct {
		calendar query.Calendar
		atPeak   float64
	}{{query.Calendar{}, 0.5}, {calendarOf(t, officeHours), 60.0 / 168}, {query.Calendar{}.Or(append(s.queries, other)), 2.0 / 3}} {
		s.topology.Calendar = c.calendar
		cost, idle := s.topology.Price(s.plan[0], s.queries[0], query.DefaultObjective(), s).Total(), c.calendar.IdleTime(s.plan)
		if err := s.check(); err != nil || math.Abs(cost-20*c.atPeak) > 1e-9 || math.Abs(idle["b"]-(1-c.atPeak)) > 1e-9 || idle["a"] != 0 {
			t.Errorf("with %g of the time at the peak, it costs %g and idles %v: %v", c.atPeak, cost, idle, err)
		}
	}
}

func TestCheckerHoldsEachPeriod(t *testing.T) {
	var s *scene
	atNightOn := func(node string) {
		s.plan[0].Operators[1].SharesByPeriod["night"] = shares{node: 1}
		s.plan[0].Streams[0].FlowsByPeriod["night"] = flowsOf(1, "a"+node)
	}
	for want, spoil := range map[string]func(){
		"q/work has more on c in period night than in day": func() { atNightOn("c") },
		"but is not elastic":                   func() { s.queries[0].Operators[1].Elastic = false },
		"not those of its heaviest period":     func() { s.plan[0].Operators[1].Shares = shares{"a": 1} },
		"has shares for the periods [day]":     func() { delete(s.plan[0].Operators[1].SharesByPeriod, "night") },
		"a is over capacity in period night":   func() { s.nodes["a"].Capacity[query.Memory] = 0.6 },
		"in period night, q/in -> work states": func() { s.plan[0].Streams[0].RateByPeriod["night"] = 1 },
		"do not add up to its shares":          func() { s.plan[0].Streams[0].FlowsByPeriod = nil },
		"the net_in of b would carry 3 MB/s": func() {
			atNightOn("b")
			s.queries[0].Operators[0].Rates[1], s.queries[0].Operators[1].Inputs[0].Rates[1] = 3e6, 3e6
			s.plan[0].Streams[0].RateByPeriod["night"], s.nodes["b"].Capacity[query.NetIn] = 3e6, 2e6
		},
	} {
		s = newElasticScene(t)
		spoil()
		if err := s.check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRewritesFollowEachPeriodsRates(t *testing.T) {
	written, err := parsedQuery(t, `
name: q
periods: [day, night]
operators:
  - {name: a, rate: [6, 0]}
  - {name: b, rate: [1, 2]}
  - {name: c, rate: [1, 6]}
  - {name: sum, kind: aggregate, inputs: [{from: a, rate: 2}, b, c], rate: 2.5, demand: {cpu: 8}}`).Circuit()
	if err != nil {
		t.Fatal(err)
	}
	c, err := written.Averaged(query.Calendar{}).Rewrite(stepOver("sum", "a", "b"))
	if err != nil {
		t.Fatal(err)
	}
	feed := c.Vertex("sum").Inputs[0]
	if diff := cmp.Diff(query.Stream{From: "sum~a+b", To: "sum", Rate: 2.5, RateByPeriod: rates{"day": 2.5, "night": 2}}, feed.Stream("sum")); diff != "" || feed.Rate != 2.25 {
		t.Error(feed.Rate, diff)
	}
	if diff := cmp.Diff(query.Usage{"": {"cpu": 6}, "day": {"cpu": 6}, "night": {"cpu": 2}}, c.Vertex("sum~a+b").Demand); diff != "" {
		t.Error(diff)
	}
}

func TestANewPeakScalesEveryPeriodsRate(t *testing.T) {
	q := parsedQuery(t, dayAndNight)
	q.Operators[0].Rate = new(16e6)
	var reread query.Query
	data, _ := json.Marshal(q)
	if err := json.Unmarshal(data, &reread); err != nil || !cmp.Equal(reread.Operators[0].Rates, query.Amount{16e6, 4e6}) || !cmp.Equal(reread.Operators[1], q.Operators[1]) {
		t.Errorf("%s: %v", data, err)
	}
}

func TestPeriodFaults(t *testing.T) {
	for text, want := range map[string]string{
		queryOf("name: x, rate: [1, 2]"):                          "rate: a list needs periods",
		"periods: [a, b, c]\n" + queryOf("name: x, rate: [1, 2]"): "2 values for 3 periods",
		"periods: [a, b]\n" + queryOf("name: x, rate: [1, -2]"):   "rate[1]",
	} {
		_, err := query.ParseQueries("q.yaml", []byte(text))
		wantOneFault(t, text, err, want)
	}
	cluster, _ := readClusterText(officeHours)
	misspelt := parsedQuery(t, strings.Replace(dayAndNight, "night]", "nigth]", 1))
	wantOneFault(t, "nigth", cluster.Admit([]query.Query{misspelt}), `did you mean "night"`)
}
