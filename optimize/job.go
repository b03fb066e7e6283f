package optimize

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// job is one query of a request, with all that the request says about it.
type job struct {
	query     *query.Query
	space     string
	objective query.Objective
	written   query.Circuit

	// running is nil for a new query. The maps below are by vertex name.
	running *query.Placement
	ran     map[string][]part // its own shares, on the nodes that are still there
	held    map[string]bool
	readers map[string][]reader

	// kept is the part of the running shape that must stay, and frozen names the
	// vertices as written that may not be rewritten further.
	kept   query.Shape
	frozen map[string]bool

	// anchors are the nodes that it is tied to: by pins, running shares, readers
	// and services.
	anchors, pins []int
	// nodes lists the region's candidates, one for each pool, ascending. If near is
	// not nil, it narrows them for each vertex as written.
	nodes []int
	near  map[string][]int

	sharing
}

// part is a share on a node, by id.
type part struct {
	node     int
	fraction float64
	slots    []query.SlotRange
}

// reader is a [Reader] in the job's own terms.
type reader struct {
	weight  float64
	parts   []part
	shuffle bool
}

func (w *World) newJob(q *query.Query, req Request) (*job, error) {
	j := &job{
		query: q, space: cmp.Or(q.Space, query.DefaultSpace),
		ran: map[string][]part{}, held: map[string]bool{}, readers: map[string][]reader{}, frozen: map[string]bool{},
	}
	var known bool
	if j.objective, known = w.spaces[j.space]; !known {
		return nil, fmt.Errorf("query %s: the cost space %q is not defined; define it under spaces, or use one of %s",
			q.Name, j.space, strings.Join(slices.Sorted(maps.Keys(w.spaces)), ", "))
	}
	var err error
	if j.written, err = q.Circuit(); err != nil {
		return nil, err
	}
	for i := range j.written.Vertices {
		if id, known := w.ids[j.written.Vertices[i].Pin]; known {
			j.anchors, j.pins = append(j.anchors, id), append(j.pins, id)
		}
	}
	if i := slices.IndexFunc(req.Running, func(p query.Placement) bool { return p.Name == q.Name }); i >= 0 {
		j.run(w, &req.Running[i], req.Hold)
	}
	for _, r := range req.Readers {
		if name, ours := strings.CutPrefix(r.Of, q.Name+"/"); ours {
			parts := normalised(w.parts(r.Shares, nil))
			j.readers[name] = append(j.readers[name], reader{j.objective.StreamWeight(r.Rate), parts, r.Shuffle})
			j.anchors = append(j.anchors, nodesOf(parts)...)
		}
	}
	j.freeze()
	return j, nil
}

// run records where the query runs now.
func (j *job) run(w *World, running *query.Placement, hold []string) {
	j.running = running
	for _, op := range running.Operators {
		parts := w.parts(op.Shares, op.Slots)
		x := j.written.Vertex(cmp.Or(op.StepOf, op.Name))
		if x == nil {
			continue
		}
		held := slices.Contains(hold, j.path(op.Name))
		if op.Reuses != "" {
			j.held[op.Name] = held
			continue
		}
		j.ran[op.Name] = parts
		j.anchors = append(j.anchors, nodesOf(parts)...)
		j.held[op.Name] = held && isWhole(parts) && w.obeys(x.Operator, op.StepOf == "", parts)
	}
}

// obeys reports whether running shares still meet their operator's own rules,
// which a changed query may have tightened.
func (w *World) obeys(op *query.Operator, pinApplies bool, parts []part) bool {
	single := cmp.Or(op.Distribution, query.Single) == query.Single
	if len(parts) > 1 && (single || (op.MaxNodes > 0 && len(parts) > op.MaxNodes)) {
		return false
	}
	return !slices.ContainsFunc(parts, func(p part) bool {
		node := w.nodes[p.node].Node
		return !op.Accepts(node) || (pinApplies && op.Node != "" && op.Node != node.Name)
	})
}

// runningShape returns the shape that runs, and whether it still suits the query.
func (j *job) runningShape() (query.Shape, query.Circuit, bool) {
	if j.running != nil {
		shape := j.written.ShapeOf(*j.running)
		if circuit, err := j.written.Rewrite(shape); err == nil {
			return shape, circuit, true
		}
	}
	return query.Shape{}, j.written, false
}

