package region

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// linkUses returns what a placed plan sends through each limit on bandwidth. It takes a
// stream to be spread over both ends' shares evenly, and leaves out those of one vertex.
func linkUses(v *snapshot.View, p *logical.Plan, except int) map[query.Limit]query.LinkUse {
	if !v.Limited() {
		return nil
	}
	uses := map[query.Limit]query.LinkUse{}
	for i, x := range p.Own() {
		for _, feed := range x.Inputs {
			if from := p.Circuit.Index(feed.From); from != except && i != except {
				addUses(uses, v, feed.Rate, p.Shares[from], p.Shares[i])
			}
		}
		for _, s := range p.Query.Readers[x.Name] {
			addUses(uses, v, s.Rate, p.Shares[i], s.Peer)
		}
	}
	return uses
}

func addUses(uses map[query.Limit]query.LinkUse, v *snapshot.View, rate float64, senders, readers snapshot.Shares) {
	for _, from := range senders {
		for _, to := range readers {
			for limit, room := range v.Limits(from.Node, to.Node) {
				uses[limit] = query.LinkUse{Limit: limit, Rate: uses[limit].Rate + rate*from.Fraction*to.Fraction, Capacity: room}
			}
		}
	}
}

// Exceeded returns what a placed plan sends through the limits that have no room left for it.
func (r *Residual) Exceeded(p *logical.Plan) []query.LinkUse {
	var exceeded []query.LinkUse
	for limit, use := range linkUses(r.view, p, -1) {
		if use.Rate > 0 && query.Exceeds(r.sent[limit]+use.Rate, use.Capacity) {
			exceeded = append(exceeded, use)
		}
	}
	slices.SortFunc(exceeded, func(a, b query.LinkUse) int { return cmp.Compare(a.String(), b.String()) })
	return exceeded
}

// ReleaseReaders gives back to the room of each limit what the queries' running operators
// send through it to readers in other queries. Those streams follow the operators, and so
// are planned with them.
func ReleaseReaders(v *snapshot.View, queries []*logical.Query) {
	if len(v.Topology.Room) == 0 {
		return
	}
	uses := map[query.Limit]query.LinkUse{}
	for _, q := range queries {
		for _, name := range slices.Sorted(maps.Keys(q.Readers)) {
			for _, s := range q.Readers[name] {
				addUses(uses, v, s.Rate, q.Ran[name], s.Peer)
			}
		}
	}
	v.Topology.Room = maps.Clone(v.Topology.Room)
	for limit, use := range uses {
		if _, booked := v.Topology.Room[limit]; booked {
			v.Topology.Room[limit] += use.Rate
		}
	}
}
