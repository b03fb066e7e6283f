package render

import "github.com/settle/settle/query"

// Explanation follows each operator from its ideal point to its nodes, and lists
// the nodes and shapes that lost.
func Explanation(e query.Explanation) string {
	var p page
	prices := "without node prices"
	if e.Price > 0 {
		prices = "of which " + Cost(e.Price) + " is its share of node prices"
	}
	p.linef("%s: cost %s in space %s, %s", e.Query, Cost(e.Cost), e.Space, prices)
	if e.RestartCost > 0 {
		p.linef("Any move restarts the whole query, at a cost of %s that its saving must exceed.", Cost(e.RestartCost))
	}
	if e.LimitedBy != "" {
		p.linef("A limit, not the cost, decided: %s.", e.LimitedBy)
	}
	for _, op := range e.Operators {
		p.gap()
		p.operatorExplanation(op)
	}
	if len(e.RunnersUp) > 0 {
		t := newTable("COST", "RUNNER-UP")
		for _, r := range e.RunnersUp {
			t.row(Cost(r.Cost), r.Shape)
		}
		p.gap()
		p.table("", t)
	}
	return p.String()
}

func (p *page) operatorExplanation(op query.OperatorExplanation) {
	if op.Pinned {
		p.linef("%s is pinned to %s", op.Name, Shares(op.Shares))
	} else {
		p.linef("%s runs on %s", op.Name, Shares(op.Shares))
	}
	facts := newTable("", "")
	for _, other := range lighterShares(op.Shares, op.SharesByPeriod) {
		facts.row("in "+other.periods, other.shares)
	}
	if !op.Pinned && op.Reason != "" {
		facts.row("why", op.Reason)
	}
	if !op.Pinned && len(op.Ideal) > 0 {
		facts.row("ideal point", vector(op.Ideal))
		facts.row("mapping error", millis(op.MappingErrorMs))
		facts.row("region", abridged(op.Region, 8))
	}
	for _, other := range op.Alternatives {
		facts.row("not "+other.Node, other.Reason)
	}
	p.table("  ", facts)
}
