package dp

import (
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/mergetree"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// treeProblem states one aggregate of a placed plan.
type treeProblem struct {
	mergetree.Problem
	view     *snapshot.View
	residual *region.Residual
	plan     *logical.Plan
	vertex   int
	// ids holds those of the problem's nodes, ascending, and first and last those of each site.
	ids, first, last []int
}

// newTreeProblem returns the problem and its nodes' ids, or nil if there are too many sites.
func newTreeProblem(v *snapshot.View, r *region.Region, residual *region.Residual, plan *logical.Plan, vertex int) (*mergetree.Problem, []int) {
	t := &treeProblem{view: v, residual: residual, plan: plan, vertex: vertex}
	for _, representative := range r.Of(plan.Query) {
		t.ids = append(t.ids, r.Members(representative)...)
	}
	for _, shares := range plan.Shares {
		t.ids = append(t.ids, shares.Nodes()...)
	}
	t.ids = lists.SortedSet(t.ids)
	var sites []int
	if sites, t.first, t.last = v.NumberSites(t.ids); len(t.first) > region.MaxSites {
		return nil, nil
	}
	t.addNodes(sites)
	t.addEnds()
	t.addDistances()
	if v.Limited() {
		t.addLimits()
	}
	return &t.Problem, t.ids
}

func (t *treeProblem) node(id int) int {
	n, _ := slices.BinarySearch(t.ids, id)
	return n
}

func (t *treeProblem) addNodes(sites []int) {
	v, q, x := t.view, t.plan.Query, &t.plan.Circuit.Vertices[t.vertex]
	step := query.Vertex{Operator: x.Operator}
	// A step needs every resource in proportion to what it reads. The last needs only cpu so.
	demand, input := v.Demand(x.Demand), x.InputRate()
	cpu, others := make([]float64, len(demand)), slices.Clone(demand)
	for d, dimension := range v.Dimensions {
		if dimension.Resource == query.CPU {
			cpu[d], others[d] = demand[d], 0
		}
	}
	separated := t.separation()
	t.Output, t.Root = x.Rate, t.node(t.plan.Shares[t.vertex][0].Node)
	t.Nodes = make([]mergetree.Node, len(t.ids))
	for n, id := range t.ids {
		node := mergetree.Node{Site: sites[n], Room: -1, RootRoom: -1, Price: t.residual.Price(id), Load: cost.Load(v, q.Space, 1, id)}
		left, allowed := t.residual.Left(id), q.Admits(v, &step, id) && !separated(id)
		if allowed {
			node.Room = input * float64(snapshot.FitIn(demand, left))
		}
		if n == t.Root || (allowed && x.Pin == "") {
			if snapshot.FitIn(others, left).Holds(1) {
				node.RootRoom = input * float64(snapshot.FitIn(cpu, left))
			} else if n == t.Root {
				node.RootRoom = 0
			}
		}
		if n == t.Root && x.Pin != "" {
			node.Load = 0
		}
		t.Nodes[n] = node
	}
}

// separation returns the test of whether an apart rule keeps the aggregate off a node.
func (t *treeProblem) separation() func(id int) bool {
	taken := map[*query.Operator]map[string]bool{} // the domains, by the operator whose rule it is
	for _, pair := range t.plan.Circuit.Apart() {
		if k := slices.Index(pair[:], t.vertex); k >= 0 {
			rule := t.plan.Circuit.Vertices[pair[0]].Operator
			if taken[rule] == nil {
				taken[rule] = map[string]bool{}
			}
			for _, s := range t.plan.Shares[pair[1-k]] {
				taken[rule][rule.Domain(t.view.Node(s.Node).Node)] = true
			}
		}
	}
	return func(id int) bool {
		for rule, domains := range taken {
			if domains[rule.Domain(t.view.Node(id).Node)] {
				return true
			}
		}
		return false
	}
}

// addEnds takes an input that is split to come from its first node.
func (t *treeProblem) addEnds() {
	c, x := t.plan.Circuit, &t.plan.Circuit.Vertices[t.vertex]
	before, after := make([]float64, len(c.Vertices)), make([]float64, len(c.Vertices))
	if t.MaxDelayMs = t.view.MaxDelayMs(t.plan.Query.Query); t.MaxDelayMs < cost.Infinite {
		before, after = t.plan.Delays(t.view)
	}
	for _, feed := range x.Inputs {
		from := c.Index(feed.From)
		t.Inputs = append(t.Inputs, mergetree.End{Node: t.node(t.plan.Shares[from][0].Node), Rate: feed.Rate, DelayMs: before[from]})
	}
	read := func(shares snapshot.Shares, rate, delayMs float64) {
		for _, s := range shares {
			t.Readers = append(t.Readers, mergetree.End{Node: t.node(s.Node), Rate: s.Fraction * rate, DelayMs: delayMs})
		}
	}
	for i, y := range t.plan.Own() {
		for _, feed := range y.Inputs {
			if feed.From == x.Name {
				read(t.plan.Shares[i], feed.Rate, after[i])
			}
		}
	}
}

func (t *treeProblem) addDistances() {
	for _, from := range t.first {
		t.Cost = append(t.Cost, cost.UnitFlows(t.view, t.plan.Query.Space, from, t.last, nil))
		if t.MaxDelayMs < cost.Infinite {
			row := make([]float64, len(t.last))
			for b, to := range t.last {
				row[b] = t.view.Hop(from, to).DelayMs()
			}
			t.DelayMs = append(t.DelayMs, row)
		}
	}
}

func (t *treeProblem) addLimits() {
	numbers := map[query.Limit]int{}
	number := func(limit query.Limit, room float64) int {
		if _, known := numbers[limit]; !known {
			numbers[limit], t.Free = len(t.Free), append(t.Free, max(0, room-t.residual.Sent(limit)))
		}
		return numbers[limit]
	}
	for n, id := range t.ids {
		for limit, room := range t.view.OwnLimits(id) {
			switch node := &t.Nodes[n]; limit.Kind {
			case query.PortIn:
				node.In = append(node.In, number(limit, room))
			case query.PortOut:
				node.Out = append(node.Out, number(limit, room))
			default:
				number(limit, room)
			}
		}
	}
	between := make([][][]int, len(t.first)) // most pairs are never tried
	for sites := range t.view.Topology.Links {
		for limit, room := range t.view.Topology.Limits(query.Node{Name: sites[0]}, query.Node{Name: sites[1]}) {
			number(limit, room)
		}
	}
	t.Between = func(from, to int) []int {
		if between[from] == nil {
			between[from] = make([][]int, len(t.first))
		}
		if between[from][to] == nil {
			between[from][to] = []int{}
			for limit := range t.view.Limits(t.first[from], t.last[to]) {
				if !limit.IsPort() {
					between[from][to] = append(between[from][to], numbers[limit])
				}
			}
		}
		return between[from][to]
	}
}
