package problem

// Solution is a valid answer to a [Problem].
type Solution struct {
	// Shares holds each operator's positive shares, by ascending node.
	Shares [][]Share
	// Flows holds each stream's positive flows, those within a node too.
	Flows [][]Flow
	// Cost includes the cost of moving. Bound is proven, and 0 at worst.
	Cost, Bound float64
	// Solver names what found it: "builtin" or "highs".
	Solver string
}

// Flow is the fraction of a stream that goes from one node to another.
type Flow struct {
	From, To int
	Fraction float64
}
