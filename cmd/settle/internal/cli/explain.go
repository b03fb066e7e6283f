package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

type explainCommand struct {
	*planner
	remote      *remote
	question    *question
	node, saved string
}

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain QUERY [OPERATOR] [FILE...]",
		Short: "Say why a query is placed as it is",
		Long: `Say why a query is placed as it is: each operator's ideal point, region and mapping
error, the nodes that lost and the runner-up plans.

With --cluster it plans the query files first, unless --plan gives a plan of them that
'settle plan --json' wrote. QUERY may be left out where they hold only one.`,
		Example: `  settle explain congestion slow --node paris
  settle explain --cluster cluster.yaml --plan plan.json query.yaml`,
		Args: takes(1, -1),
	}
	c := explainCommand{planner: addPlanner(cmd), remote: addRemote(cmd), question: addQuestion(cmd)}
	out := addOutput(cmd)
	cmd.Flags().StringVar(&c.node, "node", "", "ask why not on this `NODE`")
	cmd.Flags().StringVar(&c.saved, "plan", "", "explain the plan in this JSON `FILE`, and do not plan again")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("node", c.remote.completer(nodeNames)))
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if c.cluster != "" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return c.remote.completer(queryNames)(cmd, args, prefix)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := c.check("time-limit", "region", "solver", "reuse-radius", "plan", "without", "scale"); err != nil {
			return err
		}
		explain := c.offline
		if c.cluster == "" {
			explain = c.live
		}
		explanation, err := explain(args)
		if err != nil {
			return err
		}
		return out.print(explanation, render.Explanation(explanation))
	}
	return cmd
}

func (c *explainCommand) live(args []string) (query.Explanation, error) {
	if len(args) > 2 {
		return query.Explanation{}, badInputf("query files need --cluster; an agent explains the queries that it runs")
	}
	client, err := c.remote.connect(0)
	if err != nil {
		return query.Explanation{}, err
	}
	return client.Explain(c.cmd.Context(), args[0], optional(args, 1), c.node)
}

func (c *explainCommand) offline(args []string) (query.Explanation, error) {
	var none query.Explanation
	start := time.Now()
	files := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isFile(arg) })
	names := slices.DeleteFunc(slices.Clone(args), isFile)
	if len(files) == 0 || len(names) > 2 {
		return none, badInputf("with --cluster, give a query, at most one of its operators, and query files that exist")
	}
	cluster, queries, err := c.read(files)
	if err != nil {
		return none, err
	}
	if cluster, queries, err = c.question.apply(cluster, queries); err != nil {
		return none, err
	}
	nodes := mapped(cluster.Places(), func(n query.Node) string { return n.Name })
	if c.node != "" && !slices.Contains(nodes, c.node) {
		return none, badInputf("%s has no node %q; %s", c.cluster, c.node, fault.Hint(c.node, nodes))
	}
	name, operator, err := subject(names, mapped(queries, func(q query.Query) string { return q.Name }))
	if err != nil {
		return none, err
	}
	var region *optimize.Region
	var plan query.Plan
	if c.saved == "" {
		region, plan, err = c.solve(start, cluster, queries)
	} else {
		region, plan, err = c.load(cluster, queries, name)
	}
	if refusal, ok := errors.AsType[*optimize.NoPlacementError](err); ok {
		q := queries[slices.IndexFunc(queries, func(q query.Query) bool { return q.Name == name })]
		refusal.Reasons = append(refusal.Reasons, optimize.FromCluster(cluster).WhyNot(q, operator, c.node)...)
	}
	if err != nil {
		return none, err
	}
	placement := plan.Queries[slices.IndexFunc(plan.Queries, func(p query.Placement) bool { return p.Name == name })]
	explanation, err := region.Explain(optimize.Measurements{}, placement, c.node)
	if err != nil || operator == "" {
		return explanation, err
	}
	return narrow(explanation, placement, operator)
}

// load returns the saved plan, which must place a query and keep every rule, with its region.
func (c *explainCommand) load(cluster query.Cluster, queries []query.Query, name string) (*optimize.Region, query.Plan, error) {
	plan, err := query.ReadPlan(orStdin(c.saved))
	if err != nil {
		return nil, plan, badInput(err)
	}
	if k := slices.IndexFunc(plan.Unplaced, func(q query.Unplaced) bool { return q.Name == name }); k >= 0 {
		return nil, plan, exitError{errors.New(c.saved + " leaves " + name + " unplaced: " + strings.Join(plan.Unplaced[k].Reasons, "; ")), exitNoPlacement}
	}
	placed := mapped(plan.Queries, func(p query.Placement) string { return p.Name })
	if !slices.Contains(placed, name) {
		return nil, plan, badInputf("%s does not place %s; %s", c.saved, name, fault.Hint(name, placed))
	}
	request := c.request(nil)
	for _, own := range placed {
		k := slices.IndexFunc(queries, func(q query.Query) bool { return q.Name == own })
		if k < 0 {
			return nil, plan, badInputf("%s also places %s; give the file of that query too", c.saved, own)
		}
		request.Queries = append(request.Queries, queries[k])
	}
	request.Running = plan.Queries
	region, err := optimize.FromCluster(cluster).FindRegion(request)
	if err == nil {
		err = region.Check(optimize.Measurements{}, plan.Queries)
	}
	if err != nil {
		return nil, plan, badInputf("%s is no plan for this cluster and these queries: %v", c.saved, err)
	}
	return region, plan, nil
}

// isFile tells a query file from the name of a query or an operator.
func isFile(arg string) bool {
	if arg == "-" || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(arg))) {
		return true
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir()
}

// subject picks the query and the operator that the arguments name.
func subject(names, queries []string) (name, operator string, err error) {
	switch {
	case len(names) > 0 && slices.Contains(queries, names[0]):
		return names[0], optional(names, 1), nil
	case len(queries) == 1 && len(names) < 2:
		return queries[0], optional(names, 0), nil
	case len(names) == 0:
		return "", "", badInputf("the files hold %d queries; name one, such as %s", len(queries), queries[0])
	}
	return "", "", badInputf("the files hold no query %q; %s", names[0], fault.Hint(names[0], queries))
}

// narrow keeps one operator, with its steps and copies.
func narrow(e query.Explanation, placement query.Placement, operator string) (query.Explanation, error) {
	wanted := map[string]bool{}
	for _, op := range placement.Operators {
		wanted[op.Name] = op.Name == operator || op.StepOf == operator || op.CopyOf == operator
	}
	e.Operators = slices.DeleteFunc(e.Operators, func(op query.OperatorExplanation) bool { return !wanted[op.Name] })
	if len(e.Operators) == 0 {
		names := mapped(placement.Operators, func(op query.PlacedOperator) string { return op.Name })
		return e, badInputf("query %s has no operator %q; %s", e.Query, operator, fault.Hint(operator, names))
	}
	return e, nil
}
