package problem

import (
	"fmt"
	"iter"

	"github.com/settle/settle/internal/lists"
)

// nestingTolerance is the share by which a heavy operator may fall short of its nesting.
const nestingTolerance = 1e-7

// A node has a fixed charge for each term: term 0 is its Price, and term t+1 its price in
// period t. The charge of a term on a node has the index term x len(Nodes) + node, so a
// problem without prices by period has one charge for each node, under the node's index.

// Terms returns the number of charges that each node has.
func (p *Problem) Terms() int {
	if len(p.Nodes) == 0 {
		return 1
	}
	return 1 + len(p.Nodes[0].PriceIn)
}

// HasPeriods reports whether nodes are paid by period, or operators are nested.
func (p *Problem) HasPeriods() bool { return p.Terms() > 1 || len(p.Nestings) > 0 }

// ChargeOf returns the index of a node's charge for a term.
func (p *Problem) ChargeOf(term, node int) int { return term*len(p.Nodes) + node }

// Charge returns the amount of a charge.
func (p *Problem) Charge(c int) float64 {
	if c < len(p.Nodes) {
		return p.Nodes[c].Price
	}
	return p.Nodes[c%len(p.Nodes)].PriceIn[c/len(p.Nodes)-1]
}

// Incurs reports whether a share of the operator makes its node's charge for a term due.
func (o *Operator) Incurs(term int) bool {
	return term == 0 || o.During == nil || lists.Contains(o.During, term-1)
}

// Charges yields each term, with its charge, that a share of operator i on a node incurs.
func (p *Problem) Charges(i, node int) iter.Seq2[int, int] {
	return func(yield func(term, charge int) bool) {
		for term := range p.Terms() {
			if p.Operators[i].Incurs(term) && !yield(term, p.ChargeOf(term, node)) {
				return
			}
		}
	}
}

// Incurred marks the charges that shares make due.
func (p *Problem) Incurred(shares [][]Share) []bool {
	incurred := make([]bool, p.Terms()*len(p.Nodes))
	for i, held := range shares {
		for _, s := range held {
			for _, c := range p.Charges(i, s.Node) {
				incurred[c] = true
			}
		}
	}
	return incurred
}

// Shortfall returns how much more the heavy operator needs on a node.
func (n Nesting) Shortfall(shares [][]Share, node int) float64 {
	return n.Part*FractionOn(shares[n.Light], node) - FractionOn(shares[n.Heavy], node)
}

// Breach returns a node on which shares break the nesting, if there is one.
func (n Nesting) Breach(shares [][]Share) (node int, found bool) {
	for _, s := range shares[n.Light] {
		if n.Shortfall(shares, s.Node) > nestingTolerance {
			return s.Node, true
		}
	}
	return 0, false
}

func (p *Problem) checkNestings(shares [][]Share) error {
	for _, n := range p.Nestings {
		if node, found := n.Breach(shares); found {
			return fmt.Errorf("%s would take more of %s than %s does, but may only scale out",
				p.Operators[n.Light].Name, p.Nodes[node].Name, p.Operators[n.Heavy].Name)
		}
	}
	return nil
}

// Implied is a movable operator that has at least a part of another's share on each node.
type Implied struct {
	Operator int
	Part     float64
}

// followNestings sets Nested, Implied and Footprint.
func (m *Index) followNestings() {
	count := len(m.Operators)
	m.Nested, m.Implied, m.Footprint = make([][]int, count), make([][]Implied, count), make([][]float64, count)
	for k, n := range m.Nestings {
		m.Nested[n.Light], m.Nested[n.Heavy] = append(m.Nested[n.Light], k), append(m.Nested[n.Heavy], k)
	}
	parts := make([]float64, count)
	for i := range m.Operators {
		if m.Footprint[i] = m.Operators[i].Demand; m.Nested[i] == nil {
			continue
		}
		m.Footprint[i] = make([]float64, len(m.Dimensions))
		for _, j := range m.reach(i, 1, parts, nil) {
			if lists.AddScaled(m.Footprint[i], m.Operators[j].Demand, parts[j]); j != i {
				m.Implied[i] = append(m.Implied[i], Implied{j, parts[j]})
			}
			parts[j] = 0
		}
	}
}

// reach raises operator i's entry in parts, and those of the movable operators that this
// implies. It appends each that it is the first to raise.
func (m *Index) reach(i int, part float64, parts []float64, reached []int) []int {
	if part <= parts[i]*(1+Residue) {
		return reached
	}
	if parts[i] == 0 {
		reached = append(reached, i)
	}
	parts[i] = part
	for _, k := range m.Nested[i] {
		if n := m.Nestings[k]; n.Light == i && m.Fixed[n.Heavy] == nil {
			reached = m.reach(n.Heavy, part*n.Part, parts, reached)
		}
	}
	return reached
}

// Takes returns the least that a movable operator takes, in one dimension, of the nodes
// that are in use in a term. No two operators count the same room.
func (m *Index) Takes(term, i, d int) float64 {
	switch {
	case term == 0:
		return m.Demand(i, d)
	case !m.Operators[i].Incurs(term) || d >= len(m.Footprint[i]):
		return 0
	}
	return m.Footprint[i][d]
}
