package relax

import "slices"

// maxDegree is the most neighbours that a body may have to be taken out of the
// equations. Beyond it the springs that replace it outgrow a dense matrix.
const maxDegree = 12

// mesh is the graph of the free bodies. Queries are nearly trees, so most bodies
// can be replaced, one at a time, by springs between their neighbours (the
// star-mesh transform). That takes linear time, and leaves a small core at most.
type mesh struct {
	// edgeOf gives the edge of each spring between two free bodies.
	edgeOf []int
	// links holds each body's neighbours; for a removed one, as they were then.
	links    [][]link
	removals []removal
	core     core

	stiffness []float64 // by edge
	anchors   []anchor  // by body
}

// link is an edge as seen from one end.
type link struct{ body, edge int }

// removal takes a body out. Fill holds the edge between each pair of its links.
type removal struct {
	body int
	fill []int
	// total is the stiffness of all that pulls on the body in the current solve.
	total float64
}

// anchor sums the springs from a body to fixed points.
type anchor struct {
	stiffness float64
	// moment is the sum of stiffness x position.
	moment vector
}

func (a *anchor) add(factor float64, b *anchor) {
	a.stiffness += factor * b.stiffness
	for d := range a.moment {
		a.moment[d] += factor * b.moment[d]
	}
}

func newMesh(fixed []bool, springs []Spring) mesh {
	m := mesh{
		edgeOf:  make([]int, len(springs)),
		links:   make([][]link, len(fixed)),
		anchors: make([]anchor, len(fixed)),
	}
	for i, spring := range springs {
		if !fixed[spring.A] && !fixed[spring.B] {
			m.edgeOf[i] = m.join(spring.A, spring.B)
		}
	}
	gone := slices.Clone(fixed)
	// The least connected go first, since they add the fewest edges.
	for degree := 1; degree <= maxDegree; degree++ {
		for body := range gone {
			m.removeFrom(body, degree, gone)
		}
	}
	m.core = newCore(gone)
	return m
}

// join returns the edge between a and b, which it adds if need be.
func (m *mesh) join(a, b int) int {
	if len(m.links[b]) < len(m.links[a]) {
		a, b = b, a
	}
	for _, l := range m.links[a] {
		if l.body == b {
			return l.edge
		}
	}
	edge := len(m.stiffness)
	m.stiffness = append(m.stiffness, 0)
	m.links[a] = append(m.links[a], link{b, edge})
	m.links[b] = append(m.links[b], link{a, edge})
	return edge
}

// removeFrom removes body if it has at most degree neighbours, and likewise each
// neighbour that this leaves with so few.
func (m *mesh) removeFrom(body, degree int, gone []bool) {
	links := m.links[body]
	if gone[body] || len(links) > degree {
		return
	}
	gone[body] = true
	r := removal{body: body}
	for i, l := range links {
		m.links[l.body] = slices.DeleteFunc(m.links[l.body], func(back link) bool { return back.body == body })
		for _, earlier := range links[:i] {
			r.fill = append(r.fill, m.join(l.body, earlier.body))
		}
	}
	m.removals = append(m.removals, r)
	for _, l := range links {
		m.removeFrom(l.body, degree, gone)
	}
}

// reduce hands each removed body's springs on to its neighbours.
func (m *mesh) reduce() {
	for i := range m.removals {
		r := &m.removals[i]
		links, fill := m.links[r.body], r.fill
		r.total = m.anchors[r.body].stiffness
		for _, l := range links {
			r.total += m.stiffness[l.edge]
		}
		for j, l := range links {
			part := m.stiffness[l.edge] / r.total
			m.anchors[l.body].add(part, &m.anchors[r.body])
			for k, earlier := range links[:j] {
				m.stiffness[fill[k]] += part * m.stiffness[earlier.edge]
			}
			fill = fill[j:]
		}
	}
}

// restore puts each removed body at the weighted mean of what pulls on it.
func (m *mesh) restore(at []vector) {
	for _, r := range slices.Backward(m.removals) {
		moment := m.anchors[r.body].moment
		for _, l := range m.links[r.body] {
			for d := range moment {
				moment[d] += m.stiffness[l.edge] * at[l.body][d]
			}
		}
		for d := range moment {
			at[r.body][d] = moment[d] / r.total
		}
	}
}

// work estimates the multiplications of one solve.
func (m *mesh) work() float64 {
	n := float64(len(m.core.bodies))
	return n*n*n/3 + float64(len(vector{})*(len(m.stiffness)+len(m.links)))
}
