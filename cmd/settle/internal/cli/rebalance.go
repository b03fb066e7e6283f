package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
)

// rebalanceTime is what an agent may take beyond the time limit, to measure and to order the moves.
const rebalanceTime = 5 * time.Minute

func newRebalance() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Plan the running queries together, and start the moves",
		Long: `Plan the running queries together, and start the moves. Agents do that by themselves for a
few queries at a time, once a gain has lasted. This does it now, for the whole cluster.`,
		Args: takes(0, 0),
	}
	var options api.RebalanceOptions
	remote, out := addRemote(cmd), addOutput(cmd)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the moves and the saving, and change nothing")
	cmd.Flags().Var(value(&options.TimeLimit, "TIME", parseLimit), "time-limit", "take the best plan found by then (default: 2 to 20 times the agent's --solve-time)")
	cmd.Flags().Lookup("time-limit").DefValue = ""
	cmd.RunE = func(*cobra.Command, []string) error {
		client, err := remote.connect(options.TimeLimit + rebalanceTime)
		if err != nil {
			return err
		}
		answer, err := client.Rebalance(cmd.Context(), options)
		if err != nil {
			return err
		}
		return out.print(answer, render.Rebalance(answer, options.DryRun))
	}
	return cmd
}
