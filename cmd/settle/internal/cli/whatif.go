package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/cmd/settle/internal/whatif"
	"github.com/settle/settle/query"
)

// question holds the flags that ask what if.
type question struct {
	without []string
	scale   float64
}

func addQuestion(cmd *cobra.Command) *question {
	q := &question{}
	cmd.Flags().Var(value(&q.without, "NAME|LABEL=VALUE", q.parseWithout), "without",
		"what if this node, pool or site, or the nodes with this label, were gone; may be repeated")
	cmd.Flags().Var(value(&q.scale, "X", parseScale), "scale", "what if every rate and cpu demand were X times as large")
	return q
}

func (q *question) parseWithout(s string) ([]string, error) {
	added := mapped(strings.Split(s, ","), strings.TrimSpace)
	if slices.Contains(added, "") {
		return nil, errors.New("name a node, a pool or a site, or write a label like zone=a")
	}
	return append(q.without, added...), nil
}

func parseScale(s string) (float64, error) {
	const most = 1e6
	x, err := parseAmount(strings.TrimSuffix(strings.ToLower(s), "x"))
	if err != nil || x == 0 || x > most {
		return 0, errors.New("write a factor above 0 and up to a million, such as 2 or 0.5")
	}
	return x, nil
}

func (q *question) asked() bool { return q.without != nil || q.scale != 0 }

// apply returns the cluster and the queries as the question has them.
func (q *question) apply(cluster query.Cluster, queries []query.Query) (query.Cluster, []query.Query, error) {
	if q.scale != 0 {
		queries = whatif.Scaled(queries, q.scale)
	}
	cluster, err := whatif.Without(cluster, q.without)
	return cluster, queries, badInput(err)
}

// whatIf prints what fits and what does not. The latter is a failure unless the plan was
// asked to be partial.
func (c *planCommand) whatIf(files []string) error {
	if c.export != "" {
		return badInputf("--export writes the model of one plan; leave out --partial, --without and --scale")
	}
	start, read := time.Now(), c.read
	if c.cluster == "" {
		read = c.readLive
	}
	cluster, queries, err := read(files)
	if err != nil {
		return err
	}
	if cluster, queries, err = c.question.apply(cluster, queries); err != nil {
		return err
	}
	plan, err := c.withSolver(start, func(ctx context.Context, solver allocate.Solver, opts allocate.Options) (query.Plan, error) {
		return whatif.Answer(ctx, cluster, c.request(queries), solver, opts)
	})
	if err != nil {
		return err
	}
	notes := runningNote(cluster, queries)
	if notes != nil && c.question.asked() {
		notes[0] += "; give their files to ask about them too"
	}
	plan.Notes = append(plan.Notes, notes...)
	if err := c.show(plan, plan, func() string { return render.Plan(plan) }); err != nil || c.partial || len(plan.Unplaced) == 0 {
		return err
	}
	names := mapped(plan.Unplaced, func(q query.Unplaced) string { return q.Name })
	return exitError{fmt.Errorf("no placement was found for %s", render.Names(names)), exitNoPlacement}
}

// readLive returns a snapshot of the live cluster and the files' queries. For a question it
// adds the cluster's own, as submitted, but for those that the files replace.
func (c *planCommand) readLive(files []string) (cluster query.Cluster, queries []query.Query, err error) {
	if queries, err = readQueries(files); err != nil {
		return cluster, nil, err
	}
	client, err := c.remote.connect(0)
	if err != nil {
		return cluster, nil, err
	}
	data, err := takeSnapshot(c.cmd, client)
	if err == nil {
		err = json.Unmarshal(data, &cluster)
	}
	if err != nil {
		return cluster, nil, err
	}
	if err := cluster.Admit(queries); err != nil || !c.question.asked() {
		return cluster, queries, err
	}
	list, err := client.Queries(c.cmd.Context())
	if err != nil {
		return cluster, nil, err
	}
	// Among equal priorities, what runs has the first claim.
	var running, waiting []query.Query
	for _, q := range list.Queries {
		switch {
		case q.Spec == nil || slices.ContainsFunc(queries, func(own query.Query) bool { return own.Name == q.Name }):
		case q.Plan != nil:
			running = append(running, *q.Spec)
		default:
			waiting = append(waiting, *q.Spec)
		}
	}
	if queries = slices.Concat(running, waiting, queries); len(queries) == 0 {
		return cluster, nil, badInputf("the cluster has no query to ask about; give a query file")
	}
	return cluster, queries, nil
}

// runningNote names the running queries of a snapshot that are not being planned.
func runningNote(cluster query.Cluster, planned []query.Query) []string {
	anew := map[string]bool{}
	for _, q := range planned {
		anew[q.Name] = true
	}
	kept := slices.DeleteFunc(mapped(cluster.Running, func(q query.RunningQuery) string { return q.Name }), func(name string) bool { return anew[name] })
	if len(kept) == 0 {
		return nil
	}
	return []string{"these running queries keep their nodes and their room: " + render.Names(kept)}
}
