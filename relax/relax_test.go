package relax

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/settle/settle/costspace"
)

func pin(x ...float64) Body {
	b := Body{Pinned: true}
	copy(b.At.Vec[:], x)
	return b
}

// randomGraph returns a tree of n bodies with its leaves pinned, and extra
// springs across it.
func randomGraph(r *rand.Rand, n, extra int) ([]Body, []Spring) {
	bodies := make([]Body, n)
	for i := range bodies {
		bodies[i].Pinned = true
		for d := range costspace.Dimensions {
			bodies[i].At.Vec[d] = 100 * r.NormFloat64() / float64(1+d)
		}
	}
	var springs []Spring
	for i := 1; i < n; i++ {
		reader := r.IntN(i)
		bodies[reader].Pinned = reader == 0
		springs = append(springs, Spring{i, reader, math.Pow(10, 4+2*r.Float64())})
	}
	for range extra {
		springs = append(springs, Spring{r.IntN(n), r.IntN(n), math.Pow(10, 4+2*r.Float64())})
	}
	return bodies, springs
}

// usage returns the sum of rate x length.
func usage(at []vector, springs []Spring) float64 {
	var sum float64
	for _, s := range springs {
		sum += s.Rate * floats.Distance(at[s.A][:], at[s.B][:], 2)
	}
	return sum
}

// minimise knows nothing of springs: it runs a general minimiser on the sum of
// rate x length, rounding off the kink at length 0 less and less.
func minimise(bodies []Body, springs []Spring) []vector {
	const dims = costspace.Dimensions
	var x []float64
	for _, b := range bodies {
		x = append(x, b.At.Vec[:]...)
	}
	for _, rounding := range []float64{10, 1, 0.1, 0.01} {
		evaluate := func(gradient, x []float64) (sum float64) {
			clear(gradient)
			for _, s := range springs {
				a, b := x[s.A*dims:][:dims], x[s.B*dims:][:dims]
				length := math.Hypot(floats.Distance(a, b, 2), rounding)
				sum += s.Rate * length
				for d := range dims {
					if !bodies[s.A].Pinned {
						gradient[s.A*dims+d] += s.Rate * (a[d] - b[d]) / length
					}
					if !bodies[s.B].Pinned {
						gradient[s.B*dims+d] += s.Rate * (b[d] - a[d]) / length
					}
				}
			}
			return sum
		}
		// A line search that stalls at the minimum is an error that leaves a good result.
		result, _ := optimize.Minimize(optimize.Problem{
			Func: func(x []float64) float64 { return evaluate(make([]float64, len(x)), x) },
			Grad: func(gradient, x []float64) { evaluate(gradient, x) },
		}, x, &optimize.Settings{MajorIterations: 100}, &optimize.LBFGS{})
		x = result.X
	}
	at := make([]vector, len(bodies))
	for i := range at {
		at[i] = vector(x[i*dims:])
	}
	return at
}

// sizes runs from trees to a graph so dense that it has a core.
var sizes = []struct{ n, extra, seeds int }{{4, 0, 10}, {10, 0, 10}, {12, 8, 10}, {50, 1500, 1}}

func TestSpringsBalanceEveryFreeBody(t *testing.T) {
	for _, size := range sizes {
		for seed := range 10 * size.seeds {
			bodies, springs := randomGraph(rand.New(rand.NewPCG(uint64(seed), 1)), size.n, size.extra)
			at := Springs(bodies, springs)
			forces := make([]vector, len(bodies))
			for _, s := range springs {
				for d := range costspace.Dimensions {
					forces[s.A][d] += s.Rate * (at[s.B][d] - at[s.A][d])
					forces[s.B][d] += s.Rate * (at[s.A][d] - at[s.B][d])
				}
			}
			for i, b := range bodies {
				if b.Pinned && at[i] != b.At.Vec || !b.Pinned && !(floats.Norm(forces[i][:], 2) < 0.1) {
					t.Fatalf("%+v, seed %d: body %d, %+v, is at %v under a force of %v", size, seed, i, b, at[i], forces[i])
				}
			}
		}
	}
}

