package problem

import (
	"fmt"
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

// CapacityTolerance is the relative excess that a node may show. Without it,
// rounding would refuse an exact fit such as 0.1 + 0.2 on 0.3.
const CapacityTolerance = 1e-9

// Slack returns the amount by which a node's load may exceed its room in a dimension.
func (p *Problem) Slack(node, d int) float64 {
	return CapacityTolerance * max(p.Nodes[node].Free[d], 0)
}

// Fits reports whether a load is within what is free, up to a relative tolerance.
func Fits(load, free, tolerance float64) bool { return load <= max(free, 0)*(1+tolerance) }

// IsFixed reports whether the operator must keep its Fixed shares.
func (o *Operator) IsFixed() bool { return len(o.Fixed) > 0 }

// MostNodes returns the number of nodes that the operator may use.
func (o *Operator) MostNodes() int {
	switch {
	case o.IsFixed():
		return len(o.Fixed)
	case !o.Split:
		return 1
	case o.MaxNodes > 0:
		return o.MaxNodes
	}
	return math.MaxInt
}

// Allows reports whether the operator may run on a node.
func (o *Operator) Allows(node int) bool {
	if o.IsFixed() {
		return FractionOn(o.Fixed, node) > 0
	}
	_, found := slices.BinarySearch(o.Candidates, node)
	return found || o.Candidates == nil
}

// DomainOf returns a node's domain.
func (a *Apart) DomainOf(node int) int {
	if a.Domain == nil {
		return node
	}
	return a.Domain[node]
}

// Clash returns a node of each operator that lie in one domain, if there are any.
func (a *Apart) Clash(first, second []Share) (n, m int, found bool) {
	for _, s := range first {
		for _, t := range second {
			if a.DomainOf(s.Node) == a.DomainOf(t.Node) {
				return s.Node, t.Node, true
			}
		}
	}
	return 0, 0, false
}

// loads returns what the shares put on each node, by node and then dimension.
func (p *Problem) loads(shares [][]Share) [][]float64 {
	loads := lists.Matrix(len(p.Nodes), len(p.Dimensions))
	for i, held := range shares {
		for _, s := range held {
			lists.AddScaled(loads[s.Node], p.Operators[i].Demand, s.Fraction)
		}
	}
	return loads
}

// checkRules returns the first rule, other than reachability, that shares break.
func (p *Problem) checkRules(shares [][]Share) error {
	for i, held := range shares {
		op := &p.Operators[i]
		if len(held) > op.MostNodes() {
			return fmt.Errorf("%s is on %d nodes, but may use only %d", op.Name, len(held), op.MostNodes())
		}
		for _, s := range held {
			if !op.Allows(s.Node) {
				return fmt.Errorf("%s may not run on %s", op.Name, p.Nodes[s.Node].Name)
			}
		}
	}
	for _, rule := range p.Apart {
		if n, m, found := rule.Clash(shares[rule.A], shares[rule.B]); found {
			return fmt.Errorf("%s on %s and %s on %s must be kept apart",
				p.Operators[rule.A].Name, p.Nodes[n].Name, p.Operators[rule.B].Name, p.Nodes[m].Name)
		}
	}
	if err := p.checkNestings(shares); err != nil {
		return err
	}
	return p.checkCapacity(shares, CapacityTolerance)
}

func (p *Problem) checkCapacity(shares [][]Share, tolerance float64) error {
	for n, loads := range p.loads(shares) {
		for d, load := range loads {
			if free := p.Nodes[n].Free[d]; !Fits(load, free, tolerance) {
				return fmt.Errorf("%s would hold %s", p.Nodes[n].Name, p.Dimensions[d].Shortfall(load, "it has", free))
			}
		}
	}
	return nil
}

// TotalDemand adds up the operators' demands, by dimension.
func (p *Problem) TotalDemand(operators []int) []float64 {
	need := make([]float64, len(p.Dimensions))
	for _, i := range operators {
		lists.AddScaled(need, p.Operators[i].Demand, 1)
	}
	return need
}

// Used marks the nodes that hold a share.
func (p *Problem) Used(shares [][]Share) []bool {
	used := make([]bool, len(p.Nodes))
	for _, held := range shares {
		for _, s := range held {
			used[s.Node] = true
		}
	}
	return used
}
