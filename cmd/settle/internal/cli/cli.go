// Package cli is the settle command: flags, files and exit statuses around the
// planner, the agent and the API's client.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/cmd/settle/internal/render"
)

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	highs.RunChildIfAsked()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks a command to wind up; a second one ends the process.
	context.AfterFunc(ctx, stop)

	root := newRoot()
	root.SetArgs(args)
	var started bool
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// Only cobra's complaints about the command line come before a command starts.
	if !started {
		say(cmd, "%s", strings.TrimSpace(strings.ReplaceAll(err.Error(), "\t", "  ")))
		cmd.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
		return exitBadInput
	}
	say(cmd, "%s%s", describe(err), advice(err))
	return exitStatus(err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "settle",
		Short: "Place the operators of stream queries on a cluster, and keep them well placed",
		Example: `  settle demo
  settle plan --cluster cluster.yaml query.yaml`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Plan:", newPlan(), newExplain(), newValidate())
	group("Queries:", newSubmit(), newApply(), newRollback(), newRemove(), newStatus(), newHistory(), newRebalance(), newPause(), newResume(), newWatch())
	group("Nodes:", newNodes(), newDrain(), newForget(), newEndpoint(), newSnapshot(), newFlinkConfig())
	group("Backups:", newBackup(), newRestore())
	group("Run:", newDemo(), newAgent(), newKeygen(), newVersion())
	return root
}

// say writes a message that is not a result.
func say(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("settle: " + render.SafeLines(fmt.Sprintf(format, args...)))
}

// output writes a command's result as text, or as JSON under --json.
type output struct {
	cmd  *cobra.Command
	json bool
}

func addOutput(cmd *cobra.Command) *output {
	out := &output{cmd: cmd}
	cmd.Flags().BoolVar(&out.json, "json", false, "print JSON")
	return out
}

func (o *output) print(result any, text string) error {
	if o.json {
		return writeJSON(o.cmd.OutOrStdout(), result, "  ")
	}
	_, err := io.WriteString(o.cmd.OutOrStdout(), text)
	return err
}

// line is print for a result that takes one line of text.
func (o *output) line(result any, format string, args ...any) error {
	return o.print(result, render.Safe(fmt.Sprintf(format, args...))+"\n")
}

func writeJSON(w io.Writer, v any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// takes checks the number of arguments against the command's usage line. A
// negative most sets no limit. None may be empty, nor may a flag that says what to
// act on: an unset shell variable must not pass for "all" or "the default".
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q: %s", args[most], cmd.UseLine())
		}
		if i := slices.IndexFunc(args, isBlank); i >= 0 {
			return fmt.Errorf("argument %d is empty, as from an unset shell variable; give it a value: %s", i+1, cmd.UseLine())
		}
		for _, name := range []string{"addr", "cluster", "node", "plan", "if-version"} {
			if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && isBlank(flag.Value.String()) {
				return fmt.Errorf("--%s is empty, as from an unset shell variable; give it a value, or leave it out", name)
			}
		}
		return nil
	}
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
