package control

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/node/internal/endpoint"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// landmarks is how many nodes are asked to measure an endpoint so as to find its coordinate,
// beside a few of its own site. They are the same for every query.
const landmarks, ownLandmarks = 8, 3

// pinnedEndpoints returns the endpoints that specs name, sorted.
func (s *scheduler) pinnedEndpoints(specs []query.Query) (names []string) {
	for _, spec := range specs {
		for _, op := range spec.Operators {
			if _, defined := s.view.Endpoint(op.Node); defined {
				names = append(names, op.Node)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// locateEndpoints finds a coordinate for each endpoint of the queries. One that nothing
// places is left out, unless a query runs with it already.
func (s *scheduler) locateEndpoints(ctx context.Context) {
	if len(s.endpoints) == len(s.located) {
		return
	}
	asked := s.hosts()
	for _, name := range s.endpoints {
		e, _ := s.view.Endpoint(name)
		own, others := s.view.LivingAt(e.Site), ledger.Rank(name, s.members.Living())
		asked = slices.Concat(asked, own[:min(ownLandmarks, len(own))], others[:min(landmarks, len(others))])
	}
	s.survey(ctx, asked, maxSurveyed)
	for i, name := range s.endpoints {
		var measured []endpoint.Landmark
		for _, node := range slices.Sorted(maps.Keys(s.replies)) {
			if m, _ := s.members.Get(node); s.reachOf(node, i).RTTMs > 0 {
				measured = append(measured, endpoint.Landmark{At: m.Coordinate, RTTMs: s.reachOf(node, i).RTTMs})
			}
		}
		if len(measured) > 0 {
			s.located[name] = endpoint.Locate(measured)
		} else if near := s.neighbours(name); len(near) > 0 {
			m, _ := s.members.Get(near[0])
			s.located[name] = costspace.Coordinate{Vec: m.Coordinate.Vec}
		}
	}
}

// neighbours returns the nodes of an endpoint's site, and then those that exchange a stream
// of the queries with it, which were once found to be well placed.
func (s *scheduler) neighbours(name string) []string {
	e, _ := s.view.Endpoint(name)
	nodes := s.view.LivingAt(e.Site)
	for _, query := range s.names() {
		d := s.Catalog.Entry(query).Live().Current
		for _, node := range d.Hosts() {
			if slices.Contains(d.EndpointsReachedFrom(node), name) {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// reachOf returns what a node has measured of the i'th endpoint.
func (s *scheduler) reachOf(node string, i int) endpoint.Result {
	if results := s.replies[node].Endpoints; i >= 0 && i < len(results) {
		return results[i]
	}
	return endpoint.Result{}
}

// reached reports whether any node that was asked reaches the i'th endpoint now.
func (s *scheduler) reached(i int) bool {
	return slices.ContainsFunc(s.asked, func(node string) bool { return s.reachOf(node, i).RTTMs > 0 && s.reachOf(node, i).Failure == "" })
}

// blind reports whether an endpoint is out of every node's reach, so that no gain can be judged.
func (s *scheduler) blind() bool {
	for i := range s.endpoints {
		if !s.reached(i) {
			return true
		}
	}
	return false
}

// noteEndpointRTTs takes the replies' figures into the RTTs. A node that fails to connect gets
// no new work, if another succeeds. Hosts keep theirs, since the fault may be the endpoint's.
func (s *scheduler) noteEndpointRTTs() {
	for i, name := range s.endpoints {
		reached := s.reached(i)
		for node := range s.replies {
			_, hosts := s.held[node]
			switch result := s.reachOf(node, i); {
			case result.Failure != "" && reached && !hosts:
				s.rtts[pair(node, name)] = math.Inf(1)
			case result.RTTMs > 0 && result.RTTMs < maxRTTMs:
				s.rtts[pair(node, name)], s.jitters[pair(node, name)] = result.RTTMs, result.JitterMs
			}
		}
	}
}

// endpointNodes returns the located endpoints as the planner should see them.
func (s *scheduler) endpointNodes() (nodes []optimize.Node) {
	for _, name := range slices.Sorted(maps.Keys(s.located)) {
		n, _ := s.view.Node(name)
		nodes = append(nodes, optimize.Node{Node: n, Coordinate: s.located[name], Admission: optimize.PinsOnly, Why: "an endpoint"})
	}
	return nodes
}

// whyUnlocated says why an endpoint has no coordinate.
func (s *scheduler) whyUnlocated(name string) string {
	i := slices.Index(s.endpoints, name)
	for _, node := range s.asked {
		if why := s.reachOf(node, i).Failure; why != "" {
			return fmt.Sprintf("which no node has reached (%s: %s); mend its address, or give it the site of a node", node, why)
		}
	}
	return "which has yet to answer"
}
