package render

import (
	"fmt"
	"strings"

	"github.com/settle/settle/query"
)

// DOT draws each query's placed operators and streams for Graphviz.
func DOT(plan query.Plan) string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph plan {\n  label=%s;\n  rankdir=LR;\n  fontname=\"sans-serif\";\n", dotString(summary(plan)...))
	out.WriteString("  node [shape=box, style=rounded, fontname=\"sans-serif\"];\n  edge [fontname=\"sans-serif\", fontsize=10];\n")
	widest := highestRate(plan)
	for i, placement := range plan.Queries {
		fmt.Fprintf(&out, "  subgraph cluster_%d {\n    label=%s;\n", i, dotString(headline(placement)))
		index := operatorIndex(placement)
		for j, op := range placement.Operators {
			lines := []string{op.Name}
			if role(op) != "" {
				lines = append(lines, "("+role(op)+")")
			}
			fmt.Fprintf(&out, "    q%d_%d [label=%s];\n", i, j, dotString(append(lines, shareLines(op)...)...))
		}
		for _, stream := range placement.Streams {
			style := "solid"
			if remotePart(stream) == 0 {
				style = "dashed"
			}
			fmt.Fprintf(&out, "    q%d_%d -> q%d_%d [label=%s, penwidth=%.1f, style=%s];\n",
				i, index[stream.From], i, index[stream.To], dotString(rate(stream.Rate)), strokeWidth(stream.Rate, widest), style)
		}
		out.WriteString("  }\n")
	}
	out.WriteString("}\n")
	return out.String()
}

// Graphviz reads backslash escapes and HTML entities inside quoted labels.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

func dotString(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = dotEscaper.Replace(Safe(line))
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}
