package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/query"
)

// readQueries reads query files, where "-" is standard input.
func readQueries(paths []string) ([]query.Query, error) {
	queries, err := query.ReadQueries(mapped(paths, orStdin)...)
	return queries, badInput(err)
}

func orStdin(path string) string {
	if path == "-" {
		return "/dev/stdin"
	}
	return path
}

// conditional completes cmd as a client command with --if-version.
func conditional(cmd *cobra.Command, names lister, run func(s session, ifVersion string) error) *cobra.Command {
	ifVersion := cmd.Flags().String("if-version", "", "write only if the query is still at this `VERSION`, which 'settle status QUERY' shows")
	return clientCommand(cmd, names, func(s session) error {
		if *ifVersion != "" {
			if err := s.requireVersions(); err != nil {
				return err
			}
		}
		return run(s, *ifVersion)
	})
}

// oneVersion refuses one version for several queries, whose own would match only by chance.
func oneVersion(ifVersion string, queries int) error {
	if ifVersion != "" && ifVersion != api.Absent && queries > 1 {
		return badInputf("--if-version is that of one query, and there are %d; give one at a time", queries)
	}
	return nil
}

func newSubmit() *cobra.Command {
	return conditional(&cobra.Command{
		Use:   "submit FILE...",
		Short: "Store queries in the cluster and place them",
		Long: `Store queries in the cluster and place them. A query replaces any of its name.
One that does not fit is kept and placed when it can be; the exit status is then 3.
With --if-version none, no query is replaced.`,
		Args: takes(1, -1),
	}, nil, submit)
}

func submit(s session, ifVersion string) error {
	queries, err := readQueries(s.args)
	if err := cmp.Or(err, oneVersion(ifVersion, len(queries))); err != nil {
		return err
	}
	var answers []api.Query
	var waiting []string
	for i, q := range queries {
		var answer api.Query
		if answer, err = s.agent.SubmitWith(s.ctx, q, api.SubmitOptions{IfVersion: ifVersion}); err != nil {
			err = fmt.Errorf("submit %s: %w", q.Name, err)
			if rest := len(queries) - i - 1; rest > 0 {
				err = fmt.Errorf("%w\n%s after it did not get sent", err, render.Count(rest, "query"))
			}
			break
		}
		answers = append(answers, answer)
		if answer.State != api.Placed {
			waiting = append(waiting, answer.Name)
		}
	}
	if len(answers) > 0 {
		err = errors.Join(err, s.print(listed{answers}, render.Queries(answers...)))
	}
	return cmp.Or(err, notPlaced(waiting))
}

func newRollback() *cobra.Command {
	return conditional(&cobra.Command{
		Use:   "rollback QUERY",
		Short: "Go back to the spec that a query had before this one",
		Long:  "Go back to the spec that a query had before this one. A second rollback undoes the first.",
		Args:  takes(1, 1),
	}, queryNames, func(s session, ifVersion string) error {
		answer, err := s.agent.Rollback(s.ctx, s.args[0], ifVersion)
		if httpStatus(err) == http.StatusNotFound {
			return cmp.Or(s.requireVersions(), err)
		} else if err != nil {
			return err
		}
		if err := s.print(answer, render.Queries(answer)); err != nil || answer.State != api.Pending {
			return err
		}
		return notPlaced(s.args)
	})
}

// listed is the JSON result of a command that takes several queries.
type listed struct {
	Queries []api.Query `json:"queries"`
}

func newRemove() *cobra.Command {
	return conditional(&cobra.Command{
		Use:        "remove QUERY...",
		Short:      "Stop queries and delete them",
		SuggestFor: []string{"rm", "delete", "stop"},
		Args:       takes(1, -1),
	}, queryNames, remove)
}

func remove(s session, ifVersion string) error {
	if err := oneVersion(ifVersion, len(s.args)); err != nil {
		return err
	}
	var answers []api.Query
	var text strings.Builder
	var failures error
	for _, name := range s.args {
		answer, err := s.agent.RemoveIf(s.ctx, name, ifVersion)
		if err != nil {
			failures = errors.Join(failures, err)
			if httpStatus(err) == 0 {
				break // the agent is out of reach for the rest too
			}
			continue
		}
		answers = append(answers, answer)
		fmt.Fprintf(&text, "Removed %s (%s).\n", render.Safe(name), stored(answer.Copies))
	}
	if len(answers) == 0 {
		return failures
	}
	return errors.Join(failures, s.print(listed{answers}, text.String()))
}

func stored(copies int) string { return "recorded on " + render.Count(copies, "node") }

func newStatus() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:        "status [QUERY]",
		Short:      "Show the agent and all queries, or one query's placement",
		SuggestFor: []string{"list", "ls", "queries", "get"},
		Args:       takes(0, 1),
	}, queryNames, status)
}

func status(s session) error {
	if len(s.args) == 1 {
		q, err := s.agent.Query(s.ctx, s.args[0])
		if err != nil {
			return err
		}
		return s.print(q, render.Queries(q))
	}
	// The list comes first, since it waits for an agent that is about to be ready.
	var list api.Queries
	var listErr error
	if !s.json {
		if list, listErr = s.agent.Queries(s.ctx); listErr != nil && httpStatus(listErr) != http.StatusServiceUnavailable {
			return listErr
		}
	}
	agent, err := s.agent.Status(s.ctx)
	if err != nil {
		return err
	}
	if listErr != nil && !agent.CatchingUp {
		return listErr
	}
	return s.print(agent, render.Status(agent, list.Queries))
}

func newHistory() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "history [QUERY]",
		Short: "List recent decisions with their reasons and costs, newest first",
		Long: `List recent decisions with their reasons and costs, newest first. Where agents have
tokens, it also lists each change that was asked for, under the token's name.`,
		Args: takes(0, 1),
	}, queryNames, func(s session) error {
		history, err := s.agent.History(s.ctx, optional(s.args, 0))
		if err != nil {
			return err
		}
		return s.print(history, render.History(history.Decisions))
	})
}

func newPause() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "pause [QUERY]",
		Short: "Stop optional moves, of one query or of all",
		Long:  "Stop optional moves, of one query or of all. Overload, failure and drains still move work.",
		Args:  takes(0, 1),
	}, queryNames, func(s session) error {
		written, err := s.agent.Pause(s.ctx, optional(s.args, 0))
		return s.reportPause("Paused", written, err)
	})
}

func newResume() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "resume [QUERY]",
		Short: "Undo a pause",
		Args:  takes(0, 1),
	}, queryNames, func(s session) error {
		written, err := s.agent.Resume(s.ctx, optional(s.args, 0))
		return s.reportPause("Resumed", written, err)
	})
}

func (s session) reportPause(done string, written api.Written, err error) error {
	if err != nil {
		return err
	}
	subject := "the cluster"
	if len(s.args) > 0 {
		subject = s.args[0]
	}
	return s.line(written, "%s optional moves for %s (%s).", done, subject, stored(written.Copies))
}
