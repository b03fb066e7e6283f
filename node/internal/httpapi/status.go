package httpapi

import (
	"net/http"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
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
	status.Period, status.PeriodUntil = s.Control.Period()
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
	state := metrics.State{Status: s.status(), Nodes: s.nodes().Nodes, Unreached: s.Host.Metadata().Unreached}
	members, prices, marks := s.roster(), s.Control.Prices(), s.Catalog.Marks()
	for _, e := range s.Catalog.Entries() {
		if e.Removed() {
			continue
		}
		described := s.describe(e, members)
		q := metrics.Query{
			Name: e.Name, Owner: described.Owner, State: described.State, Troubled: len(described.Reasons) > 0,
			Cost: prices.Cost(e).Total(), Wait: described.Wait, Stuck: e.Blocked(catalog.Drain),
		}
		if d := e.Live().Current; d != nil {
			q.DelayMs, q.MaxDelayMs = e.DelayMs(), d.Spec.MaxDelayMs
		}
		if e.Moving() {
			q.MovingSince = e.EpochSince
		}
		for _, d := range e.Live().Deployments() {
			q.Leaving = append(q.Leaving, d.MovableOn(func(node string) bool { return marks[node].Draining })...)
		}
		q.Leaving = slices.Compact(slices.Sorted(slices.Values(q.Leaving)))
		state.All = append(state.All, q)
	}
	s.Metrics.Handler(state).ServeHTTP(w, r)
	return nil
}