func TestPlaceMatchesAGeneralMinimiser(t *testing.T) {
	for _, size := range sizes {
		for seed := range size.seeds {
			bodies, springs := randomGraph(rand.New(rand.NewPCG(uint64(seed), 2)), size.n, size.extra)
			got, want := usage(Place(bodies, springs), springs), usage(minimise(bodies, springs), springs)
			if !(got <= want*1.001 && got >= want*0.99) {
				t.Errorf("%+v, seed %d: cost %v, but the minimiser found %v", size, seed, got, want)
			}
		}
	}
}

func TestADenseGraphHasACoreAndATreeHasNone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	if n := len(newSystem(randomGraph(r, 50, 1500)).core.bodies); n == 0 {
		t.Error("the dense graph has no core, so nothing tests its solver")
	}
	if n := len(newSystem(randomGraph(r, 1000, 0)).core.bodies); n > 0 {
		t.Errorf("a tree has a core of %d", n)
	}
}

func TestPlaceKnownAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		bodies  []Body
		springs []Spring
		want    vector // of the first body
	}{
		"a filter goes to its source": {[]Body{{}, pin(0), pin(100)}, []Spring{{1, 0, 10}, {0, 2, 1}}, vector{}},
		"Fermat's point": {
			[]Body{{}, pin(-30, 0), pin(30, 0), pin(0, 90)},
			[]Spring{{0, 1, 1}, {0, 2, 1}, {0, 3, 1}},
			vector{0, 30 / math.Sqrt(3)},
		},
		"springs come to rest on the wrong pin": {
			[]Body{{}, pin(0), pin(10), pin(-100)},
			[]Spring{{0, 1, 1}, {0, 2, 10}, {0, 3, 1}},
			vector{10},
		},
		"no pin at all":       {[]Body{{}, {}}, []Spring{{0, 1, 1}}, vector{}},
		"no path to a pin":    {[]Body{{}, {}, pin(10), pin(30)}, []Spring{{0, 1, 1}}, vector{20}},
		"no springs":          {[]Body{{}, pin(10)}, nil, vector{10}},
		"only idle streams":   {[]Body{{}, pin(10), pin(90)}, []Spring{{0, 1, 0}}, vector{10}},
		"an idle stream":      {[]Body{{}, pin(10), pin(90)}, []Spring{{0, 1, 0}, {0, 2, 1e-3}}, vector{90}},
		"pins in one place":   {[]Body{{}, pin(5), pin(5)}, []Spring{{0, 1, 1}, {0, 2, 2}}, vector{5}},
		"a spring to itself":  {[]Body{{}, pin(5)}, []Spring{{0, 0, 9}, {0, 1, 1}}, vector{5}},
		"rates beyond reason": {[]Body{{}, pin(5), pin(50)}, []Spring{{0, 1, math.Inf(1)}, {0, 2, math.NaN()}, {0, 2, -1}}, vector{5}},
	} {
		if got := Place(c.bodies, c.springs)[0]; !(floats.Distance(got[:], c.want[:], 2) < 0.1) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if got := Place(nil, nil); len(got) > 0 {
		t.Errorf("no bodies: got %v", got)
	}
}

func TestExtremeRatesStayAmongThePins(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 3))
		bodies, springs := randomGraph(r, 40, []int{0, 20, 40, 800}[seed%4])
		for i := range springs {
			springs[i].Rate = []float64{0, 1e-300, 1, 1e12}[r.IntN(4)]
			if seed%8 == 7 && (bodies[springs[i].A].Pinned || bodies[springs[i].B].Pinned) {
				springs[i].Rate = 0
			}
		}
		for i, at := range Place(bodies, springs) {
			below := slices.ContainsFunc(bodies, func(b Body) bool { return b.Pinned && b.At.Vec[0] <= at[0]+0.5 })
			above := slices.ContainsFunc(bodies, func(b Body) bool { return b.Pinned && b.At.Vec[0] >= at[0]-0.5 })
			if !below || !above {
				t.Fatalf("seed %d: body %d is at %v", seed, i, at)
			}
		}
	}
}

func BenchmarkPlace(b *testing.B) {
	for _, size := range []struct{ n, extra int }{{10, 0}, {1000, 0}, {1000, 1000}, {1000, 10000}} {
		bodies, springs := randomGraph(rand.New(rand.NewPCG(1, 4)), size.n, size.extra)
		b.Run(fmt.Sprintf("operators=%d/streams=%d", size.n, len(springs)), func(b *testing.B) {
			for b.Loop() {
				Place(bodies, springs)
			}
		})
	}
}
