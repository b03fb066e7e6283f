package optimize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const megabyte = 1e6

// factory returns 300 idle nodes near a sink, and far from them a plant: a sensor with no
// room, and a dear node. The plant's uplink carries 2 MB/s.
func factory() *optimize.World {
	nodes := row(300, func(int, *optimize.Node) {})
	nodes = append(nodes,
		with(at("sensor", 0, 30), func(n *optimize.Node) { n.Site, n.Capacity = "plant", nil }),
		with(at("gate", 0, 400), func(n *optimize.Node) { n.Site, n.Price = "plant", 100 }))
	w := optimize.NewWorld(nodes, nil)
	w.SetTopology(query.Topology{Sites: map[string]query.Site{"plant": {Uplink: new(2 * megabyte)}}})
	return w
}

func fromPlant(t *testing.T, name, fields string) query.Query {
	t.Helper()
	return parse(t, `
name: `+name+`
operators:
  - {name: in, node: sensor, rate: 10MB/s}
  - {name: shrink, inputs: [in], demand: {cpu: 1}, `+fields+`}
  - {name: out, inputs: [shrink], node: n0}`)[0]
}

func TestTheRegionHasANodeOnTheRightSideOfAThinLink(t *testing.T) {
	for _, size := range []int{0, 2} {
		plan := solve(t, factory(), optimize.Request{Queries: []query.Query{fromPlant(t, "q", "selectivity: 0.1")}, Region: size})
		wantOn(t, plan.Queries[0], "shrink", "gate")
		if len(plan.Region) > 100 {
			t.Errorf("the region has %d nodes", len(plan.Region))
		}
	}
}

func TestARefusalNamesTheLinkThatAllQueriesTogetherExceed(t *testing.T) {
	queries := []query.Query{fromPlant(t, "a", "selectivity: 0.15"), fromPlant(t, "b", "selectivity: 0.15")}
	_, err := attempt(t, factory(), optimize.Request{Queries: queries}, unmeasured)
	if text := refusal(t, err).Error(); !strings.Contains(text, "the uplink of plant") || !strings.Contains(text, "short by 1 MB/s") {
		t.Errorf("got %q", text)
	}
}

func TestBookedBandwidthIsNotUsedAgain(t *testing.T) {
	uplink := query.Limit{Kind: query.Uplink, From: "plant"}
	booked := query.Topology{Sites: map[string]query.Site{"plant": {Uplink: new(2 * megabyte)}}, Room: map[query.Limit]float64{uplink: megabyte / 2}}
	_, err := attempt(t, factory(), optimize.Request{Queries: []query.Query{fromPlant(t, "q", "selectivity: 0.1")}}, optimize.Measurements{Topology: &booked})
	if text := refusal(t, err).Error(); !strings.Contains(text, "short by 500 kB/s") {
		t.Errorf("got %q", text)
	}
}

func TestFiltersChangeOrderToFitThroughALink(t *testing.T) {
	plan := solve(t, factory(), optimize.Request{Queries: parse(t, `
name: q
operators:
  - {name: in, node: sensor, rate: 10MB/s}
  - {name: big, kind: filter, inputs: [in], selectivity: 0.9, demand: {cpu: 20}}
  - {name: picky, kind: filter, inputs: [big], selectivity: 0.1, demand: {cpu: 2}}
  - {name: out, inputs: [picky], node: n0}`)})
	wantOn(t, plan.Queries[0], "picky", "gate")
}

func TestAPoolGivesAsManyMembersAsItsPortsNeed(t *testing.T) {
	c := query.Cluster{Nodes: []query.Node{{Name: "source"}}, Latency: query.Latency{UniformMs: 1}}
	for i := range 20 {
		c.Nodes = append(c.Nodes, query.Node{Name: fmt.Sprint("worker", i), Price: 1, Capacity: query.Resources{query.CPU: 64, query.NetIn: 3 * megabyte}})
	}
	plan := solve(t, optimize.FromCluster(c), optimize.Request{Queries: parse(t, `
name: q
operators:
  - {name: in, node: source, rate: 10MB/s}
  - {name: work, inputs: [in], distribution: free, demand: {cpu: 1}}`)})
	wantCost(t, plan, 10+4)
}

