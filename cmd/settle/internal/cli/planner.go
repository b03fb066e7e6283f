package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// planner holds the flags of a command that can plan on a cluster file.
type planner struct {
	cmd         *cobra.Command
	cluster     string
	timeLimit   time.Duration
	region      int
	solver      string
	reuseRadius float64
}

func addPlanner(cmd *cobra.Command) *planner {
	p := &planner{cmd: cmd, timeLimit: 10 * time.Second}
	flags := cmd.Flags()
	flags.StringVar(&p.cluster, "cluster", "", "plan on the nodes of this cluster `FILE`, with no agent")
	flags.Var(value(&p.timeLimit, "TIME", parseLimit), "time-limit", "return the best plan found by then")
	flags.Var(value(&p.region, "N|all", parseRegion), "region", "candidate nodes for each operator (default: the planner chooses)")
	addSolverChoice(cmd, &p.solver)
	flags.Var(value(&p.reuseRadius, "MS", parseRadius), "reuse-radius", "how far around an operator to look for one to share; 0 shares none (default: the planner chooses)")
	return p
}

// check refuses the named flags without --cluster.
func (p *planner) check(offlineOnly ...string) error {
	for _, name := range offlineOnly {
		if p.cluster == "" && p.cmd.Flags().Changed(name) {
			return badInputf("--%s needs --cluster; 'settle snapshot' writes the live cluster as such a file", name)
		}
	}
	return nil
}

// solveTime returns the part of the time limit that leaves room to check and print.
func (p *planner) solveTime() time.Duration {
	const least, most = 60 * time.Millisecond, 200 * time.Millisecond
	return p.timeLimit - min(max(p.timeLimit/25, least), most, p.timeLimit/3)
}

// read returns the cluster and the queries, or the faults of all the files together.
func (p *planner) read(files []string) (query.Cluster, []query.Query, error) {
	cluster, err := query.ReadCluster(orStdin(p.cluster))
	if err != nil {
		_, queriesErr := readQueries(files)
		return cluster, nil, badInput(errors.Join(err, queriesErr))
	}
	queries, err := cluster.ReadQueries(mapped(files, orStdin)...)
	return cluster, queries, badInput(err)
}

// solve places queries within the time limit, counted from start. It returns the
// region wherever it found one, even if nothing fits there.
func (p *planner) solve(start time.Time, cluster query.Cluster, queries []query.Query) (region *optimize.Region, plan query.Plan, err error) {
	plan, err = p.withSolver(start, func(ctx context.Context, solver allocate.Solver, opts allocate.Options) (query.Plan, error) {
		if region, err = optimize.FromCluster(cluster).FindRegion(p.request(queries)); err != nil {
			return query.Plan{}, err
		}
		return region.Solve(ctx, solver, optimize.Measurements{}, opts)
	})
	return region, plan, err
}

func (p *planner) request(queries []query.Query) optimize.Request {
	return optimize.Request{Queries: queries, Region: p.region, ReuseRadiusMs: p.reuseRadius}
}

// withSolver plans with the chosen solver, within the time limit, and shows the progress.
func (p *planner) withSolver(start time.Time, solve func(context.Context, allocate.Solver, allocate.Options) (query.Plan, error)) (query.Plan, error) {
	solver, err := openSolver(p.solver, func(message string) { say(p.cmd, "%s", message) })
	if err != nil {
		return query.Plan{}, err
	}
	defer solver.close()
	meter := startMeter(p.cmd.ErrOrStderr(), start)
	defer meter.stop()

	ctx, cancel := context.WithDeadline(p.cmd.Context(), start.Add(p.solveTime()))
	defer cancel()
	plan, err := solve(ctx, solver.Solver, allocate.Options{Progress: meter.report})
	plan.Seconds = time.Since(start).Seconds()
	if p.cmd.Context().Err() != nil {
		if err != nil {
			return plan, fmt.Errorf("interrupted: %w", err)
		}
		plan.Notes = append(plan.Notes, "interrupted, so this is the best plan so far")
	}
	return plan, err
}
