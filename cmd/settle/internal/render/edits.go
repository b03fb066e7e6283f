package render

import (
	"cmp"

	"github.com/settle/settle/cmd/settle/internal/diff"
)

// Edits shows other writes, then the queries that are added, changed and removed.
func Edits(others []string, edits []diff.Edit) string {
	var p page
	p.list("+ ", others)
	signs := map[diff.Action]string{diff.Add: "+", diff.Change: "~", diff.Remove: "-"}
	counts := map[diff.Action]int{}
	for _, e := range edits {
		if counts[e.Action]++; e.Action != diff.Keep {
			p.linef("%s %s", signs[e.Action], e.Query)
		}
		for _, f := range e.Fields {
			p.linef("    %s: %s -> %s", f.Path, cmp.Or(f.Before, "none"), cmp.Or(f.After, "none"))
		}
	}
	p.linef("Queries: %d to add, %d to change, %d to remove, %d unchanged.", counts[diff.Add], counts[diff.Change], counts[diff.Remove], counts[diff.Keep])
	return p.String()
}
