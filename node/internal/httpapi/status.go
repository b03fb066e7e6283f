package httpapi

import (
	"net/http"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/metrics"
	"github.com/settle/settle/node/internal/peer"
)

// statusDecisions is how many decisions the status shows.
const statusDecisions = 10

func (s *Server) status() api.Status {
	r := s.roster()
	self, _ := r.Get(s.Name)
	status := api.Status{
		Node: s.Name, Cluster: s.Cluster, Version: s.Version, Solver: s.SolverName, Paused: s.Catalog.Paused(),
		Coordinate: coordinate(self), Load: spelledOut(s.Host.Metadata().Load, self.Metadata.Capacity),
		Members:   map[api.NodeState]int{api.Alive: 0, api.Restarting: 0, api.Dead: 0},
		Queries:   map[api.QueryState]int{api.Placed: 0, api.Pending: 0, api.Degraded: 0},
		Hosts:     []api.Hosted{},
		Decisions: s.Catalog.History("", statusDecisions), Warnings: s.Warnings(), CatchingUp: !s.Readiness.IsReady(),
		Links: s.network().Links(),
	}
	cost := s.Control.Prices().Total()
	status.Cost, status.Egress = cost.Total(), cost.Egress
	status.Spaces, _ = s.Catalog.Spaces()
	for _, m := range r {
		status.Members[nodeStates[m.State]]++
	}
	for _, e := range s.Catalog.Entries() {
		if state, _ := r.State(e, s.Catalog); state != api.Removed {
			status.Queries[state]++
		}
	}
	if gone := peer.EngineGone(api.EngineState(s.Host.Metadata().Engine)); gone != "" && len(coordinators(s.Catalog.Engines(), s.Name)) == 0 {
		status.Warnings = append(status.Warnings, "this node takes no new work: "+gone)
	}
	for _, a := range s.Host.Assignments() {
		status.Hosts = append(status.Hosts, api.Hosted{Query: a.Query, Operator: a.Operator, Share: a.Share, Phase: a.Phase})
	}
	return status
}

func (s *Server) getStatus(w http.ResponseWriter, _ *http.Request) error {
	return send(w, http.StatusOK, s.status())
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) error {
	return send(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) scrape(w http.ResponseWriter, r *http.Request) error {
	s.Metrics.Handler(func() metrics.State {
		metadata := s.Host.Metadata()
		state := metrics.State{Status: s.status(), Overloaded: metadata.Overloaded, Engine: api.EngineState(metadata.Engine), Unreached: metadata.Unreached}
		state.Coordinators = coordinators(s.Catalog.Engines(), s.Name)
		for name := range s.Catalog.Moving() {
			if wait := s.Catalog.Entry(name).Wait(); wait != nil {
				state.Waits = append(state.Waits, *wait)
			}
		}
		return state
	}).ServeHTTP(w, r)
	return nil
}
