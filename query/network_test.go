package query_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/settle/settle/query"
)

func TestHopsAreDirected(t *testing.T) {
	topology := query.Topology{
		Jitter: query.Latency{Sites: map[string]int{"x": 0, "y": 1}, Ms: [][]float64{{0, 3}, {3, 1}}},
		Sites:  map[string]query.Site{"x": {Egress: 0.09}},
		Links:  query.Links{{"x", "z"}: {Egress: new(0.0)}, {"x", "y"}: {Bandwidth: new(1.0)}},
	}
	node := func(name string) query.Node { return query.Node{Name: name, Site: name[:1]} }
	for pair, want := range map[[2]string]query.Hop{
		{"x1", "y1"}: {RTTMs: 10, JitterMs: 3, Egress: 0.09},
		{"y1", "x1"}: {RTTMs: 10, JitterMs: 3},
		{"x1", "z1"}: {RTTMs: 10},
		{"x1", "x2"}: {RTTMs: 10},
		{"y1", "y2"}: {RTTMs: 10, JitterMs: 1},
		{"y1", "y1"}: {},
	} {
		if got := topology.Hop(node(pair[0]), node(pair[1]), 10); got != want {
			t.Errorf("%v: got %+v, want %+v", pair, got, want)
		}
	}
}

func TestPriceCountsJitterAndEgress(t *testing.T) {
	s := newScene(t)
	topology := query.Topology{Jitter: query.Latency{UniformMs: 2}, Sites: map[string]query.Site{"a": {Egress: 0.1}}}
	// 2.5 MB/s leave a, and 0.5 MB/s leave b.
	for traffic, want := range map[float64]query.Breakdown{2: {Traffic: 2 * 3 * (10 + 3*2), Egress: 0.9}, 0: {Egress: 0.9}} {
		got := topology.Price(s.plan[0], s.queries[0], query.Objective{Traffic: traffic, Jitter: 3}, s)
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Error(diff)
		}
	}
	if got := (query.Objective{}).HopCost(query.Hop{RTTMs: math.Inf(1)}); !math.IsInf(got, 1) {
		t.Errorf("a cut hop costs %v where traffic is free", got)
	}
}

// limits sets each kind of limit on the way from a to b, which carries 2.5 MB/s.
var limits = map[string]func(s *scene, capacity float64){
	"the net_out of a":     func(s *scene, c float64) { s.nodes["a"].Capacity[query.NetOut] = c },
	"the uplink of a":      func(s *scene, c float64) { s.topology.Sites = map[string]query.Site{"a": {Uplink: &c}} },
	"the downlink of b":    func(s *scene, c float64) { s.topology.Sites = map[string]query.Site{"b": {Downlink: &c}} },
	"the link from a to b": func(s *scene, c float64) { s.topology.Links = query.Links{{"a", "b"}: {Bandwidth: &c}} },
	"the net_in of b": func(s *scene, c float64) {
		s.nodes["b"].Capacity[query.NetIn], s.nodes["b"].Load[query.NetIn] = 2*c, 0.5
	},
}

func TestCheckerHoldsEachLimitOnBandwidth(t *testing.T) {
	for name, limit := range limits {
		s := newScene(t)
		limit(s, 2.5e6) // the query that reuses takes none of it
		uses := s.topology.LinkUses(s.plan, s)
		if err := s.check(); err != nil || len(uses) != 1 || uses[0].String() != name || uses[0].Utilisation != 1 {
			t.Errorf("%s, when full: got %+v, %v", name, uses, err)
		}
		s.plan[1].Operators[0].Reuses, s.plan[1].Operators[1].Reuses = "", ""
		if err := s.check(); err == nil || !strings.Contains(err.Error(), name+" would carry 4.5 MB/s, which is 2 MB/s more") {
			t.Errorf("%s, under two queries: got %v", name, err)
		}
	}
}

