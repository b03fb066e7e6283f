package optimize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	// links holds each vertex's streams, and readers those of them to other queries.
	links, readers [][]link
	// others is what the request's other queries use, and ledger what all do.
	others map[string]query.Usage
	ledger *ledger
}

// Explain says why one of the request's queries is placed as in p, which is from
// the latest plan or is running. If node is not empty, it says for each operator
// why it is not there; otherwise it lists the next best nodes.
func (r *Region) Explain(m Measurements, p query.Placement, node string) (query.Explanation, error) {
	if !r.plans(p.Name) {
		return query.Explanation{}, fmt.Errorf("the query %s is not in the request", p.Name)
	}
	if _, known := r.world.ids[node]; !known && node != "" {
		return query.Explanation{}, fmt.Errorf("the node %s is not in the cluster", node)
	}
	e := r.view(m).newExplainer(r.planned[p.Name], p)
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

// WhyNot says, for a query that has no placement, what keeps each of its operators off a
// node even if it came alone. An operator, if given, narrows that. An unknown node gets
// no answer.
func (w *World) WhyNot(q query.Query, operator, node string) []string {
	r := w.emptyRegion(Request{Queries: []query.Query{q}})
	id, known := w.ids[node]
	if !known || r.addJobs() != nil {
		return nil
	}
	e := r.view(Measurements{}).newExplainer(r.jobs[0], query.Placement{Name: q.Name})
	var reasons []string
	for i, x := range e.design.circuit.Vertices {
		if operator != "" && operator != x.Operator.Name {
			continue
		}
		if rules := e.forbids(i, id); rules != "" {
			reasons = append(reasons, fmt.Sprintf("not all of %s can run on %s: %s", e.job.path(x.Name), node, rules))
		} else {
			reasons = append(reasons, fmt.Sprintf("%s alone could run on %s", e.job.path(x.Name), node))
		}
	}
	return reasons
}

func (v *view) newExplainer(j *job, p query.Placement) *explainer {
	e := &explainer{view: v, job: j, placement: p, ledger: v.newLedger()}
	neighbours := v.region.last
	if neighbours == nil {
		neighbours = v.region.request.Running
	}
	e.others = query.Demands(filter(neighbours, func(other query.Placement) bool { return other.Name != p.Name }))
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
	e.links, e.readers = e.design.links(), make([][]link, len(e.design.parts))
	for i, x := range e.design.circuit.Vertices {
		for _, r := range j.readers[x.Name] {
			e.readers[i] = append(e.readers[i], link{r.weight, r.parts})
		}
	}
	for _, other := range neighbours {
		e.addBorrower(other)
	}
	return e
}

// addBorrower links the job's vertices to those that read them in another placement.
func (e *explainer) addBorrower(p query.Placement) {
	borrower := e.region.planned[p.Name]
	placed := map[string]query.PlacedOperator{}
	for _, op := range p.Operators {
		placed[op.Name] = op
	}
	for _, s := range p.Streams {
		name, ours := strings.CutPrefix(placed[s.From].Reuses, e.job.path(""))
		if i := e.design.circuit.Index(name); ours && i >= 0 && borrower != nil && placed[s.To].Reuses == "" {
			l := link{borrower.objective.StreamWeight(s.Rate), e.world.parts(placed[s.To].Shares, nil)}
			e.links[i], e.readers[i] = append(e.links[i], l), append(e.readers[i], l)
		}
	}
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
