package model

import "github.com/settle/settle/allocate"

// dust is the size of a share that is only the solver's rounding.
const dust = 1e-8

// Shares returns the placement that the solution x stands for.
func (m *Model) Shares(x []float64) [][]allocate.Share {
	shares := make([][]allocate.Share, len(m.p.Operators))
	for i, op := range m.p.Operators {
		if op.Fixed != nil {
			shares[i] = op.Fixed
			continue
		}
		for b, column := range m.share[i] {
			if column != none && x[column] > dust {
				shares[i] = append(shares[i], allocate.Share{Node: m.node(b), Fraction: x[column]})
			}
		}
	}
	return shares
}
