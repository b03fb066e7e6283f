package query

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Checker checks placements against every rule. It takes only their choices on
// trust, and derives each rate and demand from the queries.
type Checker struct {
	Network Network
	// Room returns what the queries may use of a node in all; nil means [Node.Free].
	Room func(node string) Usage
	// Provider finds a query that is not being checked but whose operators may be
	// reused. It may be nil.
	Provider func(name string) (Query, Placement, bool)
	// Topology holds the limits of sites and links, and the calendar.
	Topology Topology
}

func nearlyEqual(a, b float64) bool {
	return math.Abs(a-b) <= Tolerance*max(1, math.Abs(a), math.Abs(b)) && !math.IsInf(a-b, 0)
}

// Check returns every violation of a rule by placements that are to run together.
func (c Checker) Check(queries []Query, placements []Placement) error {
	c.Topology.Calendar = c.Topology.Calendar.Or(queries)
	a := &checkRun{Checker: c, circuits: map[string]*placedCircuit{}}
	byName := map[string]Placement{}
	for _, p := range placements {
		byName[p.Name] = p
	}
	var whole []*placedCircuit
	for _, q := range queries {
		p, found := byName[q.Name]
		if !found {
			a.failf("%s is not placed", q.Name)
			continue
		}
		circuit, err := placeCircuit(q, p)
		if a.circuits[q.Name] = circuit; err != nil {
			a.failf("%s: %w", q.Name, err)
			continue
		}
		whole = append(whole, circuit)
	}
	if len(placements) > len(queries) {
		a.failf("there are %d placements for %d queries", len(placements), len(queries))
	}
	for _, circuit := range whole {
		for i := range circuit.Vertices {
			a.checkDemand(circuit, &circuit.Vertices[i])
			a.checkScaling(circuit, &circuit.Vertices[i])
		}
		for _, view := range a.views(circuit) {
			first := len(a.violations)
			a.checkCircuit(view)
			for k := first; view != circuit && k < len(a.violations); k++ {
				a.violations[k] = fmt.Errorf("in period %s, %w", view.period, a.violations[k])
			}
		}
	}
	a.checkCapacity(queries, whole)
	a.checkBandwidth(whole)
	return errors.Join(a.violations...)
}

// checkRun is one run of a checker.
type checkRun struct {
	Checker
	circuits   map[string]*placedCircuit // nil for one that does not match its query
	violations []error
}

func (a *checkRun) failf(format string, args ...any) {
	a.violations = append(a.violations, fmt.Errorf(format, args...))
}

// placedCircuit is a placement that has exactly its circuit's vertices and streams.
type placedCircuit struct {
	Circuit
	query      string
	maxDelayMs *float64
	// periods holds the query's. A view of the circuit in one period also names that.
	periods   []string
	period    string
	placement Placement
	placed    map[string]*PlacedOperator
	streams   map[[2]string]*Stream
}

func (c *placedCircuit) hold(p Placement) {
	c.placement, c.placed, c.streams = p, p.byName(), map[[2]string]*Stream{}
	for i, s := range p.Streams {
		c.streams[[2]string{s.From, s.To}] = &p.Streams[i]
	}
}

func placeCircuit(q Query, p Placement) (*placedCircuit, error) {
	written, err := q.Circuit()
	if err != nil {
		return nil, err
	}
	circuit, err := written.Rewrite(written.ShapeOf(p))
	if err != nil {
		return nil, err
	}
	c := &placedCircuit{Circuit: circuit, query: q.Name, maxDelayMs: q.MaxDelayMs, periods: q.Periods}
	c.hold(p)
	streams := 0
	for _, v := range circuit.Vertices {
		if op := c.placed[v.Name]; op == nil || op.StepOf != v.StepOf || op.CopyOf != v.CopyOf {
			return nil, fmt.Errorf("operator %s is missing", v.Name)
		}
		for _, feed := range v.Inputs {
			if streams++; c.streams[[2]string{feed.From, v.Name}] == nil {
				return nil, fmt.Errorf("stream %s -> %s is missing", feed.From, v.Name)
			}
		}
	}
	if len(p.Operators) != len(circuit.Vertices) || len(p.Streams) != streams {
		return nil, fmt.Errorf("it lists %d operators and %d streams, but the query has %d and %d",
			len(p.Operators), len(p.Streams), len(circuit.Vertices), streams)
	}
	return c, nil
}

