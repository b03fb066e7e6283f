package relax

import (
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/settle/settle/costspace"
)

// inertia ties each body of the core to where it is, by this part of its
// stiffness. Without it, rounding makes the matrix singular where stiff springs
// hang from faint ones.
const inertia = 1e-12

// core holds the bodies that are too well connected to remove. Their equations
// are a weighted graph Laplacian, with one right-hand side for each dimension.
type core struct {
	bodies    []int
	row       []int // by body
	laplacian *mat.SymDense
	moments   *mat.Dense
}

func newCore(gone []bool) core {
	c := core{row: make([]int, len(gone))}
	for body := range gone {
		if !gone[body] {
			c.row[body] = len(c.bodies)
			c.bodies = append(c.bodies, body)
		}
	}
	if n := len(c.bodies); n > 0 {
		c.laplacian, c.moments = mat.NewSymDense(n, nil), mat.NewDense(n, costspace.Dimensions, nil)
	}
	return c
}

// solveCore moves the core's bodies to rest, once the mesh is reduced.
func (m *mesh) solveCore(at []vector) {
	c := &m.core
	if len(c.bodies) == 0 {
		return
	}
	c.laplacian.Zero()
	for i, body := range c.bodies {
		held, linked := m.anchors[body], 0.0
		for _, l := range m.links[body] {
			linked += m.stiffness[l.edge]
			c.laplacian.SetSym(i, c.row[l.body], -m.stiffness[l.edge])
		}
		held.add(inertia*linked, &anchor{1, at[body]})
		c.laplacian.SetSym(i, i, held.stiffness+linked)
		c.moments.SetRow(i, held.moment[:])
	}
	// LAPACK is called directly because mat.Cholesky also estimates the condition
	// number, and refuses the wide range of stiffnesses that is normal here.
	factor, definite := lapack64.Potrf(c.laplacian.RawSymmetric())
	if !definite {
		return // only a pin that is not finite gets here
	}
	lapack64.Potrs(factor, c.moments.RawMatrix())
	for i, body := range c.bodies {
		copy(at[body][:], c.moments.RawRowView(i))
	}
}
