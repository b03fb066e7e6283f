package optimize

import (
	"slices"

	"github.com/settle/settle/query"
)

// style says what a sketch may do and what it charges for.
type style struct {
	rewrite rewriting
	// ledger holds what the jobs sketched earlier have taken. Where it is nil the
	// sketch charges only what no plan can avoid, so that its cost is a lower bound.
	ledger *ledger
	moves  MoveCost
	// hurry limits each vertex to a few nodes, since time is running out.
	hurry bool
}

// rewriting says which shapes a sketch chooses from.
type rewriting int

const (
	asGiven  rewriting = iota
	anyShape           // the cheapest
	lightest           // steps of two inputs and the most selective filter first, which need least of one node
)

// sketch places a design by dynamic programming, with every vertex whole on one
// node and blind to the others' demand. On a tree that is exact. A vertex with
// several readers passes an equal part of its cost to each, which gives a bound.
type sketch struct {
	*view
	style
	job     *job
	seed    *design
	grid    *grid
	prices  []float64 // by seat: paid by a vertex whose reader is elsewhere
	stay    []float64 // scratch space for carry, by seat
	central []int     // the grid's nodes as centralFirst orders them

	tables  []table  // by vertex of the seed
	readers []int    // how many streams leave each vertex
	pulls   [][]pull // those streams, once their readers have a seat

	// ignoreRoom is for a second try, where no node has room.
	ignoreRoom bool
	// partial says that some candidates were left out, so that cost is no bound.
	partial bool
	// The answer: the rewrites added to the seed's, and each vertex's node.
	shape query.Shape
	at    map[string]int
}

// table holds the least cost of producing a stream at each of some seats.
type table struct {
	seats []int
	cost  []float64
	// reused holds the shares of a reused vertex, which has no seats.
	reused []part
}

// pull is a stream to a reader whose seat is chosen.
type pull struct {
	seat   int
	weight float64
}

// outline is the result of a sketch.
type outline struct {
	*design
	// cost is a lower bound if the style asked for one and partial is false.
	cost    float64
	partial bool
}

func (v *view) sketch(seed *design, st style) outline {
	s := v.newSketch(seed, st)
	cost := s.solve()
	if cost == never && st.ledger != nil {
		s = v.newSketch(seed, st)
		s.ignoreRoom = true
		cost = s.solve()
	}
	if cost == never {
		return outline{seed, never, s.partial}
	}
	d := *seed
	if len(s.shape.Steps)+len(s.shape.Orders) > 0 {
		d = *s.job.design(merged(seed.shape, s.shape))
		d.borrowed, d.frozen = seed.borrowed, seed.frozen
	}
	d.parts = make([][]part, len(d.circuit.Vertices))
	for i := range d.parts {
		x := &d.circuit.Vertices[i]
		if loan, borrowed := d.borrowed[x.Name]; borrowed {
			d.parts[i] = loan.parts()
		} else if d.parts[i] = v.fixed(s.job, x); d.parts[i] == nil {
			d.parts[i] = []part{{node: s.at[x.Name], fraction: 1}}
		}
	}
	return outline{&d, cost, s.partial}
}

func (v *view) newSketch(seed *design, st style) *sketch {
	n := len(seed.circuit.Vertices)
	s := &sketch{
		view: v, style: st, job: seed.job, seed: seed, grid: v.grid(seed.job), at: make(map[string]int, n),
		tables: make([]table, n), readers: make([]int, n), pulls: make([][]pull, n),
	}
	s.prices, s.stay = make([]float64, len(s.grid.ids)), filled(len(s.grid.ids), never)
	if st.ledger != nil {
		for seat, id := range s.grid.ids {
			s.prices[seat] = st.ledger.price(id)
		}
	}
	for _, x := range seed.circuit.Vertices {
		for _, feed := range x.Inputs {
			if _, borrowed := seed.borrowed[x.Name]; !borrowed {
				s.readers[seed.circuit.Index(feed.From)]++
			}
		}
	}
	return s
}