func (c *placedCircuit) path(v *Vertex) string { return c.query + "/" + v.Name }

func (a *checkRun) checkCircuit(c *placedCircuit) {
	owners := make([]slotOwners, len(c.Vertices))
	for i := range c.Vertices {
		v := &c.Vertices[i]
		a.checkShares(c, v)
		owners[i] = a.checkSlots(c, v)
		for _, feed := range v.Inputs {
			a.checkStream(c, feed, v, owners)
		}
		if c.placed[v.Name].Reuses != "" {
			a.checkReuse(c, v)
		}
	}
	a.checkApart(c)
	a.checkDelay(c)
}

func (a *checkRun) checkShares(c *placedCircuit, v *Vertex) {
	shares, sum := c.placed[v.Name].Shares, 0.0
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		sum += shares[name]
		node, known := a.Network.Node(name)
		switch {
		case !known:
			a.failf("%s is on %s, which is not in the cluster", c.path(v), name)
		case shares[name] <= 0:
			a.failf("%s has a share of %g on %s", c.path(v), shares[name], name)
		case v.Pin != "" && name != v.Pin:
			a.failf("%s is on %s, but is pinned to %s", c.path(v), name, v.Pin)
		case node.Endpoint && v.Pin == "":
			a.failf("%s is on %s, an endpoint, to which it is not pinned", c.path(v), name)
		case !v.Operator.Accepts(node):
			a.failf("%s is on %s, which lacks a label that it requires", c.path(v), name)
		}
	}
	switch limit := v.Operator.MaxNodes; {
	case !nearlyEqual(sum, 1):
		a.failf("the shares of %s add up to %g", c.path(v), sum)
	case len(shares) > 1 && v.Operator.distribution() == Single:
		a.failf("%s is split, but its distribution is single", c.path(v))
	case limit > 0 && len(shares) > limit:
		a.failf("%s is on %d nodes, but its max_nodes is %d", c.path(v), len(shares), limit)
	}
}

// Accepts reports whether a node has every label that the operator requires.
func (op *Operator) Accepts(n Node) bool {
	for key, want := range op.Requires {
		if value, has := n.Labels[key]; !has || value != want {
			return false
		}
	}
	return true
}

// Domain returns what a node may not share with the nodes of operators that this
// one is apart from. Nodes that lack the ApartBy label are all in one domain,
// since nothing shows them to be apart.
func (op *Operator) Domain(n Node) string {
	if op.ApartBy == "" {
		return n.Name
	}
	return op.ApartBy + "=" + n.Labels[op.ApartBy]
}

// Apart returns the pairs of vertices, by index, that must be apart in the
// domains of the first one's operator.
func (c Circuit) Apart() [][2]int {
	if !slices.ContainsFunc(c.Vertices, func(v Vertex) bool { return len(v.Operator.Apart) > 0 }) {
		return nil
	}
	byOperator := map[string][]int{}
	for j := range c.Vertices {
		name := c.Vertices[j].Operator.Name
		byOperator[name] = append(byOperator[name], j)
	}
	var pairs [][2]int
	for i := range c.Vertices {
		for _, rival := range c.Vertices[i].Operator.Apart {
			for _, j := range byOperator[rival] {
				pairs = append(pairs, [2]int{i, j})
			}
		}
	}
	return pairs
}

func (a *checkRun) checkApart(c *placedCircuit) {
	for _, pair := range c.Apart() {
		v, rival := &c.Vertices[pair[0]], &c.Vertices[pair[1]]
		taken := map[string]bool{}
		for name := range c.placed[v.Name].Shares {
			node, _ := a.Network.Node(name)
			taken[v.Operator.Domain(node)] = true
		}
		for _, name := range slices.Sorted(maps.Keys(c.placed[rival.Name].Shares)) {
			if node, known := a.Network.Node(name); known && taken[v.Operator.Domain(node)] {
				a.failf("%s must be apart from %s, but both are in %s", c.path(v), rival.Name, v.Operator.Domain(node))
			}
		}
	}
}
