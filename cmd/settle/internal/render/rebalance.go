package render

import (
	"cmp"

	"github.com/settle/settle/api"
)

// Rebalance lists the moves in their order, and says what they save.
func Rebalance(r api.Rebalance, dryRun bool) string {
	var p page
	t := newTable("OPERATOR", "SHARE", "FROM", "TO")
	for _, m := range r.Moves {
		t.row(m.Query+"/"+m.Operator, percent(m.Share), cmp.Or(m.From, "not running"), cmp.Or(m.To, "stopped"))
	}
	p.table("", t)
	p.gap()
	if len(r.Moves) == 0 {
		p.linef("No move pays. The cost stays at %s.", Cost(r.CostBefore))
	} else {
		p.linef("Cost %s -> %s, which saves %s.", Cost(r.CostBefore), Cost(r.CostAfter), percent(1-r.CostAfter/cmp.Or(r.CostBefore, 1)))
		p.linef("%s", map[bool]string{true: "This is a dry run, so nothing moves.", false: "The moves have begun; `settle history` follows them."}[dryRun])
	}
	p.list("Note: ", r.Notes)
	return p.String()
}
