package model

import (
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/query"
)

// limitDelays states the max_delay of each query, and the slack of each reader outside the set.
func (m *Model) limitDelays() {
	v := m.builder.View
	add := func(name string, mostMs float64, streams []int) {
		if streams != nil {
			m.DelayLimits = append(m.DelayLimits, allocate.DelayLimit{Name: "the max_delay of " + name, MostMs: mostMs, Streams: streams})
		}
	}
	for k, p := range m.Set {
		if most := v.MaxDelayMs(p.Query.Query); most < cost.Infinite {
			add(p.Query.Name, most, m.streamsInto(k, func(string) bool { return true }))
		}
	}
	for _, r := range m.readers {
		p := m.Set[r.plan]
		if r.SlackMs == nil || p.Query.Running == nil || v.IgnoreLimits {
			continue
		}
		sender := p.Circuit.Vertices[r.vertex].Name
		upstream := m.upstream(r)
		streams := m.streamsInto(r.plan, func(name string) bool { return upstream[name] })
		add("a reader of "+p.Query.Path(sender), m.runningDelayMs(r, upstream)+*r.SlackMs, append(streams, r.position))
	}
}

// streamsInto returns those into some vertices of plan k, whether it reuses them or not.
func (m *Model) streamsInto(k int, wanted func(vertex string) bool) (streams []int) {
	p, operator := m.Set[k], m.operator[k]
	for i, x := range p.Circuit.Vertices {
		if !wanted(x.Name) {
			continue
		}
		if len(m.inputs[operator[i]]) < len(x.Inputs) {
			// These are another query's, and cost nothing here. It may route them in any way.
			for _, feed := range x.Inputs {
				m.addStream(p.Query.Space, 0, operator[p.Circuit.Index(feed.From)], operator[i], allocate.Shuffle)
			}
		}
		streams = append(streams, m.inputs[operator[i]]...)
	}
	return streams
}

// upstream marks, by name, the vertices whose events reach a reader.
func (m *Model) upstream(r readerStream) map[string]bool {
	vertices := m.Set[r.plan].Circuit.Vertices
	upstream := map[string]bool{vertices[r.vertex].Name: true}
	for _, x := range slices.Backward(vertices) {
		if upstream[x.Name] {
			for _, feed := range x.Inputs {
				upstream[feed.From] = true
			}
		}
	}
	return upstream
}

// runningDelayMs returns the delay of the slowest path to a reader before anything moves.
func (m *Model) runningDelayMs(r readerStream, upstream map[string]bool) float64 {
	p, v := m.Set[r.plan], m.builder.View
	last := query.Stream{From: p.Circuit.Vertices[r.vertex].Name}
	for _, from := range p.Query.Ran[last.From] {
		for _, to := range r.Peer {
			last.Flows = append(last.Flows, query.Flow{From: v.Node(from.Node).Name, To: v.Node(to.Node).Name})
		}
	}
	streams := slices.DeleteFunc(slices.Clone(p.Query.Running.Streams), func(s query.Stream) bool { return !upstream[s.To] })
	return query.Placement{Streams: append(streams, last)}.SlowestPath(v.Network()).DelayMs
}
