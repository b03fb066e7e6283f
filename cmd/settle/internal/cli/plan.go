package cli

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

type planCommand struct {
	*planner
	out              *output
	remote           *remote
	question         *question
	partial          bool
	export, svg, dot string
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [FILE...]",
		Short: "Print a placement of queries, and change nothing",
		Long: `Print a placement of queries, and change nothing. Without --cluster it asks an
agent, and shows how the plan differs from what runs.

--without and --scale ask what if. The answer lists the queries that would not fit, and
the servers that each pool would need. Without --cluster it is about the cluster's own
queries, and files add to those or replace them.

The time limit covers the whole command. Ctrl-C prints the best plan so far.`,
		Example: `  settle plan --cluster cluster.yaml --svg plan.svg query.yaml
  settle plan --cluster cluster.yaml --region all --time-limit 1m --json *.yaml
  settle plan --without region=eu-west-1 --scale 2`,
		Args: takes(0, -1),
	}
	c := planCommand{planner: addPlanner(cmd), out: addOutput(cmd), remote: addRemote(cmd), question: addQuestion(cmd)}
	cmd.Flags().BoolVar(&c.partial, "partial", false, "place the queries that fit, by priority, and list the rest")
	cmd.Flags().StringVar(&c.export, "export", "", "write the model to this MPS `FILE`, for any other solver")
	cmd.Flags().StringVar(&c.svg, "svg", "", "draw the plan in this `FILE`")
	cmd.Flags().StringVar(&c.dot, "dot", "", "write the plan to this Graphviz `FILE`")
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if err := c.check("export", "reuse-radius"); err != nil {
			return err
		}
		switch {
		case len(files) == 0 && (c.cluster != "" || !c.question.asked()):
			return badInput(takes(1, -1)(cmd, files))
		case c.partial || c.question.asked():
			return c.whatIf(files)
		case c.cluster == "":
			return c.live(files)
		}
		return c.offline(files)
	}
	return cmd
}

func (c *planCommand) offline(files []string) error {
	start := time.Now()
	cluster, queries, err := c.read(files)
	if err != nil {
		return err
	}
	region, plan, err := c.solve(start, cluster, queries)
	if err == nil {
		plan.Notes = append(plan.Notes, runningNote(cluster, queries)...)
		err = c.show(plan, plan, func() string { return render.Plan(plan) })
	}
	if region != nil && c.export != "" {
		err = errors.Join(err, c.writeModel(region.Problem()))
	}
	return err
}

func (c *planCommand) live(files []string) error {
	queries, err := readQueries(files)
	if err != nil {
		return err
	}
	client, err := c.remote.connect(c.timeLimit * time.Duration(len(queries)))
	if err != nil {
		return err
	}
	options := api.PlanOptions{Solver: c.solver}
	if c.cmd.Flags().Changed("time-limit") { // else the agent takes as long as for a submit, and so finds the same
		options.TimeLimit = c.solveTime()
	}
	if c.region == optimize.AllNodes {
		options.Region = "all"
	} else if c.region > 0 {
		options.Region = strconv.Itoa(c.region)
	}
	run, err := client.Plan(c.cmd.Context(), queries, options)
	switch {
	case httpStatus(err) == http.StatusConflict:
		return exitError{err, exitNoPlacement}
	case err != nil:
		return err
	}
	return c.show(run.Plan, run, func() string { return render.DryRun(run) })
}

// show prints the result even where a drawing cannot be saved, since it may have
// taken minutes. A drawing sent to "-" takes its place.
func (c *planCommand) show(plan query.Plan, result any, text func() string) error {
	var err error
	save := func(path string, draw func(query.Plan) string) {
		switch path {
		case "":
		case "-":
			text, c.out.json = func() string { return draw(plan) }, false
		default:
			err = errors.Join(err, os.WriteFile(path, []byte(draw(plan)), 0o666))
		}
	}
	save(c.svg, render.SVG)
	save(c.dot, render.DOT)
	stdout := c.cmd.OutOrStdout()
	if c.out.json && !isTerminal(stdout) {
		// Indenting a large plan takes long enough to overrun the time limit.
		return errors.Join(writeJSON(stdout, result, ""), err)
	}
	return errors.Join(c.out.print(result, text()), err)
}

func (c *planCommand) writeModel(problem *allocate.Problem) error {
	file, err := os.Create(c.export)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	relaxed, err := highs.WriteMPS(buffered, problem)
	if relaxed {
		say(c.cmd, "%s is only a relaxation, since a shuffle split at both ends is not linear: its optimum is a lower bound", c.export)
	}
	return errors.Join(err, buffered.Flush(), file.Close())
}
