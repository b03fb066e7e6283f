package homogeneous

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomProblem(r *rand.Rand, operators, whole int) *abstraction {
	p := &abstraction{Price: float64(r.IntN(3)), Servers: operators}
	for i := range operators {
		p.Operators = append(p.Operators, operator{Size: []float64{r.Float64() / 2, r.Float64() / 2}, Whole: i < whole})
		for range min(i, r.IntN(4)) {
			p.Links = append(p.Links, link{A: r.IntN(i), B: i, Weight: float64(r.IntN(4))})
		}
	}
	return p
}

func TestMinimumCutsMatchTryingEverySet(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		g := newGraph(randomProblem(r, 9, 4))
		k, c, worth, load := cutter{graph: g}, g.newCertificate(nil), make([]float64, g.n), make([]float64, g.dims)
		for range 3 { // The later rounds start from the flow of the one before.
			in := mask(r.IntN(16))
			out := mask(r.IntN(16)) &^ in
			g.setRoomPrice(c, 0, r.Float64())
			for i := range worth {
				worth[i] = r.NormFloat64() / 2
			}
			value := func(s set) float64 {
				g.load(load, s)
				sum := g.boundary(s) + c.roomPrice[0]*load[0]
				for i := range s.all() {
					sum -= worth[i]
				}
				return sum
			}
			want := math.Inf(1)
			for m := range bit(g.n) {
				if m&in == in && m&out == 0 {
					want = min(want, value(set{m}))
				}
			}
			stale := g.lowerBound(c, worth, in, out)
			subset, _ := k.minimise(c, worth, in, out, math.Inf(1))
			if bound := g.lowerBound(c, worth, in, out); stale > want+1e-9 || math.Abs(value(subset)-want)+math.Abs(bound-want) > 1e-9 {
				t.Fatalf("seed %d: the bound went from %v to %v and the set gives %v, want %v", seed, stale, bound, value(subset), want)
			}
		}
	}
}
