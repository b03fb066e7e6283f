package homogeneous

import "math"

const (
	// trickle is the flow below which an edge counts as full, or an operator as balanced.
	trickle = 1e-13
	// sweeps is the number of levelling passes beyond which they cost more than they spare.
	sweeps = 2
	// overshoot is above the 0.5 that would level an edge exactly, which spreads surplus faster.
	overshoot = 0.75
)

// cutter finds minimum cuts. Flow runs from operators that are worth more than
// their slope to those that are worth less.
type cutter struct {
	*graph
	queue []int32
	// visits describe the search forest, by position in the queue.
	visits []visit
	// lift is what turns each operator's slope into its surplus.
	lift  [maxOperators]float64
	steps int
}

type visit struct {
	parent int
	edge   int32
	// room is what the arc from the parent can carry, in the direction of sign.
	room, sign float64
	// own is what the operator can absorb, and total what its subtree can.
	own, total float64
}

// minimise raises the certificate's bound to the true minimum, and returns the
// smallest set that has it. It gives up with false once the bound passes enough.
func (k *cutter) minimise(c *certificate, worth []float64, in, out mask, enough float64) (set, bool) {
	for range sweeps {
		k.level(c, worth, in, out)
		if k.lowerBound(c, worth, in, out) >= enough {
			return set{}, false
		}
	}
	for {
		reached, roots, open := k.grow(c, worth, in, out)
		if !open {
			return reached, true
		}
		k.push(c, roots)
		if k.lowerBound(c, worth, in, out) >= enough {
			return set{}, false
		}
	}
}

// grow searches breadth first from the operators with flow to spare, which are the
// forest's roots, and reports whether it reached any that can absorb some.
func (k *cutter) grow(c *certificate, worth []float64, in, out mask) (reached set, roots int, open bool) {
	queue, visits := k.queue[:0], k.visits[:0]
	for i, slope := range c.slope {
		spare := worth[i] - slope
		if i < k.whole && out.has(i) {
			continue
		} else if i < k.whole && in.has(i) {
			spare = math.Inf(1)
		}
		if spare > trickle {
			reached.add(i)
			queue, visits = append(queue, int32(i)), append(visits, visit{room: spare})
		}
	}
	roots = len(queue)
	for at := 0; at < len(queue); at++ {
		if math.IsInf(visits[at].own, 1) {
			continue
		}
		for _, a := range k.arcs[queue[at]] {
			to := int(a.to)
			if reached.has(to) {
				continue
			}
			room := a.half - a.sign*c.flow[a.edge]
			if room <= trickle {
				continue
			}
			own := c.slope[to] - worth[to]
			if to < k.whole && out.has(to) {
				own = math.Inf(1)
			} else if own <= trickle {
				own = 0
			}
			open = open || own > 0
			reached.add(to)
			queue, visits = append(queue, a.to), append(visits, visit{parent: at, edge: a.edge, room: room, sign: a.sign, own: own, total: own})
		}
	}
	k.queue, k.visits = queue, visits
	k.steps += 2*k.n + 8*len(queue)
	return reached, roots, open
}

// push sends the most flow that the forest can carry.
func (k *cutter) push(c *certificate, roots int) {
	visits := k.visits
	for at := len(visits) - 1; at >= 0; at-- {
		v := &visits[at]
		if v.room < v.total {
			v.total = v.room
		}
		if at >= roots {
			visits[v.parent].total += v.total
		}
	}
	// From here on, total is what an operator has left to pass on.
	for at := roots; at < len(visits); at++ {
		v := &visits[at]
		parent := &visits[v.parent]
		if parent.total < v.total {
			v.total = parent.total
		}
		if v.total <= 0 {
			continue
		}
		parent.total -= v.total
		c.flow[v.edge] += v.sign * v.total
		c.slope[k.queue[v.parent]] += v.total
		c.slope[k.queue[at]] -= v.total
		if v.total -= v.own; v.total < 0 {
			v.total = 0
		}
	}
}

// level evens out the surplus across each edge in turn. That never lowers the
// bound, is much cheaper than a search, and leaves a certificate with a margin
// at most operators, which outlasts changes of price.
func (k *cutter) level(c *certificate, worth []float64, in, out mask) {
	// far stands for infinity, and is beyond any sum of scaled weights.
	const far = 1e9
	lift := &k.lift
	for i, w := range worth {
		lift[i] = -w
	}
	for i := range in.all() {
		lift[i] = -far
	}
	for i := range out.all() {
		lift[i] = far
	}
	slope, flow := c.slope, c.flow[:len(k.edges)]
	for id, e := range k.edges {
		a, b := slope[e.a], slope[e.b]
		f := flow[id] + overshoot*(b+lift[e.b]-a-lift[e.a])
		f = max(min(f, e.half), -e.half)
		change := f - flow[id]
		flow[id], slope[e.a], slope[e.b] = f, a+change, b-change
	}
	k.steps += 2 * len(k.edges)
}
