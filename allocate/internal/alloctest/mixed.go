package alloctest

import (
	"fmt"
	"math/rand/v2"

	"github.com/settle/settle/allocate"
)

// Mixed returns a graph of mid-sized operators on three pools of different servers
// at two sites, with its source pinned to a small node of its own. traffic is what
// all streams would cost over 1 ms, where the smallest server costs 1.
func Mixed(seed uint64, operators int, traffic float64) *allocate.Problem {
	p := Pool(seed, PoolSpec{Operators: operators, Singles: operators / 3, Single: Range{0.1, 0.6}, Free: Range{0.2, 1.5}})
	for k := range p.Streams {
		p.Streams[k].Weight *= traffic
	}
	r := rand.New(rand.NewPCG(seed, 3))
	p.RTT = [][]float64{{1, 8}, {8, 1}}
	p.Nodes = []allocate.Node{{Name: "edge", Free: []float64{0.5, serverMemory / 2}}}
	for kind, site := range []int{0, 0, 1} {
		cpu, memory := 1+float64(kind), 1+float64(r.IntN(3))
		for n := range operators / 4 {
			p.Nodes = append(p.Nodes, allocate.Node{
				Name: fmt.Sprintf("pool%d-%d", kind, n+1), Site: site,
				Free: []float64{cpu, memory * serverMemory}, Price: (cpu+memory)/2 - 0.1*float64(kind),
			})
		}
	}
	p.Operators[0] = allocate.Operator{Name: "source", Demand: []float64{0, 0}, Fixed: []allocate.Share{{Node: 0, Fraction: 1}}}
	return p
}
