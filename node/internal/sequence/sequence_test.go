package sequence

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/query"
)

// pool has nodes of 4 cores, and queries of one operator each.
type pool struct {
	nodes int
	moves []Move
}

const capacity = 4

func cpu(n float64) query.Usage { return query.Usage{query.OtherPeriods: {query.CPU: n}} }

func place(node int) Place { return Place{Node: fmt.Sprint(node)} }

func at(name string, node int, cores float64) Position {
	return Position{Use: map[Place]grants.Claims{place(node): {name: cpu(cores)}}}
}

func (p *pool) add(from, to int, cores float64) {
	name := fmt.Sprint("q", len(p.moves))
	p.moves = append(p.moves, Move{Query: name, From: at(name, from, cores), To: at(name, to, cores)})
}

func coresAt(pos Position, where Place) float64 { return pos.Use[where].Sum().Peak()[query.CPU] }

func (p *pool) spare(where Place) query.Usage {
	left := float64(capacity)
	for _, m := range p.moves {
		left -= coresAt(m.From, where)
	}
	return cpu(left)
}

// find gives the first node with room.
func (p *pool) find(m Move, room Room) (Position, bool) {
	for node := range p.nodes {
		if cores := m.cores(); room(place(node)).Peak()[query.CPU] >= cores {
			return at(m.Query, node, cores), true
		}
	}
	return Position{}, false
}

// play makes the waves by plain counting, and returns the most that each node has held.
func (p *pool) play(t *testing.T, waves [][]Move) map[Place]float64 {
	t.Helper()
	now, peak := map[string]Position{}, map[Place]float64{}
	for _, m := range p.moves {
		now[m.Query] = m.From
	}
	for _, wave := range waves {
		for node := range p.nodes {
			var held float64
			for _, pos := range now {
				held += coresAt(pos, place(node))
			}
			for _, m := range wave {
				held += max(0, coresAt(m.To, place(node))-coresAt(now[m.Query], place(node)))
			}
			if peak[place(node)] = max(peak[place(node)], held); held > capacity {
				t.Fatalf("node %d holds %v", node, held)
			}
		}
		for _, m := range wave {
			if !slices.Equal(slices.Collect(maps.Keys(m.From.Use)), slices.Collect(maps.Keys(now[m.Query].Use))) {
				t.Fatalf("%s starts from where it is not", m.Query)
			}
			now[m.Query] = m.To
		}
	}
	for _, m := range p.moves {
		for where := range m.To.Use {
			if coresAt(now[m.Query], where) == 0 {
				t.Fatalf("%s never reaches %v", m.Query, where)
			}
		}
	}
	return peak
}

func TestAChainNeedsNoStepAside(t *testing.T) {
	p := pool{nodes: 4}
	p.add(0, 1, 4)
	p.add(1, 2, 4)
	p.add(2, 3, 4)
	waves, _ := Order(p.moves, p.spare, p.find)
	if p.play(t, waves); len(slices.Concat(waves...)) != 3 {
		t.Errorf("got %v", waves)
	}
}

func TestASwapGoesByWayOfAThirdNode(t *testing.T) {
	p := pool{nodes: 2}
	p.add(0, 1, 4)
	p.add(1, 0, 4)
	if _, stuck := Order(p.moves, p.spare, p.find); !slices.Equal(stuck, []string{"q0", "q1"}) {
		t.Errorf("with no third node, %v are stuck", stuck)
	}
	p.nodes = 3
	waves, _ := Order(p.moves, p.spare, p.find)
	if p.play(t, waves); len(waves) != 3 || !waves[0][0].Aside {
		t.Errorf("got %v", waves)
	}
}

// shuffled fills all nodes but one, in two different ways.
func shuffled(r *rand.Rand) pool {
	p := pool{nodes: 3 + r.IntN(8)}
	before, after := make([]float64, p.nodes-1), make([]float64, p.nodes-1)
	for range 20 * p.nodes {
		from, to, cores := r.IntN(p.nodes-1), r.IntN(p.nodes-1), float64(1+r.IntN(3))
		if from != to && before[from]+cores <= capacity && after[to]+cores <= capacity {
			before[from], after[to] = before[from]+cores, after[to]+cores
			p.add(from, to, cores)
		}
	}
	return p
}

func TestNoWaveOverbooks(t *testing.T) {
	const runs = 100
	ordered := 0
	for seed := range uint64(runs) {
		p := shuffled(rand.New(rand.NewPCG(seed, 0)))
		waves, stuck := Order(p.moves, p.spare, p.find)
		if stuck != nil {
			continue
		}
		ordered++
		peak := Peak(waves)
		for where, want := range p.play(t, waves) {
			if got := peak[where].Peak()[query.CPU]; got != want {
				t.Fatalf("seed %d: the peak at %v is %v, want %v", seed, where, got, want)
			}
		}
	}
	if ordered < runs*95/100 {
		t.Errorf("with a whole node to spare, only %d of %d were ordered", ordered, runs)
	}
}

func TestPartitionJoinsOnlyWhatDepends(t *testing.T) {
	p := pool{nodes: 6}
	p.add(0, 1, 4)
	p.add(1, 2, 3) // makes way for the first
	p.add(3, 2, 1) // fits beside it anyway
	p.add(3, 4, 1)
	sizes := func(ties func(Place) bool) (sizes []int) {
		for _, part := range Partition(p.moves, p.spare, ties) {
			sizes = append(sizes, len(part))
		}
		return sizes
	}
	if got := sizes(func(Place) bool { return false }); !slices.Equal(got, []int{2, 1, 1}) {
		t.Errorf("got parts of %v", got)
	}
	if got := sizes(func(where Place) bool { return where == place(3) }); !slices.Equal(got, []int{2, 2}) {
		t.Errorf("with a node to empty, got parts of %v", got)
	}
}
