// Package metrics is the agent's Prometheus registry.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	solveSeconds prometheus.Histogram
	solveGap     prometheus.Gauge
	moves        *prometheus.CounterVec
	storeErrors  prometheus.Counter
}

// New returns a registry of its own, since one process may run many agents.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		solveSeconds: add.NewHistogram(prometheus.HistogramOpts{
			Name: "settle_solve_seconds", Help: "Time taken by this agent's solves.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
		moves:       add.NewCounterVec(prometheus.CounterOpts{Name: "settle_moves_total", Help: "Moves that this agent started."}, []string{"cause"}),
		storeErrors: add.NewCounter(prometheus.CounterOpts{Name: "settle_store_errors_total", Help: "Writes that did not reach the disk."}),
		solveGap:    add.NewGauge(prometheus.GaugeOpts{Name: "settle_solve_gap", Help: "Cost less bound, over cost, in the latest solve that had a bound."}),
	}
	// A counter that first appears at 1 shows no increase.
	for _, cause := range catalog.Causes {
		m.moves.WithLabelValues(string(cause))
	}
	return m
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

// Handler serves one scrape, with the gauges of a state.
func (m *Metrics) Handler(s State) http.Handler {
	now := prometheus.NewRegistry()
	now.MustRegister(gaugesOf(s))
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, now}, promhttp.HandlerOpts{})
}
