package problem

import (
	"math"
	"slices"
)

// HopMs returns the time that an event takes from one node to another.
func (p *Problem) HopMs(from, to int) float64 {
	if p.Delay == nil || from == to {
		return p.Distance(from, to) / 2
	}
	return p.Delay[p.Nodes[from].Site][p.Nodes[to].Site]
}

// Allowance returns the longest delay that keeps the limit, with room for rounding.
func (d DelayLimit) Allowance() float64 { return max(d.MostMs, 0) * (1 + CapacityTolerance) }

// downstream returns streams, each after those that feed its sender.
func (p *Problem) downstream(streams []int) []int {
	inputs := make(map[int][]int)
	for _, k := range streams {
		inputs[p.Streams[k].To] = append(inputs[p.Streams[k].To], k)
	}
	order := make([]int, 0, len(streams))
	var visit func(operator int)
	visit = func(operator int) {
		feeds := inputs[operator]
		delete(inputs, operator)
		for _, k := range feeds {
			visit(p.Streams[k].From)
		}
		order = append(order, feeds...)
	}
	for _, k := range streams {
		visit(p.Streams[k].To)
	}
	return order
}

// Stop is an operator's share on one node, as part of a path.
type Stop struct{ Operator, Node int }

// SlowestPath returns the slowest path over the flows, by stream, of a limit's streams.
func (p *Problem) SlowestPath(limit DelayLimit, flows [][]Flow) (path []Stop, ms float64) {
	arrival, previous := make(map[Stop]float64), make(map[Stop]Stop)
	var last Stop
	for _, k := range p.downstream(limit.Streams) {
		for _, f := range flows[k] {
			from, to := Stop{p.Streams[k].From, f.From}, Stop{p.Streams[k].To, f.To}
			at := arrival[from] + p.HopMs(f.From, f.To)
			if known, reached := arrival[to]; !reached || at > known {
				arrival[to], previous[to] = at, from
			}
			if at >= ms {
				last, ms = to, at
			}
		}
	}
	for more := len(previous) > 0; more && len(path) <= len(limit.Streams); last, more = previous[last] {
		path = append(path, last)
	}
	slices.Reverse(path)
	return path, ms
}

// Window holds the ms within which the slowest events reach a share. It is empty if
// Early is above Late, and the share can then not be used.
type Window struct{ Early, Late float64 }

// Narrowing is a choice of a search: under one delay limit, a share keeps to a window.
type Narrowing struct {
	Limit int
	Stop
	Window
}

// Schedule turns delay limits, which bind whole paths, into rules on single flows. It
// holds a window for each share, and allows a flow only if it can leave within its
// sender's window and arrive within its reader's. Flows that it allows may still add up
// to a path that is too slow; [Schedule.Split] then narrows a window.
type Schedule struct {
	p *Problem
	// Windows is by limit, operator and node.
	Windows []map[int][]Window
	// ends holds, by stream, the windows of its sender and its reader under each limit.
	ends [][][2][]Window
}

// NewSchedule returns the windows of operators that may use the nodes of their domains.
// No valid plan that keeps to the narrowings has a flow that it forbids.
func (p *Problem) NewSchedule(domains [][]int, narrowings []Narrowing) *Schedule {
	s := &Schedule{p: p, ends: make([][][2][]Window, len(p.Streams))}
	for _, limit := range p.DelayLimits {
		windows := make(map[int][]Window)
		of := func(i int) []Window {
			if windows[i] == nil {
				windows[i] = slices.Repeat([]Window{{0, limit.Allowance()}}, len(p.Nodes))
			}
			return windows[i]
		}
		for _, k := range limit.Streams {
			s.ends[k] = append(s.ends[k], [2][]Window{of(p.Streams[k].From), of(p.Streams[k].To)})
		}
		s.Windows = append(s.Windows, windows)
	}
	for _, n := range narrowings {
		w := &s.Windows[n.Limit][n.Operator][n.Node]
		w.Early, w.Late = max(w.Early, n.Early), min(w.Late, n.Late)
	}
	for l, limit := range p.DelayLimits {
		s.propagate(s.Windows[l], p.downstream(limit.Streams), domains)
	}
	return s
}

// propagate narrows each window to what the quickest flows into and out of it leave.
func (s *Schedule) propagate(windows map[int][]Window, streams []int, domains [][]int) {
	for _, k := range streams {
		i, j := s.p.Streams[k].From, s.p.Streams[k].To
		senders, readers := windows[i], windows[j]
		for _, m := range domains[j] {
			early := math.Inf(1)
			for _, n := range domains[i] {
				if w := senders[n]; w.Early <= w.Late {
					early = min(early, w.Early+s.p.HopMs(n, m))
				}
			}
			readers[m].Early = max(readers[m].Early, early)
		}
	}
	for _, k := range slices.Backward(streams) {
		i, j := s.p.Streams[k].From, s.p.Streams[k].To
		senders, readers := windows[i], windows[j]
		for _, n := range domains[i] {
			late := math.Inf(-1)
			for _, m := range domains[j] {
				if w := readers[m]; w.Early <= w.Late {
					late = max(late, w.Late-s.p.HopMs(n, m))
				}
			}
			senders[n].Late = min(senders[n].Late, late)
		}
	}
}

// Allows reports whether stream k may flow from one node to another. A nil schedule allows all.
func (s *Schedule) Allows(k, from, to int) bool {
	if s == nil {
		return true
	}
	for _, ends := range s.ends[k] {
		sender, reader := ends[0][from], ends[1][to]
		if reader.Early > reader.Late || sender.Early > min(sender.Late, reader.Late-s.p.HopMs(from, to)) {
			return false
		}
	}
	return true
}

// Split returns two narrowings, of which every valid plan keeps to one, against a path of
// allowed flows that is too slow; or nil if there is no such path.
//
// It follows the path to the first share that events reach too late for their next hop.
// Either that share is reached sooner, or it is late and that hop is forbidden.
func (s *Schedule) Split(flows [][]Flow) []Narrowing {
	for l, limit := range s.p.DelayLimits {
		path, ms := s.p.SlowestPath(limit, flows)
		if ms <= limit.Allowance() {
			continue
		}
		at := 0.0
		for k, stop := range path[:len(path)-1] {
			next, early := path[k+1], s.Windows[l][stop.Operator][stop.Node].Early
			hop := s.p.HopMs(stop.Node, next.Node)
			latest := s.Windows[l][next.Operator][next.Node].Late - hop
			at = max(at, early)
			if between := (latest + at) / 2; early <= latest && latest < between && between < at {
				return []Narrowing{{l, stop, Window{between, math.Inf(1)}}, {l, stop, Window{0, between}}}
			}
			at += hop
		}
	}
	return nil
}
