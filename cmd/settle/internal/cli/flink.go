package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle/settle/integrations/flink"
	"github.com/settle/settle/query"
)

func newFlinkConfig() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "flink-config [NODE]",
		Short: "Print the settings that tie a Flink TaskManager to a node",
		Long: `Print the settings that tie a Flink TaskManager to a node: by default the agent's own.
Add them to that TaskManager's config.yaml. With NODE, no agent is asked.`,
		Example: `  settle flink-config >> "$FLINK_HOME/conf/config.yaml"`,
		Args:    takes(0, 1),
	}, nodeNames, func(s session) error {
		node := optional(s.args, 0)
		if node == "" {
			status, err := s.agent.Status(s.ctx)
			if err != nil {
				return err
			}
			node = status.Node
		}
		if err := query.ValidName(node); err != nil {
			return badInput(err)
		}
		settings := flink.TaskManagerSettings(node)
		var text strings.Builder
		text.WriteString("\n") // the file that this is appended to may lack its last line end
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			fmt.Fprintf(&text, "%s: %s\n", key, settings[key])
		}
		return s.print(settings, text.String())
	})
}
