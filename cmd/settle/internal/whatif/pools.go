package whatif

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/query"
)

const (
	// mostAdded is the most nodes that are tried on top of those that all pools have.
	mostAdded = 50_000
	// stepsPerNode allows for steps that read each other's output, and fill their nodes badly.
	stepsPerNode = 4
)

// Pool is a set of servers of one kind.
type Pool struct {
	// Node is what a further member would be like, under the pool's name.
	query.Node
	members []string
}

// stem returns a name without the number that it ends in, or "" if there is none.
func stem(name string) string {
	if short := strings.TrimRight(name, "0123456789"); short != name {
		return strings.TrimSuffix(short, "-")
	}
	return ""
}

// Pools returns the cluster's empty pools, and its groups of nodes that differ only in load
// and in the number that their names end in. That finds them in a live cluster too.
func Pools(c query.Cluster) []Pool {
	var pools []Pool
	byStem := map[string][]int{}
	for _, n := range c.Nodes {
		name := stem(n.Name)
		if k := slices.IndexFunc(byStem[name], func(k int) bool { return pools[k].takes(n) }); k >= 0 {
			p := &pools[byStem[name][k]]
			p.members = append(p.members, n.Name)
		} else if name != "" {
			byStem[name], pools = append(byStem[name], len(pools)), append(pools, Pool{n, []string{n.Name}})
			pools[len(pools)-1].Name = name
		}
	}
	// A node that has a site to itself, such as us-east-1, is no pool of one.
	pools = slices.DeleteFunc(pools, func(p Pool) bool { return slices.Equal(p.members, []string{p.Site}) })
	for _, n := range c.EmptyPools {
		pools = append(pools, Pool{Node: n})
	}
	return pools
}

// takes reports whether a node is of the pool's kind.
func (p Pool) takes(n query.Node) bool {
	n.Load = p.Load
	return p.Alike(n) && (n.Site == p.Site || (n.Site == n.Name && p.Site == p.members[0]))
}

// Grown returns the cluster with more members in each pool than the queries could use. They
// cost a surcharge, so that a plan takes as few of them as it can.
func Grown(c query.Cluster, pools []Pool, queries []query.Query, surcharge float64) query.Cluster {
	c.Nodes = slices.Clone(c.Nodes)
	var vertices []query.Vertex
	for _, q := range queries {
		circuit, _ := q.Circuit() // planning has reported any error
		vertices = append(vertices, circuit.Vertices...)
	}
	for k, p := range pools {
		added := p.Node
		added.Price += surcharge
		for i := range int(min(p.enoughFor(vertices), math.Ceil(mostAdded/float64(len(pools))))) {
			added.Name = addedPrefix(k) + strconv.Itoa(i)
			c.Nodes = append(c.Nodes, added)
		}
	}
	return c
}

// addedPrefix starts the names of the nodes added to pool k. No real name has a "+".
func addedPrefix(k int) string { return "+" + strconv.Itoa(k) + "+" }

// enoughFor returns how many members would give each vertex, and each step that it may be
// split into, nodes of its own.
func (p Pool) enoughFor(vertices []query.Vertex) (count float64) {
	free := p.Free()
	for _, x := range vertices {
		needs := query.Resources{query.NetIn: x.InputRate(), query.NetOut: x.Rate}
		maps.Copy(needs, x.Demand.Peak())
		nodes := 1.0
		for resource, amount := range needs {
			if free[resource] > 0 {
				nodes = max(nodes, math.Ceil(amount/free[resource]))
			}
		}
		if kind := x.Operator.Kind; kind == query.Aggregate || kind == query.Join {
			count += min(stepsPerNode*nodes, nodes+float64(len(x.Inputs)))
		} else if x.Pin == "" {
			count += nodes
		}
	}
	return count
}

// Uses counts each pool's nodes in a plan, and in another on the [Grown] cluster.
func Uses(pools []Pool, plan, grown query.Plan) []query.PoolUse {
	inUse := func(plan query.Plan, k int) (count int) {
		members := lists.SortedSet(pools[k].members)
		for _, n := range plan.Nodes {
			if _, member := slices.BinarySearch(members, n.Name); member || strings.HasPrefix(n.Name, addedPrefix(k)) {
				count++
			}
		}
		return count
	}
	var uses []query.PoolUse
	for k, p := range pools {
		name := p.Name
		if len(lists.Filter(pools, func(other Pool) bool { return other.Name == p.Name })) > 1 && p.members != nil {
			name += " (as " + p.members[0] + ")"
		}
		uses = append(uses, query.PoolUse{Name: name, Count: len(p.members), Used: inUse(plan, k), Needed: inUse(grown, k)})
	}
	return uses
}
