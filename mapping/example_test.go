package mapping_test

import (
	"fmt"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/query"
)

// Figure 3 of Shneidman et al. (ICDE 2005): N1 is nearer in latency, but its load
// makes N2 the nearer in the cost space. Once N1 is idle, it wins.
func Example_figure3() {
	node := func(x, cpu float64) costspace.Point {
		at := costspace.Coordinate{Vec: [costspace.Dimensions]float64{x}}
		return costspace.NewPoint(at, query.Resources{query.CPU: cpu}, query.DefaultObjective())
	}
	names := []string{"N1", "N2"}
	index := mapping.New([]costspace.Point{node(52, 0.9), node(40, 0.1)})
	star := [costspace.Dimensions]float64{50}

	for _, hit := range index.Nearest(star, 2, nil) {
		fmt.Printf("%s: %.1f ms\n", names[hit.ID], hit.Distance)
	}
	index.Set(0, node(52, 0))
	fmt.Println("then", names[index.Nearest(star, 1, nil)[0].ID])
	// Output:
	// N2: 10.2 ms
	// N1: 18.2 ms
	// then N1
}
