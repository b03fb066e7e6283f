package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// maxQueries bounds the ledger, which every agent holds whole in memory.
const maxQueries = 10_000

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
		q.Owner = r.Owner(e)
	}
	if p.Current != nil {
		q.Plan, q.Phase = &p.Current.Plan, api.Run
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
	return send(w, http.StatusOK, s.priced(e))
}

// priced describes a query at its present cost.
func (s *Server) priced(e catalog.Entry) api.Query {
	q := s.describe(e, s.roster())
	q.Plan = s.Control.Prices().Plan(e)
	return q
}

// admitQueries checks the pins, spaces and engines of specs against the cluster.
func (s *Server) admitQueries(specs []query.Query) error {
	v := s.network()
	for _, spec := range specs {
		err := s.admitEngine(s.Catalog.Entry(spec.Name), spec)
		if spec.MaxDelayMs != nil {
			err = cmp.Or(err, s.requireLevel(gossip.LevelNetwork, "max_delay"))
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
	cluster := query.Cluster{Endpoints: v.Endpoints()}
	cluster.Spaces, _ = s.Catalog.Spaces()
	for _, m := range v.Roster {
		cluster.Nodes = append(cluster.Nodes, m.Node())
	}
	return cluster.Admit(specs)
}

func (s *Server) putQuery(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	spec, err := query.ParseQuery(r.PathValue("name"), body)
	if err != nil {
		return err
	}
	if err := s.admitQueries([]query.Query{spec}); err != nil {
		return err
	}
	e := s.Catalog.Entry(spec.Name)
	if e.Removed() && s.Catalog.Len() >= maxQueries {
		return fail(http.StatusConflict, "the cluster is at its limit of %d queries; remove one first", maxQueries)
	}
	written, err := s.Writer.Submit(r.Context(), e, &spec)
	if err != nil {
		return err
	}
	outcome := s.awaitOutcome(r.Context(), spec.Name)
	var next *catalog.Deployment
	if outcome.Realised() {
		next = outcome.Live().Current
	}
	answer := s.priced(outcome)
	answer.Warnings = e.Live().Current.Discards(spec, next)
	if answer.Copies = written.Copies; answer.State == api.Pending {
		return send(w, http.StatusAccepted, answer)
	}
	return send(w, http.StatusOK, answer)
}

// awaitOutcome hands a submit to its owner, and waits until it runs or the owner
// says why not.
func (s *Server) awaitOutcome(ctx context.Context, name string) catalog.Entry {
	ctx, cancel := context.WithTimeout(ctx, s.SubmitWait)
	defer cancel()
	s.Control.Deliver(ctx, name, []string{s.roster().Owner(s.Catalog.Entry(name))})
	for {
		changed := s.Changed.Next()
		e := s.Catalog.Entry(name)
		if e.Blocked(catalog.Submit) || e.Removed() || (e.Realised() && !e.Moving()) {
			s.spread(ctx, e)
			return e
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return e
		case <-s.Stopping:
			return e
		}
	}
}

// spread hands a query to its hosts before a write is answered, so that their engines
// see it before the client acts.
func (s *Server) spread(ctx context.Context, e catalog.Entry) {
	s.Control.Deliver(ctx, e.Name, s.audience(e.Stored.Hosts()))
}

// audience returns the nodes that are told of a write ahead of gossip: all of a small
// cluster, where the client may ask any agent next, and else those that it concerns.
func (s *Server) audience(concerned []string) []string {
	const smallCluster = 12
	if living := s.roster().Living(); len(living) <= smallCluster {
		return living
	}
	return concerned
}

func (s *Server) deleteQuery(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if s.Catalog.Entry(name).Intent.Counter == 0 {
		// Gossip may not have brought a fresh submit here yet, but its keepers have it.
		s.Control.Deliver(r.Context(), name, catalog.Replicas(name, s.roster().Living()))
	}
	// A second delete is written again, since the first may not have been acknowledged.
	e := s.Catalog.Entry(name)
	if e.Intent.Counter == 0 && e.Removed() {
		return fail(http.StatusNotFound, "there is no query %q", name)
	}
	written, err := s.Writer.Submit(r.Context(), e, nil)
	if err != nil {
		return err
	}
	if e.Paused {
		if _, err := s.Writer.Pause(r.Context(), name, false); err != nil {
			return err
		}
	}
	s.spread(r.Context(), e)
	return send(w, http.StatusOK, api.Query{Name: name, State: api.Removed, Epoch: e.Stored.Epoch, Copies: written.Copies})
}

// pause serves POST and DELETE, for one query or for the cluster.
func (s *Server) pause(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.entry(r); err != nil && r.PathValue("name") != "" {
		return err
	}
	written, err := s.Writer.Pause(r.Context(), r.PathValue("name"), r.Method == http.MethodPost)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, api.Written{Copies: written.Copies})
}
