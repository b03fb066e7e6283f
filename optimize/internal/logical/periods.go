package logical

import (
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// ByPeriod holds an elastic vertex's shares in each period, and under [query.OtherPeriods]
// those of the heaviest.
type ByPeriod map[string]snapshot.Shares

// elasticShares returns those of a placement's elastic operators, by name.
func elasticShares(c *snapshot.Cluster, p query.Placement) map[string]ByPeriod {
	elastic := map[string]ByPeriod{}
	for _, op := range p.Operators {
		if op.SharesByPeriod == nil {
			continue
		}
		elastic[op.Name] = ByPeriod{query.OtherPeriods: c.Shares(op.Shares, op.Slots)}
		for period, shares := range op.SharesByPeriod {
			elastic[op.Name][period] = c.Shares(shares, op.SlotsByPeriod[period])
		}
	}
	return elastic
}

// SharesIn returns where vertex i is in a period. Once a search has moved it, it is in the
// same place in all.
func (p *Plan) SharesIn(i int, period string) snapshot.Shares {
	known := p.Elastic[p.Circuit.Vertices[i].Name]
	same := func(a, b allocate.Share) bool { return a.Node == b.Node && a.Fraction == b.Fraction }
	if shares, named := known[period]; named && slices.EqualFunc(p.Shares[i], known[query.OtherPeriods], same) {
		return shares
	}
	return p.Shares[i]
}

// Scales reports whether a vertex may have other shares in another period.
func (q *Query) Scales(x *query.Vertex) bool {
	return x.Operator.Elastic && x.Splits() && len(q.Periods) > 0 && len(x.Demand) > 0
}

// MeansSuffice reports whether one set of shares at the mean rates tells the least that
// the query can cost. It does not where shares differ by period, or where a rewrite's rates
// do not follow from those means.
func (q *Query) MeansSuffice() bool {
	if !q.Timed {
		return true
	}
	_, oneShape := q.Rewrites.Shapes(q.Kept, 1)
	return (oneShape || !q.Written.RatesVary()) && !slices.ContainsFunc(q.Written.Vertices, func(x query.Vertex) bool { return q.Scales(&x) })
}
