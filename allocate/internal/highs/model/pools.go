package model

import (
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// mergeable reports whether nodes like n that hold no whole operator act as one
// large node: no rule or cost then depends on how many of them a split spans.
func mergeable(p *problem.Problem, n int) bool {
	spreads := func(i int) bool { return splits(&p.Operators[i]) && p.Operators[i].Allows(n) }
	for i := range p.Operators {
		if op := &p.Operators[i]; spreads(i) && (limited(p, op) || op.StartCost > 0 && len(op.Running) > 0) {
			return false
		}
	}
	return len(p.DelayLimits) == 0 && !p.HasPeriods() &&
		!slices.ContainsFunc(p.Apart, func(a problem.Apart) bool { return a.Domain == nil && spreads(a.A) && spreads(a.B) })
}

// wholeByTraffic returns the whole operators, the heaviest communicators first and
// then the largest.
func wholeByTraffic(p *problem.Problem) []int {
	traffic := make([]float64, len(p.Operators))
	for _, s := range p.Streams {
		traffic[s.From] += s.Weight
		traffic[s.To] += s.Weight
	}
	total := p.TotalDemand(lists.UpTo(len(p.Operators)))
	size := make([]float64, len(p.Operators))
	var whole []int
	for i := range p.Operators {
		if !Whole(&p.Operators[i]) {
			continue
		}
		whole = append(whole, i)
		for d, demand := range p.Operators[i].Demand {
			if demand > 0 {
				size[i] += demand / total[d]
			}
		}
	}
	slices.SortStableFunc(whole, func(a, b int) int {
		return slices.Compare([]float64{traffic[b], size[b]}, []float64{traffic[a], size[a]})
	})
	return whole
}

// fewestNodes returns a number of nodes that every placement needs, for volume alone.
func fewestNodes(p *problem.Problem) int {
	fewest := 0
	for d, demand := range p.TotalDemand(lists.UpTo(len(p.Operators))) {
		room := func(n int) float64 { return p.Nodes[n].Free[d] + p.Slack(n, d) }
		fewest = max(fewest, lists.FewestReaching(lists.UpTo(len(p.Nodes)), demand, room))
	}
	return fewest
}
