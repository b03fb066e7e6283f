package cli

import (
	"fmt"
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

// validate has the agent check specs, in parts that fit a request.
func (s session) validate(specs []query.Query) error {
	if len(specs) == 0 {
		return nil
	}
	_, err := s.agent.Validate(s.ctx, specs)
	if half := len(specs) / 2; httpStatus(err) == http.StatusRequestEntityTooLarge && half > 0 {
		if err = s.validate(specs[:half]); err == nil {
			err = s.validate(specs[half:])
		}
	}
	return err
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

// carryOut makes the edits in order, and returns the queries that they left pending.
func (s session) carryOut(edits []edit) (pending []string, err error) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.Action == diff.Keep })
	for i, e := range edits {
		var answer api.Query
		if e.Action == diff.Remove {
			answer, err = s.agent.RemoveIf(s.ctx, e.Query, e.version)
		} else {
			answer, err = s.agent.SubmitWith(s.ctx, e.spec, api.SubmitOptions{IfVersion: e.version, Team: &e.team})
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w\n%d of %d edits were made; run the command again for the rest", e.Action, e.Query, err, i, len(edits))
		}
		for _, warning := range answer.Warnings {
			say(s.cmd, "warning: %s", warning)
		}
		if answer.State == api.Pending {
			pending = append(pending, e.Query)
		}
	}
	return pending, nil
}

// awaitPlaced fails unless the queries are placed within wait.
func (s session) awaitPlaced(names []string, wait time.Duration) error {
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
