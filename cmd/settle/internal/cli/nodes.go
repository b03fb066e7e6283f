package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
)

func newNodes() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:        "nodes",
		Short:      "List the cluster's nodes with their capacity and load",
		SuggestFor: []string{"members"},
		Args:       takes(0, 0),
	}, nil, func(s session) error {
		list, err := s.agent.Nodes(s.ctx)
		if err != nil {
			return err
		}
		return s.print(list, render.Nodes(list.Nodes))
	})
}

func newDrain() *cobra.Command {
	var undo, wait bool
	var timeout time.Duration
	cmd := clientCommand(&cobra.Command{
		Use:   "drain NODE",
		Short: "Move all but its pins off a node",
		Long:  "Move all but its pins off a node. Work that fits nowhere else keeps running there.",
		Args:  takes(1, 1),
	}, nodeNames, func(s session) error {
		change := s.agent.Drain
		switch {
		case undo && wait:
			return badInputf("--undo takes effect at once, so leave out --wait")
		case undo:
			change = s.agent.Undrain
		}
		drain, err := change(s.ctx, s.args[0])
		if err == nil && wait {
			err = awaitDrain(s, &drain, timeout)
		}
		if err != nil {
			return err
		}
		return s.print(drain, render.Drain(drain))
	})
	cmd.Flags().BoolVar(&undo, "undo", false, "put the node back in use")
	cmd.Flags().BoolVar(&wait, "wait", false, "return only when the work has left")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to --wait")
	return cmd
}

// drainPoll is the pause between two looks at a node that is draining.
const drainPoll = 500 * time.Millisecond

// awaitDrain updates drain until nothing has yet to leave.
func awaitDrain(s session, drain *api.Drain, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	for told := ""; len(drain.Moving) > 0; {
		left := strings.Join(drain.Moving, ", ")
		if left != told {
			say(s.cmd, "waiting for %s", left)
			told = left
		}
		if !sleep(ctx, drainPoll) {
			return fmt.Errorf("%s is still draining, and holds %s; 'settle status' says why", drain.Node, left)
		}
		// Asking again would drain the node again, so look for an undo first.
		list, err := s.agent.Nodes(s.ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(list.Nodes, func(n api.Node) bool { return n.Name == drain.Node && n.Draining }) {
			return fmt.Errorf("the drain of %s was undone", drain.Node)
		}
		if *drain, err = s.agent.Drain(s.ctx, drain.Node); err != nil {
			return err
		}
	}
	return nil
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func newForget() *cobra.Command {
	var engine bool
	cmd := clientCommand(&cobra.Command{
		Use:   "forget NODE",
		Short: "Drop a dead node, or a node's silent engine, for good",
		Args:  takes(1, 1),
	}, nodeNames, func(s session) error {
		if engine {
			if err := s.agent.ForgetEngine(s.ctx, s.args[0]); err != nil {
				return err
			}
			return s.line(api.Written{Copies: 1}, "Forgot the engine on %s; moves no longer wait for it.", s.args[0])
		}
		written, err := s.agent.Forget(s.ctx, s.args[0])
		if err != nil {
			return err
		}
		return s.line(written, "Forgot %s (%s).", s.args[0], stored(written.Copies))
	})
	cmd.Flags().BoolVar(&engine, "engine", false, "keep the node, and stop waiting for its engine")
	return cmd
}

func newSnapshot() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Write the live cluster as a cluster file, in JSON",
		Long: `Write the live cluster as a cluster file, in JSON, with the room that its queries take.
Such a file has no node states, so a warning names the nodes that take no new work,
and those that are left out.`,
		Example: `  settle snapshot > now.json
  settle plan --cluster now.json query.yaml`,
		Args: takes(0, 1),
	}, nil, func(s session) error {
		cluster, err := takeSnapshot(s.cmd, s.agent)
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := writeJSON(&text, cluster, "  "); err != nil {
			return err
		}
		if path := optional(s.args, 0); path != "" && path != "-" {
			return os.WriteFile(path, text.Bytes(), 0o666)
		}
		return s.print(cluster, text.String())
	})
}

// takeSnapshot also warns of the nodes whose state a cluster file cannot hold.
func takeSnapshot(cmd *cobra.Command, agent *api.Client) (json.RawMessage, error) {
	cluster, err := agent.Snapshot(cmd.Context())
	if err != nil {
		return nil, err
	}
	list, err := agent.Nodes(cmd.Context())
	for _, warning := range render.SnapshotWarnings(list.Nodes) {
		say(cmd, "warning: %s", warning)
	}
	return cluster, err
}
