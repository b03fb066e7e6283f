package allocate

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/settle/settle/internal/pool"
	"github.com/settle/settle/internal/prover"
)

// farmGap is the relative gap at which a farm counts as solved. Prices dwarf
// traffic there, so the usual 1e-6 would leave a visibly worse cut.
const farmGap = 1e-8

// farm is a problem on identical nodes with one RTT and no rule but pins, which
// the prover solves exactly. It chooses the flows of shuffles too, so with those
// its bound holds but its placements may cost more.
type farm struct {
	*Problem
	abstract prover.Problem
	// unit holds each operator's index in abstract; those pinned to a node are one.
	unit []int
	// pins holds the unit on each pinned node.
	pins map[int]int
	// offset is the cost that no placement changes.
	offset float64
}

// asFarm returns p as a farm, or nil if it is none or too large.
func (p *Problem) asFarm() *farm {
	rtt, uniform := p.uniformRTT()
	if !uniform || len(p.Apart) > 0 || len(p.Operators) > 2*prover.MaxOperators {
		return nil
	}
	f := &farm{Problem: p, abstract: prover.Problem{Price: p.Nodes[0].Price, Servers: len(p.Nodes)}, pins: map[int]int{}}
	for i := range p.Operators {
		if !f.add(&p.Operators[i]) {
			return nil
		}
	}
	for _, s := range p.Streams {
		f.abstract.Links = append(f.abstract.Links, prover.Link{A: f.unit[s.From], B: f.unit[s.To], Weight: s.Weight * rtt})
	}
	if !f.abstract.Takes() {
		return nil
	}
	return f
}

// uniformRTT returns the finite RTT between any two nodes, if all nodes are alike.
func (p *Problem) uniformRTT() (rtt float64, uniform bool) {
	if len(p.Nodes) < 2 {
		return 0, false
	}
	rtt = p.rtt(0, 1)
	first := p.Nodes[0]
	for a, node := range p.Nodes {
		if node.Price != first.Price || !slices.Equal(node.Free, first.Free) {
			return 0, false
		}
		if a > 1 && node.Site == p.Nodes[a-1].Site && node.Site == p.Nodes[a-2].Site {
			continue // It is as far from every node as the one before it.
		}
		for b := range a {
			if p.rtt(a, b) != rtt {
				return 0, false
			}
		}
	}
	return rtt, !math.IsInf(rtt, 1)
}

// add reports whether op is indifferent to which nodes it is on, or pinned.
func (f *farm) add(op *Operator) bool {
	nodes, unit := len(f.Nodes), len(f.abstract.Operators)
	if len(op.Fixed) == 1 {
		node := op.Fixed[0].Node
		if known, ok := f.pins[node]; ok {
			unit = known
		}
		f.pins[node] = unit
		f.offset += op.hostingCost(node, 1)
	} else {
		moves := len(op.Running) > 0 && op.MoveCost+op.StartCost > 0
		uneven := op.Cost != nil && slices.Min(op.Cost) != slices.Max(op.Cost)
		if most := op.mostNodes(); op.fixed() || op.restricted(nodes) || moves || uneven || most > 1 && most < nodes {
			return false
		}
		f.offset += op.hostingCost(0, 1)
	}
	if unit == len(f.abstract.Operators) {
		f.abstract.Operators = append(f.abstract.Operators, prover.Operator{
			Size: make([]float64, len(op.Demand)), Whole: op.mostNodes() == 1, Pinned: op.fixed(),
		})
	}
	f.unit = append(f.unit, unit)
	for d, demand := range op.Demand {
		if demand > 0 {
			if f.Nodes[0].Free[d] <= 0 {
				return false
			}
			f.abstract.Operators[unit].Size[d] += demand / f.Nodes[0].Free[d]
		}
	}
	return true
}

// prove searches for a placement below cost, which may be +Inf and may fall
// between turns, until it has the optimum or ctx or the work ends. It tells found
// of each better placement and bound of each better bound. A bound of +Inf says
// that no placement exists. It makes these calls, and opts.Renew, one at a time.
func (f *farm) prove(ctx context.Context, opts prover.Options, cost func() float64, found func([][]Share), bound func(float64)) {
	judge := &farmJudge{farm: f, best: cost() - f.offset, found: found, bound: bound}
	if renew := opts.Renew; renew != nil {
		opts.Renew = func() int64 {
			judge.mu.Lock()
			defer judge.mu.Unlock()
			work := renew()
			judge.best = min(judge.best, cost()-f.offset)
			return work
		}
	}
	prover.Solve(ctx, &f.abstract, judge, opts)
}

// farmJudge keeps the prover's score, in its costs, which lack the offset.
type farmJudge struct {
	*farm
	found func([][]Share)
	bound func(float64)

	mu           sync.Mutex
	best, proven float64
}

func (j *farmJudge) Cutoff() float64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if math.IsInf(j.best, 1) {
		return j.best
	}
	return j.best - farmGap*max(1, j.best+j.offset)
}

func (j *farmJudge) Found(p prover.Placement) {
	shares := j.shares(p)
	j.mu.Lock()
	defer j.mu.Unlock()
	if p.Cost < j.best {
		j.best = p.Cost
		j.found(shares)
	}
}

func (j *farmJudge) Bound(bound float64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if bound > j.proven {
		j.proven = bound
		j.bound(bound + j.offset)
	}
}

// shares gives the servers of a placement their nodes.
func (f *farm) shares(p prover.Placement) [][]Share {
	spare := slices.DeleteFunc(upTo(len(f.Nodes)), func(n int) bool { _, pinned := f.pins[n]; return pinned })
	shares := make([][]Share, len(f.Operators))
	for _, content := range p.Servers {
		node := -1
		for n, unit := range f.pins {
			if content[unit] > 0.5 {
				node = n
			}
		}
		if node < 0 {
			node, spare = spare[0], spare[1:]
		}
		for i, unit := range f.unit {
			if content[unit] > 0 {
				shares[i] = append(shares[i], Share{Node: node, Fraction: content[unit]})
			}
		}
	}
	if p.RestServers == 0 {
		return shares
	}
	parts, links := make([]pool.Part, len(f.Operators)), make([]pool.Link, len(f.Streams))
	for i, unit := range f.unit {
		parts[i] = pool.Part{Amount: p.Rest[unit], Demand: f.Operators[i].Demand}
	}
	for k, s := range f.Streams {
		links[k] = pool.Link{A: s.From, B: s.To, Weight: s.Weight}
	}
	for i, pieces := range pool.Spread(parts, links, f.Nodes[0].Free, p.RestServers) {
		for _, piece := range pieces {
			shares[i] = append(shares[i], Share{Node: spare[piece.Server], Fraction: piece.Fraction})
		}
	}
	return shares
}
