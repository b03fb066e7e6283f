package alloctest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/settle/settle/allocate"
)

// RegionsSpec describes queries on unequal nodes that are spread over a plane.
type RegionsSpec struct {
	// Operators counts those of each query, besides a pinned source and sink.
	Queries, Operators, Nodes int
	// Fill is the part of all room that the demands take.
	Fill float64
	// Price is that of a node, for each of its cores.
	Price float64
	// Split is the chance that an operator may split, Cycles that it has a second
	// input, and Rules that it has each of a key, max_nodes, apart and requires.
	Split, Cycles, Rules float64
}

// Regions returns a problem that may have no solution.
func Regions(seed uint64, spec RegionsSpec) *allocate.Problem {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 4)), p: &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "cpu"}, {Resource: "memory"}},
	}}
	g.scatter(spec)
	for range spec.Queries {
		g.query(spec)
	}
	for d := range g.p.Dimensions {
		var room, demand float64
		for _, node := range g.p.Nodes {
			room += node.Free[d]
		}
		for _, op := range g.p.Operators {
			demand += op.Demand[d]
		}
		for _, op := range g.p.Operators {
			if op.Demand[d] *= spec.Fill * room / demand; !op.Split {
				op.Demand[d] = min(op.Demand[d], 0.4*room/float64(spec.Nodes))
			}
		}
	}
	return g.p
}

func (g *generator) scatter(spec RegionsSpec) {
	points := make([][2]float64, spec.Nodes)
	for a := range points {
		points[a] = [2]float64{200 * g.Float64(), 80 * g.Float64()}
		g.p.RTT = append(g.p.RTT, make([]float64, spec.Nodes))
		for b := range a + 1 {
			ms := 1 + math.Hypot(points[a][0]-points[b][0], points[a][1]-points[b][1])*(1+0.3*g.Float64())
			g.p.RTT[a][b], g.p.RTT[b][a] = ms, ms
		}
		cores := g.pick(2, 4, 4, 8, 16)
		g.p.Nodes = append(g.p.Nodes, allocate.Node{
			Name: fmt.Sprint("n", a), Site: a, Price: spec.Price * cores,
			Free: []float64{cores * (0.6 + 0.4*g.Float64()), cores * (4 << 30)},
		})
	}
}

func (g *generator) query(spec RegionsSpec) {
	first := len(g.p.Operators)
	rates, keys := make([]float64, spec.Operators+2), make([]int, spec.Operators+2)
	for k := range rates {
		i := first + k
		op := allocate.Operator{Name: fmt.Sprint("op", i), Demand: []float64{0, 0}}
		if k == 0 || k > spec.Operators {
			op.Fixed = []allocate.Share{{Node: g.IntN(spec.Nodes), Fraction: 1}}
		} else {
			keys[k] = g.shape(&op, spec)
			if k > 1 && g.chance(spec.Rules/2) {
				g.p.Apart = append(g.p.Apart, allocate.Apart{A: first + 1 + g.IntN(k-1), B: i})
			}
		}
		g.p.Operators = append(g.p.Operators, op)
		if k == 0 {
			rates[k] = 2 + 8*g.Float64()
			continue
		}
		inputs := []int{max(0, k-1-g.IntN(2))}
		if other := g.IntN(k); other != inputs[0] && g.chance(spec.Cycles) {
			inputs = append(inputs, other)
		}
		for _, from := range inputs {
			s := allocate.Stream{From: first + from, To: i, Weight: rates[from]}
			if keys[k] != 0 {
				if s.Routing = allocate.Shuffle; keys[from] == keys[k] {
					s.Routing = allocate.Aligned
				}
			}
			g.p.Streams, rates[k] = append(g.p.Streams, s), rates[k]+rates[from]*(0.3+0.6*g.Float64())
		}
	}
}

// shape gives an operator its demand and rules, and returns its key or 0.
func (g *generator) shape(op *allocate.Operator, spec RegionsSpec) (key int) {
	op.Demand = []float64{0.2 + g.Float64(), 0.2 + g.Float64()}
	if g.chance(spec.Rules) {
		op.Candidates = slices.Sorted(slices.Values(g.Perm(spec.Nodes)[:(spec.Nodes+1)/2]))
	}
	if op.Split = g.chance(spec.Split); !op.Split {
		return 0
	}
	op.Demand[0], op.Demand[1] = 4*op.Demand[0], 4*op.Demand[1]
	if g.chance(spec.Rules) {
		op.MaxNodes = 2 + g.IntN(3)
	}
	if op.Keyed = g.chance(2 * spec.Rules); op.Keyed {
		return 1 + g.IntN(3)/2
	}
	return 0
}

// Disturb makes a solution the running one, at a cost for moving, and takes a
// part of the room of one node that it uses.
func Disturb(p *allocate.Problem, running allocate.Solution, part float64) {
	node := 0
	for i, shares := range running.Shares {
		if op := &p.Operators[i]; op.Fixed == nil {
			op.Running, op.MoveCost, op.StartCost, node = shares, 0.02*running.Cost, 0.005*running.Cost, shares[0].Node
		}
	}
	p.Nodes[node].Free = slices.Clone(p.Nodes[node].Free)
	for d := range p.Nodes[node].Free {
		p.Nodes[node].Free[d] *= 1 - part
	}
}
