package sequence

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/query"
)

// ordering is the state of [Order].
type ordering struct {
	*tally
	waiting []Move
	find    func(Move, Room) (Position, bool)
	asides  map[string]int // how often each query has stepped aside
}

const (
	// maxAsides ends a search in which queries keep stepping into each other's way.
	maxAsides = 2
	// maxTries bounds the calls of find for one deadlock.
	maxTries = 12
)

// breakDeadlocks returns a wave in which a query of each deadlock steps aside, and the
// queries of those for which none can.
func (o *ordering) breakDeadlocks() (wave []Move, stuck []string) {
	blockers := o.blockers()
	for _, deadlock := range deadlocks(blockers) {
		if m, found := o.breakDeadlock(deadlock, blockers); found {
			o.start(m)
			wave = append(wave, m)
			continue
		}
		for _, i := range deadlock {
			stuck = append(stuck, o.waiting[i].Query)
		}
	}
	slices.Sort(stuck)
	return wave, stuck
}

// blockers lists, for each waiting move, those that would free room which it lacks. It
// may be among them itself, if two of its operators change places.
func (o *ordering) blockers() [][]int {
	freeing := map[Place][]int{}
	for i, m := range o.waiting {
		for p := range m.From.Use {
			if isSome(m.frees(p)) {
				freeing[p] = append(freeing[p], i)
			}
		}
	}
	blockers := make([][]int, len(o.waiting))
	for i, m := range o.waiting {
		for _, p := range o.short(m) {
			blockers[i] = append(blockers[i], freeing[p]...)
		}
		slices.Sort(blockers[i])
		blockers[i] = slices.Compact(blockers[i])
	}
	return blockers
}

func isSome(u query.Usage) bool { return grants.Fits(nil, u, nil) != nil }

// deadlocks returns the strongly connected components of a wait-for graph that wait for no other.
func deadlocks(blockers [][]int) (found [][]int) {
	g := simple.NewDirectedGraph()
	for i := range blockers {
		g.AddNode(simple.Node(i))
	}
	for i, others := range blockers {
		for _, k := range others {
			if k != i {
				g.SetEdge(g.NewEdge(simple.Node(i), simple.Node(k)))
			}
		}
	}
	return slices.DeleteFunc(indices(topo.TarjanSCC(g)), func(component []int) bool {
		return slices.ContainsFunc(component, func(i int) bool {
			return slices.ContainsFunc(blockers[i], func(k int) bool { return !slices.Contains(component, k) })
		})
	})
}

// indices returns a graph's components in a fixed order, which gonum does not give.
func indices(components [][]graph.Node) [][]int {
	all := make([][]int, len(components))
	for c, nodes := range components {
		for _, n := range nodes {
			all[c] = append(all[c], int(n.ID()))
		}
		slices.Sort(all[c])
	}
	slices.SortFunc(all, slices.Compare)
	return all
}

// breakDeadlock finds a query that can step out of another's way. It prefers one that
// frees all that the other lacks, and then one that has less to carry.
func (o *ordering) breakDeadlock(deadlock []int, blockers [][]int) (Move, bool) {
	type pair struct{ blocked, blocker, lacking int }
	var pairs []pair
	for _, i := range deadlock {
		m := o.waiting[i]
		for _, k := range blockers[i] {
			lacking := slices.DeleteFunc(o.short(m), func(p Place) bool { return o.fits(p, m.takes(p).Plus(-1, o.waiting[k].frees(p))) })
			if o.asides[o.waiting[k].Query] < maxAsides {
				pairs = append(pairs, pair{i, k, len(lacking)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		x, y := o.waiting[a.blocker], o.waiting[b.blocker]
		return cmp.Or(o.asides[x.Query]-o.asides[y.Query], a.lacking-b.lacking, cmp.Compare(x.cores(), y.cores()))
	})
	for _, p := range pairs[:min(maxTries, len(pairs))] {
		// Room that no move is heading for is best, since nobody will have to wait for it.
		for _, clearFor := range [][]Move{o.waiting, {o.waiting[p.blocked]}} {
			if m, found := o.stepAside(p.blocker, o.short(o.waiting[p.blocked]), clearFor); found {
				return m, true
			}
		}
	}
	return Move{}, false
}

// cores returns how many a move takes off its hosts.
func (m Move) cores() (cores float64) {
	for p := range m.From.Use {
		cores += m.frees(p).Peak()[query.CPU]
	}
	return cores
}

// stepAside takes something of a waiting query off the places that are short, to room
// that some moves do not need.
func (o *ordering) stepAside(i int, short []Place, clearFor []Move) (Move, bool) {
	m := &o.waiting[i]
	needed := map[Place]query.Usage{}
	for _, other := range clearFor {
		for p := range other.To.Use {
			needed[p] = needed[p].Plus(1, other.takes(p))
		}
	}
	to, found := o.find(*m, func(p Place) query.Usage {
		own := m.From.Use[p].Sum()
		least := own
		if slices.Contains(short, p) {
			least = own.Plus(-1, m.frees(p))
		}
		left := o.room(p).Plus(-1, o.held[p]).Plus(-1, needed[p]).Plus(1, own)
		return left.Combine(least, func(a, b float64) float64 { return max(a, b) })
	})
	aside := Move{Query: m.Query, From: m.From, To: to, Aside: true, Part: m.Part}
	if !found || len(o.short(aside)) > 0 || !slices.ContainsFunc(short, func(p Place) bool { return isSome(aside.frees(p)) }) {
		return Move{}, false
	}
	m.From = to
	o.asides[m.Query]++
	return aside, true
}
