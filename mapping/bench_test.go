package mapping

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/settle/settle/costspace"
)

func gaussian(r *rand.Rand, around vector, ms float64) vector {
	for d := range around {
		around[d] += ms * r.NormFloat64()
	}
	return around
}

// clustered draws nodes as the Internet has them: in 300 cities of very unequal
// size, on 6 continents, with a few ms of coordinate error. Continents spread
// along three directions, none of which is an axis.
func clustered(r *rand.Rand) func() costspace.Point {
	globe := [3]vector{gaussian(r, vector{}, 0.35), gaussian(r, vector{}, 0.35), gaussian(r, vector{}, 0.35)}
	onGlobe := func(around vector, ms float64) vector {
		for _, direction := range globe {
			along := ms * r.NormFloat64()
			for d := range around {
				around[d] += along * direction[d]
			}
		}
		return around
	}
	var continents [6]vector
	for i := range continents {
		continents[i] = onGlobe(vector{}, 70)
	}
	var cities [300]vector
	for i := range cities {
		cities[i] = gaussian(r, onGlobe(continents[i%len(continents)], 15), 4)
	}
	size := rand.NewZipf(r, 1.1, 10, uint64(len(cities)-1))
	return func() costspace.Point {
		at := costspace.Coordinate{Vec: gaussian(r, cities[size.Uint64()], 1), Height: 3 * r.ExpFloat64()}
		return costspace.Point{Coordinate: at, Load: []float64{20 * math.Pow(r.Float64(), 2)}}
	}
}

// uniform fills all the dimensions evenly, which is the worst case for any index.
func uniform(r *rand.Rand) func() costspace.Point {
	return func() costspace.Point {
		p := costspace.Point{Load: []float64{20 * math.Pow(r.Float64(), 2)}}
		for d := range p.Vec {
			p.Vec[d] = 200 * r.Float64()
		}
		return p
	}
}

// kdPoint gives gonum's tree the cost space's distance, so both find the same nodes.
type kdPoint struct{ entry }

func (p *kdPoint) Dims() int { return axes }

func (p *kdPoint) Compare(c kdtree.Comparable, d kdtree.Dim) float64 {
	return p.at[d] - c.(*kdPoint).at[d]
}

func (p *kdPoint) Distance(c kdtree.Comparable) float64 {
	ms := c.(*kdPoint).hit((*vector)(p.at[:])).Distance
	return ms * ms
}

// kdPoints builds a balanced tree.
type kdPoints []*kdPoint

func (p kdPoints) Index(i int) kdtree.Comparable         { return p[i] }
func (p kdPoints) Len() int                              { return len(p) }
func (p kdPoints) Slice(start, end int) kdtree.Interface { return p[start:end] }

func (p kdPoints) Pivot(d kdtree.Dim) int {
	slices.SortFunc(p, func(a, b *kdPoint) int { return int(math.Copysign(1, a.Compare(b, d))) })
	return len(p) / 2
}

func newKDTree(points []costspace.Point) *kdtree.Tree {
	list := make(kdPoints, len(points))
	for id, p := range points {
		list[id] = &kdPoint{entry{positionOf(p), id}}
	}
	return kdtree.New(list, false)
}

func kdNearest(tree *kdtree.Tree, ideal vector, k int) []int {
	var from kdPoint
	copy(from.at[:], ideal[:])
	keeper := kdtree.NewNKeeper(k)
	tree.NearestSet(keeper, &from)
	ids := make([]int, k)
	for i, found := range keeper.Heap {
		ids[i] = found.Comparable.(*kdPoint).id
	}
	return ids
}

// forEachCluster runs a benchmark on each kind and size of cluster.
func forEachCluster(b *testing.B, run func(b *testing.B, points []costspace.Point, next func() costspace.Point)) {
	b.Helper()
	for _, kind := range []struct {
		name string
		make func(*rand.Rand) func() costspace.Point
	}{{"clustered", clustered}, {"uniform", uniform}} {
		for _, n := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/nodes=%d", kind.name, n), func(b *testing.B) {
				next := kind.make(rand.New(rand.NewPCG(1, 2)))
				points := make([]costspace.Point, n)
				for i := range points {
					points[i] = next()
				}
				run(b, points, next)
			})
		}
	}
}

// BenchmarkNearest looks up 16 nodes in the index and in gonum's k-d tree, in
// turns, and fails if they disagree.
func BenchmarkNearest(b *testing.B) {
	const k, batch = 16, 200
	forEachCluster(b, func(b *testing.B, points []costspace.Point, next func() costspace.Point) {
		x, tree := New(points), newKDTree(points)
		var ours, theirs time.Duration
		for b.Loop() {
			// Relaxation ends at a pin or between pins, so half the lookups are of each kind.
			var ideals [batch]vector
			for i := range ideals {
				from, to := next().Vec, next().Vec
				for d := range from {
					ideals[i][d] = from[d] + float64(i%2)*float64(i)/batch*(to[d]-from[d])
				}
			}
			var hits [batch][]Hit
			var ids [batch][]int
			start := time.Now()
			for i, ideal := range ideals {
				hits[i] = x.Nearest(ideal, k, nil)
			}
			middle := time.Now()
			for i, ideal := range ideals {
				ids[i] = kdNearest(tree, ideal, k)
			}
			ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
			for i := range hits {
				if !slices.EqualFunc(hits[i], ids[i], func(h Hit, id int) bool { return h.ID == id }) {
					b.Fatalf("found %v, but the k-d tree found %v", hits[i], ids[i])
				}
			}
		}
		b.ReportMetric(float64(ours.Nanoseconds())/float64(b.N*batch), "ns/op")
		b.ReportMetric(float64(theirs.Nanoseconds())/float64(b.N*batch), "kdtree-ns/op")
		b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
	})
}

// BenchmarkSet moves a node to a random new place, and compares that with a rebuild.
func BenchmarkSet(b *testing.B) {
	forEachCluster(b, func(b *testing.B, points []costspace.Point, next func() costspace.Point) {
		start := time.Now()
		x := New(points)
		build := time.Since(start)
		for i := range points {
			points[i] = next()
		}
		r := rand.New(rand.NewPCG(3, 4))
		for i := 0; b.Loop(); i++ {
			x.Set(r.IntN(len(points)), points[i%len(points)])
		}
		b.ReportMetric(float64(build.Nanoseconds()), "rebuild-ns")
	})
}
