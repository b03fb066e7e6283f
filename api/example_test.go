package api_test

import (
	"context"
	"fmt"
	"log"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func ExampleClient_Watch() {
	client, err := api.NewClient(api.DefaultAddr)
	if err != nil {
		log.Fatal(err)
	}
	for list, err := range client.Watch(context.Background()) {
		if err != nil {
			log.Print(err) // keep running; the watch tries again
			continue
		}
		for _, a := range list.Assignments {
			fmt.Println(a.Phase, a.ID, a.Share)
		}
	}
}

func ExampleRouter() {
	out := api.Output{To: "jams", Key: "road", Routes: []api.Route{
		{Peer: api.Peer{Node: "frankfurt"}, Share: 0.5, Slots: []query.SlotRange{{0, 8191}}},
		{Peer: api.Peer{Node: "paris"}, Share: 0.5, Slots: []query.SlotRange{{8192, 16383}}},
	}}
	router, err := api.NewRouter(out)
	if err != nil {
		log.Fatal(err)
	}
	for _, road := range []string{"a", "abc"} {
		fmt.Println(road, api.SlotString(road), out.Routes[router.PickString(road)].Node)
	}
	// Output:
	// a 11867 paris
	// abc 2457 frankfurt
}
