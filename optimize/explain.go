package optimize

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

const (
	// An explanation lists this many alternatives for an operator, and shapes for
	// a query; more would bury the answer.
	shownAlternatives, shownShapes = 3, 5
	// runnerUpWork is the solver's work on each shape that lost.
	runnerUpWork = 20_000
)

// explainer answers questions about one placement.
type explainer struct {
	*view
	job       *job
	placement query.Placement
	design    *design
	links     [][]link
	// others is what the request's other queries use, and ledger what all do.
	others map[string]query.Usage
	ledger *ledger
}

// Explain says why one of the request's queries is placed as in p, which is from
// the latest plan or is running. If node is not empty, it says for each operator
// why it is not there; otherwise it lists the next best nodes.
func (r *Region) Explain(m Measurements, p query.Placement, node string) (query.Explanation, error) {
	k := slices.IndexFunc(r.jobs, func(j *job) bool { return j.query.Name == p.Name })
	if k < 0 {
		return query.Explanation{}, fmt.Errorf("the query %s is not in the request", p.Name)
	}
	if _, known := r.world.ids[node]; !known && node != "" {
		return query.Explanation{}, fmt.Errorf("the node %s is not in the cluster", node)
	}
	e := r.view(m).newExplainer(r.jobs[k], p)
	explanation := query.Explanation{Query: p.Name, Space: e.job.space, Cost: p.Cost, RunnersUp: e.runnersUp()}
	if cost := p.Price(*e.job.query, e.job.objective, e.view).Total(); cost < never {
		explanation.Cost = cost
	}
	ideals := e.ideals(e.job, e.design.circuit)
	for i := range e.design.circuit.Vertices {
		explanation.Operators = append(explanation.Operators, e.operator(i, ideals[i], node))
	}
	return explanation, nil
}

func (v *view) newExplainer(j *job, p query.Placement) *explainer {
	e := &explainer{view: v, job: j, placement: p, ledger: v.newLedger()}
	neighbours := v.region.last
	if neighbours == nil {
		neighbours = v.region.request.Running
	}
	e.others = demands(filter(neighbours, func(other query.Placement) bool { return other.Name != p.Name }))
	for name, usage := range e.others {
		if id, known := v.world.ids[name]; known {
			e.ledger.used[id] = v.demand(&query.Vertex{Demand: usage})
		}
	}
	shape := j.written.ShapeOf(p)
	if _, err := j.written.Rewrite(shape); err != nil {
		shape = j.kept // the query has changed since
	}
	e.design = j.design(shape)
	e.design.borrowed, e.design.parts = map[string]loan{}, make([][]part, len(e.design.circuit.Vertices))
	for _, op := range p.Operators {
		if i := e.design.circuit.Index(op.Name); i >= 0 {
			if e.design.parts[i] = v.world.parts(op.Shares, nil); op.Reuses != "" {
				e.design.borrowed[op.Name] = loan{origin: op.Reuses}
			}
		}
	}
	e.ledger.add(e.design)
	e.links = e.design.links()
	return e
}

func (e *explainer) operator(i int, ideal vector, asked string) query.OperatorExplanation {
	x, parts := &e.design.circuit.Vertices[i], e.design.parts[i]
	out := query.OperatorExplanation{Name: x.Name, Pinned: x.Pin != "", Shares: map[string]float64{}}
	for _, op := range e.placement.Operators {
		if op.Name == x.Name {
			maps.Copy(out.Shares, op.Shares)
		}
	}
	if asked != "" {
		out.Alternatives = []query.Alternative{e.alternative(i, e.world.ids[asked])}
	}
	if out.Pinned {
		return out
	}
	away := func(id int) float64 { return e.point(id).Distance(ideal) }
	for _, p := range parts {
		out.MappingErrorMs += p.fraction * away(p.node)
	}
	candidates := slices.Clone(e.candidates(e.job, x))
	distances := map[int]float64{}
	for _, id := range candidates {
		distances[id] = away(id)
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
	out.Ideal, out.Region = ideal[:], e.world.names(candidates)
	if _, borrowed := e.design.borrowed[x.Name]; asked == "" && !borrowed {
		out.Alternatives = e.nextBest(i, candidates)
	}
	return out
}

// runnersUp solves other shapes of the query in the room that the other queries
// leave, and returns those that fit.
func (e *explainer) runnersUp() []query.RunnerUp {
	alone := *e.region
	alone.jobs, alone.paid = []*job{e.job}, maps.Clone(e.region.paid)
	alone.request.Queries, alone.request.Moves = []query.Query{*e.job.query}, MoveCost{}
	m := Measurements{Nodes: slices.Clone(e.measured.Nodes), RTT: e.measured.RTT}
	for name, usage := range e.others {
		if id, known := e.world.ids[name]; known {
			node := *e.node(id)
			node.Room = e.host(id).room.Plus(-1, usage)
			m.Nodes, alone.paid[id] = append(m.Nodes, node), true
		}
	}
	s := newSearch(context.Background(), alone.view(m), allocate.Builtin{}, allocate.Options{})
	var found []query.RunnerUp
	for _, d := range s.rivals(e.design) {
		if cost, fits := s.costOf(d); fits {
			name := d.String()
			if len(e.design.borrowed) > 0 {
				name += ", with no reuse"
			}
			found = append(found, query.RunnerUp{Shape: name, Cost: cost})
		}
	}
	slices.SortStableFunc(found, func(a, b query.RunnerUp) int { return cmp.Compare(a.Cost, b.Cost) })
	return found[:min(len(found), shownShapes)]
}

// rivals returns the most promising designs of the search's one job, other than
// the chosen one.
func (s *search) rivals(chosen *design) []draft {
	j := chosen.job
	drafts, few := s.everyDraft()
	if !few {
		drafts = []draft{s.draft(anyShape, noReuse), s.draft(asGiven, noReuse), s.draft(lightest, noReuse)}
		for k, step := range chosen.shape.Steps {
			if !j.frozen[step.Of] && k < fewShapes {
				fewer := query.Shape{Orders: chosen.shape.Orders, Steps: slices.Delete(slices.Clone(chosen.shape.Steps), k, k+1)}
				drafts = append(drafts, draft{j.design(fewer)})
			}
		}
	}
	costs := map[*design]float64{}
	seen := map[string]bool{chosen.String(): true}
	var rivals []draft
	for _, d := range drafts {
		if !seen[d.String()] {
			d = s.resketch(d)
			seen[d.String()], costs[d[0]], rivals = true, s.estimate(d[0], style{ledger: s.newLedger()}), append(rivals, d)
		}
	}
	slices.SortStableFunc(rivals, func(a, b draft) int { return cmp.Compare(costs[a[0]], costs[b[0]]) })
	return rivals[:min(len(rivals), 2*shownShapes)]
}

// costOf returns the cost, without node prices, of a one-job draft's best placement.
func (s *search) costOf(d draft) (cost float64, fits bool) {
	e := &entrant{draft: d}
	s.best, _ = s.complete(d)
	e.keep(s.best)
	s.opts.Work = runnerUpWork
	if _, s.floor = s.relaxed(d, asGiven, MoveCost{}); s.contest([]*entrant{e}, shortlistSeats) != nil || s.best == nil {
		return 0, false
	}
	plan, err := s.best.plan()
	if err != nil {
		return 0, false
	}
	return plan.Queries[0].Cost, true
}