// detour returns a world in which the cheap node lies off the way from in to out.
func detour() *optimize.World {
	full := func(n *optimize.Node) { n.Capacity = nil }
	return optimize.NewWorld([]optimize.Node{
		with(at("in", 0, 0), full), with(at("out", 40, 0), full), at("cheap", 20, 60),
		with(at("dear", 20, 0), func(n *optimize.Node) { n.Price = 500 }),
	}, nil)
}

func within(t *testing.T, name, maxDelay string) []query.Query {
	t.Helper()
	return parse(t, `
name: `+name+`
max_delay: `+maxDelay+`
operators:
  - {name: in, node: in, rate: 1MB/s, signature: in}
  - {name: work, inputs: [in], demand: {cpu: 1}, signature: work}
  - {name: out, inputs: [work], node: out}`)
}

func TestADelayLimitDecidesAndExplainSaysSo(t *testing.T) {
	if loose := explain(t, detour(), within(t, "q", "100"), ""); loose.LimitedBy != "" {
		t.Errorf("with a loose limit: %q", loose.LimitedBy)
	}
	e := explain(t, detour(), within(t, "q", "30"), "cheap")
	if !strings.Contains(e.LimitedBy, "max_delay") || e.Operators[1].Shares["dear"] != 1 {
		t.Errorf("work is on %v, limited by %q", e.Operators[1].Shares, e.LimitedBy)
	}
	if got := e.Operators[1].Alternatives[0]; got.ExtraCost != nil || !strings.Contains(got.Reason, "63.25 ms, and max_delay is 30 ms") {
		t.Errorf("not cheap: %+v", got)
	}
	if got := e.Operators[0].Reason; got != "it is pinned to in" {
		t.Errorf("the source's reason is %q", got)
	}
	_, err := attempt(t, detour(), optimize.Request{Queries: within(t, "q", "15")}, unmeasured)
	if refused := refusal(t, err); !refused.Proven || !strings.Contains(refused.Error(), "(in -> dear -> out) would take 20 ms") {
		t.Errorf("got %v", refused)
	}
}

func TestTheDelayOfAServiceCountsForItsReader(t *testing.T) {
	w, provider := detour(), within(t, "provider", "100")
	w.Offer(provider[0], solve(t, w, optimize.Request{Queries: provider}).Queries[0])
	for limit, want := range map[string]string{"100": "provider/work", "40": ""} {
		plan := solve(t, w, optimize.Request{Queries: within(t, "reader", limit)})
		if got := operator(t, plan.Queries[0], "work").Reuses; got != want {
			t.Errorf("within %s ms it reuses %q, want %q", limit, got, want)
		}
	}
}

func TestASharedOperatorDoesNotOverfillItsReadersLink(t *testing.T) {
	w, queries := detour(), within(t, "q", "100")
	req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "dear")}}
	req.Readers = []optimize.Reader{{Of: "q/work", Rate: megabyte, Shares: map[string]float64{"in": 0.5, "out": 0.5}}}
	// The reader has booked all of the downlink that the query's own stream leaves.
	w.SetTopology(query.Topology{
		Sites: map[string]query.Site{"out": {Downlink: new(1.5 * megabyte)}, "cheap": {Uplink: new(1.5 * megabyte)}},
		Room:  map[query.Limit]float64{{Kind: query.Downlink, To: "out"}: megabyte},
	})
	wantOn(t, solve(t, w, req).Queries[0], "work", "dear")
}

func TestASharedOperatorMovesOnlyWithinItsReadersSlack(t *testing.T) {
	queries := within(t, "q", "100")
	req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "dear")}}
	// The way to the reader takes 20 ms through dear, and 63.25 ms through cheap.
	for slackMs, want := range map[float64]string{0: "dear", 43: "dear", 44: "cheap"} {
		req.Readers = []optimize.Reader{{Of: "q/work", Rate: megabyte, Shares: map[string]float64{"out": 1}, SlackMs: &slackMs}}
		wantOn(t, solve(t, detour(), req).Queries[0], "work", want)
	}
}
