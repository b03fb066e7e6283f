package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/query"
)

func (s *Server) assignments() api.Assignments {
	return api.Assignments{Node: s.Name, Assignments: slices.DeleteFunc(s.Host.Assignments(), s.Host.Coordinated)}
}

func (s *Server) listAssignments(w http.ResponseWriter, r *http.Request) error {
	confirms, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get("confirm"), "false"))
	if err != nil {
		return fail(http.StatusBadRequest, "confirm must be true or false")
	}
	if confirms {
		defer s.Host.AttachEngine()()
	}
	list, index, err := s.assignmentsFeed.read(w, r)
	if list.Index = index; err != nil {
		return err
	}
	return send(w, http.StatusOK, list)
}

func (s *Server) confirm(w http.ResponseWriter, r *http.Request) error {
	c, err := readJSON[api.Confirmation](w, r, `{"epoch": 7, "phase": "prepare"}`)
	if err != nil {
		return err
	}
	if c.Epoch == 0 || c.Phase == "" {
		return fail(http.StatusBadRequest, "a confirmation needs the assignment's epoch and phase")
	}
	switch err := s.Host.Confirm(r.PathValue("id"), c); {
	case errors.Is(err, host.ErrUnknown):
		return fail(http.StatusNotFound, "%v", err)
	case errors.Is(err, host.ErrMovedOn):
		return fail(http.StatusConflict, "%v", err)
	case err != nil:
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

const (
	defaultLoadTTL = 5 * time.Minute
	// maxDimensions bounds a report, which travels in gossip.
	maxDimensions = 32
)

func (s *Server) putLoad(w http.ResponseWriter, r *http.Request) error {
	ttl, err := duration(r, "ttl", defaultLoadTTL)
	if err != nil {
		return err
	}
	const example = `{"cpu": 0.9}`
	given, err := readJSON[map[string]*float64](w, r, example)
	if err != nil {
		return err
	}
	if len(given) == 0 || len(given) > maxDimensions {
		return fail(http.StatusBadRequest, "a report names 1 to %d resources, as in %s", maxDimensions, example)
	}
	report := api.Load{Load: query.Resources{}, Expires: time.Now().Add(ttl)}
	for resource, part := range given {
		if err := query.ValidName(resource); err != nil {
			return fail(http.StatusBadRequest, "resource %q: %v", resource, err)
		}
		if part == nil || *part < 0 || *part > 1 {
			return fail(http.StatusBadRequest, "the load of %s must be a part of capacity from 0 to 1, such as 0.9 for 90%%", resource)
		}
		report.Load[strings.ToLower(resource)] = *part
	}
	s.Host.ReportLoad(report)
	return send(w, http.StatusOK, report)
}

func (s *Server) putProfile(w http.ResponseWriter, r *http.Request) error {
	p, err := readJSON[api.Profile](w, r, `{"assignments": [{"id": "query.operator", "rate": 5000, "use": {"cpu": 0.5}}]}`)
	if err != nil {
		return err
	}
	if err := s.Host.Profile(p); err != nil {
		return fail(http.StatusBadRequest, "%v", err)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
