package mapping

// hilbert turns a cell of a grid with 2^order cells along each axis into its
// position on the Hilbert curve, in place (Skilling, "Programming the Hilbert
// curve", 2004). The position is left transposed: read from the top, its bits are
// the highest of each axis in turn, then the next highest, and so on.
func hilbert(cell []uint32, order int) {
	first := cell[0]
	for level := order - 1; level > 0; level-- {
		lower := uint32(1)<<level - 1
		first ^= lower & -(first >> level & 1)
		for i := 1; i < len(cell); i++ {
			// Reflect the lower bits where this one is set, else exchange them with the
			// first axis. Masks stand in for a branch that no processor can predict.
			set := -(cell[i] >> level & 1)
			exchange := (first ^ cell[i]) & lower &^ set
			first ^= lower&set | exchange
			cell[i] ^= exchange
		}
	}
	cell[0] = first

	// The bits so far are the position's Gray code.
	for i := 1; i < len(cell); i++ {
		cell[i] ^= cell[i-1]
	}
	carry := cell[len(cell)-1] >> 1
	for shift := 1; shift < order; shift *= 2 {
		carry ^= carry >> shift
	}
	for i := range cell {
		cell[i] ^= carry
	}
}
