package problem

import "github.com/settle/settle/internal/lists"

const (
	// fewSteps and manySteps bound the shares changed, in all, to be rid of dust in a
	// plan that is valid with it, and to save one that is not.
	fewSteps, manySteps = 200_000, 5_000_000
	// overshoot makes each step go past the limit, so that the steps end instead of
	// halving for ever.
	overshoot = 1.5
)

// piece is a position in shares.
type piece struct{ operator, k int }

// removeExcess removes slight excesses over capacity. It projects the split shares onto
// one overfull row at a time (Kaczmarz), so that each changes in proportion to
// its size and none vanishes.
func (p *Problem) removeExcess(shares [][]Share, steps int) {
	loads := p.loads(shares)
	var onNode [][]piece
	for eased := true; eased; {
		eased, steps = false, steps-len(loads)
		for n, load := range loads {
			for d := range load {
				if Fits(load[d], p.Nodes[n].Free[d], CapacityTolerance) {
					continue
				}
				if onNode == nil {
					onNode = p.splitPieces(shares)
				}
				for _, at := range onNode[n] {
					steps -= len(shares[at.operator])
				}
				if steps < 0 || !p.shed(shares, loads, onNode[n], d, overshoot*(load[d]-p.Nodes[n].Free[d])) {
					return
				}
				eased = true
			}
		}
	}
}

// splitPieces lists, by node, the shares that could change.
func (p *Problem) splitPieces(shares [][]Share) [][]piece {
	onNode := make([][]piece, len(p.Nodes))
	for i, held := range shares {
		if op := &p.Operators[i]; len(held) > 1 && !op.IsFixed() && len(op.Demand) > 0 {
			for k, s := range held {
				onNode[s.Node] = append(onNode[s.Node], piece{i, k})
			}
		}
	}
	return onNode
}

// shed moves an amount of one dimension from a node's pieces to their siblings.
// It reports false if that would take more than noise.
func (p *Problem) shed(shares [][]Share, loads [][]float64, pieces []piece, d int, amount float64) bool {
	const largestStep = 0.1
	give := 0.0
	for _, at := range pieces {
		x, demand := shares[at.operator][at.k].Fraction, p.Operators[at.operator].Demand[d]
		give += demand * demand * x * (1 - x)
	}
	for _, at := range pieces {
		held, demand := shares[at.operator], p.Operators[at.operator].Demand
		step, x := amount*demand[d]/give, held[at.k].Fraction
		if give == 0 || step > largestStep {
			return false
		}
		for k := range held {
			change := step * x * held[k].Fraction
			if k == at.k {
				change -= step * x
			}
			held[k].Fraction += change
			lists.AddScaled(loads[held[k].Node], demand, change)
		}
	}
	return len(pieces) > 0
}
