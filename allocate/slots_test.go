package allocate_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/query"
)

func randomShares(random *rand.Rand, nodes int) []allocate.Share {
	fractions, sum := make([]float64, nodes), 0.0
	for range 1 + random.IntN(nodes) {
		amount := random.Float64()
		fractions[random.IntN(nodes)] += amount
		sum += amount
	}
	for n := range fractions {
		fractions[n] /= sum
	}
	return on(fractions...)
}

// keyedGraph returns operators of one key, with shares.
func keyedGraph(random *rand.Rand, cycles bool) (*allocate.Problem, [][]allocate.Share) {
	p := alloctest.Regions(random.Uint64(), alloctest.RegionsSpec{Nodes: 2 + random.IntN(6)})
	var shares [][]allocate.Share
	for i := range 1 + random.IntN(5) {
		p.Operators, shares = append(p.Operators, keyed("op")), append(shares, randomShares(random, len(p.Nodes)))
		for k := 0; i > 0 && (k == 0 || (cycles && k == 1)); k++ {
			p.Streams = append(p.Streams, allocate.Stream{From: random.IntN(i), To: i, Weight: random.Float64(), Routing: allocate.Aligned})
		}
	}
	return p, shares
}

func movedSlots(before, after []allocate.Share) int {
	moved, was := 0, owners(before)
	for slot, node := range owners(after) {
		if node != was[slot] {
			moved++
		}
	}
	return moved
}

func TestSlotsLineUpAndStayPut(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(60)) {
		random := rand.New(rand.NewPCG(seed, 0))
		p, shares := keyedGraph(random, seed%2 == 0)
		first := complete(t, p, shares...)
		for i := range p.Operators {
			p.Operators[i].Running = first.Shares[i]
		}
		if again := complete(t, p, shares...); !cmp.Equal(again.Shares, first.Shares) {
			t.Fatalf("seed %d: the same shares moved slots: %s", seed, cmp.Diff(first.Shares, again.Shares))
		}
		for i := range p.Operators {
			if random.IntN(2) == 0 {
				p.Operators[i].Fixed = first.Shares[i]
			} else {
				shares[i] = randomShares(random, len(p.Nodes))
			}
		}
		for i, held := range complete(t, p, shares...).Shares {
			if fixed := p.Operators[i].Fixed; fixed != nil && !cmp.Equal(held, fixed) {
				t.Fatalf("seed %d: fixed slots moved: %s", seed, cmp.Diff(fixed, held))
			}
		}
	}
}

func TestATreeOfAlignedStreamsCostsNoMoreThanChosenFlows(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(40)) {
		p, shares := keyedGraph(rand.New(rand.NewPCG(seed, 1)), false)
		aligned := complete(t, p, shares...)
		for s := range p.Streams {
			p.Streams[s].Routing = allocate.Chosen
		}
		if chosen := complete(t, p, shares...); !near(aligned.Cost, chosen.Cost) {
			t.Errorf("seed %d: %g against %g", seed, aligned.Cost, chosen.Cost)
		}
	}
}

func TestSlotsLineUpOverAWholePool(t *testing.T) {
	p := alloctest.Pool(1, alloctest.PoolSpec{Operators: 24, Free: alloctest.Range{Min: 0.5, Max: 3}, Spare: 20})
	first := solve(t, p, allocate.Options{Work: 1})
	for i := range p.Operators {
		p.Operators[i].Keyed = true
	}
	for s := range p.Streams {
		p.Streams[s].Routing = allocate.Aligned
	}
	alloctest.Disturb(p, complete(t, p, first.Shares...), 0.3)
	solve(t, p, allocate.Options{Work: 5000})
}

func TestOnlyTheSlotsOfAChangeMove(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(40)) {
		random := rand.New(rand.NewPCG(seed, 2))
		p := site(make([]float64, 6)...)
		p.Operators = []allocate.Operator{keyed("a"), keyed("b")}
		p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1, Routing: allocate.Aligned}}
		before, after := randomShares(random, 6), randomShares(random, 6)
		running := complete(t, p, before, before)
		p.Operators[0].Running, p.Operators[1].Running = running.Shares[0], running.Shares[1]
		least, was := 0.0, byNode(p, before)
		for _, s := range after {
			least += max(0, s.Fraction-was[s.Node]) * query.Slots
		}
		for i, held := range complete(t, p, after, after).Shares {
			if moved := movedSlots(running.Shares[i], held); math.Abs(float64(moved)-least) > 8 {
				t.Errorf("seed %d: %d slots moved where %.0f had to", seed, moved, least)
			}
		}
	}
}
