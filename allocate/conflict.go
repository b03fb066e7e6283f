package allocate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// verdictWork is the work allowed for proving that a whole problem has no
	// solution, and trialWork that for each variation of it.
	verdictWork, trialWork = 50_000, 4_000
	// mostTrimmed is the most operators that are dropped in turn to find a conflict's core.
	mostTrimmed = 30
	// mostGrowth is the most by which a resource is multiplied to see if that would help.
	mostGrowth = 4
)

// conflict explains a problem that only a search shows to have no solution: which
// operators collide, and what would let them fit. It returns "" without a proof.
func (p *Problem) conflict() string {
	q := p.costless()
	if !errors.Is(q.try(verdictWork), ErrInfeasible) {
		return ""
	}
	if cause := q.bottleneck(); cause != "" {
		return cause
	}
	q.Limits, q.DelayLimits = nil, nil
	core := slices.Clone(lists.Filter(lists.UpTo(len(q.Operators)), func(i int) bool { return !q.Operators[i].IsFixed() }))
	for k := len(core) - 1; k >= 0 && len(core) <= mostTrimmed; k-- {
		if smaller := q.excusing(core[k]); errors.Is(smaller.try(trialWork), ErrInfeasible) {
			q, core = smaller, slices.Delete(core, k, k+1)
		}
	}
	cause := p.core().OperatorNames(core) + problem.Agree(len(core), " has no valid placement", " cannot all be placed together")
	if len(core) == 0 {
		cause = "the operators that must stay where they are cannot exchange their streams"
	}
	if remedies := q.remedies(core); remedies != nil {
		cause += ": there would be a placement " + strings.Join(remedies, ", or ")
	}
	return cause
}

func (p *Problem) try(work int64) error {
	_, err := Builtin{}.Solve(context.Background(), p, Options{Work: work})
	return err
}

// clone returns a copy whose nodes, operators, streams and rules may be changed, but
// not the lists inside those.
func (p *Problem) clone() *Problem {
	q := *p
	q.Nodes, q.Operators, q.Streams, q.Apart = slices.Clone(p.Nodes), slices.Clone(p.Operators), slices.Clone(p.Streams), slices.Clone(p.Apart)
	return &q
}

// costless returns the problem with no costs, so that a solve ends at its first solution.
func (p *Problem) costless() *Problem {
	q := p.clone()
	q.Egress, q.Limits = nil, p.core().WithoutAmpleLimits().Limits
	for n := range q.Nodes {
		q.Nodes[n].Price, q.Nodes[n].PriceIn = 0, nil
	}
	for i := range q.Operators {
		q.Operators[i].Cost, q.Operators[i].Running = nil, nil
	}
	for s := range q.Streams {
		q.Streams[s].Weight = 0
	}
	return q
}

// excusing returns the problem with an operator that needs nothing and obeys no rule.
func (p *Problem) excusing(i int) *Problem {
	q := p.clone()
	q.Operators[i] = Operator{Name: q.Operators[i].Name, Demand: make([]float64, len(q.Dimensions))}
	q.Streams = slices.DeleteFunc(q.Streams, func(s Stream) bool { return s.From == i || s.To == i })
	q.Apart = slices.DeleteFunc(q.Apart, func(rule Apart) bool { return rule.A == i || rule.B == i })
	q.Nestings = lists.Filter(q.Nestings, func(n Nesting) bool { return n.Light != i && n.Heavy != i })
	return q
}

// remedies lists the single changes that would give the problem a solution.
func (p *Problem) remedies(core []int) []string {
	var remedies []string
	try := func(remedy string, change func(q *Problem)) {
		q := p.clone()
		if change(q); q.try(trialWork) == nil {
			remedies = append(remedies, remedy)
		}
	}
	for d, dimension := range p.Dimensions {
		first := slices.IndexFunc(p.Dimensions, func(other Dimension) bool { return other.Resource == dimension.Resource })
		if first != d {
			continue
		}
		if growth, ok := p.growthNeeded(dimension.Resource); ok {
			remedies = append(remedies, fmt.Sprintf("with %d%% more %s free on each node", growth, dimension.Resource))
		}
	}
	if whole := lists.Filter(core, func(i int) bool { return !p.Operators[i].Split }); len(whole) > 0 {
		try("if "+p.core().OperatorNames(whole)+" could be split", func(q *Problem) { q.unlimit(whole) })
	}
	if limited := lists.Filter(core, func(i int) bool { return p.Operators[i].Split && p.Operators[i].MaxNodes > 0 }); len(limited) > 0 {
		try("without max_nodes on "+p.core().OperatorNames(limited), func(q *Problem) { q.unlimit(limited) })
	}
	if len(p.Apart) > 0 {
		try("without the apart rules", func(q *Problem) { q.Apart = nil })
	}
	if slices.ContainsFunc(p.RTT, func(rtts []float64) bool { return slices.Contains(rtts, math.Inf(1)) }) {
		try("if all nodes could reach each other", func(q *Problem) { q.Streams = nil })
	}
	return remedies
}

func (p *Problem) unlimit(operators []int) {
	for _, i := range operators {
		p.Operators[i].Split, p.Operators[i].MaxNodes = true, 0
	}
}

// growthNeeded returns the percentage more of a resource with which a solution is found.
func (p *Problem) growthNeeded(resource string) (percent int, ok bool) {
	fitsWith := func(percent int) bool {
		q := p.clone()
		for n := range q.Nodes {
			q.Nodes[n].Free = slices.Clone(q.Nodes[n].Free)
			for d, dimension := range q.Dimensions {
				if dimension.Resource == resource {
					q.Nodes[n].Free[d] *= 1 + float64(percent)/100
				}
			}
		}
		return q.try(trialWork) == nil
	}
	const most = 100 * (mostGrowth - 1)
	if !fitsWith(most) {
		return 0, false
	}
	return sort.Search(most, fitsWith), true
}
