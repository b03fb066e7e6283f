package metrics

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/settle/settle/api"
)

// Every agent knows the whole cluster, so series on all of it would grow with agents
// times queries. Past a small cluster, each agent shows only its own part.
const (
	fewQueries, fewNodes = 100, 50
	// maxOwned bounds the queries that one agent shows, to those in trouble first.
	maxOwned = 1000
	// maxListed bounds the limits on bandwidth, the drains and the waits, each to the worst.
	maxListed = 200
)

// State is what the gauges show at a scrape.
type State struct {
	api.Status
	Nodes []api.Node
	All   []Query
	// Unreached names the endpoints that this agent cannot reach.
	Unreached []string
}

// Query is what the gauges show of one query.
type Query struct {
	Name, Owner string
	State       api.QueryState
	// Troubled reports that it has reasons, even if it is placed.
	Troubled      bool
	Cost, DelayMs float64
	MaxDelayMs    *float64
	// MovingSince is zero at rest.
	MovingSince time.Time
	Wait        *api.Wait
	// Leaving lists the draining nodes that it has yet to leave, and Stuck reports
	// that its owner has found no way to.
	Leaving []string
	Stuck   bool
}

// gauges collects the series of one scrape, so that none outlives what it is about.
type gauges []prometheus.Metric

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	for _, metric := range g {
		out <- metric
	}
}

// family returns a function that adds a series to the gauge of that name.
func (g *gauges) family(name, help string, labels ...string) func(value float64, labelValues ...string) {
	desc := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labelValues ...string) {
		// A label that is not UTF-8 costs only its own series.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labelValues...); err == nil {
			*g = append(*g, metric)
		}
	}
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func gaugesOf(s State) (g gauges) {
	g.family("settle_coordinate_error", "This node's estimate of its coordinate's relative error.")(s.Coordinate.Error)
	g.family("settle_cost", "Cost of all placements in the cluster.")(s.Cost)
	g.family("settle_ready", "1 once this agent has joined its cluster and caught up.")(one(!s.CatchingUp))
	g.family("settle_paused", "1 while optional moves are paused for the whole cluster.")(one(s.Paused))
	g.family("settle_warnings", "Warnings in this agent's status.")(float64(len(s.Warnings)))
	g.addNodes(s)
	g.addQueries(s)
	g.addWaits(s)
	g.addDrains(s)
	g.addNetwork(s)
	return g
}

func (g *gauges) addNodes(s State) {
	members := g.family("settle_members", "Known nodes.", "state")
	for state, n := range s.Members {
		members(float64(n), string(state))
	}
	capacity := g.family("settle_node_capacity", "What a living node has of a resource, in cores, bytes or the resource's own unit.", "node", "resource")
	committed := g.family("settle_node_committed", "What is granted to queries of that, at the peak period.", "node", "resource")
	usable := g.family("settle_node_usable", "What other load and headroom leave to queries of that.", "node", "resource")
	for _, n := range s.Nodes {
		if n.Name == s.Node {
			g.addSelf(n)
		}
		if n.Name == s.Node || len(s.Nodes) <= fewNodes && n.State == api.Alive {
			for resource, amount := range n.Capacity {
				capacity(amount, n.Name, resource)
				committed(n.Committed[resource], n.Name, resource)
				usable(amount*max(0, 1-n.Load[resource]-n.Headroom), n.Name, resource)
			}
		}
	}
}

func (g *gauges) addSelf(n api.Node) {
	g.family("settle_overloaded", "1 while this node is overloaded.")(one(n.Overloaded))
	engine := g.family("settle_engine", "1 for the state of the engine beside this agent.", "state")
	for _, state := range []api.EngineState{api.EngineNone, api.EngineAttached, api.EngineSilent, api.EngineMissing} {
		engine(one(n.Engine == state), string(state))
	}
	coordinator := g.family("settle_coordinator", "1 for each engine whose coordinator can run work on this node.", "engine")
	for _, name := range n.Coordinators {
		coordinator(1, name)
	}
}

