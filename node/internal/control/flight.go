package control

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/node/internal/catalog"
)

const (
	// maxFlights is how often a query leaves nodes that became saturated once it came.
	maxFlights = 2
	// flightMemory is how soon after a move a saturation is put down to it.
	flightMemory = 15 * time.Minute
)

// flight returns what is still remembered of a query's moves off saturated hosts.
func flight(e catalog.Entry) catalog.Flight {
	reported := e.Stored.Obstacle != nil && e.Stored.Obstacle.Cause == catalog.Overload
	if reported || time.Since(e.MovedSince) < flightMemory {
		return e.Stored.Flight
	}
	return catalog.Flight{}
}

func leavesRefuge(f catalog.Flight, n need) bool {
	return slices.ContainsFunc(n.saturated, func(node string) bool { return slices.Contains(f.Refuges, node) })
}

// checkFlight stops an operator that is too large for any node from touring them all.
func checkFlight(e catalog.Entry, n need) error {
	if f := flight(e); f.Repeats >= maxFlights && leavesRefuge(f, n) {
		return fmt.Errorf("the overload followed the query to %s; declare what its operators really use, or have the engine report a profile",
			strings.Join(f.Refuges, ", "))
	}
	return nil
}

// flightAfter returns the flight once a move for n has brought work to gainers.
func flightAfter(e catalog.Entry, n need, gainers []string) catalog.Flight {
	if n.cause == catalog.Submit || n.cause == catalog.Profile {
		return catalog.Flight{} // the declared demand may be right now
	}
	f := flight(e)
	if leavesRefuge(f, n) {
		f.Repeats++
	}
	if len(n.saturated) > 0 {
		f.Refuges = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Refuges, gainers))))
	}
	return f
}
