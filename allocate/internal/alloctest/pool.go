// Package alloctest makes seeded allocation problems for tests and benchmarks.
package alloctest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/settle/settle/allocate"
)

// serverMemory is a pool server's memory, in bytes. It has one core.
const serverMemory = 20 << 30

// Range is an interval of demands, in servers.
type Range struct{ Min, Max float64 }

// PoolSpec describes a query graph on identical servers of price 1.
type PoolSpec struct {
	Operators, Singles int
	Single, Free       Range
	// Spare is the number of servers beyond those that the demands fill.
	Spare int
}

// Scenario3 returns the thesis's realistic scenario: a quarter of the operators
// are small and single, and the rest are free and need up to three servers.
func Scenario3(seed uint64, operators, spare int) *allocate.Problem {
	return Pool(seed, PoolSpec{Operators: operators, Singles: operators / 4, Single: Range{0.1, 0.2}, Free: Range{0.5, 3}, Spare: spare})
}

// Pool returns a connected graph with about two streams an operator, the heaviest
// near its source. All streams together cost as much as one server.
func Pool(seed uint64, spec PoolSpec) *allocate.Problem {
	r := rand.New(rand.NewPCG(seed, 1))
	p := &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "cpu"}, {Resource: "memory"}},
		RTT:        [][]float64{{1}},
	}
	var cpu, memory float64
	for i, rank := range r.Perm(spec.Operators) {
		size := spec.Free
		if rank < spec.Singles {
			size = spec.Single
		}
		draw := func() float64 { return size.Min + r.Float64()*(size.Max-size.Min) }
		c, m := draw(), draw()
		cpu, memory = cpu+c, memory+m
		p.Operators = append(p.Operators, allocate.Operator{
			Name: fmt.Sprint("q", i), Demand: []float64{c, m * serverMemory}, Split: rank >= spec.Singles,
		})
	}
	for n := range int(math.Ceil(max(cpu, memory))) + spec.Spare {
		p.Nodes = append(p.Nodes, allocate.Node{Name: fmt.Sprint("server-", n+1), Free: []float64{1, serverMemory}, Price: 1})
	}
	p.Streams = graph(r, spec.Operators)
	return p
}

func graph(r *rand.Rand, operators int) []allocate.Stream {
	rates := make([]float64, operators)
	for i := range rates {
		rates[i] = (1 + r.Float64()) / math.Sqrt(float64(i+1))
	}
	var streams []allocate.Stream
	total, joined := 0.0, map[[2]int]bool{}
	join := func(from, to int) {
		if pair := [2]int{from, to}; !joined[pair] {
			joined[pair] = true
			streams = append(streams, allocate.Stream{From: from, To: to, Weight: rates[from]})
			total += rates[from]
		}
	}
	for i := range operators {
		if i > 0 {
			join(r.IntN(i), i)
		}
		for later, outputs := operators-i-1, r.IntN(3); later > 0 && outputs > 0; outputs-- {
			join(i, i+1+r.IntN(later))
		}
	}
	for k := range streams {
		streams[k].Weight /= total
	}
	return streams
}
