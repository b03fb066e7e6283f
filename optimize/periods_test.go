package optimize_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func worldOf(t *testing.T, cluster string) *optimize.World {
	t.Helper()
	var c query.Cluster
	if err := json.Unmarshal([]byte(cluster), &c); err != nil {
		t.Fatal(err)
	}
	return optimize.FromCluster(c)
}

// shop has a free gate, and servers of 2 cores at a price of 10. The day is a quarter of the time.
func shop(t *testing.T, more string) *optimize.World {
	return worldOf(t, `{`+more+`
		"calendar": {"periods": [{"name": "day", "from": "9:00", "to": "15:00"}, {"name": "night"}]},
		"nodes": [{"name": "gate", "price": 0}, {"name": "server", "site": "dc", "count": 9, "price": 10, "capacity": {"cpu": 2, "memory": 8}}]}`)
}

func tills(t *testing.T, score string) []query.Query {
	return parse(t, `
name: tills
periods: [day, night]
operators:
  - {name: sales, node: gate, rate: [4MB/s, 1MB/s]}
  - {name: score, inputs: [sales], demand: {cpu: [8, 2], memory: 4}, `+score+`}`)
}

func TestAnElasticOperatorGivesUpNodesAtNight(t *testing.T) {
	const traffic = 0.25*4 + 0.75*1
	for fields, want := range map[string]float64{
		"distribution: free":                        4*10 + traffic,
		"distribution: free, elastic: true":         (0.25*4+0.75*1)*10 + traffic,
		"distribution: keyed, key: k, elastic: yes": (0.25*4+0.75*1)*10 + traffic,
	} {
		plan := solve(t, shop(t, ""), optimize.Request{Queries: tills(t, fields)})
		wantCost(t, plan, want)
		wantProof(t, plan, query.ScopeCluster)
	}
}

func TestKeysStayOnANodeThatStays(t *testing.T) {
	queries := tills(t, "distribution: keyed, key: k, elastic: true")
	queries[0].Operators[1].Demand[query.CPU] = query.Amount{8, 4}
	score := operator(t, solve(t, shop(t, ""), optimize.Request{Queries: queries}).Queries[0], "score")
	stay := 0
	for node, atNight := range score.SlotsByPeriod["night"] {
		for _, a := range atNight {
			for _, b := range score.SlotsByPeriod["day"][node] {
				stay += max(0, min(a[1], b[1])-max(a[0], b[0])+1)
			}
		}
	}
	if stay != query.Slots/2 {
		t.Errorf("%d slots stay, want half: %v", stay, score.SlotsByPeriod)
	}
}

func TestARunningElasticQueryKeepsItsSharesAndItsCost(t *testing.T) {
	w, queries := shop(t, ""), tills(t, "distribution: keyed, key: k, elastic: true")
	first := solve(t, w, optimize.Request{Queries: queries})
	for _, hold := range [][]string{nil, {"tills/score"}} {
		req := optimize.Request{Queries: queries, Running: first.Queries, Hold: hold, Moves: optimize.MoveCost{PerStart: 1, PerShare: 1}}
		if diff := cmp.Diff(first.Queries, solve(t, w, req).Queries); diff != "" {
			t.Error(hold, diff)
		}
		if cost, err := find(t, w, req).Price(unmeasured); err != nil || !near(cost.Total(), first.Cost) {
			t.Errorf("it is priced at %v, want %g: %v", cost, first.Cost, err)
		}
	}
}

func TestQueriesThatPeakAtDifferentTimesShareAnUplink(t *testing.T) {
	queries := append(tills(t, "distribution: free, elastic: true"), parse(t, `
name: backup
periods: [day, night]
operators:
  - {name: files, node: gate, rate: [0, 3.5MB/s]}
  - {name: pack, inputs: [files], demand: {cpu: [0, 1]}}`)...)
	plan := solve(t, shop(t, `"sites": {"gate": {"uplink": "4.5MB/s"}},`), optimize.Request{Queries: queries})
	if len(plan.Links) != 1 || !near(plan.Links[0].Rate, 4.5e6) {
		t.Errorf("the links carry %v", plan.Links)
	}
	_, err := attempt(t, shop(t, `"sites": {"gate": {"uplink": "4MB/s"}},`), optimize.Request{Queries: queries}, unmeasured)
	if want := "the uplink of gate in period night would carry 4.5 MB/s"; !strings.Contains(refusal(t, err).Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAnElasticOperatorFitsWhereASteadyOneWouldNot(t *testing.T) {
	w := worldOf(t, `{"nodes": [{"name": "a", "capacity": {"cpu": 4}}, {"name": "b", "capacity": {"cpu": 4}}]}`)
	queries := parse(t, `
name: q
periods: [day, night]
operators:
  - {name: nightly, node: b, demand: {cpu: [0, 4]}}
  - {name: work, distribution: free, demand: {cpu: [8, 3]}}`)
	_, err := attempt(t, w, optimize.Request{Queries: queries}, unmeasured)
	if !refusal(t, err).Proven {
		t.Error(err)
	}
	queries[0].Operators[1].Elastic = true
	work := operator(t, solve(t, w, optimize.Request{Queries: queries}).Queries[0], "work")
	if diff := cmp.Diff(map[string]map[string]float64{"day": {"a": 0.5, "b": 0.5}, "night": {"a": 1}}, work.SharesByPeriod); diff != "" {
		t.Error(diff)
	}
}

func TestExplainPricesAMoveOverAllPeriods(t *testing.T) {
	queries := parse(t, `
name: q
periods: [day, night]
operators:
  - {name: in, node: gate, rate: [4MB/s, 1MB/s]}
  - {name: work, inputs: [in], distribution: free, elastic: true, demand: {cpu: [4, 1]}}`)
	w := worldOf(t, `{"nodes": [
		{"name": "gate", "price": 0, "capacity": {"cpu": 2}}, {"name": "small", "price": 10, "capacity": {"cpu": 2}}, {"name": "big", "price": 30, "capacity": {"cpu": 4}}]}`)
	req := optimize.Request{Queries: queries}
	plan := solve(t, w, req)
	wantCost(t, plan, 0.5*(10+2))
	req.Running = plan.Queries
	e, err := find(t, w, req).Explain(unmeasured, plan.Queries[0], "big")
	if err != nil {
		t.Fatal(err)
	}
	if work := e.Operators[1]; work.SharesByPeriod["night"]["gate"] != 1 || !near(*work.Alternatives[0].ExtraCost, 30+2.5-plan.Cost) {
		t.Errorf("got %+v", work)
	}
}
