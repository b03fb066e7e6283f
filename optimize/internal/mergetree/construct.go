package mergetree

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

const (
	// lookAhead is how many items that are too large a step passes over before it counts as full.
	lookAhead = 16
	// thinCost keeps a spanning tree off a link without room. It is far above the cost of any byte.
	thinCost = 1e3
)

// star returns the tree with no step but the last.
func star(p *Problem, sites *siteIndex) *tree {
	t := newTree(p, sites)
	for i := range p.Inputs {
		t.setParent(i, t.root)
	}
	t.commit()
	return t
}

// construct merges the inputs of each node and then of each site. What is left goes up a
// spanning tree of the sites, and is merged wherever that pays.
func construct(p *Problem, sites *siteIndex, alpha float64) *tree {
	t := newTree(p, sites)
	onNode, pending := make([][]int, len(p.Nodes)), make([][]int, len(p.Cost))
	for i, in := range p.Inputs {
		onNode[in.Node] = append(onNode[in.Node], i)
	}
	for n, items := range onNode {
		if step := t.stepOn(n); len(items) > 1 && step != t.root {
			items, _ = t.fill(step, items)
		}
		pending[p.Nodes[n].Site] = append(pending[p.Nodes[n].Site], items...)
	}
	order, up := t.spanningTree(pending, alpha)
	for _, site := range order[1:] { // first, so that no site loses its own hosts to another
		pending[site] = t.merge(pending[site], up[site], []int{site}, false)
	}
	for _, site := range slices.Backward(order[1:]) {
		pending[up[site]] = append(pending[up[site]], t.merge(pending[site], up[site], sites.nearest(site), false)...)
	}
	for _, item := range t.merge(pending[order[0]], order[0], sites.byDistance(order[0]), true) {
		t.setParent(item, t.root)
	}
	t.commit()
	return t
}

// spanningTree joins the sites that have items to the root's, by the algorithm of Prim and
// Dijkstra (Alpert et al., 1995): a site joins where its edge, plus alpha times the way from
// there to the root, costs least. It returns them in that order, and the parent of each.
func (t *tree) spanningTree(items [][]int, alpha float64) (order, up []int) {
	root := t.site(t.root)
	waiting := lists.Filter(lists.UpTo(len(items)), func(site int) bool { return site != root && items[site] != nil })
	key, toRoot, delayMs := slices.Repeat([]float64{math.Inf(1)}, len(items)), make([]float64, len(items)), make([]float64, len(items))
	sends := make([]float64, len(items))
	for _, site := range waiting {
		sends[site] = lists.Sum(items[site], t.rate)
	}
	up = slices.Repeat([]int{root}, len(items))
	for site := root; ; {
		order = append(order, site)
		if len(waiting) == 0 {
			return order, up
		}
		next := 0
		for k, other := range waiting {
			offer := t.Cost[other][site] + alpha*toRoot[site]
			if offer < key[other] {
				offer += thinCost * float64(t.thinLimits(other, site, min(t.Output, sends[other])))
			}
			if offer < key[other] && (site == root || t.mayRelay(items[other][0], site, delayMs[site])) {
				key[other], up[other] = offer, site
			}
			if key[other] < key[waiting[next]] {
				next = k
			}
		}
		site = waiting[next]
		waiting = slices.Delete(waiting, next, next+1)
		toRoot[site] = min(t.Cost[site][up[site]]+toRoot[up[site]], math.MaxFloat64)
		if t.DelayMs != nil {
			delayMs[site] = delayMs[up[site]] + t.DelayMs[site][up[site]] + t.DelayMs[site][site]
		}
	}
}

// thinLimits counts those between two sites that have no room for a rate.
func (t *tree) thinLimits(from, to int, rate float64) (count int) {
	if t.Between != nil {
		for _, l := range t.Between(from, to) {
			if t.Free[l] < rate-t.noise {
				count++
			}
		}
	}
	return count
}

// mayRelay reports whether an item may go by way of a site that is some ms from the root.
func (t *tree) mayRelay(item, site int, ms float64) bool {
	if from := t.site(item); t.DelayMs != nil {
		ms += t.heightMs[item] + t.DelayMs[from][from] + t.DelayMs[from][site] + t.throughMs(t.root)
		return t.sites.hosts[site] != nil && ms <= t.MaxDelayMs
	}
	return t.sites.hosts[site] != nil
}

// merge gives items to steps in some sites, for as long as that is cheaper than sending them on
// to another. It returns those that still have no parent. The last items must fit in the root.
func (t *tree) merge(items []int, onward int, sites []int, last bool) []int {
	sum := lists.Sum(items, t.rate)
	full := map[int]bool{t.root: true}
	for len(items) > 1 && sum > t.Output {
		front := items[0]
		best, least := none, t.Cost[t.site(front)][onward]
		if last {
			if least = math.Inf(1); sum <= t.intake(t.root) {
				break
			}
		}
		for _, step := range t.hostsFor(items, sites, full) {
			taken, unit := min(sum, t.intake(step)), t.distance(front, step)
			if !t.isOpen(step) {
				unit += (t.Nodes[t.node(step)].Price + t.Output*t.Cost[t.site(step)][onward]) / taken
			}
			if taken > 0 && unit < least {
				best, least = step, unit
			}
		}
		if best == none {
			break
		}
		var saved float64
		items, saved = t.fill(best, items)
		sum, full[best] = sum-saved, true
	}
	return items
}

// hostsFor returns the steps worth trying for the first of some items: one on its own node,
// the latest among the items, and a new one in each of the first few sites that have any.
func (t *tree) hostsFor(items, sites []int, full map[int]bool) []int {
	var steps []int
	if own := t.stepOn(t.node(items[0])); t.parent[own] == none && !t.isOpen(own) {
		steps = append(steps, own)
	}
	for _, item := range slices.Concat(items[:min(len(items), lookAhead)], items[max(0, len(items)-lookAhead):]) {
		if !t.isInput(item) && len(sites) > 0 && t.site(item) == sites[0] {
			steps = append(steps, item)
		}
	}
	found := 0
	for _, site := range sites {
		if step := t.freeHost(site); step != none && !full[step] {
			if steps, found = append(steps, step), found+1; found == nearSites {
				break
			}
		}
	}
	return lists.Filter(steps, func(step int) bool { return !full[step] })
}

// intake returns how much more a step can read from other nodes.
func (t *tree) intake(step int) float64 {
	room := t.room(step)
	for _, l := range t.Nodes[t.node(step)].In {
		room = min(room, t.Free[l]-t.sent[l])
	}
	return room
}

// fill gives a step, which has no parent, the first of some items that fit. It returns the items
// that then have no parent, and by how much less they send. It opens no step that saves nothing.
func (t *tree) fill(step int, items []int) (left []int, saved float64) {
	before, wasOpen, own := t.score, t.isOpen(step), t.rate(step)
	var passed []int
	next := 0
	for ; next < len(items) && len(passed) < lookAhead; next++ {
		item, room := items[next], t.intake(step)
		if t.node(item) == t.node(step) {
			room = t.room(step)
		}
		if item == step || room <= 0 || t.rate(item) > room {
			passed = append(passed, item)
			continue
		}
		saved += t.rate(item)
		t.setParent(item, step)
	}
	if saved -= t.rate(step) - own; !wasOpen && (saved <= t.noise || len(t.children[step]) < 2) {
		t.undo(before, t.root)
		return items, 0
	}
	t.commit()
	left = items[next-len(passed):]
	copy(left, passed)
	if !wasOpen {
		left = append(left, step)
	}
	return left, saved
}
