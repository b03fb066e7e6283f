package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/demo"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/query"
)

type demoCommand struct {
	cluster, http, solver string
	empty, insecure       bool
}

func newDemo() *cobra.Command {
	c := demoCommand{http: api.DefaultAddr}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a cluster of real agents in this process, and watch it work",
		Long: `Run one real agent for each node of a cluster file in this process, over a network
delayed by its latency table. Unless --empty, add sample queries and move load about.
Nothing is kept when it ends.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.cluster, "cluster", "", "run the nodes of this cluster `FILE` (default: twelve cities)")
	flags.Var(value(&c.http, "HOST:PORT", addressOn(apiPort)), "http", "serve the first node's API and dashboard here")
	flags.BoolVar(&c.empty, "empty", false, "add no queries, and leave the load as the file gives it")
	flags.BoolVar(&c.insecure, "insecure", false, "allow --http beyond loopback, open to all")
	addSolverChoice(cmd, &c.solver)
	return cmd
}

func (c *demoCommand) read() (cluster query.Cluster, queries []query.Query, err error) {
	if c.cluster == "" {
		cluster, err = demo.SampleCluster()
	} else {
		cluster, err = query.ReadCluster(orStdin(c.cluster))
	}
	switch {
	case err != nil:
		return cluster, nil, badInput(err)
	case len(cluster.Nodes) > demo.MaxNodes:
		return cluster, nil, badInputf("%s has %d nodes, and a demo runs at most %d; 'settle plan --cluster' takes more", c.cluster, len(cluster.Nodes), demo.MaxNodes)
	case !c.empty:
		queries, err = demo.SampleQueries(cluster)
	}
	return cluster, queries, err
}

func (c *demoCommand) run(cmd *cobra.Command) error {
	cluster, queries, err := c.read()
	if err != nil {
		return err
	}
	if loopback, err := isLoopback(c.http); err != nil {
		return err
	} else if !loopback && !c.insecure {
		return badInputf("--http %s is beyond loopback, and a demo asks for no token; add --insecure to allow that", c.http)
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
	solver, err := openSolver(c.solver, func(message string) { say(cmd, "%s", message) }, highs.InBackground(), highs.WithLogger(log))
	if err != nil {
		return err
	}
	defer solver.close()
	server, err := listen(c.http, nil, log)
	if err != nil {
		return err
	}
	defer server.close()

	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Starting %s on an emulated network.\n", render.Count(len(cluster.Nodes), "agent"))
	running, err := demo.Start(cmd.Context(), demo.Config{Cluster: cluster, Solver: solver.Solver, SolverName: solver.name, Version: buildVersion(), Logger: log})
	if err != nil {
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	server.open(running)
	server.serve()
	fmt.Fprintf(out, "\nDashboard: %s\n\n", server.url)
	if c.http != api.DefaultAddr {
		fmt.Fprintf(out, "export SETTLE_ADDR=%s\n", server.url)
	}
	fmt.Fprint(out, "In another terminal, try 'settle status' or 'settle nodes'. Ctrl-C ends the demo.\n\n")

	err = server.while(cmd.Context(), func(ctx context.Context) { running.Perform(ctx, queries, out) })
	return errors.Join(err, running.Close())
}
