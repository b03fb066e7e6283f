package allocate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/settle/settle/allocate"
)

// A filter that is too large for the node of its source spills over to the next.
func ExampleBuiltin() {
	p := &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "cpu"}},
		Nodes: []allocate.Node{
			{Name: "frankfurt", Site: 0, Free: []float64{3}, Price: 1},
			{Name: "paris", Site: 1, Free: []float64{8}, Price: 1},
		},
		RTT: [][]float64{{1, 10}, {10, 1}},
		Operators: []allocate.Operator{
			{Name: "cars", Demand: []float64{0}, Fixed: []allocate.Share{{Node: 0, Fraction: 1}}},
			{Name: "slow", Demand: []float64{4}, Split: true},
		},
		Streams: []allocate.Stream{{From: 0, To: 1, Weight: 5}},
	}
	solution, err := allocate.Builtin{}.Solve(context.Background(), p, allocate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, share := range solution.Shares[1] {
		fmt.Printf("%s %.2f\n", p.Nodes[share.Node].Name, share.Fraction)
	}
	fmt.Printf("cost %.1f, bound %.1f\n", solution.Cost, solution.Bound)
	// Output:
	// frankfurt 0.75
	// paris 0.25
	// cost 14.5, bound 14.5
}

func ExampleProblem_Diagnose() {
	p := &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "memory"}},
		Nodes:      []allocate.Node{{Name: "edge", Free: []float64{4 << 30}}},
		RTT:        [][]float64{{1}},
		Operators:  []allocate.Operator{{Name: "jams", Demand: []float64{6 << 30}}},
	}
	fmt.Println(p.Diagnose()[0])
	// Output: jams needs 6 GiB of memory, but edge has 4 GiB free: short by 2 GiB
}
