package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/query"
)

const (
	// A solver is shown a whole region of up to fewNodes nodes, or of up to fewPools
	// pools of any size. Its flows grow with the square of the nodes, and beyond
	// these it finds better plans in the same time on a shortlist.
	fewNodes, fewPools = 48, 4
	// shortlistSeats is how many candidates an operator has on a first shortlist.
	shortlistSeats = 12
	// unlimited, as the width of a shortlist, takes all candidates.
	unlimited = math.MaxInt
)

// open states a draft with a choice of nodes: for each operator, about width of
// the best around its sketched place, or all that the region has.
func (v *view) open(d draft, width int) *model {
	chosen, narrowed := v.choose(d, v.candidates), false
	if width != unlimited && v.region.request.Region == 0 && !v.isSmall(d, chosen) {
		ledger := v.newLedger()
		for _, design := range d {
			ledger.add(design)
		}
		for k, all := range chosen {
			chosen[k] = v.shortlists(d[k], all, width, ledger)
			narrowed = narrowed || !slices.EqualFunc(all, chosen[k], slices.Equal)
		}
	}
	m := v.modelOver(d, chosen)
	m.narrowed = narrowed
	return m
}

func (v *view) isSmall(d draft, chosen choices) bool {
	leaders := chosen.leaders()
	if len(leaders) <= fewPools || len(leaders) > fewNodes {
		return len(leaders) <= fewPools
	}
	need, count := v.appetiteOf(d), 0
	for _, leader := range leaders {
		count += len(need.members(leader))
	}
	return count <= fewNodes
}

// shortlists narrows the candidates of each vertex of a design.
func (v *view) shortlists(d *design, all [][]int, width int, l *ledger) [][]int {
	if d.parts == nil {
		return all
	}
	links, need := d.links(), v.totalDemand(d.circuit)
	lists := make([][]int, len(all))
	for i, candidates := range all {
		if len(candidates) <= width {
			lists[i] = candidates
			continue
		}
		// Its neighbours' nodes and its own save traffic and moves, whatever their rank.
		ties := slices.Concat(nodesOf(d.parts[i]), nodesOf(d.job.ran[d.circuit.Vertices[i].Name]))
		for _, link := range links[i] {
			ties = append(ties, nodesOf(link.parts)...)
		}
		ties = filter(ties, func(id int) bool { _, allowed := slices.BinarySearch(candidates, id); return allowed })
		lists[i] = sortedSet(append(ties, v.best(d, i, links[i], candidates, width, need, l)...))
	}
	return lists
}

// best returns the candidates on which a vertex would cost least with its
// neighbours left where they are: width of them, and more until they have room.
func (v *view) best(d *design, i int, links []link, candidates []int, width int, need []float64, l *ledger) []int {
	type scored struct {
		id   int
		cost float64
	}
	x := &d.circuit.Vertices[i]
	demand := v.demand(x)
	var ranked []scored
	for _, id := range candidates {
		if times := fit(demand, v.host(id).free, nil); holds(x, times) {
			ranked = append(ranked, scored{id, v.costOn(d.job, x, links, id) + l.price(id)/min(1, times)})
		}
	}
	if len(ranked) == 0 {
		return candidates // the solver will say why none serves
	}
	slices.SortFunc(ranked, func(a, b scored) int { return cmp.Or(cmp.Compare(a.cost, b.cost), a.id-b.id) })
	need = relevant(need, demand)
	var ids []int
	var room float64
	for _, s := range ranked {
		if len(ids) >= width && room >= spareRoom {
			break
		}
		ids = append(ids, s.id)
		room += fit(need, v.host(s.id).free, nil) * float64(len(v.region.members(s.id)))
	}
	return ids
}

// link is a stream between a vertex and the shares at its other end.
type link struct {
	weight float64
	parts  []part
}

// links returns the streams that each vertex of a placed design pays for or sends.
func (d *design) links() [][]link {
	links := make([][]link, len(d.parts))
	for i, x := range d.circuit.Vertices {
		if _, borrowed := d.borrowed[x.Name]; borrowed {
			continue
		}
		for _, feed := range x.Inputs {
			from, weight := d.circuit.Index(feed.From), d.job.weight(feed)
			links[i] = append(links[i], link{weight, d.parts[from]})
			links[from] = append(links[from], link{weight, d.parts[i]})
		}
		for _, r := range d.job.readers[x.Name] {
			links[i] = append(links[i], link{r.weight, r.parts})
		}
	}
	return links
}

// costOn returns the traffic and load cost of an unpinned vertex whole on a node.
func (v *view) costOn(j *job, x *query.Vertex, links []link, id int) float64 {
	cost := j.entering(x) * v.host(id).penalty(j)
	for _, l := range links {
		cost += carried(l.weight, v.meanRTT(id, l.parts))
	}
	return cost
}
