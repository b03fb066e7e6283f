package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// maxQueries bounds the ledger, which every agent holds whole in memory.
const maxQueries = 10_000

func (s *Server) putQuery(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	spec, err := query.ParseQuery(r.PathValue("name"), body)
	if err != nil {
		return err
	}
	e := s.latest(r.Context(), spec.Name)
	if r.URL.Query().Has("team") {
		e.Team = r.URL.Query().Get("team")
		if err := s.admitTeam(e.Team); err != nil {
			return err
		}
	}
	if e.Removed() && s.Catalog.Len() >= maxQueries {
		return fail(http.StatusConflict, "the cluster is at its limit of %d queries; remove one first", maxQueries)
	}
	return s.submit(w, r, e, spec, api.ActionSubmit)
}

func (s *Server) admitTeam(team string) error {
	if team == "" {
		return nil
	}
	if err := query.ValidName(team); err != nil {
		return fail(http.StatusBadRequest, "team: %v", err)
	}
	return s.requireLevel(gossip.LevelNetwork, "teams") // a submit there would drop the team
}

func (s *Server) rollBack(w http.ResponseWriter, r *http.Request) error {
	e := s.latest(r.Context(), r.PathValue("name"))
	spec, kept := s.Writer.EarlierSpec(e.Name)
	switch {
	case e.Spec == nil:
		return fail(http.StatusNotFound, "there is no query %q", e.Name)
	case !kept:
		return fail(http.StatusConflict, "no earlier spec of %s is kept; submit the file that had it", e.Name)
	}
	return s.submit(w, r, e, spec, api.ActionRevert)
}

// latest returns a query once its keepers have been asked for it, since gossip may not
// have brought a fresh write here yet.
func (s *Server) latest(ctx context.Context, name string) catalog.Entry {
	s.Control.Deliver(ctx, name, catalog.Replicas(name, s.roster().Living()))
	return s.Catalog.Entry(name)
}

// submit replaces e's spec, and answers with the outcome.
func (s *Server) submit(w http.ResponseWriter, r *http.Request, e catalog.Entry, spec query.Query, action api.Action) error {
	if err := s.admitQueries([]query.Query{spec}); err != nil {
		return err
	}
	written, err := s.write(r, e, &spec, action)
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
	// A later write must not lend the client its version.
	answer.Version, answer.Copies = catalog.Entry{Intent: written.Version}.Tag(), written.Copies
	if w.Header().Set("ETag", strconv.Quote(answer.Version)); answer.State == api.Pending {
		return send(w, http.StatusAccepted, answer)
	}
	return send(w, http.StatusOK, answer)
}

// write commits a spec, or with nil a removal, if the request's role and conditions allow.
func (s *Server) write(r *http.Request, e catalog.Entry, spec *query.Query, action api.Action) (written catalog.Written, err error) {
	if err := userOf(r).mayWrite(e.Spec, spec); err != nil {
		return written, err
	}
	match, noneMatch := r.Header["If-Match"], r.Header["If-None-Match"]
	switch {
	case match != nil && !hasTag(match, e), hasTag(noneMatch, e):
		return written, changed(e)
	case match != nil || noneMatch != nil || action == api.ActionRevert:
		members := s.roster()
		written, err = s.Writer.SubmitIfUnchanged(r.Context(), s.Name, members.First(e.Name, members.Since(gossip.LevelNetwork)), e, spec)
	default:
		written, err = s.Writer.Submit(r.Context(), e, spec)
	}
	if errors.Is(err, ledger.ErrStale) {
		return written, changed(s.Catalog.Entry(e.Name))
	} else if err != nil {
		return written, err
	}
	d := api.Decision{Query: e.Name, Epoch: e.Stored.Epoch, Action: action, Reason: "asked for its removal"}
	if spec != nil {
		d.Reason = fmt.Sprintf("stored %s as version %s", describeEdit(e, spec, action), catalog.Entry{Intent: written.Version}.Tag())
	}
	s.note(r, d)
	return written, nil
}

func describeEdit(e catalog.Entry, spec *query.Query, action api.Action) string {
	switch {
	case action == api.ActionRevert:
		return "the earlier spec"
	case e.Spec == nil:
		return "a new query"
	case catalog.Digest(spec) == e.Digest:
		return "the same spec"
	}
	return "a changed spec"
}

// hasTag reports whether an If-Match or If-None-Match header names a query's version.
func hasTag(header []string, e catalog.Entry) bool {
	for tag := range strings.SplitSeq(strings.Join(header, ","), ",") {
		// A proxy that compresses marks a tag as weak, and people leave the quotes out.
		if tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`); e.Spec != nil && (tag == "*" || tag == e.Tag()) {
			return true
		}
	}
	return false
}

func changed(e catalog.Entry) error {
	now := "is at version " + e.Tag()
	if e.Spec == nil {
		now = "does not exist"
	}
	return fail(http.StatusPreconditionFailed, "query %s has changed since it was read, and %s; look at it again, and then repeat the change", e.Name, now)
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
	// A second delete is written again, since the first may not have been acknowledged.
	e := s.latest(r.Context(), name)
	if e.Intent.Counter == 0 && e.Removed() {
		return fail(http.StatusNotFound, "there is no query %q", name)
	}
	written, err := s.write(r, e, nil, api.ActionDelete)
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
