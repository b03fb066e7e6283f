package query

import (
	"maps"
	"math"
	"slices"
)

// slotRounding is by how many slots a share or a flow may be missed: one for each
// range that may meet on a node.
const slotRounding = 32

func (a *checkRun) checkStream(c *placedCircuit, feed Feed, to *Vertex, owners []slotOwners) {
	from, stream := c.Vertex(feed.From), c.streams[[2]string{feed.From, to.Name}]
	what := c.path(from) + " -> " + to.Name
	if rate := feed.RateIn(c.period); !nearlyEqual(stream.Rate, rate) {
		a.failf("%s states a rate of %g MB/s, but has %g MB/s", what, stream.Rate/megabyte, rate/megabyte)
	}
	sender, reader := c.placed[from.Name], c.placed[to.Name]
	sent, received, flows := map[string]float64{}, map[string]float64{}, map[[2]string]float64{}
	for _, f := range stream.Flows {
		sent[f.From] += f.Share
		received[f.To] += f.Share
		flows[[2]string{f.From, f.To}] += f.Share
		switch {
		case f.Share <= 0 || sender.Shares[f.From] == 0 || reader.Shares[f.To] == 0:
			a.failf("%s has a flow of %g from %s to %s, which is not between its shares", what, f.Share, f.From, f.To)
		case to.Shuffles(from) && !nearlyEqual(f.Share, sender.Shares[f.From]*reader.Shares[f.To]):
			a.failf("%s is a shuffle, and may not choose its flow from %s to %s", what, f.From, f.To)
		case reader.Reuses == "" && math.IsInf(a.Network.RTT(f.From, f.To), 1):
			a.failf("%s flows from %s to %s, which cannot reach each other", what, f.From, f.To)
		}
	}
	if !within(sent, sender.Shares, Tolerance) || !within(received, reader.Shares, Tolerance) {
		a.failf("the flows of %s do not add up to its shares", what)
	}
	senders, readers := owners[c.Index(from.Name)], owners[c.Index(to.Name)]
	if senders != nil && readers != nil && !to.Shuffles(from) && !within(senders.flowsTo(readers), flows, slotRounding/float64(Slots)) {
		a.failf("the slots of %s do not line up with its flows", what)
	}
}

// within reports whether two sets of fractions differ by at most slack in each.
func within[K comparable](a, b map[K]float64, slack float64) bool {
	for _, fractions := range []map[K]float64{a, b} {
		for key := range fractions {
			if gap := math.Abs(a[key] - b[key]); gap > slack || math.IsNaN(gap) {
				return false
			}
		}
	}
	return true
}

// slotOwners lists a keyed operator's ranges in order, without a gap.
type slotOwners []ownedRange

type ownedRange struct {
	SlotRange
	node string
}

// checkSlots returns a keyed vertex's ranges, or nil if it has no valid ones.
func (a *checkRun) checkSlots(c *placedCircuit, v *Vertex) slotOwners {
	op := c.placed[v.Name]
	if !v.Keyed() {
		if len(op.Slots) > 0 {
			a.failf("%s has slots, but is not keyed", c.path(v))
		}
		return nil
	}
	var owners slotOwners
	held := map[string]float64{}
	for _, node := range slices.Sorted(maps.Keys(op.Slots)) {
		for _, r := range op.Slots[node] {
			owners = append(owners, ownedRange{r, node})
			held[node] += float64(r[1]-r[0]+1) / Slots
		}
		if held[node] > 0 && op.Shares[node] == 0 {
			a.failf("%s has slots on %s, but no share there", c.path(v), node)
		}
	}
	slices.SortFunc(owners, func(x, y ownedRange) int { return x.SlotRange[0] - y.SlotRange[0] })
	if !owners.coverOnce() {
		a.failf("the slots of %s do not cover each key once", c.path(v))
		return nil
	}
	if !within(held, op.Shares, slotRounding/float64(Slots)) {
		a.failf("the slots of %s do not follow its shares", c.path(v))
	}
	return owners
}

func (o slotOwners) coverOnce() bool {
	next := 0
	for _, r := range o {
		if r.SlotRange[0] != next || r.SlotRange[1] < next {
			return false
		}
		next = r.SlotRange[1] + 1
	}
	return next == Slots
}

// flowsTo returns the fraction of keys that go from each node to each reader.
func (o slotOwners) flowsTo(readers slotOwners) map[[2]string]float64 {
	flows := map[[2]string]float64{}
	for next := 0; next < Slots; {
		last := min(o[0].SlotRange[1], readers[0].SlotRange[1])
		flows[[2]string{o[0].node, readers[0].node}] += float64(last-next+1) / Slots
		next = last + 1
		if o[0].SlotRange[1] == last {
			o = o[1:]
		}
		if readers[0].SlotRange[1] == last {
			readers = readers[1:]
		}
	}
	return flows
}
