package homogeneous

import "math"

// mostEnumerated is the number of operators beyond which linear programs are faster.
const mostEnumerated = 12

// enumerate solves a small problem of only whole operators without a linear
// program, and reports whether it did. It fills one server after another, and cuts
// all three symmetries: the next server takes the first operator that is left; it
// takes others in ascending order; and what is left is solved only once, however
// the earlier servers were filled. The last does not hold with free operators,
// which tie the servers together.
func (s *search) enumerate() bool {
	if s.whole < s.n || s.n > mostEnumerated {
		return false
	}
	e := enumeration{graph: s.graph, alone: s.serverCosts(), memo: make([]choice, 1<<s.n)}
	cost := e.best(below(s.n))
	s.spend(e.steps)
	var p placement
	for left := below(s.n); left != 0 && !math.IsInf(cost, 1); left &^= e.memo[left].server {
		content := make([]float64, s.n)
		for i := range e.memo[left].server.all() {
			content[i] = 1
		}
		p.Servers = append(p.Servers, s.renumbered(content))
	}
	if len(p.Servers) > s.servers {
		return false // The number of servers binds, which the memo does not know of.
	}
	if cost < s.cutoff() {
		p.Rest, p.Cost = make([]float64, s.n), cost*s.scale
		s.judge.Found(p)
	}
	s.prove(cost)
	return true
}

// serverCosts returns the cost of a server by its operators, or +Inf if they do not fit.
func (g *graph) serverCosts() []float64 {
	costs, load := make([]float64, 1<<g.n), make([]float64, g.dims)
	var extend func(held mask, from int)
	extend = func(held mask, from int) {
		for i := from; i < g.n; i++ {
			if g.load(load, set{held}); g.fits(load, bit(i)) && (i >= g.pinned || held == 0) {
				costs[held|bit(i)] = g.price + g.boundary(set{held | bit(i)})
				extend(held|bit(i), i+1)
			}
		}
	}
	for held := range costs {
		costs[held] = math.Inf(1)
	}
	extend(0, 0)
	return costs
}

type enumeration struct {
	*graph
	alone []float64
	// memo holds the best way to place each set of operators, once it is known.
	memo  []choice
	steps int
}

type choice struct {
	cost   float64
	server mask
}

// best returns the least cost of placing the operators in left.
func (e *enumeration) best(left mask) float64 {
	if left != 0 && e.memo[left].server == 0 {
		first := bit(left.first())
		e.memo[left] = choice{math.Inf(1), first}
		e.fill(left, first, left&^first)
	}
	return e.memo[left].cost
}

// fill tries server as the next one for left, and then with each of later added.
func (e *enumeration) fill(left, server, later mask) {
	e.steps += 4
	if math.IsInf(e.alone[server], 1) {
		return
	}
	if cost := e.alone[server] + e.best(left&^server); cost < e.memo[left].cost {
		e.memo[left] = choice{cost, server}
	}
	for ; later != 0; later &= later - 1 {
		e.fill(left, server|bit(later.first()), later&(later-1))
	}
}