// solve fills the tables from the sources on, and then chooses seats from the sinks back.
func (s *sketch) solve() float64 {
	vertices := s.seed.circuit.Vertices
	chainAt, inChain := map[string][]string{}, map[string]bool{}
	if s.rewrite != asGiven {
		for _, chain := range s.job.chains(s.seed.frozen) {
			chainAt[chain[len(chain)-1]] = chain
			for _, name := range chain {
				inChain[name] = true
			}
		}
	}
	// Each of these records the choices behind one entry of its vertex's table.
	choose := make([]func(entry int), len(vertices))
	for i := range vertices {
		x := &vertices[i]
		loan, borrowed := s.seed.borrowed[x.Name]
		switch {
		case borrowed:
			s.tables[i].reused = loan.parts()
		case chainAt[x.Name] != nil:
			s.tables[i], choose[i] = s.order(chainAt[x.Name])
		case inChain[x.Name]:
		case s.rewrite != asGiven && !s.seed.frozen[writtenName(x)] && x.Merge() != nil:
			s.tables[i], choose[i] = s.split(x)
		default:
			s.tables[i], choose[i] = s.place(x)
		}
	}
	var cost float64
	for i := range slices.Backward(vertices) {
		if choose[i] == nil {
			continue
		}
		entry, least := s.pick(s.tables[i], s.pulls[i])
		if least == never {
			return s.deadEnd()
		}
		if s.readers[i] == 0 {
			cost += least
		}
		choose[i](entry)
	}
	return cost
}

// deadEnd gives up. Where readers of one vertex chose seats that no node reaches
// together a placement may still exist, so the result is no bound.
func (s *sketch) deadEnd() float64 {
	s.partial = true
	return never
}

// place returns the table of a vertex that is not rewritten.
func (s *sketch) place(x *query.Vertex) (table, func(entry int)) {
	t := s.seats(x, rigid).table
	for _, feed := range x.Inputs {
		addScaled(t.cost, s.deliver(feed, t.seats), 1)
	}
	if x.Pin == "" {
		addScaled(t.cost, s.penalties(t.seats), s.job.entering(x))
	}
	return t, func(entry int) { s.settle(x.Name, t.seats[entry], x.Inputs) }
}

// settle puts a vertex on a seat, and draws some of the seed's streams to it.
func (s *sketch) settle(name string, seat int, feeds []query.Feed) {
	s.at[name] = s.grid.ids[seat]
	s.draw(feeds, seat)
}

func (s *sketch) draw(feeds []query.Feed, seat int) {
	for _, feed := range feeds {
		from := s.seed.circuit.Index(feed.From)
		s.pulls[from] = append(s.pulls[from], pull{seat, s.job.weight(feed)})
	}
}

// deliver returns the least cost of having one of the seed's streams at each seat.
func (s *sketch) deliver(feed query.Feed, to []int) []float64 {
	from, weight := s.seed.circuit.Index(feed.From), s.job.weight(feed)
	t := s.tables[from]
	if t.reused == nil {
		return s.carry(t, 1/float64(s.readers[from]), weight, to)
	}
	cost := make([]float64, len(to))
	for k, seat := range to {
		cost[k] = s.reach(s.grid.ids[seat], t.reused, weight)
	}
	return cost
}

// reach returns the cost of a stream between a node and fixed shares. For a bound
// it takes the nearest, since a split vertex could match each share with its own.
func (s *sketch) reach(id int, parts []part, weight float64) float64 {
	if s.ledger == nil {
		return carried(weight, s.leastRTT(id, parts))
	}
	return carried(weight, s.meanRTT(id, parts))
}

// carry returns, for each seat of to, the least cost of producing a stream, of
// which a portion counts, and sending it there. Sketches spend their time here.
func (s *sketch) carry(from table, portion, weight float64, to []int) []float64 {
	least := filled(len(to), never)
	for k, seat := range from.seats {
		if from.cost[k] == never {
			continue
		}
		s.stay[seat] = portion * from.cost[k]
		cost, row := portion*(from.cost[k]+s.prices[seat]), s.grid.row(seat)
		for i, target := range to {
			// No weight over an endless distance is NaN, which is never less.
			if c := cost + weight*row[target]; c < least[i] {
				least[i] = c
			}
		}
	}
	for i, target := range to {
		least[i] = min(least[i], s.stay[target])
	}
	for _, seat := range from.seats {
		s.stay[seat] = never
	}
	return least
}

// pick returns the entry of a table that serves some readers best, and its cost.
func (s *sketch) pick(t table, pulls []pull) (entry int, least float64) {
	least = never
	for k, seat := range t.seats {
		cost, price := t.cost[k], s.prices[seat]
		for _, p := range pulls {
			if cost += carried(p.weight, s.grid.row(p.seat)[seat]); p.seat == seat {
				price = 0
			}
		}
		// Among equals, a node that is in use anyway saves its price.
		if cost += price; cheaper(cost, least) || (cost <= least && s.inUse(seat, pulls) && !s.inUse(t.seats[entry], pulls)) {
			entry, least = k, cost
		}
	}
	return entry, least
}

func (s *sketch) inUse(seat int, pulls []pull) bool {
	return s.region.pinned[s.grid.ids[seat]] || slices.ContainsFunc(pulls, func(p pull) bool { return p.seat == seat })
}

// cheaper reports whether a is less than b by more than rounding.
func cheaper(a, b float64) bool { return a < b*(1-1e-12) }
