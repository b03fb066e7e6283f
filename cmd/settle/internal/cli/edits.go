package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/diff"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/query"
)

// edit is a write that apply or restore means to make, on the version that it read.
type edit struct {
	diff.Edit
	spec          query.Query
	team, version string
}

// edited is the JSON result of a command that makes edits.
type edited struct {
	DryRun bool        `json:"dry_run,omitempty"`
	Edits  []diff.Edit `json:"edits"`
	// Others describes the writes that change no spec.
	Others []string `json:"others,omitempty"`
}

// editTo returns the edit that makes a query, which may be missing, have a spec and a team.
func editTo(spec query.Query, team string, running api.Query) edit {
	e := edit{diff.Edit{Query: spec.Name, Action: diff.Add}, spec, team, api.Absent}
	if running.Spec == nil {
		return e
	}
	e.Action, e.version, e.Fields = diff.Keep, running.Version, diff.Fields(*running.Spec, spec)
	if team != running.Team {
		e.Fields = append(e.Fields, diff.Field{Path: "team", Before: running.Team, After: team})
	}
	if len(e.Fields) > 0 {
		e.Action = diff.Change
	}
	return e
}

// requireVersions refuses an agent of the first release, which would ignore a write's
// condition and team. It is known by having no route for endpoints.
func (s session) requireVersions() error {
	_, err := s.agent.Endpoints(s.ctx)
	if httpStatus(err) == http.StatusNotFound {
		return fmt.Errorf("the agent at %s is too old for this; upgrade it, or name another with --addr", s.agent.URL())
	}
	return err
}

func (s session) queriesByName() (map[string]api.Query, error) {
	list, err := s.agent.Queries(s.ctx)
	queries := map[string]api.Query{}
	for _, q := range list.Queries {
		queries[q.Name] = q
	}
	return queries, err
}

// begin is requireVersions for a command that reads before it writes. Like a first submit,
// it begins a new cluster that still waits for a seed.
func (s session) begin(dryRun bool) error {
	err := s.requireVersions()
	if httpStatus(err) == http.StatusServiceUnavailable && !dryRun && s.agent.Begin(s.ctx) == nil {
		return s.requireVersions()
	}
	return err
}

// faults has the agent check specs, and returns what is wrong with each, by name. It halves
// a request that is refused, since that may be for its size or for one spec.
func (s session) faults(specs []query.Query, opts api.ValidateOptions) (map[string]error, error) {
	if len(specs) == 0 {
		return map[string]error{}, nil
	}
	_, err := s.agent.ValidateWith(s.ctx, specs, opts)
	switch status := httpStatus(err); {
	case status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge:
		return map[string]error{}, err
	case len(specs) == 1:
		return map[string]error{specs[0].Name: err}, nil
	}
	faults, err := s.faults(specs[:len(specs)/2], opts)
	if err != nil {
		return nil, err
	}
	more, err := s.faults(specs[len(specs)/2:], opts)
	maps.Copy(faults, more)
	return faults, err
}

func joinByName(faults map[string]error) error {
	return errors.Join(mapped(slices.Sorted(maps.Keys(faults)), func(name string) error { return faults[name] })...)
}

// announce prints the other writes and the edits.
func (s session) announce(others []string, edits []edit, dryRun bool) error {
	result := edited{dryRun, mapped(edits, func(e edit) diff.Edit { return e.Edit }), others}
	text := render.Edits(others, result.Edits)
	if dryRun {
		text += "This is a dry run, so nothing was changed.\n"
	}
	return s.print(result, text)
}

// carryOut makes the edits in order.
func (s session) carryOut(edits []edit) (err error) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.Action == diff.Keep })
	for i, e := range edits {
		var answer api.Query
		if e.Action == diff.Remove {
			answer, err = s.agent.RemoveIf(s.ctx, e.Query, e.version)
		} else {
			answer, err = s.agent.SubmitWith(s.ctx, e.spec, api.SubmitOptions{IfVersion: e.version, Team: &e.team})
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w\n%d of %d edits were made; run the command again for the rest", e.Action, e.Query, err, i, len(edits))
		}
		for _, warning := range answer.Warnings {
			say(s.cmd, "warning: %s", warning)
		}
	}
	return nil
}

// awaitPlaced fails if one of the edits' queries is still pending after wait. It looks at
// all, since a later one may have displaced one, and a second run must fail as the first did.
func (s session) awaitPlaced(edits []edit, wait time.Duration) error {
	names := mapped(edits, func(e edit) string { return e.Query })
	for deadline := time.Now().Add(wait); len(names) > 0; {
		running, err := s.queriesByName()
		if err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return running[name].State != api.Pending })
		if len(names) == 0 || time.Now().After(deadline) || !sleep(s.ctx, drainPoll) {
			break
		}
	}
	return notPlaced(names)
}

// notPlaced returns the error for queries that were stored but do not run, if there are any.
func notPlaced(names []string) error {
	if len(names) == 0 {
		return nil
	}
	return exitError{fmt.Errorf("stored, but no placement exists yet for %s; the cluster keeps trying, and 'settle status' says why", strings.Join(names, ", ")), exitNoPlacement}
}
