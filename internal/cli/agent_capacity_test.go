package cli

import (
	"testing"

	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

func TestReportedLoadKeepsTheHostsCapacity(t *testing.T) {
	config := node.Config{Capacity: query.Resources{query.CPU: 0.25}}
	if err := useHost(&config, "reported"); err != nil {
		t.Fatal(err)
	}
	if config.Host != nil || config.Capacity[query.CPU] != 0.25 || config.Capacity[query.Memory] == 0 {
		t.Errorf("got %v, measured by %v; want the stated CPU, the host's memory, and nothing measured", config.Capacity, config.Host)
	}
}
