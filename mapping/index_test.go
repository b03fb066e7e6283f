package mapping

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/settle/settle/costspace"
)

// scan is the naive index.
func scan(points map[int]costspace.Point, ideal vector, eligible func(int) bool) []Hit {
	var hits []Hit
	for id, p := range points {
		if eligible == nil || eligible(id) {
			hits = append(hits, Hit{id, p.Distance(ideal)})
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.ID-b.ID) })
	return hits
}

// shapes holds ways to draw one number of a point.
var shapes = map[string]func(*rand.Rand) float64{
	"uniform":   func(r *rand.Rand) float64 { return 200 * r.Float64() },
	"many ties": func(r *rand.Rand) float64 { return float64(r.IntN(2)) },
	"one place": func(*rand.Rand) float64 { return 7 },
	"any scale": func(r *rand.Rand) float64 { return r.NormFloat64() * math.Pow(10, float64(r.IntN(24)-12)) },
}

func draw(r *rand.Rand, number func(*rand.Rand) float64) costspace.Point {
	p := costspace.Point{Load: []float64{math.Abs(number(r)), math.Abs(number(r))}}
	p.Height = math.Abs(number(r))
	for d := range p.Vec {
		p.Vec[d] = number(r)
	}
	return p
}

func checkSearches(t *testing.T, x *Index, points map[int]costspace.Point, ideal vector, r *rand.Rand) {
	t.Helper()
	var eligible func(int) bool
	if every := r.IntN(4); every > 0 {
		eligible = func(id int) bool { return id%(every*every) == 0 }
	}
	all := scan(points, ideal, eligible)
	k := 1 + r.IntN(1<<r.IntN(10))
	want := all[:min(k, len(all))]
	if got := x.Nearest(ideal, k, eligible); !slices.Equal(got, want) {
		t.Errorf("Nearest(%d) = %v, want %v", k, got, want)
	}
	var offered []Hit
	got := x.Region(ideal, eligible, func(h Hit) bool { offered = append(offered, h); return len(offered) == k })
	if !slices.Equal(got, want) || !slices.Equal(offered, want) {
		t.Errorf("Region of %d offered %v and returned %v, want %v", k, offered, got, want)
	}
	if len(want) > 0 {
		radius := want[len(want)-1].Distance
		want = slices.DeleteFunc(all, func(h Hit) bool { return h.Distance > radius })
		if got := x.Within(ideal, radius, eligible); !slices.Equal(got, want) {
			t.Errorf("Within(%v) = %v, want %v", radius, got, want)
		}
	}
}

// checkRun returns a run's entries, having checked that they follow the curve
// and that each box is as tight as can be.
func checkRun(t *testing.T, r *run, keys []key) []entry {
	t.Helper()
	entries := r.entries
	if r.halves != nil {
		entries = slices.Concat(checkRun(t, &r.halves[0], keys), checkRun(t, &r.halves[1], keys))
	}
	if len(r.entries) > leafSize || r.box != boxOf(entries) {
		t.Fatalf("a run of %d entries has the box %v, want %v", len(entries), r.box, boxOf(entries))
	}
	if !slices.IsSortedFunc(entries, func(a, b entry) int { return slices.Compare(keys[a.id][:], keys[b.id][:]) }) {
		t.Fatal("a run is out of key order")
	}
	return entries
}

func TestSearchesMatchAScanThroughUpdates(t *testing.T) {
	for first, initial := range shapes {
		for then, later := range shapes {
			t.Run(first+" then "+then, func(t *testing.T) {
				for _, n := range []int{0, 1, 500} {
					r := rand.New(rand.NewPCG(uint64(n), 1))
					list, points := make([]costspace.Point, n), map[int]costspace.Point{}
					for id := range list {
						list[id] = draw(r, initial)
						points[id] = list[id]
					}
					x := New(list)
					for step := range 2400 {
						if step%100 == 0 {
							checkRun(t, &x.root, x.keys)
							checkSearches(t, x, points, draw(r, later).Vec, r)
						}
						// The index fills up, and then drains.
						if id := r.IntN(600); step < 1200 && r.IntN(5) > 0 {
							points[id] = draw(r, later)
							x.Set(id, points[id])
						} else {
							delete(points, id)
							x.Remove(id)
						}
					}
				}
			})
		}
	}
}

func TestConcurrentSearches(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	x, points := New(nil), map[int]costspace.Point{}
	for id := range 500 {
		points[id] = draw(r, shapes["uniform"])
		x.Set(id, points[id])
	}
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 2))
			for range 20 {
				checkSearches(t, x, points, draw(r, shapes["uniform"]).Vec, r)
			}
		})
	}
	readers.Wait()
}

func TestPointsThatAreNotFiniteAreLeftOut(t *testing.T) {
	x := New([]costspace.Point{{Load: []float64{math.NaN()}}, {}, {}})
	x.Set(1, costspace.Point{Coordinate: costspace.Coordinate{Vec: vector{math.Inf(-1)}}})
	if got, want := x.Nearest(vector{}, 3, nil), []Hit{{2, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSearchesThatCanFindNothing(t *testing.T) {
	x := New(make([]costspace.Point, 100))
	for name, hits := range map[string][]Hit{
		"no points":       New(nil).Nearest(vector{}, 1, nil),
		"k of 0":          x.Nearest(vector{}, 0, nil),
		"negative radius": x.Within(vector{}, -1, nil),
		"ideal of NaN":    x.Nearest(vector{math.NaN()}, 1, nil),
		"none eligible":   x.Region(vector{}, func(int) bool { return false }, func(Hit) bool { return false }),
	} {
		if len(hits) > 0 {
			t.Errorf("%s: found %v", name, hits)
		}
	}
}