func TestOnlyPortsLimitFlowsWithinASite(t *testing.T) {
	for name, limit := range limits {
		s := newScene(t)
		limit(s, 0)
		s.nodes["b"].Site = "a"
		if err := s.check(); (err != nil) != strings.Contains(name, "net_") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCheckerHoldsMaxDelay(t *testing.T) {
	s := newScene(t)
	slices.Reverse(s.plan[0].Streams) // the checker trusts no order
	s.queries[0].MaxDelayMs, s.queries[1].MaxDelayMs = new(10.0), new(5.0)
	if err := s.check(); err != nil {
		t.Error(err)
	}
	s.queries[0].MaxDelayMs, s.queries[1].MaxDelayMs = new(9.0), new(0.0)
	want := "q takes 10 ms along in on a -> parse on b -> count on a -> top on a, which is 1 ms more than its max_delay\n" +
		"r takes 5 ms along in on a -> parse on b, which is 5 ms more than its max_delay"
	if err := s.check(); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

const everyNetworkField = `
latency: 1.csv
jitter: probes.csv
objective: {jitter: 2}
sites:
  east us: {uplink: 20Mbit/s, downlink: 0, egress: 0.09/GB}
links:
  - {from: B, to: East US, bandwidth: 1kB/s, egress: 0}
nodes:
  - {name: b, capacity: {Net-In: 8Mbit/s, net_out: 5}, load: {net_in: 10%}}
endpoints:
  - {name: kafka, site: EAST US}
`

func TestReadClusterReadsTheNetwork(t *testing.T) {
	got, err := readClusterText(everyNetworkField)
	want := query.Cluster{
		Latency:   got.Latency,
		Spaces:    map[string]query.Objective{"default": {Traffic: 1, Jitter: 2, Load: map[string]float64{"cpu": 20}}},
		Endpoints: []query.Endpoint{{Name: "kafka", Site: "East US"}},
		Nodes: []query.Node{{
			Name: "b", Site: "b", Price: 1, Capacity: query.Resources{"net_in": 1e6, "net_out": 5}, Load: query.Resources{"net_in": 0.1},
		}},
		Topology: query.Topology{
			Jitter: query.Latency{Sites: map[string]int{"East US": 0, "b": 1}, Ms: [][]float64{{0, 4}, {4, 0}}},
			Sites:  map[string]query.Site{"East US": {Uplink: new(2.5e6), Downlink: new(0.0), Egress: 0.09}},
			Links:  query.Links{{"b", "East US"}: {Bandwidth: new(1e3), Egress: new(0.0)}},
		},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNetworkFaults(t *testing.T) {
	const nodes = "nodes: [{name: a, site: plant}, {name: b}]\n"
	for file, want := range map[string]string{
		"sites: {plant: {uplink: -1}}":                        `cluster.yaml:2: sites.plant.uplink: "-1" is negative`,
		"sites: {plant: {uplink: 20Mbit}}":                    "write Mbit/s",
		"sites: {plant: {uplnk: 1}}":                          `did you mean "uplink"`,
		"sites: {plant: {egress: 9 cents}}":                   "the price of a GB",
		"sites: {plant: 5}":                                   "give a mapping",
		"sites: {plnt: {}}":                                   `sites.plnt: unknown site "plnt"; did you mean "plant"`,
		"sites: {plant: {}, Plant: {}}":                       "given twice",
		"links: [{from: a, to: b}]":                           `cluster.yaml:2: links[0].from: unknown site "a"`,
		"links: [{from: b}]":                                  "links[0].to: missing",
		"links: [{from: b, to: B}]":                           "a link joins two sites",
		"links: [{from: b, to: plant}, {from: b, to: plant}]": "duplicate link",
		"endpoints: [{name: a}]":                              `duplicate node name "a"`,
		"endpoints: [{name: k, capacity: {cpu: 1}}]":          "endpoints[k].capacity: unknown field",
		"jitter: gone.csv":                                    "jitter: cannot read the table",
		"jitter: {sites: [x], rtt: [[1]]}":                    "no site of the cluster",
		"objective: {jitter: -1}":                             "objective.jitter",
		"latency: ../broken.csv\nsites: {elsewhere: {}}":      "broken.csv:2",
	} {
		_, err := readClusterText(nodes + file)
		wantOneFault(t, file, err, want)
	}
}

func TestOnlyAnOperatorWithoutNeedsIsPinnedToAnEndpoint(t *testing.T) {
	cluster, _ := readClusterText(everyNetworkField)
	for needs, valid := range map[string]bool{"rate: 1": true, "demand: {cpu: 0}": true, "demand: {cpu: 1}": false, "requires: {a: b}": false} {
		err := cluster.Admit([]query.Query{parsedQuery(t, queryOf("name: x, node: kafka, "+needs))})
		if (err == nil) != valid || !valid && !strings.Contains(err.Error(), "is an endpoint") {
			t.Errorf("%s: got %v", needs, err)
		}
	}
}

func TestParseTopologyTakesAnySite(t *testing.T) {
	want := query.Topology{Sites: map[string]query.Site{"x": {Egress: 1}}, Links: query.Links{{"y", "z"}: {Bandwidth: new(2.0)}}}
	got, version, err := query.ParseTopology("agent.yaml", []byte("bind: x\nversion: 3\nsites: {x: {egress: 1}}\nlinks: {from: y, to: z, bandwidth: 2}"))
	if diff := cmp.Diff(want, got); err != nil || version != 3 || diff != "" {
		t.Error(err, version, diff)
	}
	var sent query.Topology
	data, _ := json.Marshal(got)
	if err := json.Unmarshal(data, &sent); err != nil || !cmp.Equal(want, sent) {
		t.Errorf("%s came back as %+v, %v", data, sent, err)
	}
}
