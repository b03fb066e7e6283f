package homogeneous

import (
	"context"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/pool"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// Instance is a problem on identical nodes with one RTT and no rule but pins, which
// branch-and-price solves exactly. It chooses the flows of shuffles too, so with those
// its bound holds but its placements may cost more.
type Instance struct {
	*problem.Problem
	abstract abstraction
	// servers lists the identical nodes. Any others hold only pins.
	servers []int
	// unit holds each operator's index in abstract; those pinned to a node are one.
	unit []int
	// pins holds the unit on each pinned node.
	pins map[int]int
}

// outside is the unit of an operator that is pinned to a node beside the pool.
const outside = -1

// Recognise returns p as an instance, or nil if it is none or too large.
func Recognise(p *problem.Problem) *Instance {
	if len(p.Apart) > 0 || p.HasNetwork() || p.HasPeriods() || len(p.Operators) > 2*maxOperators {
		return nil
	}
	f := &Instance{Problem: p, pins: map[int]int{}, servers: lists.Filter(lists.UpTo(len(p.Nodes)), func(n int) bool { return takesWork(p, n) })}
	if !f.uniform() {
		return nil
	}
	f.abstract = abstraction{Price: p.Nodes[f.servers[0]].Price, Servers: len(f.servers)}
	for i := range p.Operators {
		if !f.add(&p.Operators[i]) {
			return nil
		}
	}
	for _, s := range p.Streams {
		if !f.link(s) {
			return nil
		}
	}
	if !f.abstract.smallEnough() {
		return nil
	}
	return f
}

// takesWork reports whether any operator that is not fixed could run on a node.
func takesWork(p *problem.Problem, node int) bool {
	return slices.ContainsFunc(p.Operators, func(op problem.Operator) bool {
		return !op.IsFixed() && op.Allows(node) && p.HasEachResource(&op, node)
	})
}

// uniform reports whether the servers are alike, with one RTT between any two.
func (f *Instance) uniform() bool {
	if len(f.servers) < 2 {
		return false
	}
	first, rtt := f.Nodes[f.servers[0]], f.Distance(f.servers[0], f.servers[1])
	for k, a := range f.servers {
		node := f.Nodes[a]
		if !problem.SameKind(node, first) {
			return false
		}
		if k > 1 && node.Site == f.Nodes[f.servers[k-1]].Site && node.Site == f.Nodes[f.servers[k-2]].Site {
			continue // It is as far from every node as the one before it.
		}
		if slices.ContainsFunc(f.servers[:k], func(b int) bool { return f.Distance(a, b) != rtt }) {
			return false
		}
	}
	return !math.IsInf(rtt, 1)
}

// link reports whether s is inside the pool, or costs the same wherever its ends are.
func (f *Instance) link(s problem.Stream) bool {
	a, b := s.From, s.To
	if f.unit[b] == outside {
		a, b = b, a
	}
	if f.unit[a] != outside {
		f.abstract.Links = append(f.abstract.Links, link{A: f.unit[a], B: f.unit[b], Weight: s.Weight * f.Distance(f.servers[0], f.servers[1])})
		return true
	}
	from, to := f.Operators[a].Fixed[0].Node, f.servers
	if f.unit[b] == outside {
		to = problem.NodesOf(f.Operators[b].Fixed)
	}
	rtt := f.Distance(from, to[0])
	f.abstract.Offset += s.Weight * rtt
	return !math.IsInf(rtt, 1) && !slices.ContainsFunc(to, func(n int) bool { return f.Distance(from, n) != rtt })
}

// add reports whether op is indifferent to which nodes it is on, or pinned.
func (f *Instance) add(op *problem.Operator) bool {
	first, unit := f.servers[0], len(f.abstract.Operators)
	if len(op.Fixed) == 1 {
		node := op.Fixed[0].Node
		if known, ok := f.pins[node]; ok {
			unit = known
		} else if !slices.Contains(f.servers, node) {
			unit = outside
			f.abstract.Offset += f.Nodes[node].Price
		}
		f.pins[node] = unit
		f.abstract.Offset += op.HostingCost(node, 1)
	} else {
		moves := len(op.Running) > 0 && op.MoveCost+op.StartCost > 0
		uneven := slices.ContainsFunc(f.servers, func(n int) bool { return !op.Allows(n) || op.Cost != nil && op.Cost[n] != op.Cost[first] })
		if most := op.MostNodes(); op.IsFixed() || moves || uneven || most > 1 && most < len(f.servers) {
			return false
		}
		f.abstract.Offset += op.HostingCost(first, 1)
	}
	if unit == len(f.abstract.Operators) {
		f.abstract.Operators = append(f.abstract.Operators, operator{
			Size: make([]float64, len(op.Demand)), Whole: op.MostNodes() == 1, Pinned: op.IsFixed(),
		})
	}
	f.unit = append(f.unit, unit)
	for d, demand := range op.Demand {
		if demand > 0 && unit != outside {
			if f.Nodes[first].Free[d] <= 0 {
				return false
			}
			f.abstract.Operators[unit].Size[d] += demand / f.Nodes[first].Free[d]
		}
	}
	return true
}

// Prove searches for a placement below the best known, until it has the optimum or
// ctx or the work ends. It tells found of each better placement.
func (f *Instance) Prove(ctx context.Context, opts Options, found func([][]problem.Share)) {
	solve(ctx, &f.abstract, opts, func(p placement) { found(f.shares(p)) })
}

// shares gives the servers of a placement their nodes.
func (f *Instance) shares(p placement) [][]problem.Share {
	spare := slices.DeleteFunc(slices.Clone(f.servers), func(n int) bool { _, pinned := f.pins[n]; return pinned })
	shares := make([][]problem.Share, len(f.Operators))
	for i, unit := range f.unit {
		if unit == outside {
			shares[i] = slices.Clone(f.Operators[i].Fixed)
		}
	}
	for _, content := range p.Servers {
		node := -1
		for n, unit := range f.pins {
			if unit != outside && content[unit] > 0.5 {
				node = n
			}
		}
		if node < 0 {
			node, spare = spare[0], spare[1:]
		}
		for i, unit := range f.unit {
			if unit != outside && content[unit] > 0 {
				shares[i] = problem.WithMore(shares[i], node, content[unit])
			}
		}
	}
	if p.RestServers == 0 {
		return shares
	}
	amounts := make([]float64, len(f.Operators))
	for i, unit := range f.unit {
		if unit != outside {
			amounts[i] = p.Rest[unit]
		}
	}
	pool.Deal(f.Problem, shares, amounts, spare[:p.RestServers], slices.Repeat([][]float64{f.Nodes[spare[0]].Free}, p.RestServers))
	return shares
}
