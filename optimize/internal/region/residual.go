package region

import (
	"maps"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Residual is the capacity that the plans placed so far leave of each node and link.
type Residual struct {
	view   *snapshot.View
	region *Region
	left   map[int][]float64       // of the nodes in use
	sent   map[query.Limit]float64 // bytes per second through each limit
}

// Residual returns what some plans leave.
func (r *Region) Residual(v *snapshot.View, plans ...*logical.Plan) *Residual {
	residual := &Residual{view: v, region: r, left: map[int][]float64{}, sent: map[query.Limit]float64{}}
	for _, p := range plans {
		residual.Add(p)
	}
	return residual
}

// Add takes the room of a plan's own vertices, if it is placed.
func (r *Residual) Add(p *logical.Plan) { r.add(p, -1) }

// Without returns what is left once all of a placed plan is added, except for one vertex and
// its streams.
func (r *Residual) Without(p *logical.Plan, vertex int) *Residual {
	next := &Residual{view: r.view, region: r.region, left: map[int][]float64{}, sent: maps.Clone(r.sent)}
	for id, left := range r.left {
		next.left[id] = slices.Clone(left)
	}
	next.add(p, vertex)
	return next
}

func (r *Residual) add(p *logical.Plan, except int) {
	if p.Shares == nil {
		return
	}
	for i, x := range p.Own() {
		for _, s := range p.Shares[i] {
			if i != except && (x.Demand != nil || !r.region.Pinned[s.Node]) {
				r.Take(s.Node, x.Demand, s.Fraction)
			}
		}
	}
	for limit, use := range linkUses(r.view, p, except) {
		r.sent[limit] += use.Rate
	}
}

// Sent returns the bytes per second that go through a limit.
func (r *Residual) Sent(limit query.Limit) float64 { return r.sent[limit] }

// Take uses up a fraction of a demand on a node.
func (r *Residual) Take(id int, demand query.Usage, fraction float64) {
	if _, used := r.left[id]; !used {
		r.left[id] = slices.Clone(r.view.Free(id))
	}
	lists.AddScaled(r.left[id], r.view.Demand(demand), -fraction)
}

// Left returns a node's room by dimension, which is negative where it is overfull.
func (r *Residual) Left(id int) []float64 {
	if left, used := r.left[id]; used {
		return left
	}
	return r.view.Free(id)
}

// Fit returns how many times a demand fits on a node.
func (r *Residual) Fit(demand []float64, id int) snapshot.Fit {
	if len(r.region.Members(id)) > 1 {
		return snapshot.FitIn(demand, r.view.Free(id)) // another member has room
	}
	return snapshot.FitIn(demand, r.Left(id))
}

// Price returns what it would add to use a node.
func (r *Residual) Price(id int) float64 {
	price := r.view.Price(id)
	if price == 0 || r.region.Pinned[id] {
		return 0
	}
	if _, used := r.left[id]; used {
		return 0
	}
	return price
}

// Misfits counts a placed plan's own vertices that are on a node without room for them,
// and the limits on flows that it exceeds.
func (r *Residual) Misfits(p *logical.Plan) int {
	if p.Shares == nil {
		return 0
	}
	count := len(r.Exceeded(p))
	if p.SlowStreams(r.view) != nil {
		count++
	}
	for i, x := range p.Own() {
		if !r.Fit(r.view.Demand(x.Demand), p.Shares[i][0].Node).Takes(x) {
			count++
		}
	}
	return count
}

// Estimate returns what a placed plan would add to the cost, moves included.
func (r *Residual) Estimate(p *logical.Plan, moves cost.Moves) float64 {
	if p.Shares == nil {
		return cost.Infinite
	}
	q, streams, sum := p.Query, p.Streams(), moves.Change(p)
	var hosts []int
	for i, x := range p.Own() {
		// A stream within the plan counts at its reader alone.
		paid := slices.Concat(lists.Filter(streams[i], func(s logical.Stream) bool { return s.Inbound }), q.Readers[x.Name])
		for _, s := range p.Shares[i] {
			hosts, sum = append(hosts, s.Node), sum+s.Fraction*cost.Vertex(r.view, q, x, paid, s.Node).Total()
			if q.Fixed(x) == nil {
				sum += moves.Onto(x, q.Ran[x.Name], s.Node)
			}
		}
	}
	return sum + lists.Sum(lists.SortedSet(hosts), r.Price)
}
