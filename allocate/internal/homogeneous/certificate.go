package homogeneous

import (
	"math"
	"slices"
)

// certificate bounds from below what any content x of a server pays for its cut
// edges, by slope.x - constant. It stays valid as prices change, so a block keeps
// it: it often rules the block out again, and otherwise starts the next cut warm.
type certificate struct {
	// flow runs along each edge, within its half.
	flow []float64
	// roomPrice is the price of each dimension of the server.
	roomPrice []float64
	// slope is each operator's net outflow, plus the price of room for its size.
	slope []float64
	// subsets are the sets that the last optimum mixed.
	subsets []set
	// owner is the only node that may change it; others copy it first.
	owner *node
}

func (g *graph) newCertificate(owner *node) *certificate {
	edges := len(g.edges)
	store := make([]float64, edges+g.dims+g.n)
	return &certificate{flow: store[:edges], roomPrice: store[edges : edges+g.dims], slope: store[edges+g.dims:], owner: owner}
}

func (g *graph) copyCertificate(c *certificate, owner *node) *certificate {
	d := g.newCertificate(owner)
	copy(d.flow, c.flow)
	copy(d.roomPrice, c.roomPrice)
	copy(d.slope, c.slope)
	d.subsets = slices.Clone(c.subsets)
	return d
}

// setRoomPrice changes the price of dimension d.
func (g *graph) setRoomPrice(c *certificate, d int, price float64) {
	if change := price - c.roomPrice[d]; change != 0 {
		c.roomPrice[d] = price
		for i, size := range g.size {
			c.slope[i] += change * size[d]
		}
	}
}

// lowerBound bounds boundary(U) + roomPrice.size(U) - worth(U) over the sets U that hold in
// and none of out.
func (g *graph) lowerBound(c *certificate, worth []float64, in, out mask) float64 {
	sum, slope := 0.0, c.slope
	for i := range in.all() {
		sum += slope[i] - worth[i]
	}
	for i := range (below(g.whole) &^ in &^ out).all() {
		v := slope[i] - worth[i]
		sum += (v - math.Abs(v)) / 2
	}
	worth = worth[:len(slope)]
	for i := g.whole; i < len(slope); i++ {
		v := slope[i] - worth[i]
		sum += (v - math.Abs(v)) / 2
	}
	return sum
}
