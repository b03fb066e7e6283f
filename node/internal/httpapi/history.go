package httpapi

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

const (
	historyDecisions = 200
	// CostInterval and costSamples make the cost's history an hour long.
	CostInterval = 10 * time.Second
	costSamples  = 360
)

type costLog struct {
	mu      sync.Mutex
	samples []api.CostSample
}

// SampleCost adds the present cost to the history.
func (s *Server) SampleCost() {
	sample := api.CostSample{At: time.Now(), Cost: s.cost()}
	s.costs.mu.Lock()
	s.costs.samples = append(s.costs.samples[max(0, len(s.costs.samples)+1-costSamples):], sample)
	s.costs.mu.Unlock()
	s.Changed.Raise()
}

// cost returns that of all placements: their traffic as their owners last measured
// it, their hosts' load as it is now, and each node's price once.
func (s *Server) cost() float64 {
	r := s.roster()
	spaces, _ := s.Catalog.Spaces()
	var cost float64
	paid := map[string]bool{}
	for _, e := range s.Catalog.Entries() {
		d := e.Live().Current
		if d == nil {
			continue
		}
		now := d.Placed().Price(d.Spec, spaces[cmp.Or(d.Spec.Space, query.DefaultSpace)], r)
		cost += max(0, d.Placed().Cost-d.Plan.Breakdown.Load) + now.Load
		for _, node := range d.Hosts() {
			if m, _ := r.Get(node); !paid[node] {
				cost, paid[node] = cost+m.Card.Price, true
			}
		}
	}
	return cost
}

func (s *Server) history(name string) api.History {
	s.costs.mu.Lock()
	costs := append([]api.CostSample{}, s.costs.samples...)
	s.costs.mu.Unlock()
	return api.History{Decisions: s.Catalog.History(name, historyDecisions), Costs: costs}
}

func (s *Server) listHistory(w http.ResponseWriter, r *http.Request) error {
	list, index, err := s.historyFeed.read(w, r)
	if err != nil {
		return err
	}
	if name := r.URL.Query().Get("query"); name != "" {
		list = s.history(name)
	}
	list.Index = index
	return send(w, http.StatusOK, list)
}