// freeze keeps the shape of what is held, and of all that other queries read.
func (j *job) freeze() {
	shape, circuit, _ := j.runningShape()
	j.lent = map[string]bool{}
	for _, x := range slices.Backward(circuit.Vertices) {
		if j.lent[x.Name] || j.readers[x.Name] != nil {
			j.lent[x.Name] = true
			for _, feed := range x.Inputs {
				j.lent[feed.From] = true
			}
		}
		if j.lent[x.Name] || j.held[x.Name] {
			j.frozen[writtenName(&x)] = true
		}
	}
	j.kept = restrict(shape, j.frozen)
	for _, order := range j.kept.Orders {
		for _, name := range order {
			j.frozen[name] = true
		}
	}
}

// restrict returns the rewrites of a shape that touch any of some vertices.
func restrict(shape query.Shape, vertices map[string]bool) query.Shape {
	return query.Shape{
		Steps: filter(shape.Steps, func(s query.Step) bool { return vertices[s.Of] }),
		Orders: filter(shape.Orders, func(order []string) bool {
			return slices.ContainsFunc(order, func(name string) bool { return vertices[name] })
		}),
	}
}

// writtenName returns the name of the vertex as written that x is, or is a step of.
func writtenName(x *query.Vertex) string { return cmp.Or(x.StepOf, x.Name) }

func (j *job) path(vertex string) string { return j.query.Name + "/" + vertex }

// weight returns the cost of carrying a stream over 1 ms.
func (j *job) weight(feed query.Feed) float64 { return j.objective.StreamWeight(feed.Rate) }

// admits reports whether the rules let an unpinned vertex on a node.
func (j *job) admits(x *query.Vertex, id int, n *Node) bool {
	open := n.Admission == Open || (n.Admission == RunningOnly && fractionOn(j.ran[x.Name], id) > 0)
	return open && x.Operator.Accepts(n.Node)
}

// candidates returns the region's nodes that the rules allow for an unpinned vertex.
func (v *view) candidates(j *job, x *query.Vertex) []int {
	nodes := j.nodes
	if j.near != nil {
		nodes = j.near[writtenName(x)]
	}
	return filter(nodes, func(id int) bool { return j.admits(x, id, v.node(id)) })
}

// fixed returns the shares of a vertex that is pinned or held, else nil.
func (v *view) fixed(j *job, x *query.Vertex) []part {
	if j.held[x.Name] && len(j.ran[x.Name]) > 0 {
		return j.ran[x.Name]
	}
	if id, known := v.world.ids[x.Pin]; known && x.Pin != "" {
		return []part{{node: id, fraction: 1}}
	}
	return nil
}

// parts returns the shares that are on known nodes, by ascending id.
func (w *World) parts(shares map[string]float64, slots map[string][]query.SlotRange) []part {
	var parts []part
	for name, fraction := range shares {
		if id, known := w.ids[name]; known && fraction > 0 {
			parts = append(parts, part{id, fraction, slots[name]})
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return a.node - b.node })
	return parts
}

func total(parts []part) float64 {
	var sum float64
	for _, p := range parts {
		sum += p.fraction
	}
	return sum
}

func isWhole(parts []part) bool { return math.Abs(total(parts)-1) < 1e-6 }

func normalised(parts []part) []part {
	sum := total(parts)
	for i := range parts {
		parts[i].fraction /= sum
	}
	return parts
}

func fractionOn(parts []part, id int) float64 {
	for _, p := range parts {
		if p.node == id {
			return p.fraction
		}
	}
	return 0
}

func nodesOf(parts []part) []int {
	ids := make([]int, len(parts))
	for i, p := range parts {
		ids[i] = p.node
	}
	return ids
}

// filter returns the items to keep. The result may share memory with items.
func filter[T any](items []T, keep func(T) bool) []T {
	first := slices.IndexFunc(items, func(item T) bool { return !keep(item) })
	if first < 0 {
		return slices.Clip(items)
	}
	kept := slices.Clone(items[:first])
	for _, item := range items[first+1:] {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
