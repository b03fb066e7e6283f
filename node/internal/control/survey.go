package control

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/optimize"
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
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	replies, _ := peer.Survey.CallAll(ctx, s.gossip, s.asked[first:], func(node string) peer.SurveyRequest {
		return peer.SurveyRequest{Queries: s.names(), Peers: peers(node), NoPing: len(s.asked) > maxSurveyed}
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
		}
	}
	return len(s.asked) > first
}

// maxRTTMs keeps a peer's absurd figure out of a plan.
const maxRTTMs = 60_000

func pair(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

func (s *scheduler) measurements(l relaxation) optimize.Measurements {
	m := optimize.Measurements{RTT: func(a, b string) (float64, bool) {
		ms, known := s.rtts[pair(a, b)]
		return ms, known
	}}
	for _, name := range slices.Sorted(maps.Keys(s.replies)) {
		member, _ := s.members.Get(name)
		m.Nodes = append(m.Nodes, s.node(member, l))
	}
	return m
}
