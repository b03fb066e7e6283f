package optimize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func Example() {
	queries, err := query.ParseQueries("total.yaml", []byte(`
name: total
operators:
  - {name: a, node: sydney, rate: 2MB/s}
  - {name: b, node: sydney, rate: 2MB/s}
  - {name: c, node: dublin, rate: 2MB/s}
  - {name: sum, kind: aggregate, inputs: [a, b, c], rate: 10kB/s, node: dublin}`))
	if err != nil {
		log.Fatal(err)
	}
	world := optimize.FromCluster(query.Cluster{
		Nodes:   []query.Node{{Name: "dublin"}, {Name: "sydney"}},
		Latency: query.Latency{UniformMs: 280},
	})
	region, err := world.FindRegion(optimize.Request{Queries: queries})
	if err != nil {
		log.Fatal(err)
	}
	// An agent would measure region.Nodes() here.
	plan, err := region.Solve(context.Background(), allocate.Builtin{}, optimize.Measurements{}, allocate.Options{Work: 10_000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s over the %s, at %.1f\n", plan.Status, plan.Scope, plan.Cost)
	for _, op := range plan.Queries[0].Operators[3:] {
		fmt.Println(op.Name, op.Shares)
	}
	// Output:
	// optimal over the cluster, at 2.8
	// sum~a+b map[sydney:1]
	// sum map[dublin:1]
}
