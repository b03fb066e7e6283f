package costspace_test

import (
	"fmt"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

func ExampleFit() {
	rtts := map[[2]int]float64{{0, 1}: 20, {1, 2}: 80, {0, 2}: 90}
	sites := costspace.Fit(3, func(i, j int) (float64, bool) {
		ms, known := rtts[[2]int{i, j}]
		return ms, known
	})
	fmt.Printf("%.0f ms\n", sites[0].RTT(sites[2]))
	// Output: 90 ms
}

func ExampleNewPoint() {
	at := costspace.Coordinate{Vec: [costspace.Dimensions]float64{3, 4}, Height: 1}
	p := costspace.NewPoint(at, query.Resources{query.CPU: 0.5}, query.DefaultObjective())
	fmt.Println(p.Load, p.Distance([costspace.Dimensions]float64{}))
	// Output: [5] 11
}
