package allocate_test

import (
	"fmt"
	"testing"

	"github.com/settle/settle/allocate"
)

// site returns a problem with no operators, on nodes 1 ms apart that each have so many cores.
func site(cores ...float64) *allocate.Problem {
	p := &allocate.Problem{Dimensions: []allocate.Dimension{{Resource: "cpu"}}, RTT: [][]float64{{1}}}
	for n, free := range cores {
		p.Nodes = append(p.Nodes, allocate.Node{Name: fmt.Sprint("n", n), Free: []float64{free}})
	}
	return p
}

// apartBy gives each node a site of its own.
func apartBy(p *allocate.Problem, rtt [][]float64) {
	p.RTT = rtt
	for n := range p.Nodes {
		p.Nodes[n].Site = n
	}
}

func whole(name string, demand ...float64) allocate.Operator {
	return allocate.Operator{Name: name, Demand: demand}
}

func split(name string, demand ...float64) allocate.Operator {
	return allocate.Operator{Name: name, Demand: demand, Split: true}
}

func keyed(name string) allocate.Operator {
	return allocate.Operator{Name: name, Demand: []float64{0}, Split: true, Keyed: true}
}

func pinned(name string, node int, demand ...float64) allocate.Operator {
	return allocate.Operator{Name: name, Demand: demand, Fixed: []allocate.Share{{Node: node, Fraction: 1}}}
}

// on returns the shares of a list of fractions by node.
func on(fractions ...float64) []allocate.Share {
	var shares []allocate.Share
	for n, fraction := range fractions {
		if fraction != 0 {
			shares = append(shares, allocate.Share{Node: n, Fraction: fraction})
		}
	}
	return shares
}

func complete(tb testing.TB, p *allocate.Problem, shares ...[]allocate.Share) allocate.Solution {
	tb.Helper()
	s, err := p.Complete(shares)
	return checked(tb, p, s, err)
}

func solve(tb testing.TB, p *allocate.Problem, opts allocate.Options) allocate.Solution {
	tb.Helper()
	s, err := allocate.Builtin{}.Solve(tb.Context(), p, opts)
	return checked(tb, p, s, err)
}

func checked(tb testing.TB, p *allocate.Problem, s allocate.Solution, err error) allocate.Solution {
	tb.Helper()
	if err == nil {
		err = check(p, s)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return s
}
