package optimize

import (
	"cmp"
	"fmt"
	"maps"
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
	reuses  map[string]string // what each reused vertex stands for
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

// reader is a [Reader] in the job's own terms.
type reader struct {
	weight  float64
	parts   []part
	shuffle bool
}

func (w *World) newJob(q *query.Query, req Request) (*job, error) {
	j := &job{
		query: q, space: cmp.Or(q.Space, query.DefaultSpace),
		ran: map[string][]part{}, reuses: map[string]string{},
		held: map[string]bool{}, readers: map[string][]reader{}, frozen: map[string]bool{},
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
			j.reuses[op.Name], j.held[op.Name] = op.Reuses, held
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

// runningShape returns the shape that runs, if it still suits the query, else that
// as written.
func (j *job) runningShape() (query.Shape, query.Circuit) {
	if j.running != nil {
		shape := j.written.ShapeOf(*j.running)
		if circuit, err := j.written.Rewrite(shape); err == nil {
			return shape, circuit
		}
	}
	return query.Shape{}, j.written
}

// freeze keeps the shape of what is held, and of all that other queries read.
func (j *job) freeze() {
	shape, circuit := j.runningShape()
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

// writtenName returns the name of the vertex as written that x is, or is a step of.
func writtenName(x *query.Vertex) string { return cmp.Or(x.StepOf, x.Name) }

func (j *job) path(vertex string) string { return j.query.Name + "/" + vertex }

// weight returns the cost of carrying a stream over 1 ms.
func (j *job) weight(feed query.Feed) float64 { return j.objective.StreamWeight(feed.Rate) }

// admits reports whether the rules let an unpinned vertex on a node.
func (j *job) admits(x *query.Vertex, id int, n *Node) bool {
	open := n.Admission == Open || (n.Admission == RunningOnly && fractionOn(j.ran[x.Name], id) > 0)
	return open && !n.Endpoint && x.Operator.Accepts(n.Node)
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
