package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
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
	if q.State, q.Reasons = state(e, r, s.Catalog); q.State != api.Removed {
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

func state(e catalog.Entry, r roster.Roster, c *catalog.Catalog) (api.QueryState, []string) {
	if e.Removed() {
		return api.Removed, nil
	}
	d, reasons := e.Live().Current, slices.Clone(e.Reasons())
	degraded := false
	for _, node := range d.Hosts() {
		switch m, _ := r.Get(node); {
		case r.Dead(node):
			degraded, reasons = true, append(reasons, lostOn(d, node, "dead"))
		case c.Lacks(node, d.Engine()):
			degraded, reasons = true, append(reasons, lostOn(d, node, "without "+d.Engine()))
		case m.Card.Engine == string(api.EngineSilent) && d.Engine() == "":
			degraded, reasons = true, append(reasons, fmt.Sprintf("the engine on node %s has gone silent; start it, or drain the node", node))
		}
	}
	if _, trouble := e.Confirmed(); trouble != "" {
		degraded, reasons = true, append(reasons, fmt.Sprintf("the coordinator of %s says: %s", d.Engine(), trouble))
	}
	if living := len(r.Living()); slices.ContainsFunc(d.Hosts(), r.Dead) && !r.Majority(living) && d.Spec.OnPartition != query.Replace {
		reasons = append(reasons, fmt.Sprintf(
			"nothing is replaced while this side sees %d of %d nodes; forget the nodes that are gone for good, or set on_partition: replace", living, len(r)))
	}
	refused := len(e.Reasons()) > 0 && e.Stored.Obstacle.Cause == catalog.Refusal
	switch {
	case !e.Realised() && r.Owner(e) == "":
		return api.Pending, append(reasons, "no node can place it, since the disks of all that are alive are failing")
	case !e.Realised() && len(reasons) == 0:
		return api.Pending, []string{"its owner, " + r.Owner(e) + ", has not placed it yet"}
	case !e.Realised():
		return api.Pending, reasons
	case degraded || refused:
		return api.Degraded, reasons
	}
	return api.Placed, reasons
}

func lostOn(d *catalog.Deployment, node, state string) string {
	for _, op := range d.Spec.Operators {
		if op.Node == node {
			return fmt.Sprintf("node %s is %s, and operator %s is pinned to it", node, state, op.Name)
		}
	}
	return fmt.Sprintf("node %s is %s, and holds a share", node, state)
}

func (s *Server) listQueries(w http.ResponseWriter, r *http.Request) error {
	list, index, err := s.queriesFeed.read(w, r)
	if list.Index = index; err != nil {
		return err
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
	return send(w, http.StatusOK, s.describe(e, s.roster()))
}

// admitQueries checks the pins, spaces and engines of specs against the cluster.
func (s *Server) admitQueries(specs []query.Query) error {
	for _, spec := range specs {
		if err := s.admitEngine(s.Catalog.Entry(spec.Name), spec); err != nil {
			return err
		}
	}
	var cluster query.Cluster
	cluster.Spaces, _ = s.Catalog.Spaces()
	for _, m := range s.roster() {
		cluster.Nodes = append(cluster.Nodes, roster.Node(m.Name, m.Card))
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
	answer := s.describe(s.awaitOutcome(r.Context(), spec.Name), s.roster())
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
		refused := len(e.Reasons()) > 0 && e.Stored.Obstacle.Cause == catalog.Submit
		if refused || e.Removed() || (e.Realised() && !e.Moving()) {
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
// see it before the client acts. In a small cluster the client may ask any agent next.
func (s *Server) spread(ctx context.Context, e catalog.Entry) {
	const smallCluster = 12
	nodes := s.roster().Living()
	if len(nodes) > smallCluster {
		nodes = e.Stored.Hosts()
	}
	s.Control.Deliver(ctx, e.Name, nodes)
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
