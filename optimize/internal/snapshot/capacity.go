package snapshot

import (
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/query"
)

// setDimensions gives the view one for each resource that the queries need, in each
// period that a query or a node names and, if there is any, that the calendar does.
func (v *View) setDimensions() {
	resources := map[string]bool{}
	v.periods, v.Dimensions = nil, nil
	for _, q := range v.queries {
		v.periods = append(v.periods, q.Periods...)
		for i := range q.Operators {
			for resource := range q.Operators[i].Demand {
				resources[resource] = true
			}
		}
	}
	v.periods = lists.SortedSet(v.periods)
	periods := slices.Concat(v.periods, v.Cluster.periods)
	for _, n := range v.fresh {
		periods = withPeriods(periods, n.Room)
	}
	for _, nodes := range v.occupied {
		for _, demand := range nodes {
			periods = withPeriods(periods, demand)
		}
	}
	if len(periods) == 0 {
		periods = []string{query.OtherPeriods}
	} else {
		v.periods = lists.SortedSet(append(v.periods, v.Topology.Calendar.Periods()...))
	}
	v.allPeriods = lists.SortedSet(append(periods, v.periods...))
	for _, period := range v.allPeriods {
		for _, resource := range slices.Sorted(maps.Keys(resources)) {
			v.Dimensions = append(v.Dimensions, allocate.Dimension{Resource: resource, Period: period})
		}
	}
}

// Periods returns those of the dimensions, each with its part of the calendar.
func (v *View) Periods() []query.PeriodWeight {
	weights := map[string]float64{}
	for _, w := range v.Topology.Calendar.Weights(nil) {
		weights[w.Period] = w.Weight
	}
	periods := make([]query.PeriodWeight, len(v.allPeriods))
	for t, period := range v.allPeriods {
		if periods[t] = (query.PeriodWeight{Period: period, Weight: weights[period]}); len(periods) == 1 {
			periods[t].Weight = 1
		}
	}
	return periods
}

// withPeriods adds the periods that a usage names to a list.
func withPeriods(periods []string, usage query.Usage) []string {
	for period := range usage {
		if period != query.OtherPeriods && !slices.Contains(periods, period) {
			periods = append(periods, period)
		}
	}
	return periods
}

// Room returns what the request's queries may use of a node.
func (v *View) Room(id int) query.Usage {
	n := v.Node(id)
	room := n.Room
	if room == nil {
		room = query.Usage{query.OtherPeriods: n.Free()}
	}
	for _, nodes := range v.occupied {
		if demand := nodes[n.Name]; len(demand) > 0 {
			room = room.Plus(-1, demand)
		}
	}
	return room
}

// Free returns a node's room by dimension. A period that only other nodes name must
// not bind this one, so it gets the sum of the periods that do.
func (v *View) Free(id int) []float64 {
	if free, known := v.free[id]; known || len(v.Dimensions) == 0 {
		return free
	}
	room := v.Room(id)
	binding := withPeriods(slices.Clip(v.periods), room)
	free := make([]float64, len(v.Dimensions))
	for d, dimension := range v.Dimensions {
		periods := binding
		if len(binding) == 0 || slices.Contains(binding, dimension.Period) {
			periods = []string{dimension.Period}
		}
		for _, period := range periods {
			free[d] += max(0, room.In(period)[dimension.Resource])
		}
	}
	v.free[id] = free
	return free
}

// Demand returns a usage by dimension.
func (v *View) Demand(usage query.Usage) []float64 {
	demand := make([]float64, len(v.Dimensions))
	for d, dimension := range v.Dimensions {
		demand[d] = usage.In(dimension.Period)[dimension.Resource]
	}
	return demand
}

// TotalDemand returns the demand of a whole circuit by dimension.
func (v *View) TotalDemand(c query.Circuit) []float64 {
	total := make([]float64, len(v.Dimensions))
	for i := range c.Vertices {
		lists.AddScaled(total, v.Demand(c.Vertices[i].Demand), 1)
	}
	return total
}

// Fit is how many times a demand fits on a node.
type Fit float64

// FitIn returns how many times a demand fits in some room.
func FitIn(demand, free []float64) Fit {
	times := math.Inf(1)
	for d, amount := range demand {
		if amount > 0 {
			times = min(times, max(0, free[d])/amount)
		}
	}
	return Fit(times)
}

// Holds reports whether a part of the demand fits, rounding aside.
func (f Fit) Holds(part float64) bool { return !query.Exceeds(part, float64(f)) }

// Takes reports whether there is room for a share of the vertex whose demand it is.
func (f Fit) Takes(x *query.Vertex) bool { return f.Holds(1) || (f > 0 && x.Splits()) }

// Contested returns the entries of a query's total demand in which one of its
// operators has a demand, and 0 for the others.
func Contested(total, demand []float64) []float64 {
	kept := make([]float64, len(total))
	for d, amount := range demand {
		if amount > 0 {
			kept[d] = total[d]
		}
	}
	return kept
}
