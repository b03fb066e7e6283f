package problem

import (
	"fmt"
	"math"
	"slices"
)

const (
	// noise is the relative error forgiven in shares that are handed in. Solvers
	// hold their constraints only to about 1e-6.
	noise = 1e-5
	// Dust is the share below which a node is not worth starting an operator on.
	Dust = 1e-6
	// Residue is the share that is rounding error even where dust is needed to fit.
	Residue = 1e-11
)

// Complete turns shares, by operator, into a solution: it checks every rule,
// derives the cheapest flows and key slots that line up, moving as few as it can
// from Running, and prices the result. It forgives and removes a solver's noise:
// dust, and sums or loads that are off by up to 1e-5. The shares of a Fixed
// operator may be left out. Bound and Solver stay unset, and shares is not changed.
func (p *Problem) Complete(shares [][]Share) (Solution, error) {
	clean, err := p.clean(shares)
	if err != nil {
		return Solution{}, err
	}
	r, err := p.routeAll(clean)
	if err != nil {
		return Solution{}, err
	}
	for _, group := range r.groups {
		group.writeSlots()
	}
	return Solution{Shares: clean, Flows: r.flows, Cost: p.hostingCost(clean) + r.cost}, nil
}

// clean returns a copy of shares without noise, or the rule that they break.
func (p *Problem) clean(shares [][]Share) ([][]Share, error) {
	if len(shares) != len(p.Operators) {
		return nil, fmt.Errorf("there are shares for %d operators, but the problem has %d", len(shares), len(p.Operators))
	}
	raw := make([][]Share, len(shares))
	for i := range shares {
		var err error
		if raw[i], err = p.merged(&p.Operators[i], shares[i]); err != nil {
			return nil, err
		}
	}
	if err := p.checkCapacity(raw, noise); err != nil {
		return nil, err
	}
	clean, err := p.without(raw, Dust, fewSteps)
	if err == nil {
		return clean, nil
	}
	// An operator may be a hair too large to do without its smallest share.
	for _, try := range []struct {
		threshold float64
		steps     int
	}{{Residue, 0}, {Dust, manySteps}, {Residue, manySteps}} {
		if clean, err := p.without(raw, try.threshold, try.steps); err == nil {
			return clean, nil
		}
	}
	return nil, err
}

// merged returns a copy of one operator's shares, one to a node and ascending.
func (p *Problem) merged(op *Operator, shares []Share) ([]Share, error) {
	if op.IsFixed() {
		for _, s := range shares {
			if math.Abs(s.Fraction-FractionOn(op.Fixed, s.Node)) > noise {
				return nil, fmt.Errorf("%s is fixed, and may not move", op.Name)
			}
		}
		shares = op.Fixed
	}
	sorted := slices.Clone(shares)
	slices.SortFunc(sorted, byNode)
	merged, sum := sorted[:0], 0.0
	for _, s := range sorted {
		if s.Node < 0 || s.Node >= len(p.Nodes) {
			return nil, fmt.Errorf("%s has a share on node %d, but there are %d nodes", op.Name, s.Node, len(p.Nodes))
		}
		// Dust where the operator cannot run would look like an overload.
		if s.Fraction <= 0 || (s.Fraction < noise && !op.IsFixed() && (!op.Split || !p.HasEachResource(op, s.Node))) {
			continue
		}
		sum += s.Fraction
		if last := len(merged) - 1; last >= 0 && merged[last].Node == s.Node {
			merged[last].Fraction += s.Fraction
		} else {
			merged = append(merged, Share{Node: s.Node, Fraction: s.Fraction})
		}
	}
	if math.IsNaN(sum) || math.Abs(sum-1) > 10*noise {
		return nil, fmt.Errorf("the shares of %s add up to %g, not 1", op.Name, sum)
	}
	return merged, nil
}

// HasEachResource reports whether a node has any room in each dimension that op needs.
func (p *Problem) HasEachResource(op *Operator, node int) bool {
	for d, demand := range op.Demand {
		if demand > 0 && p.Nodes[node].Free[d] <= 0 {
			return false
		}
	}
	return true
}

// without returns a copy of shares with none below a threshold, made to fit.
func (p *Problem) without(shares [][]Share, threshold float64, steps int) ([][]Share, error) {
	kept := make([][]Share, len(shares))
	for i, held := range shares {
		kept[i] = slices.Clone(held)
		if !p.Operators[i].IsFixed() {
			kept[i] = slices.DeleteFunc(kept[i], func(s Share) bool { return s.Fraction < threshold })
		}
		Normalise(kept[i])
	}
	p.removeExcess(kept, steps)
	return kept, p.checkRules(kept)
}

// Normalise makes shares add up to 1, and leaves alone those that do but for
// rounding, so that completing a solution again does not change it.
func Normalise(shares []Share) {
	sum := 0.0
	for _, s := range shares {
		sum += s.Fraction
	}
	if len(shares) > 1 && math.Abs(sum-1) < 1e-13 {
		return
	}
	for i := range shares {
		shares[i].Fraction /= sum
	}
}
