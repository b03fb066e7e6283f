package cli

import (
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

func TestReportedLoadKeepsTheHostsCapacity(t *testing.T) {
	config := node.Config{Capacity: query.Resources{query.CPU: 0.25}}
	if err := useHost(&config, "reported", slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
	found, err := config.FindCapacity()
	if err != nil || config.Host != nil || config.Capacity[query.CPU] != 0.25 || found[query.Memory] == 0 {
		t.Errorf("got %v over %v (%v), measured by %v; want the stated CPU, the host's memory, and nothing measured", config.Capacity, found, err, config.Host)
	}
}

// limits is a host whose cgroup has these limits below the stated capacity.
type limits query.Resources

func (limits) Capacity() (query.Resources, error) { return nil, nil }
func (l limits) PassedOver() query.Resources      { return maps.Clone(query.Resources(l)) }

func TestLimitThatFallsBelowTheStatedCapacityIsLoggedOnce(t *testing.T) {
	var log strings.Builder
	machine := limits{}
	find := warningOfLimits(machine, slog.New(slog.NewTextHandler(&log, nil)))
	for want := range 3 {
		for range 2 {
			if _, err := find(); err != nil || strings.Count(log.String(), "--load-source reported") != want {
				t.Fatalf("want %d warnings, got %q (%v)", want, log.String(), err)
			}
		}
		machine[query.CPU] = float64(2 - want)
	}
}
