// Package metrics is the agent's Prometheus registry.
package metrics

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	solveSeconds prometheus.Histogram
	solveGap     prometheus.Gauge
	moves        *prometheus.CounterVec
	storeErrors  prometheus.Counter

	ready                                       prometheus.Gauge
	engine, coordinators, waits                 *prometheus.GaugeVec
	members, queries                            *prometheus.GaugeVec
	linkRate, linkCapacity, unreached           *prometheus.GaugeVec
	egress                                      prometheus.Gauge
	coordinateError, cost, overloaded, warnings prometheus.Gauge
}

// New returns a registry of its own, since one process may run many agents.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	byState := func(name, help string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"state"})
	}
	byLimit := func(name, help string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"kind", "from", "to"})
	}
	return &Metrics{
		registry: registry,
		solveSeconds: add.NewHistogram(prometheus.HistogramOpts{
			Name: "settle_solve_seconds", Help: "Time taken by this agent's solves.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
		moves:       add.NewCounterVec(prometheus.CounterOpts{Name: "settle_moves_total", Help: "Moves that this agent started."}, []string{"cause"}),
		storeErrors: add.NewCounter(prometheus.CounterOpts{Name: "settle_store_errors_total", Help: "Writes that did not reach the disk."}),

		solveGap: gauge("settle_solve_gap", "Cost less bound, over cost, in the latest solve that had a bound."),
		members:  byState("settle_members", "Known nodes."),
		queries:  byState("settle_queries", "Queries in the cluster."),
		engine:   byState("settle_engine", "1 for the state of the engine beside this agent."),
		coordinators: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "settle_coordinator", Help: "1 for each engine whose coordinator can run work on this node.",
		}, []string{"engine"}),
		waits: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "settle_move_wait_seconds", Help: "The longest that a move has been waiting for a node's engine, or for a coordinator.",
		}, []string{"host", "coordinator"}),
		linkRate:     byLimit("settle_link_rate_bytes", "Bytes a second that all queries send through a limit on bandwidth."),
		linkCapacity: byLimit("settle_link_capacity_bytes", "Bytes a second that queries may send through that limit."),
		unreached: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "settle_endpoint_unreachable", Help: "1 for each endpoint to which this agent's latest connect failed.",
		}, []string{"endpoint"}),
		egress:          gauge("settle_egress_cost", "What all queries pay in an hour for traffic between sites."),
		coordinateError: gauge("settle_coordinate_error", "This node's estimate of its coordinate's relative error."),
		cost:            gauge("settle_cost", "Cost of all placements in the cluster."),
		overloaded:      gauge("settle_overloaded", "1 while this node is overloaded."),
		ready:           gauge("settle_ready", "1 once this agent has joined its cluster and caught up."),
		warnings:        gauge("settle_warnings", "Warnings in this agent's status."),
	}
}

// Solved counts a solve.
func (m *Metrics) Solved(plan query.Plan) {
	m.solveSeconds.Observe(plan.Seconds)
	if plan.Bound != nil {
		m.solveGap.Set(max(0, plan.Cost-*plan.Bound) / max(plan.Cost, 1e-9))
	}
}

// Moved counts a move.
func (m *Metrics) Moved(cause string) { m.moves.WithLabelValues(cause).Inc() }

// StoreFailed counts a failed write.
func (m *Metrics) StoreFailed() { m.storeErrors.Inc() }

// State is what the gauges show at a scrape.
type State struct {
	api.Status
	Overloaded   bool
	Engine       api.EngineState
	Coordinators []string
	Waits        []api.Wait
	// Unreached names the endpoints that this agent cannot reach.
	Unreached []string
}

// maxLinks bounds the series on limits, to the fullest.
const maxLinks = 200

func (m *Metrics) showNetwork(s State) {
	m.egress.Set(s.Egress)
	m.linkRate.Reset()
	m.linkCapacity.Reset()
	for _, link := range s.Links[:min(maxLinks, len(s.Links))] {
		m.linkRate.WithLabelValues(string(link.Kind), link.From, link.To).Set(link.Rate)
		m.linkCapacity.WithLabelValues(string(link.Kind), link.From, link.To).Set(link.Capacity)
	}
	m.unreached.Reset()
	for _, name := range s.Unreached {
		m.unreached.WithLabelValues(name).Set(1)
	}
}

// showEngines replaces the series on engines, and on the moves that wait for them.
func (m *Metrics) showEngines(s State) {
	for _, state := range []api.EngineState{api.EngineNone, api.EngineAttached, api.EngineSilent, api.EngineMissing} {
		m.engine.WithLabelValues(string(state)).Set(0)
	}
	m.engine.WithLabelValues(string(s.Engine)).Set(1)
	m.coordinators.Reset()
	for _, name := range s.Coordinators {
		m.coordinators.WithLabelValues(name).Set(1)
	}
	m.waits.Reset()
	slices.SortFunc(s.Waits, func(a, b api.Wait) int { return b.Since.Compare(a.Since) }) // the longest is set last
	for _, wait := range s.Waits {
		for _, node := range wait.Nodes {
			m.waits.WithLabelValues(node, "").Set(time.Since(wait.Since).Seconds())
		}
		if wait.Coordinator != "" {
			m.waits.WithLabelValues("", wait.Coordinator).Set(time.Since(wait.Since).Seconds())
		}
	}
}

// Handler serves the metrics, with gauges as state returns them.
func (m *Metrics) Handler(state func() State) http.Handler {
	scrape := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := state()
		for state, n := range s.Members {
			m.members.WithLabelValues(string(state)).Set(float64(n))
		}
		for state, n := range s.Queries {
			m.queries.WithLabelValues(string(state)).Set(float64(n))
		}
		m.showEngines(s)
		m.showNetwork(s)
		m.coordinateError.Set(s.Coordinate.Error)
		m.cost.Set(s.Cost)
		m.warnings.Set(float64(len(s.Warnings)))
		if m.overloaded.Set(0); s.Overloaded {
			m.overloaded.Set(1)
		}
		if m.ready.Set(1); s.CatchingUp {
			m.ready.Set(0)
		}
		scrape.ServeHTTP(w, r)
	})
}
