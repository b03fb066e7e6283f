package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/diff"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/query"
)

// roomWait is how long a pending query gets to take the room that a removal freed.
const roomWait = 15 * time.Second

type applyCommand struct {
	team                 string
	prune, dryRun, force bool
}

func newApply() *cobra.Command {
	var c applyCommand
	cmd := clientCommand(&cobra.Command{
		Use:   "apply PATH...",
		Short: "Make the cluster's queries match files or folders, and print the difference",
		Long: `Make the cluster's queries match files or folders, and print the difference. A folder
stands for all .yaml, .yml and .json files in and below it, but for hidden ones.

Every file is checked before anything changes, and only --prune removes. A query that
someone else changes meanwhile is not overwritten.`,
		Example: `  settle apply --dry-run queries/
  settle apply --team payments --prune queries/payments/`,
		Args: takes(1, -1),
	}, nil, c.run)
	flags := cmd.Flags()
	flags.Var(value(&c.team, "NAME", parseName), "team", "mark the queries as this team's, and leave those of other teams alone")
	flags.BoolVar(&c.prune, "prune", false, "remove the team's queries that the files lack; without --team, those of no team")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the difference, and change nothing")
	flags.BoolVar(&c.force, "force", false, "take queries over from other teams, and let --prune remove all that the team has")
	return cmd
}

func (c *applyCommand) run(s session) error {
	files, err := queryFiles(s.args)
	if err != nil {
		return badInput(err)
	}
	specs, err := readQueries(files)
	if err != nil {
		return err
	}
	if err := s.begin(c.dryRun); err != nil {
		return err
	}
	running, err := s.queriesByName()
	if err != nil {
		return err
	}
	edits, err := c.edits(specs, running)
	if err != nil {
		return badInput(err)
	}
	faults, err := s.faults(specs, api.ValidateOptions{Team: c.team})
	if err := cmp.Or(err, joinByName(faults)); err != nil {
		return err
	}
	if err := s.announce(nil, edits, c.dryRun); err != nil || c.dryRun {
		return err
	}
	if err := s.carryOut(edits); err != nil {
		return err
	}
	var wait time.Duration
	if len(edits) > len(specs) {
		wait = roomWait
	}
	return s.awaitPlaced(edits, wait)
}

// edits puts the removals last, so that a failed submit leaves the old queries running.
func (c *applyCommand) edits(specs []query.Query, running map[string]api.Query) (edits []edit, err error) {
	left := maps.Clone(running)
	var kept int // of the team's own queries
	for _, spec := range specs {
		switch q, exists := running[spec.Name]; {
		case exists && q.Team == c.team:
			kept++
		case q.Team != "" && !c.force:
			err = errors.Join(err, fmt.Errorf("query %s belongs to team %s; give that --team, or take it over with --force", q.Name, q.Team))
		}
		edits = append(edits, editTo(spec, c.team, running[spec.Name]))
		delete(left, spec.Name)
	}
	if !c.prune {
		return edits, err
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		// A coordinator submits its own queries, which no file has.
		if q := left[name]; q.Team == c.team && q.Spec != nil && (q.Spec.Engine == "" || c.team != "") {
			edits = append(edits, edit{Edit: diff.Edit{Query: name, Action: diff.Remove}, version: q.Version})
		}
	}
	if removed := len(edits) - len(specs); removed > 0 && kept == 0 && !c.force {
		err = errors.Join(err, fmt.Errorf("--prune would remove every query in its reach (%s, such as %s), since the files have none of them; check the path, or add --force",
			render.Count(removed, "query"), edits[len(specs)].Query))
	}
	return edits, err
}