func (g *gauges) addQueries(s State) {
	count := g.family("settle_queries", "Queries in the cluster.", "state")
	for state, n := range s.Queries {
		count(float64(n), string(state))
	}
	state := g.family("settle_query_state", "1 for the state that a query is in, and 0 for the others.", "query", "state")
	cost := g.family("settle_query_cost", "A query's cost, which is 0 unless it runs.", "query")
	delay := g.family("settle_query_delay_seconds", "The delay of a query that has a max_delay.", "query")
	maxDelay := g.family("settle_query_max_delay_seconds", "That max_delay.", "query")
	moveAge := g.family("settle_move_age_seconds", "How long a query's move has been under way, or 0 at rest.", "query")
	for _, q := range shown(s) {
		for _, each := range []api.QueryState{api.Placed, api.Pending, api.Degraded} {
			state(one(q.State == each), q.Name, string(each))
		}
		cost(q.Cost, q.Name)
		moveAge(one(!q.MovingSince.IsZero())*time.Since(q.MovingSince).Seconds(), q.Name)
		if q.MaxDelayMs != nil {
			delay(q.DelayMs/1000, q.Name)
			maxDelay(*q.MaxDelayMs/1000, q.Name)
		}
	}
}

// shown returns the queries that get series of their own at this agent.
func shown(s State) []Query {
	if len(s.All) <= fewQueries {
		return s.All
	}
	owned := slices.DeleteFunc(slices.Clone(s.All), func(q Query) bool { return q.Owner != s.Node })
	calm := func(q Query) float64 { return one(!q.Troubled && q.MovingSince.IsZero()) }
	slices.SortStableFunc(owned, func(a, b Query) int { return cmp.Compare(calm(a), calm(b)) })
	return owned[:min(maxOwned, len(owned))]
}

func (g *gauges) addWaits(s State) {
	longest := map[[2]string]float64{} // by host and coordinator
	for _, q := range s.All {
		if q.Wait == nil {
			continue
		}
		note := func(key [2]string) { longest[key] = max(longest[key], time.Since(q.Wait.Since).Seconds()) }
		for _, node := range q.Wait.Nodes {
			note([2]string{node, ""})
		}
		if q.Wait.Coordinator != "" {
			note([2]string{"", q.Wait.Coordinator})
		}
	}
	wait := g.family("settle_move_wait_seconds", "The longest that a move has been waiting for a node's engine, or for a coordinator.", "host", "coordinator")
	keys := slices.SortedFunc(maps.Keys(longest), func(a, b [2]string) int { return cmp.Compare(longest[b], longest[a]) })
	for _, key := range keys[:min(maxListed, len(keys))] {
		wait(longest[key], key[:]...)
	}
}

func (g *gauges) addDrains(s State) {
	left, stuck := map[string]float64{}, map[string]float64{}
	for _, n := range s.Nodes {
		if n.Draining {
			left[n.Name] = 0
		}
	}
	for _, q := range s.All {
		for _, node := range q.Leaving {
			left[node]++
			stuck[node] += one(q.Stuck)
		}
	}
	leftGauge := g.family("settle_drain_queries", "Queries that have yet to leave a draining node.", "node")
	stuckGauge := g.family("settle_drain_stuck_queries", "Those of them that fit nowhere else.", "node")
	nodes := slices.SortedFunc(maps.Keys(left), func(a, b string) int {
		return cmp.Or(cmp.Compare(stuck[b], stuck[a]), cmp.Compare(left[b], left[a]), cmp.Compare(a, b))
	})
	for _, node := range nodes[:min(maxListed, len(nodes))] {
		leftGauge(left[node], node)
		stuckGauge(stuck[node], node)
	}
}

func (g *gauges) addNetwork(s State) {
	g.family("settle_egress_cost", "What all queries pay in an hour for traffic between sites.")(s.Egress)
	rate := g.family("settle_link_rate_bytes", "Bytes a second that all queries send through a limit on bandwidth.", "kind", "from", "to")
	capacity := g.family("settle_link_capacity_bytes", "Bytes a second that queries may send through that limit.", "kind", "from", "to")
	for _, link := range s.Links[:min(maxListed, len(s.Links))] {
		rate(link.Rate, string(link.Kind), link.From, link.To)
		capacity(link.Capacity, string(link.Kind), link.From, link.To)
	}
	unreached := g.family("settle_endpoint_unreachable", "1 for each endpoint to which this agent's latest connect failed.", "endpoint")
	for _, name := range s.Unreached {
		unreached(1, name)
	}
}
