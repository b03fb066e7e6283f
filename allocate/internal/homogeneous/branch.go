package homogeneous

import (
	"math"

	"github.com/settle/settle/internal/lists"
)

// integral is the distance from a whole number that counts as rounding.
const integral = 1e-7

// used calls visit with each generated column in the master's solution.
func (m *master) used(visit func(c *column, amount float64)) {
	for k, column := range m.Basis {
		if column >= m.fixed && m.Value[k] > trickle {
			visit(m.generated[column-m.fixed], m.Value[k])
		}
	}
}

// serverCount returns the number of servers in the master's solution.
func (m *master) serverCount() float64 {
	count := 0.0
	m.used(func(c *column, amount float64) {
		if c.whole != 0 {
			count += amount
		}
	})
	for k, column := range m.Basis {
		if column == m.merged {
			count += m.Value[k]
		}
	}
	return count
}

// affinity returns how much of the master's solution has whole operators a and b,
// with a before b, on one server.
func (m *master) affinity() [][]float64 {
	together := lists.Matrix(m.whole, m.whole)
	m.used(func(c *column, amount float64) {
		for k, a := range c.entries {
			for _, b := range c.entries[k+1:] {
				if b.Row >= m.whole {
					break
				}
				together[a.Row][b.Row] += amount * min(a.Value, b.Value)
			}
		}
	})
	return together
}

// branch splits n so as to exclude the master's solution, the more promising child
// first. It returns nil if that solution is a placement.
func (w *worker) branch(n *node) []*node {
	if count := w.master.serverCount(); math.Abs(count-math.Round(count)) > integral {
		more, fewer := n.child(), n.child()
		more.least, fewer.most = int(math.Ceil(count)), int(count)
		return []*node{more, fewer}
	}
	first, second, best := -1, -1, 0.0
	together := w.master.affinity()
	for a, row := range together {
		for b, part := range row {
			doubt := min(part, 1-part)
			if score := doubt * (w.master.reach[a] + w.master.reach[b]); doubt > integral && score > best {
				first, second, best = a, b, score
			}
		}
	}
	if first < 0 {
		return nil
	}
	joined, parted := n.child(), n.child()
	joined.join(first, second)
	parted.part(n.together[first], n.together[second])
	return []*node{joined, parted}
}

// reportPlacement reports the master's solution if it is a placement, and says whether it is.
func (w *worker) reportPlacement(n *node) bool {
	if w.branch(n) != nil {
		return false
	}
	if w.master.Objective() >= w.search.cutoff() {
		return true
	}
	contents := make([][]float64, w.whole+1) // By leader, and last the merged server.
	contents[w.whole] = make([]float64, w.n)
	w.master.used(func(c *column, amount float64) {
		at := min(c.whole.first(), w.whole)
		if at < w.whole && amount <= integral {
			return
		}
		if contents[at] == nil {
			contents[at] = make([]float64, w.n)
		}
		for _, e := range c.entries {
			if e.Row < w.n {
				contents[at][e.Row] += amount * e.Value
			}
		}
	})
	p := placement{RestServers: int(math.Round(w.master.serverCount()))}
	for _, content := range contents[:w.whole] {
		if content != nil {
			p.RestServers--
		}
	}
	if p.RestServers == 0 {
		// What is left has no size, so the master counts no server for it, and it adds no traffic to another.
		lists.AddScaled(contents[0], contents[w.whole], 1)
		clear(contents[w.whole])
	}
	p.Rest = w.renumbered(contents[w.whole])
	for _, content := range contents[:w.whole] {
		if content != nil {
			p.Servers = append(p.Servers, w.renumbered(content))
		}
	}
	w.search.offer(p, w.master.Objective())
	return true
}
