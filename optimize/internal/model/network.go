package model

import (
	"cmp"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/query"
)

// Connect gives the problem its network: distances, egress prices, and limits on bandwidth
// and delay. It reports false, and leaves all distances 0, if there are too many sites.
func (m *Model) Connect() bool {
	if m.builder.View.Limited() {
		m.limitBandwidth()
	}
	m.limitDelays()
	sites, first, last := m.builder.View.NumberSites(m.IDs)
	if len(first) > region.MaxSites {
		m.RTT = [][]float64{{0}}
		return false
	}
	for n, site := range sites {
		m.Nodes[n].Site = site
	}
	m.addDistances(first, last)
	return true
}

// addDistances fills the problem's tables by site, from the hops between their nodes.
func (m *Model) addDistances(first, last []int) {
	v, sites := m.builder.View, len(first)
	m.RTT, m.jitterWeight = lists.Matrix(sites, sites), m.meanJitterWeight()
	if m.DelayLimits != nil && m.jitterWeight > 0 {
		m.Delay = lists.Matrix(sites, sites)
	}
	set := func(a, b int, hop query.Hop) {
		m.RTT[a][b] = hop.RTTMs + m.jitterWeight*hop.JitterMs
		if m.Delay != nil {
			m.Delay[a][b] = hop.DelayMs()
		}
		if hop.Egress > 0 {
			if m.Egress == nil {
				m.Egress = lists.Matrix(sites, sites)
			}
			m.Egress[a][b] = query.Objective{}.FlowCost(1, hop, 0).Egress
		}
	}
	for a, from := range first {
		for b, to := range last[:a+1] {
			hop := v.Hop(from, to)
			if set(a, b, hop); !v.Symmetric() {
				hop = v.Hop(to, from)
			}
			set(b, a, hop)
		}
	}
}

// meanJitterWeight returns the one weight that the problem gives to jitter. Where the
// queries' spaces differ in it, that is the mean, and the model is Approximate.
func (m *Model) meanJitterWeight() float64 {
	if m.builder.View.Symmetric() {
		return 0 // nothing is known of jitter
	}
	var sum float64
	for _, p := range m.Set {
		sum += p.Query.Space.Jitter
		m.Approximate = m.Approximate || p.Query.Space.Jitter != m.Set[0].Query.Space.Jitter
	}
	if !m.Approximate {
		return m.Set[0].Query.Space.Jitter
	}
	return sum / float64(len(m.Set))
}

// jitterError returns by how much a solution costs more with each stream's own weight on jitter.
func (u *unrolled) jitterError(solution allocate.Solution) float64 {
	m := u.model
	var sum float64
	for k, flows := range solution.Flows {
		for _, f := range flows {
			jitterMs := m.builder.View.Hop(m.IDs[f.From], m.IDs[f.To]).JitterMs
			sum += f.Fraction * u.Streams[k].Weight * (u.spaces[k].Jitter - m.jitterWeight) * jitterMs
		}
	}
	return sum
}

// limitBandwidth states each port, uplink, downlink and link that the problem's nodes have.
func (m *Model) limitBandwidth() {
	v := m.builder.View
	positions, atSite := map[query.Limit]int{}, map[string][]int{}
	for n, id := range m.IDs {
		atSite[v.SiteName(id)] = append(atSite[v.SiteName(id)], n)
		for limit, room := range v.OwnLimits(id) {
			if _, known := positions[limit]; !known {
				positions[limit], m.Limits = len(m.Limits), append(m.Limits, allocate.Limit{Name: limit.String(), Free: room})
			}
			if stated := &m.Limits[positions[limit]]; limit.From != "" {
				stated.From = append(stated.From, n)
			} else {
				stated.To = append(stated.To, n)
			}
		}
	}
	links := len(m.Limits)
	for sites := range v.Topology.Links {
		from, to := atSite[sites[0]], atSite[sites[1]]
		if from == nil || to == nil {
			continue
		}
		for limit, room := range v.Limits(m.IDs[from[0]], m.IDs[to[0]]) {
			if limit.Kind == query.Bandwidth {
				m.Limits = append(m.Limits, allocate.Limit{Name: limit.String(), From: from, To: to, Free: room})
			}
		}
	}
	slices.SortFunc(m.Limits[links:], func(a, b allocate.Limit) int { return cmp.Compare(a.Name, b.Name) })
}
