package homogeneous

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
)

// block stands for the servers that hold the whole operators in, and none of out.
// It treats the other whole operators as free, until that matters and it is split.
type block struct {
	in, out mask
	*certificate
	// heat is the number of quick rounds in which it will still be priced.
	heat int
}

// filler finds the best content of one server, by mixing subsets: sets of operators
// that each hold the same fraction of the server.
type filler struct {
	cutter
	// mix has a row for each dimension, and one that makes the subsets add up to 1.
	mix     *lp.Simplex
	subsets []set
	store   []lp.Entry
	sizes   []float64
	// content holds the fractions of the last optimum.
	content []float64
}

func newFiller(g *graph) *filler {
	f := &filler{cutter: cutter{graph: g}, mix: newSimplex(g.dims + 1), sizes: make([]float64, g.dims), content: make([]float64, g.n)}
	for d := range g.dims {
		f.mix.AddColumn(0, lp.Entry{Row: d, Value: 1})
	}
	return f
}

// takeSteps returns the work since the last call.
func (f *filler) takeSteps() int {
	steps := f.steps + f.mix.Steps
	f.steps, f.mix.Steps = 0, 0
	return steps
}

// quickBound bounds the block's boundary less its worth, from its certificate alone.
func (f *filler) quickBound(b *block, worth []float64) float64 {
	f.steps += f.n
	return f.lowerBound(b.certificate, worth, b.in, b.out) - totalRoomPrice(b.certificate)
}

func totalRoomPrice(c *certificate) float64 {
	sum := 0.0
	for _, price := range c.roomPrice {
		sum += price
	}
	return sum * (1 + slack)
}

// fill returns a bound on the block's boundary less its worth. If that is below
// enough, it reports true and content attains it, as nearly as rounding allows.
func (f *filler) fill(b *block, owner *node, worth []float64, enough float64) (bound float64, filled bool) {
	if bound = f.quickBound(b, worth); bound >= enough {
		return bound, false
	}
	if b.owner != owner {
		b.certificate = f.copyCertificate(b.certificate, owner)
		f.steps += f.n + len(f.edges)
	}
	for round := range 20 * (f.dims + 1) { // The limit ends cycling.
		subset, exact := f.minimise(b.certificate, worth, b.in, b.out, enough+totalRoomPrice(b.certificate))
		if bound = max(bound, f.quickBound(b, worth)); !exact || bound >= enough {
			return bound, false
		}
		if round == 0 {
			f.startMix(b, worth)
		}
		if !f.addSubset(subset, worth) && round > 0 || !f.mix.Solve(nil) || f.mix.Objective() <= bound+optimality {
			break
		}
		for d := range f.dims {
			f.setRoomPrice(b.certificate, d, max(0, -f.mix.Dual[d]))
		}
	}
	f.keepMix(b)
	return bound, true
}

// startMix begins from the whole operators alone, and the block's last subsets.
func (f *filler) startMix(b *block, worth []float64) {
	f.mix.Truncate(f.dims)
	f.subsets, f.store = f.subsets[:0], f.store[:0]
	f.addSubset(set{b.in}, worth)
	for d, size := range f.sizes {
		f.mix.RHS[d], f.mix.Basis[d] = max(1, size), d
	}
	f.mix.RHS[f.dims], f.mix.Basis[f.dims] = 1, f.dims
	f.mix.Refactor()
	for _, subset := range b.subsets {
		subset[0] = subset[0]&^b.out | b.in
		f.addSubset(subset, worth)
	}
}

// addSubset reports whether the subset is new.
func (f *filler) addSubset(subset set, worth []float64) bool {
	if slices.Contains(f.subsets, subset) {
		return false
	}
	cost := f.boundary(subset)
	for i := range subset.all() {
		cost -= worth[i]
		f.steps += 8
	}
	f.load(f.sizes, subset)
	start := len(f.store)
	for d, size := range f.sizes {
		f.store = append(f.store, lp.Entry{Row: d, Value: size})
	}
	f.store = append(f.store, lp.Entry{Row: f.dims, Value: 1})
	f.subsets = append(f.subsets, subset)
	f.mix.AddColumn(cost, f.store[start:]...)
	return true
}

// keepMix sets content, and the block's subsets, from the mix.
func (f *filler) keepMix(b *block) {
	clear(f.content)
	b.subsets = b.subsets[:0]
	for k, column := range f.mix.Basis {
		if part := f.mix.Value[k]; column >= f.dims && part > trickle {
			subset := f.subsets[column-f.dims]
			b.subsets = append(b.subsets, subset)
			for i := range subset.all() {
				f.content[i] += part
			}
		}
	}
}

// mostSplit returns the whole operator that content gains most by splitting, or -1.
func (f *filler) mostSplit(b *block) int {
	worst, largest := -1, 0.0
	for i := range (below(f.whole) &^ b.in &^ b.out).all() {
		part := min(f.content[i], 1-f.content[i])
		if score := part * (f.degree[i] + trickle); part > slack && score > largest {
			worst, largest = i, score
		}
	}
	return worst
}

// pattern returns content as a column of the master program.
func (f *filler) pattern() *column {
	c := &column{cost: f.price}
	count := 0
	for i, x := range f.content {
		if x > 1-slack {
			f.content[i] = 1
		}
		if x > 0 {
			count++
		}
	}
	c.entries = make([]lp.Entry, 0, count+2)
	for i, x := range f.content {
		if x > slack || x > 0 && i >= f.whole {
			c.entries = append(c.entries, lp.Entry{Row: i, Value: x})
			if i < f.whole {
				c.whole |= bit(i)
			}
		}
	}
	c.entries = append(c.entries, lp.Entry{Row: f.atLeastRow(), Value: 1}, lp.Entry{Row: f.atMostRow(), Value: 1})
	for _, e := range f.edges {
		c.cost += e.half * math.Abs(f.content[e.a]-f.content[e.b])
	}
	return c
}
