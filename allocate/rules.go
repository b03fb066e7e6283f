package allocate

import (
	"fmt"
	"math"
	"slices"
)

// capacityTolerance is the relative excess that a node may show. Without it,
// rounding would refuse an exact fit such as 0.1 + 0.2 on 0.3.
const capacityTolerance = 1e-9

func fits(load, free, tolerance float64) bool {
	return load <= max(free, 0)*(1+tolerance)
}

func (o *Operator) fixed() bool { return len(o.Fixed) > 0 }

// mostNodes returns the number of nodes that the operator may use.
func (o *Operator) mostNodes() int {
	switch {
	case o.fixed():
		return len(o.Fixed)
	case !o.Split:
		return 1
	case o.MaxNodes > 0:
		return o.MaxNodes
	}
	return math.MaxInt
}

func (o *Operator) allows(node int) bool {
	if o.fixed() {
		return fractionOn(o.Fixed, node) > 0
	}
	_, found := slices.BinarySearch(o.Candidates, node)
	return found || o.Candidates == nil
}

func (a *Apart) domain(node int) int {
	if a.Domain == nil {
		return node
	}
	return a.Domain[node]
}

// clash returns a node of each operator that lie in one domain, if there are any.
func (a *Apart) clash(first, second []Share) (n, m int, found bool) {
	for _, s := range first {
		for _, t := range second {
			if a.domain(s.Node) == a.domain(t.Node) {
				return s.Node, t.Node, true
			}
		}
	}
	return 0, 0, false
}

// loads returns what the shares put on each node, by node and then dimension.
func (p *Problem) loads(shares [][]Share) [][]float64 {
	loads := matrix(len(p.Nodes), len(p.Dimensions))
	for i, held := range shares {
		for _, s := range held {
			addScaled(loads[s.Node], p.Operators[i].Demand, s.Fraction)
		}
	}
	return loads
}

// checkRules returns the first rule, other than reachability, that shares break.
func (p *Problem) checkRules(shares [][]Share) error {
	for i, held := range shares {
		op := &p.Operators[i]
		if len(held) > op.mostNodes() {
			return fmt.Errorf("%s is on %d nodes, but may use only %d", op.Name, len(held), op.mostNodes())
		}
		for _, s := range held {
			if !op.allows(s.Node) {
				return fmt.Errorf("%s may not run on %s", op.Name, p.Nodes[s.Node].Name)
			}
		}
	}
	for _, rule := range p.Apart {
		if n, m, found := rule.clash(shares[rule.A], shares[rule.B]); found {
			return fmt.Errorf("%s on %s and %s on %s must be kept apart",
				p.Operators[rule.A].Name, p.Nodes[n].Name, p.Operators[rule.B].Name, p.Nodes[m].Name)
		}
	}
	return p.checkCapacity(shares, capacityTolerance)
}

func (p *Problem) checkCapacity(shares [][]Share, tolerance float64) error {
	for n, loads := range p.loads(shares) {
		for d, load := range loads {
			if free := p.Nodes[n].Free[d]; !fits(load, free, tolerance) {
				return fmt.Errorf("%s would hold %s", p.Nodes[n].Name, p.Dimensions[d].shortfall(load, "it has", free))
			}
		}
	}
	return nil
}
