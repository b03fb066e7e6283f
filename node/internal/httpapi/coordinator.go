package httpapi

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/assign"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

const (
	// relayTime bounds a request that the API passes on to other nodes.
	relayTime = 3 * time.Second
	// maxErrorBytes bounds a coordinator's error, which every node stores.
	maxErrorBytes = 2000
)

// requireLevel refuses a feature while an older agent would misread it.
func (s *Server) requireLevel(level int, feature string) error {
	if older := s.roster().Below(level); len(older) > 0 {
		return fail(http.StatusConflict, "the agent on %s is too old for %s; upgrade it, or forget it if it is dead", strings.Join(older, ", "), feature)
	}
	return nil
}

func (s *Server) allowCoordinators() error {
	return s.requireLevel(gossip.LevelCoordinators, "queries that name an engine")
}

// admitEngine checks the engine that a submit names.
func (s *Server) admitEngine(e catalog.Entry, spec query.Query) error {
	if d := e.Live().Current; d != nil && d.Engine() != spec.Engine {
		return fail(http.StatusConflict, "query %s runs on another engine, which cannot hand it over; remove it first, or choose another name", e.Name)
	}
	if spec.Engine == "" {
		return nil
	}
	return s.allowCoordinators()
}

func (s *Server) putEngine(w http.ResponseWriter, r *http.Request) error {
	const example = `{"nodes": ["paris", "dublin"]}`
	offer, err := readJSON[api.Engine](w, r, example)
	if err != nil {
		return err
	}
	if offer.Nodes == nil {
		return fail(http.StatusBadRequest, "list the nodes, as in %s; an empty list offers none", example)
	}
	for _, name := range append([]string{r.PathValue("name")}, offer.Nodes...) {
		if err := query.ValidName(name); err != nil {
			return fail(http.StatusBadRequest, "%v", err)
		}
	}
	if err := s.allowCoordinators(); err != nil {
		return err
	}
	written, err := s.Writer.OfferNodes(r.Context(), r.PathValue("name"), offer)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, api.Written{Copies: written.Copies})
}

func (s *Server) queryAssignments(name string) (list api.QueryAssignments) {
	r := s.roster()
	s.Catalog.Read(func(still *catalog.Catalog) {
		e := still.Entry(name)
		p := e.Live().Now()
		list = api.QueryAssignments{Epoch: p.Epoch, Phase: p.Step().Phase, Nodes: map[string][]api.Assignment{}}
		list.State, list.Reasons = r.State(e, still)
		hosts := map[string]map[string]float64{} // by operator ID
		for _, d := range p.Deployments() {
			for _, op := range d.Placed().Operators {
				id := d.IDs[op.Name]
				if hosts[id] == nil {
					hosts[id] = map[string]float64{}
				}
				maps.Copy(hosts[id], op.Shares)
				maps.DeleteFunc(hosts[id], func(name string, _ float64) bool { return d.IsEndpoint(name) })
			}
		}
		for _, id := range slices.Sorted(maps.Keys(hosts)) {
			for node := range hosts[id] {
				if a, ok := (assign.View{Node: node, Catalog: still, Roster: r}).Assignment(id); ok {
					list.Nodes[node] = append(list.Nodes[node], a)
				}
			}
		}
	})
	return list
}

func (s *Server) listQueryAssignments(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if e := s.Catalog.Entry(name); e.Intent.Counter == 0 && e.Removed() {
		return fail(http.StatusNotFound, "there is no query %q", name)
	}
	// The digest is the index, so nothing is kept for each query.
	list, index, err := await(s, w, r, func() (api.QueryAssignments, uint64, <-chan struct{}) {
		const safeBits = 53 // JSON's readers may hold no more
		changed := s.Changed.Next()
		list, hash := s.queryAssignments(name), xxhash.New()
		_ = encode(hash, list) // sending the list reports what does not encode
		return list, hash.Sum64()>>(64-safeBits) | 1, changed
	})
	if list.Index = index; err != nil {
		return err
	}
	return send(w, http.StatusOK, list)
}

func (s *Server) confirmQuery(w http.ResponseWriter, r *http.Request) error {
	c, err := readJSON[api.QueryConfirmation](w, r, `{"epoch": 7, "phase": "prepare"}`)
	if err != nil {
		return err
	}
	e, err := s.entry(r)
	step := e.Live().Step()
	answered, refusal := e.Confirmed()
	switch {
	case err != nil:
		return err
	case c.Epoch == 0 || c.Phase == "" || len(c.Error) > maxErrorBytes:
		return fail(http.StatusBadRequest, "a confirmation needs the query's epoch and phase, and an error of at most %d bytes", maxErrorBytes)
	case e.Live().Current.Engine() == "":
		return fail(http.StatusConflict, "query %s is not placed with an engine of its own; confirm each assignment on its node", e.Name)
	case c.Confirmation != step:
		return fail(http.StatusConflict, "the query has moved on: it is in phase %s of epoch %d", step.Phase, step.Epoch)
	case answered && refusal != c.Error && c.Phase != api.Run:
		return fail(http.StatusConflict, "phase %s of epoch %d has been answered otherwise", step.Phase, step.Epoch)
	}
	if _, err := s.Writer.Confirm(r.Context(), e.Name, c); err != nil {
		return err
	}
	s.Control.Deliver(r.Context(), e.Name, []string{s.roster().Owner(e)})
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) putQueryProfile(w http.ResponseWriter, r *http.Request) error {
	p, err := readJSON[api.QueryProfile](w, r, `{"nodes": {"paris": [{"id": "query.operator", "rate": 5000, "use": {"cpu": 0.5}}]}}`)
	if err != nil {
		return err
	}
	e, err := s.entry(r)
	if err != nil {
		return err
	}
	for node, measurements := range p.Nodes {
		if err := host.CheckProfile(measurements); err != nil {
			return fail(http.StatusBadRequest, "node %q: %v", node, err)
		}
	}
	// As with a local profile, what races with a move is passed over.
	hosts := slices.DeleteFunc(e.Live().Hosts(), func(node string) bool { return len(p.Nodes[node]) == 0 || !s.roster().Alive(node) })
	ctx, cancel := context.WithTimeout(r.Context(), relayTime)
	defer cancel()
	_, failures := peer.Profile.CallAll(ctx, s.Gossip, hosts, func(node string) api.Profile { return api.Profile{Assignments: p.Nodes[node]} })
	if len(failures) > 0 {
		return errors.Join(slices.Collect(maps.Values(failures))...)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
