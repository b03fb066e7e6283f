package httpapi

import (
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/api"
)

const (
	historyDecisions = 200
	// CostInterval and costSamples make the cost's history an hour long while little changes.
	CostInterval = 10 * time.Second
	costSamples  = 360
)

// costLog holds samples of the cost, oldest first.
type costLog struct {
	mu      sync.Mutex
	samples []api.CostSample
}

// add records the cost if it has changed or is due, and returns all samples.
// Within a second, a later sample replaces an earlier one.
func (l *costLog) add(cost float64, now time.Time) []api.CostSample {
	l.mu.Lock()
	defer l.mu.Unlock()
	samples := l.samples
	if n := len(samples); n > 0 {
		switch last := samples[n-1]; {
		case now.Sub(last.At) < CostInterval/2 && math.Abs(cost-last.Cost) <= 1e-9*cost:
			return samples
		case now.Sub(last.At) < time.Second:
			samples, now = samples[:n-1], last.At
		}
	}
	// Readers hold on to the old slice.
	l.samples = slices.Concat(samples[max(0, len(samples)+1-costSamples):], []api.CostSample{{At: now, Cost: cost}})
	return l.samples
}

// SampleCost adds the present cost to the history.
func (s *Server) SampleCost() {
	s.costs.add(s.cost(), time.Now())
	s.historyFeed.outdate() // raising Changed would have every other list rendered again
}

func (s *Server) cost() float64 { return s.Control.Prices().Total().Total() }

func (s *Server) history(name string) api.History {
	return api.History{Decisions: s.Catalog.History(name, historyDecisions), Costs: s.costs.add(s.cost(), time.Now())}
}

func (s *Server) listHistory(w http.ResponseWriter, r *http.Request) error {
	list, index, err := s.historyFeed.read(w, r)
	if err != nil {
		return err
	}
	if name := r.URL.Query().Get("query"); name != "" {
		list = s.history(name)
	}
	list.Index, list.Costs = index, s.costs.add(s.cost(), time.Now())
	return send(w, http.StatusOK, list)
}
