package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/query"
)

// exceeded words each limit on bandwidth or delay that moving the whole of a vertex to a
// node would break, or break by more.
func (e *Explainer) exceeded(i, id int) []string {
	v, most := e.view, e.view.MaxDelayMs(e.query.Query)
	if len(e.placement.Operators) == 0 || (!v.Limited() && most == cost.Infinite) {
		return nil
	}
	const megabyte = 1e6
	var rules []string
	moved := e.moved(i, id)
	for _, use := range v.Topology.LinkUses([]query.Placement{moved}, v.Network()) {
		left := max(0, use.Capacity-e.others.Links[use.Limit])
		if query.Exceeds(use.Rate, max(left, e.own.Links[use.Limit])) {
			rules = append(rules, fmt.Sprintf("%s has %.4g MB/s left for the query, and %.4g MB/s is needed", use.Limit, left/megabyte, use.Rate/megabyte))
		}
	}
	if path := moved.SlowestPath(v.Network()); query.Exceeds(path.DelayMs, max(most, e.placement.SlowestPath(v.Network()).DelayMs)) {
		rules = append(rules, fmt.Sprintf("the path %s would take %.4g ms, and max_delay is %.4g ms", path, path.DelayMs, most))
	}
	return rules
}

// moved returns the placement as it would be with a vertex on a node, in all periods.
func (e *Explainer) moved(i, id int) query.Placement {
	p, name, node := e.placement, e.plan.Circuit.Vertices[i].Name, e.view.Node(id).Name
	p.Operators, p.Streams = slices.Clone(p.Operators), slices.Clone(p.Streams)
	for k := range p.Operators {
		if op := &p.Operators[k]; op.Name == name {
			op.Shares, op.SharesByPeriod = map[string]float64{node: 1}, nil
		}
	}
	for k, s := range p.Streams {
		if s.From != name && s.To != name {
			continue
		}
		redirected := func(flows []query.Flow) []query.Flow {
			flows = slices.Clone(flows)
			for f := range flows {
				if s.From == name {
					flows[f].From = node
				} else {
					flows[f].To = node
				}
			}
			return flows
		}
		p.Streams[k].Flows, p.Streams[k].FlowsByPeriod = redirected(s.Flows), maps.Clone(s.FlowsByPeriod)
		for period, flows := range s.FlowsByPeriod {
			p.Streams[k].FlowsByPeriod[period] = redirected(flows)
		}
	}
	return p
}

// limitedBy plans the query alone with no limit on bandwidth or delay. If that is cheaper
// and breaks one, it says which.
func (e *Explainer) limitedBy(alone search.Request) string {
	if !alone.LimitsFlows() {
		return ""
	}
	present, err := alone.Complete(logical.Set{e.plan})
	if err != nil {
		return ""
	}
	best, broken := search.WithoutLimits(context.Background(), alone)
	if broken == nil || cost.Meets(present.Total(), best.Total()) {
		return ""
	}
	return fmt.Sprintf("in a placement that costs %.4g less, %v", present.Total()-best.Total(), broken)
}
