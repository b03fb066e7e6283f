package control

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	// maxSurveyed bounds the nodes that one plan asks, and so its traffic.
	maxSurveyed = 100
	// surveyTime allows a node its pings and the slowest round trip.
	surveyTime = 2 * host.PingTime
)

// survey asks those of nodes that it has not asked yet for their room and RTTs,
// and reports whether there were any. One that does not answer stays as gossip has it.
func (s *scheduler) survey(ctx context.Context, nodes []string, limit int) bool {
	first := len(s.asked)
	for _, node := range nodes {
		if len(s.asked) < limit && s.members.Alive(node) && !slices.Contains(s.asked, node) {
			s.asked = append(s.asked, node)
		}
	}
	// A round trip is the same from both ends, so each node measures those before it.
	peers := func(node string) []string { return s.asked[:slices.Index(s.asked, node)] }
	var addresses []string
	for _, name := range s.endpoints {
		e, _ := s.view.Endpoint(name)
		addresses = append(addresses, e.Address)
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	replies, _ := peer.Survey.CallAll(ctx, s.gossip, s.asked[first:], func(node string) peer.SurveyRequest {
		return peer.SurveyRequest{Queries: s.names(), Peers: peers(node), NoPing: len(s.asked) > max(maxSurveyed, s.pinged), Jitter: s.weighsJitter, Endpoints: addresses}
	})
	for node, reply := range replies {
		if len(reply.RTTMs) != len(peers(node)) {
			continue
		}
		s.replies[node] = reply
		for i, other := range peers(node) {
			switch ms := float64(reply.RTTMs[i]); {
			case ms == peer.Unreachable:
				s.rtts[pair(node, other)] = math.Inf(1)
			case ms > 0 && ms < maxRTTMs:
				s.rtts[pair(node, other)] = ms
			}
			if i < len(reply.JitterMs) && reply.JitterMs[i] > 0 && reply.JitterMs[i] < maxRTTMs {
				s.jitters[pair(node, other)] = float64(reply.JitterMs[i])
			}
		}
	}
	s.noteEndpointRTTs()
	return len(s.asked) > first
}

// maxRTTMs keeps a peer's absurd figure out of a plan.
const maxRTTMs = 60_000

func pair(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

func (s *scheduler) measurements(l relaxation) optimize.Measurements {
	m := optimize.Measurements{Topology: new(s.topology(l)), RTT: func(a, b string) (float64, bool) {
		ms, known := s.rtts[pair(a, b)]
		return ms, known
	}}
	for _, name := range slices.Sorted(maps.Keys(s.replies)) {
		member, _ := s.members.Get(name)
		m.Nodes = append(m.Nodes, s.node(member, l))
	}
	return m
}

// Node and RTT make the scheduler a [query.Network], as measured where it has been.
func (s *scheduler) Node(name string) (query.Node, bool) {
	n, known := s.view.Node(name)
	if reply, answered := s.replies[name]; answered {
		n.Load = reply.Load
	}
	return n, known
}

func (s *scheduler) RTT(a, b string) float64 {
	if ms, measured := s.rtts[pair(a, b)]; measured || a == b {
		return ms
	}
	return s.coordinate(min(a, b)).RTT(s.coordinate(max(a, b)))
}

func (s *scheduler) coordinate(name string) costspace.Coordinate {
	m, _ := s.members.Get(name)
	return cmp.Or(s.located[name], m.Coordinate)
}

// measuredTopology returns the sites and links with the jitter between them.
func (s *scheduler) measuredTopology() query.Topology {
	t := s.view.Topology
	if s.weighsJitter {
		t.Jitter = s.bySite(s.jitters)
	}
	return t
}

// bySite returns a table of the mean, between each two sites, of figures for pairs of nodes.
func (s *scheduler) bySite(figures map[[2]string]float64) query.Latency {
	table, between := query.Latency{Sites: map[string]int{}}, map[[2]string][]float64{}
	for nodes, ms := range figures {
		a, _ := s.view.Node(nodes[0])
		b, _ := s.view.Node(nodes[1])
		table.Sites[a.Site], table.Sites[b.Site] = 0, 0
		between[pair(a.Site, b.Site)] = append(between[pair(a.Site, b.Site)], ms)
	}
	for i, site := range slices.Sorted(maps.Keys(table.Sites)) {
		table.Sites[site], table.Ms = i, append(table.Ms, make([]float64, len(table.Sites)))
	}
	for sites, all := range between {
		slices.Sort(all) // for a sum that repeats to the last bit
		i, j, mean := table.Sites[sites[0]], table.Sites[sites[1]], floats.Sum(all)/float64(len(all))
		table.Ms[i][j], table.Ms[j][i] = mean, mean
	}
	return table
}
