// Package model states a set of logical plans as an [allocate.Problem], and turns a
// solution back into a checked [query.Plan].
package model

import (
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Builder makes the models of one request.
type Builder struct {
	View   *snapshot.View
	Region *region.Region
	Moves  cost.Moves
}

// Model is a set of plans stated as an allocation problem.
type Model struct {
	allocate.Problem
	Set logical.Set
	// IDs holds the id of each of the problem's nodes, ascending.
	IDs []int
	// Change is the set's cost in moves that the problem does not hold.
	Change float64
	// Narrowed says that some candidates of the region were left out.
	Narrowed bool
	// Approximate says that the problem's costs are not quite the plans', so that a
	// solver's bound is none.
	Approximate bool

	builder Builder
	local   map[int]int // positions in IDs
	// operator gives positions in the problem, by plan and vertex. A vertex that reuses
	// another of the set has that one's position.
	operator [][]int
	byPath   map[string]int
	// inputs holds the streams into each operator, in the order of its vertex's.
	inputs [][]int
	// readers holds the streams to queries outside the request.
	readers []readerStream
	// spaces holds each stream's cost space, and jitterWeight stands in for all of theirs.
	spaces       []*snapshot.Space
	jitterWeight float64
}

type readerStream struct {
	position int
	// plan and vertex give the position of its sender in the set.
	plan, vertex int
	logical.Stream
}

// newModel states a set over some nodes and those that it is tied to. Its operators may
// go to any of them, and the network is left to [Model.Connect].
func (b Builder) newModel(set logical.Set, ids []int) *Model {
	m := &Model{builder: b, Set: set, local: map[int]int{}, Change: b.Moves.Change(set...)}
	m.Dimensions = b.View.Dimensions
	for _, p := range set {
		ids = append(ids, p.Query.Anchors...)
		for _, binding := range p.Reused {
			if binding.External != nil {
				ids = append(ids, binding.Shares.Nodes()...)
			}
		}
	}
	m.IDs = lists.SortedSet(ids)
	for n, id := range m.IDs {
		m.local[id], m.Nodes = n, append(m.Nodes, allocate.Node{Name: b.View.Node(id).Name, Free: b.View.Free(id), Price: b.View.Price(id)})
	}
	vertices := 0
	for _, p := range set {
		vertices += len(p.Circuit.Vertices)
	}
	m.Operators, m.byPath = make([]allocate.Operator, 0, vertices), make(map[string]int, vertices)
	loads := map[*snapshot.Space][]float64{}
	for _, p := range set {
		space := p.Query.Space
		if _, known := loads[space]; !known {
			loads[space] = m.loadCosts(space)
		}
		m.addPlan(p, loads[space])
	}
	for k, p := range set {
		for i := range p.Circuit.Vertices {
			m.addReaders(k, i)
		}
	}
	return m
}

// Operator returns the one that stands for vertex i of plan k.
func (m *Model) Operator(k, i int) *allocate.Operator { return &m.Operators[m.operator[k][i]] }

// loadCosts returns what load adds to 1 byte per second into each node; nil if nothing.
func (m *Model) loadCosts(space *snapshot.Space) []float64 {
	costs := make([]float64, len(m.IDs))
	for n, id := range m.IDs {
		costs[n] = cost.Load(m.builder.View, space, 1, id)
	}
	if !slices.ContainsFunc(costs, func(c float64) bool { return c != 0 }) {
		return nil
	}
	return costs
}

func (m *Model) addPlan(p *logical.Plan, loads []float64) {
	vertices := p.Circuit.Vertices
	operator := make([]int, len(vertices))
	for i := range vertices {
		x := &vertices[i]
		if binding, reused := p.Reused[x.Name]; reused {
			operator[i] = m.addReused(x, binding)
			continue
		}
		operator[i] = m.add(m.newOperator(p.Query, x, loads))
		for _, feed := range x.Inputs {
			from := p.Circuit.Index(feed.From)
			m.addStream(p.Query.Space, feed.Rate, operator[from], operator[i], routing(&vertices[from], x))
		}
	}
	domains := map[string][]int{"": nil}
	for _, pair := range p.Circuit.Apart() {
		op := vertices[pair[0]].Operator
		if _, known := domains[op.ApartBy]; !known {
			domains[op.ApartBy] = m.domains(op)
		}
		m.Apart = append(m.Apart, allocate.Apart{A: operator[pair[0]], B: operator[pair[1]], Domain: domains[op.ApartBy]})
	}
	m.operator = append(m.operator, operator)
}

func (m *Model) add(op allocate.Operator) int {
	m.byPath[op.Name], m.Operators, m.inputs = len(m.Operators), append(m.Operators, op), append(m.inputs, nil)
	return len(m.Operators) - 1
}

func (m *Model) addStream(space *snapshot.Space, rate float64, from, to int, routing allocate.Routing) {
	m.inputs[to], m.spaces = append(m.inputs[to], len(m.Streams)), append(m.spaces, space)
	m.Streams = append(m.Streams, allocate.Stream{From: from, To: to, Weight: space.StreamWeight(rate), Rate: rate, Routing: routing})
}

func (m *Model) newOperator(q *logical.Query, x *query.Vertex, loads []float64) allocate.Operator {
	op := allocate.Operator{
		Name: q.Path(x.Name), Demand: m.builder.View.Demand(x.Demand), Split: x.Splits(), Keyed: x.Keyed(),
		Fixed: m.shares(q.Fixed(x)), Running: m.shares(q.Ran[x.Name]),
	}
	if op.Split {
		op.MaxNodes = x.Operator.MaxNodes
	}
	if op.Running != nil {
		op.MoveCost, op.StartCost = m.builder.Moves.HandOver(x), m.builder.Moves.PerStart
	}
	if rate := x.InputRate(); x.Pin == "" && rate > 0 && loads != nil {
		op.Cost = make([]float64, len(loads))
		lists.AddScaled(op.Cost, loads, rate)
	}
	return op
}

// addReused returns the operator that a reused vertex stands for.
func (m *Model) addReused(x *query.Vertex, binding logical.Binding) int {
	i, known := m.byPath[binding.Origin]
	if !known {
		return m.addExternal(binding.Origin, binding.Shares, x.Keyed())
	}
	if op, limit := &m.Operators[i], x.Operator.MaxNodes; op.Split && limit > 0 && (op.MaxNodes == 0 || limit < op.MaxNodes) {
		op.MaxNodes = limit
	}
	return i
}

// addExternal adds an operator of a query outside the request. It is fixed, and takes no
// room since it has its own.
func (m *Model) addExternal(name string, shares snapshot.Shares, keyed bool) int {
	return m.add(allocate.Operator{Name: name, Demand: make([]float64, len(m.Dimensions)), Split: len(shares) > 1, Keyed: keyed, Fixed: m.shares(shares)})
}

func (m *Model) addReaders(k, i int) {
	q, x := m.Set[k].Query, &m.Set[k].Circuit.Vertices[i]
	for _, s := range q.Readers[x.Name] {
		if len(s.Peer) == 0 {
			continue
		}
		routing := allocate.Chosen
		if s.Shuffle {
			routing = allocate.Shuffle
		}
		m.readers = append(m.readers, readerStream{len(m.Streams), k, i, s})
		m.addStream(s.Space, s.Rate, m.operator[k][i], m.addExternal("a reader of "+q.Path(x.Name), s.Peer, false), routing)
	}
}

func routing(from, to *query.Vertex) allocate.Routing {
	switch {
	case to.Shuffles(from):
		return allocate.Shuffle
	case to.Keyed():
		return allocate.Aligned
	}
	return allocate.Chosen
}

// domains numbers the nodes by what an operator may not share with those that it is apart from.
func (m *Model) domains(op *query.Operator) []int {
	numbers, domains := map[string]int{}, make([]int, len(m.IDs))
	for n, id := range m.IDs {
		name := op.Domain(m.builder.View.Node(id).Node)
		if _, known := numbers[name]; !known {
			numbers[name] = len(numbers)
		}
		domains[n] = numbers[name]
	}
	return domains
}

// shares returns those that are on the problem's nodes, by position; nil if there are none.
func (m *Model) shares(byID snapshot.Shares) []allocate.Share {
	var shares []allocate.Share
	for _, s := range byID {
		if n, present := m.local[s.Node]; present {
			s.Node = n
			shares = append(shares, s)
		}
	}
	return shares
}
