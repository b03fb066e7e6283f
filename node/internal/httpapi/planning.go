package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/node/internal/control"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// maxTimeLimit keeps a dry run from holding the solver that the agent needs too.
const maxTimeLimit = 2 * time.Minute

func (s *Server) trial(r *http.Request) (t control.Trial, err error) {
	if t.TimeLimit, err = duration(r, "time_limit", 0); err != nil {
		return t, err
	}
	if t.TimeLimit > maxTimeLimit {
		return t, fail(http.StatusBadRequest, "an agent plans for %v at most; for longer, plan offline on a snapshot", maxTimeLimit)
	}
	switch region := r.URL.Query().Get("region"); region {
	case "":
	case "all":
		t.Region = optimize.AllNodes
	default:
		if t.Region, err = strconv.Atoi(region); err != nil || t.Region < 1 {
			return t, fail(http.StatusBadRequest, "region=%q must be a positive number or all", region)
		}
	}
	switch solver := r.URL.Query().Get("solver"); solver {
	case "", "auto":
	case "builtin":
		t.Solver = allocate.Builtin{}
	case "highs":
		if _, builtin := s.Control.Solver.(allocate.Builtin); builtin {
			return t, fail(http.StatusBadRequest, "this agent runs without HiGHS; `settle version` on its host says why")
		}
	default:
		return t, fail(http.StatusBadRequest, "solver=%q must be auto, highs or builtin", solver)
	}
	return t, nil
}

// admitFile reads a query file, and checks it as a submit would once the coming
// endpoints had been added.
func (s *Server) admitFile(body []byte, coming ...string) ([]query.Query, error) {
	specs, err := query.ParseQueries("body", body)
	if err != nil {
		return nil, err
	}
	return specs, s.admitQueries(specs, coming...)
}

// validate also checks the team and the endpoints that are to be written with the queries.
func (s *Server) validate(w http.ResponseWriter, r *http.Request) error {
	team, endpoints := r.URL.Query().Get("team"), r.URL.Query()["endpoint"]
	body, err := readBody(w, r)
	if err := cmp.Or(err, s.admitTeam(team), s.admitEndpoints(endpoints...)); err != nil {
		return err
	}
	if len(body) == 0 && len(endpoints) > 0 {
		return send(w, http.StatusOK, []query.Query{})
	}
	specs, err := s.admitFile(body, endpoints...)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, specs)
}

func (s *Server) dryRun(w http.ResponseWriter, r *http.Request) error {
	trial, err := s.trial(r)
	if err != nil {
		return err
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	specs, err := s.admitFile(body)
	if err != nil {
		return err
	}
	run, err := s.Control.DryRun(r.Context(), specs, trial)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, run)
}

func (s *Server) explain(w http.ResponseWriter, r *http.Request) error {
	e, err := s.entry(r)
	if err != nil {
		return err
	}
	d, operator, node := e.Live().Current, r.URL.Query().Get("operator"), r.URL.Query().Get("node")
	if d == nil {
		return fail(http.StatusConflict, "query %s is not placed: %s", e.Name, strings.Join(s.describe(e, s.roster()).Reasons, "; "))
	}
	if _, err := s.member(node); err != nil && node != "" {
		return err
	}
	if _, placed := d.IDs[operator]; operator != "" && !placed && !slices.ContainsFunc(d.Spec.Operators, func(op query.Operator) bool { return op.Name == operator }) {
		return fail(http.StatusNotFound, "query %s has no operator %q", e.Name, operator)
	}
	explanation, err := s.Control.Explain(r.Context(), d, node)
	if err != nil {
		return err
	}
	explanation.Operators = slices.DeleteFunc(explanation.Operators, func(x query.OperatorExplanation) bool {
		op, _ := d.Find(d.IDs[x.Name])
		return operator != "" && x.Name != operator && d.Declared(op).Name != operator
	})
	return send(w, http.StatusOK, explanation)
}

func (s *Server) snapshot(w http.ResponseWriter, r *http.Request) error {
	return send(w, http.StatusOK, s.Control.Snapshot(r.Context()))
}
