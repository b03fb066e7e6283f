package query

import (
	"math"
	"slices"
	"strings"
)

// Path is a way that events take through a placement.
type Path struct {
	Stops   []Stop
	DelayMs float64
}

// Stop is an operator's share on one node.
type Stop struct {
	Operator, Node string
}

// String lists the stops, as in "sensors on oslo -> hot on lyon".
func (p Path) String() string {
	stops := make([]string, len(p.Stops))
	for i, stop := range p.Stops {
		stops[i] = stop.Operator + " on " + stop.Node
	}
	return strings.Join(stops, " -> ")
}

// SlowestPath returns the path over the flows in use whose delay is the placement's.
// The streams must be in the order of their readers, as in a plan. It leaves out
// flows between nodes that cannot reach each other, which deliver nothing. Of
// several periods, the slowest counts.
func (p Placement) SlowestPath(net Network) Path {
	periods := p.Periods()
	if periods == nil {
		return p.slowestPath(net)
	}
	var slowest Path
	for _, period := range periods {
		if path := p.In(period).slowestPath(net); path.DelayMs >= slowest.DelayMs {
			slowest = path
		}
	}
	return slowest
}

func (p Placement) slowestPath(net Network) Path {
	type arrival struct {
		ms   float64
		from Stop
	}
	latest := map[Stop]arrival{}
	var last Stop
	for _, s := range p.Streams {
		for _, flow := range s.Flows {
			from, to := Stop{s.From, flow.From}, Stop{s.To, flow.To}
			ms := latest[from].ms + Hop{RTTMs: net.RTT(flow.From, flow.To)}.DelayMs()
			if math.IsInf(ms, 1) || ms < latest[to].ms {
				continue
			}
			if ms >= latest[last].ms {
				last = to
			}
			latest[to] = arrival{ms, from}
		}
	}
	path := Path{DelayMs: latest[last].ms}
	for stop := last; stop != (Stop{}); {
		path.Stops = append(path.Stops, stop)
		from := latest[stop].from
		delete(latest, stop) // so that streams which form a cycle end too
		stop = from
	}
	slices.Reverse(path.Stops)
	return path
}
