package optimize

import (
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// model is a draft stated as an allocation problem.
type model struct {
	allocate.Problem
	view  *view
	draft draft

	ids   []int       // the problem's nodes, ascending
	local map[int]int // their positions
	// operator and stream give positions in the problem, by design and vertex. A
	// vertex's streams are consecutive. One that reuses a vertex of the same draft
	// has that one's position.
	operator, stream [][]int
	byPath           map[string]int
	// firstReader is the position of the first stream to an outside reader.
	firstReader int

	// change is the draft's cost in moves that the problem does not hold.
	change float64
	// narrowed says that some candidates of the region were left out.
	narrowed bool
}

// choices holds candidates by design and vertex, one for each pool.
type choices [][][]int

// newModel states a draft over some nodes and those that it is tied to. Its
// operators may go to any of them, and its RTTs are left to [model.connect].
func (v *view) newModel(d draft, ids []int) *model {
	m := &model{view: v, draft: d, local: map[int]int{}, byPath: map[string]int{}, change: d.changeCost(v.region.request.Moves)}
	m.Dimensions = v.dimensions
	for _, design := range d {
		ids = append(ids, design.job.anchors...)
		for _, loan := range design.borrowed {
			if loan.lender.outside != nil {
				ids = append(ids, nodesOf(loan.parts())...)
			}
		}
	}
	m.ids = sortedSet(ids)
	for n, id := range m.ids {
		h := v.host(id)
		m.local[id], m.Nodes = n, append(m.Nodes, allocate.Node{Name: h.Name, Free: h.free, Price: h.price})
	}
	for _, design := range d {
		m.addDesign(design)
	}
	m.firstReader = len(m.Streams)
	for k, design := range d {
		for i := range design.circuit.Vertices {
			m.addReaders(design.job, &design.circuit.Vertices[i], m.operator[k][i])
		}
	}
	return m
}

func (m *model) addDesign(d *design) {
	vertices := d.circuit.Vertices
	operator, stream := make([]int, len(vertices)), make([]int, len(vertices))
	penalties := make([]float64, len(m.ids))
	for n, id := range m.ids {
		penalties[n] = m.view.host(id).penalty(d.job)
	}
	for i := range vertices {
		x := &vertices[i]
		if loan, borrowed := d.borrowed[x.Name]; borrowed {
			operator[i] = m.addLoan(x, loan)
			continue
		}
		operator[i], stream[i] = m.add(m.newOperator(d.job, x, penalties)), len(m.Streams)
		for _, feed := range x.Inputs {
			from := d.circuit.Index(feed.From)
			m.Streams = append(m.Streams, allocate.Stream{
				From: operator[from], To: operator[i], Weight: d.job.weight(feed), Routing: routing(&vertices[from], x),
			})
		}
	}
	domains := map[string][]int{"": nil}
	for _, pair := range d.circuit.Apart() {
		op := vertices[pair[0]].Operator
		if _, known := domains[op.ApartBy]; !known {
			domains[op.ApartBy] = m.domains(op)
		}
		m.Apart = append(m.Apart, allocate.Apart{A: operator[pair[0]], B: operator[pair[1]], Domain: domains[op.ApartBy]})
	}
	m.operator, m.stream = append(m.operator, operator), append(m.stream, stream)
}

func (m *model) add(op allocate.Operator) int {
	m.byPath[op.Name], m.Operators = len(m.Operators), append(m.Operators, op)
	return len(m.Operators) - 1
}

func (m *model) newOperator(j *job, x *query.Vertex, penalties []float64) allocate.Operator {
	op := allocate.Operator{
		Name: j.path(x.Name), Demand: m.view.demand(x), Split: x.Splits(), Keyed: x.Keyed(),
		Fixed: m.shares(m.view.fixed(j, x)), Running: m.shares(j.ran[x.Name]),
	}
	if op.Split {
		op.MaxNodes = x.Operator.MaxNodes
	}
	if moves := m.view.region.request.Moves; op.Running != nil {
		op.MoveCost, op.StartCost = moves.carry(x), moves.PerStart
	}
	if weight := j.entering(x); x.Pin == "" && weight > 0 && slices.ContainsFunc(penalties, func(ms float64) bool { return ms != 0 }) {
		op.Cost = make([]float64, len(penalties))
		addScaled(op.Cost, penalties, weight)
	}
	return op
}

// addLoan returns the operator that a reused vertex stands for. One outside the
// request is fixed, and takes no room since it has its own.
func (m *model) addLoan(x *query.Vertex, l loan) int {
	i, known := m.byPath[l.origin]
	if !known {
		return m.add(m.outsider(l.origin, l.parts(), x.Keyed()))
	}
	if op, limit := &m.Operators[i], x.Operator.MaxNodes; op.Split && limit > 0 && (op.MaxNodes == 0 || limit < op.MaxNodes) {
		op.MaxNodes = limit
	}
	return i
}

func (m *model) outsider(name string, parts []part, keyed bool) allocate.Operator {
	return allocate.Operator{Name: name, Demand: make([]float64, len(m.Dimensions)), Split: len(parts) > 1, Keyed: keyed, Fixed: m.shares(parts)}
}

func (m *model) addReaders(j *job, x *query.Vertex, from int) {
	for _, r := range j.readers[x.Name] {
		if len(r.parts) == 0 {
			continue
		}
		stream := allocate.Stream{From: from, To: m.add(m.outsider("a reader of "+j.path(x.Name), r.parts, false)), Weight: r.weight}
		if r.shuffle {
			stream.Routing = allocate.Shuffle
		}
		m.Streams = append(m.Streams, stream)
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

// domains numbers the nodes by what an operator may not share with its rivals.
func (m *model) domains(op *query.Operator) []int {
	numbers, domains := map[string]int{}, make([]int, len(m.ids))
	for n, id := range m.ids {
		name := op.Domain(m.view.node(id).Node)
		if _, known := numbers[name]; !known {
			numbers[name] = len(numbers)
		}
		domains[n] = numbers[name]
	}
	return domains
}

// shares returns the parts that are on the problem's nodes; nil if there are none.
func (m *model) shares(parts []part) []allocate.Share {
	var shares []allocate.Share
	for _, p := range parts {
		if n, present := m.local[p.node]; present {
			shares = append(shares, allocate.Share{Node: n, Fraction: p.fraction, Slots: p.slots})
		}
	}
	return shares
}

// startFrom lays shares, by design and vertex, out by operator.
func (m *model) startFrom(parts [][][]part) [][]allocate.Share {
	start := make([][]allocate.Share, len(m.Operators))
	for k, design := range parts {
		for i := range design {
			if op := m.operator[k][i]; start[op] == nil {
				start[op] = m.shares(design[i])
			}
		}
	}
	for i := range m.Operators {
		if fixed := m.Operators[i].Fixed; fixed != nil {
			start[i] = fixed
		}
	}
	return start
}

// connect gives the problem its RTTs, or reports that there are too many sites.
func (m *model) connect() bool {
	var first []int // a node at each site
	siteNumbers, t := map[int]int{}, m.view.world.atlas
	if m.view.measured.RTT != nil {
		t = nil // measurements tell apart the nodes of a site
	}
	for n, id := range m.ids {
		site := id
		if t != nil {
			site = t.siteOf[id]
		}
		if _, known := siteNumbers[site]; !known {
			siteNumbers[site], first = len(first), append(first, id)
		}
		m.Nodes[n].Site = siteNumbers[site]
	}
	if len(first) > largestGrid {
		for n := range m.Nodes {
			m.Nodes[n].Site = 0
		}
		m.RTT = [][]float64{{0}}
		return false
	}
	m.RTT = make([][]float64, len(first))
	for a, id := range first {
		m.RTT[a] = make([]float64, len(first))
		for b, other := range first[:a] {
			m.RTT[a][b] = m.view.rtt(id, other)
			m.RTT[b][a] = m.RTT[a][b]
		}
		if t != nil {
			m.RTT[a][a], _ = t.rtt(t.siteOf[id], t.siteOf[id])
		}
	}
	return true
}
