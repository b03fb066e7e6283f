package mergetree

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/settle/settle/internal/lists"
)

func randomProblem(r *rand.Rand) *Problem {
	const nodes, inputs = 4, 5
	p := &Problem{Output: 2 + 6*r.Float64(), Cost: lists.Matrix(nodes, nodes)}
	var x, y []float64
	for n := range nodes {
		x, y = append(x, 100*r.Float64()), append(y, 100*r.Float64())
		for other := range n {
			p.Cost[n][other] = math.Hypot(x[n]-x[other], y[n]-y[other])
			p.Cost[other][n] = p.Cost[n][other]
		}
		p.Nodes = append(p.Nodes, Node{Site: n, Room: 6 + 20*r.Float64(), RootRoom: -1, Price: 20 * r.Float64(), Load: 3 * r.Float64()})
	}
	p.Nodes[0].RootRoom = 12 + 20*r.Float64()
	for range inputs {
		p.Inputs = append(p.Inputs, End{Node: r.IntN(nodes), Rate: 1 + 4*r.Float64()})
	}
	return p
}

// priced returns the cost of a tree whose root is on node 0, or +Inf if it is not allowed. Parent
// holds a node for each input, and then for each node's step.
func priced(p *Problem, parent []int) float64 {
	var sum float64
	reached := 0
	var output func(n int) (float64, bool)
	output = func(n int) (float64, bool) {
		reads, children := 0.0, 0
		for item, to := range parent {
			var rate float64
			from, merges := item-len(p.Inputs), true
			switch {
			case to != n || from == 0:
				continue
			case from < 0:
				from, rate, reached = p.Inputs[item].Node, p.Inputs[item].Rate, reached+1
			default:
				rate, merges = output(from)
			}
			if merges {
				reads, children, sum = reads+rate, children+1, sum+rate*(p.Cost[from][n]+p.Nodes[n].Load)
			}
		}
		room := p.Nodes[n].Room
		if n == 0 {
			room = p.Nodes[n].RootRoom
		}
		if children == 1 || reads > room {
			sum = math.Inf(1)
		} else if children > 0 {
			sum += p.Nodes[n].Price
		}
		return min(reads, p.Output), children > 0
	}
	if output(0); reached < len(p.Inputs) {
		return math.Inf(1)
	}
	return sum
}

func cheapest(p *Problem, parent []int) float64 {
	switch len(parent) {
	case len(p.Inputs) + len(p.Nodes):
		return priced(p, parent)
	case len(p.Inputs):
		return cheapest(p, append(parent, none))
	}
	least := math.Inf(1)
	for n := range p.Nodes {
		least = min(least, cheapest(p, append(parent, n)))
	}
	return least
}

func parents(p *Problem, s Solution) []int {
	parent := make([]int, len(p.Inputs)+len(p.Nodes))
	steps := lists.SortedBy(s.Steps, func(step Step) float64 { return -float64(len(step.Covers)) })
	for _, step := range steps {
		parent[len(p.Inputs)+step.Node] = parent[step.Covers[0]]
		for _, i := range step.Covers {
			parent[i] = step.Node
		}
	}
	return parent
}

func TestSmallTreesAreValidAndNearTheOptimum(t *testing.T) {
	const seeds = 30
	var mean float64
	for seed := range uint64(seeds) {
		p := randomProblem(rand.New(rand.NewPCG(seed, 1)))
		s, best := p.Solve(func() bool { return false }), cheapest(p, nil)
		if cost := priced(p, parents(p, s)); s.Excess > 0 || math.Abs(cost-s.Cost) > 1e-6 {
			t.Errorf("seed %d: %+v costs %v, and the best %v", seed, s, cost, best)
		}
		mean += s.Cost / best / seeds
	}
	if t.Log(mean); mean > 1.02 {
		t.Errorf("the mean is %v times the optimum", mean)
	}
}
