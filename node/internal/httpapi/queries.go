package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

func (s *Server) queries() api.Queries {
	r := s.roster()
	list := api.Queries{Queries: []api.Query{}}
	for _, e := range s.Catalog.Entries() {
		if !e.Removed() {
			list.Queries = append(list.Queries, s.describe(e, r))
		}
	}
	return list
}

func (s *Server) describe(e catalog.Entry, r roster.Roster) api.Query {
	p := e.Live()
	q := api.Query{Name: e.Name, Epoch: p.Epoch, Spec: e.Spec, Paused: e.Paused, Wait: e.Wait()}
	if q.State, q.Reasons = r.State(e, s.Catalog); q.State != api.Removed {
		q.Owner, q.Version, q.Team = r.Owner(e), e.Tag(), e.Team
	}
	if p.Current != nil {
		q.Plan, q.Phase, q.Period = &p.Current.Plan, api.Run, p.Current.Period
	}
	if p.Previous != nil {
		q.Phase = p.Phase
	}
	return q
}

func (s *Server) listQueries(w http.ResponseWriter, r *http.Request) error {
	list, index, err := s.queriesFeed.read(w, r)
	if list.Index = index; err != nil {
		return err
	}
	// Costs drift all the time, so they are no part of what the index follows.
	prices := s.Control.Prices()
	list.Queries = slices.Clone(list.Queries)
	for i, q := range list.Queries {
		if e := s.Catalog.Entry(q.Name); q.Plan != nil && e.Live().Epoch == q.Epoch {
			list.Queries[i].Plan = prices.Plan(e)
		}
	}
	return send(w, http.StatusOK, list)
}

// entry returns the query that the path names.
func (s *Server) entry(r *http.Request) (catalog.Entry, error) {
	e := s.Catalog.Entry(r.PathValue("name"))
	if e.Removed() {
		return e, fail(http.StatusNotFound, "there is no query %q", e.Name)
	}
	return e, nil
}

func (s *Server) getQuery(w http.ResponseWriter, r *http.Request) error {
	e, err := s.entry(r)
	if err != nil {
		return err
	}
	w.Header().Set("ETag", strconv.Quote(e.Tag()))
	return send(w, http.StatusOK, s.priced(e))
}

// priced describes a query at its present cost.
func (s *Server) priced(e catalog.Entry) api.Query {
	q := s.describe(e, s.roster())
	q.Plan = s.Control.Prices().Plan(e)
	return q
}

// admitQueries checks the pins, spaces and engines of specs against the cluster, as if it
// had the coming endpoints too.
func (s *Server) admitQueries(specs []query.Query, coming ...string) error {
	v := s.network()
	for _, spec := range specs {
		err := s.admitEngine(s.Catalog.Entry(spec.Name), spec)
		if spec.MaxDelayMs != nil {
			err = cmp.Or(err, s.requireLevel(gossip.LevelNetwork, "max_delay"))
		}
		if spec.NeedsCalendar() {
			err = cmp.Or(err, s.requireLevel(gossip.LevelJoint, "elastic operators and rates by period"))
		}
		if spec.Priority != 0 {
			err = cmp.Or(err, s.requireLevel(gossip.LevelJoint, "priority"))
		}
		if slices.ContainsFunc(spec.Operators, func(op query.Operator) bool { _, is := v.Endpoint(op.Node); return is }) {
			err = cmp.Or(err, s.requireLevel(gossip.LevelNetwork, "endpoints"))
		}
		if err != nil {
			return err
		}
	}
	cluster := query.Cluster{Endpoints: v.Endpoints(), Topology: query.Topology{Calendar: v.Topology.Calendar}}
	for _, name := range coming {
		cluster.Endpoints = append(cluster.Endpoints, query.Endpoint{Name: name})
	}
	cluster.Spaces, _ = s.Catalog.Spaces()
	for _, m := range v.Roster {
		cluster.Nodes = append(cluster.Nodes, m.Node())
	}
	return cluster.Admit(specs)
}

// pause serves POST and DELETE, for one query or for the cluster.
func (s *Server) pause(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.entry(r); err != nil && r.PathValue("name") != "" {
		return err
	}
	d := api.Decision{Query: r.PathValue("name"), Action: api.ActionPause, Reason: "paused optional moves"}
	if r.Method == http.MethodDelete {
		d.Action, d.Reason = api.ActionResume, "resumed optional moves"
	}
	written, err := s.Writer.Pause(r.Context(), d.Query, d.Action == api.ActionPause)
	if err != nil {
		return err
	}
	d.Epoch = s.Catalog.Entry(d.Query).Stored.Epoch
	s.note(r, d)
	return send(w, http.StatusOK, api.Written{Copies: written.Copies})
}
