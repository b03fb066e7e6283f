package allocate_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// slotRounding is how far, in slots, slots may be from shares and flows.
const slotRounding = 32

func near(a, b float64) bool {
	return math.Abs(a-b) <= 1e-8*max(math.Abs(a), math.Abs(b))+1e-12
}

func rtt(p *allocate.Problem, a, b int) float64 {
	if a == b {
		return 0
	}
	return p.RTT[p.Nodes[a].Site][p.Nodes[b].Site]
}

// byNode spreads shares over a dense vector.
func byNode(p *allocate.Problem, shares []allocate.Share) []float64 {
	x := make([]float64, len(p.Nodes))
	for _, s := range shares {
		x[s.Node] += s.Fraction
	}
	return x
}

// check judges a solution without any of the package's own code.
func check(p *allocate.Problem, s allocate.Solution) error {
	cost, err := checkNodes(p, s)
	if err != nil {
		return err
	}
	for i, op := range p.Operators {
		hosting, err := checkOperator(p, op, s.Shares[i])
		if err != nil {
			return fmt.Errorf("%s: %w", op.Name, err)
		}
		cost += hosting
	}
	for i, stream := range p.Streams {
		if err := checkStream(p, s, i); err != nil {
			return fmt.Errorf("stream %d: %w", i, err)
		}
		for _, f := range s.Flows[i] {
			cost += stream.Weight * f.Fraction * rtt(p, f.From, f.To)
			if p.Egress != nil && f.From != f.To {
				cost += stream.Rate * f.Fraction * p.Egress[p.Nodes[f.From].Site][p.Nodes[f.To].Site]
			}
		}
	}
	if err := checkLimits(p, s); err != nil {
		return err
	}
	for _, rule := range p.Apart {
		for _, a := range s.Shares[rule.A] {
			for _, b := range s.Shares[rule.B] {
				if a.Node == b.Node || (rule.Domain != nil && rule.Domain[a.Node] == rule.Domain[b.Node]) {
					return fmt.Errorf("operators %d and %d are not apart", rule.A, rule.B)
				}
			}
		}
	}
	for _, n := range p.Nestings {
		for _, light := range s.Shares[n.Light] {
			if byNode(p, s.Shares[n.Heavy])[light.Node] < n.Part*light.Fraction-1.001e-7 {
				return fmt.Errorf("operator %d does not cover %d on node %d", n.Heavy, n.Light, light.Node)
			}
		}
	}
	if !near(cost, s.Cost) || s.Bound > s.Cost {
		return fmt.Errorf("it costs %g, but claims %g with the bound %g", cost, s.Cost, s.Bound)
	}
	return nil
}

func checkLimits(p *allocate.Problem, s allocate.Solution) error {
	on := func(side, opposite []int, node int) bool {
		return slices.Contains(side, node) || len(side) == 0 && !slices.Contains(opposite, node)
	}
	for _, limit := range p.Limits {
		load := 0.0
		for k, flows := range s.Flows {
			for _, f := range flows {
				if on(limit.From, limit.To, f.From) && on(limit.To, limit.From, f.To) {
					load += f.Fraction * p.Streams[k].RateIn(limit.Period)
				}
			}
		}
		if load > limit.Free*(1+1.001e-7) {
			return fmt.Errorf("%s carries %g of %g", limit.Name, load, limit.Free)
		}
	}
	for _, limit := range p.DelayLimits {
		for i, shares := range s.Shares {
			for _, share := range shares {
				if ms := arrival(p, s, limit.Streams, i, share.Node); ms > limit.MostMs*(1+1.001e-9) {
					return fmt.Errorf("%s is %g ms, and a path takes %g", limit.Name, limit.MostMs, ms)
				}
			}
		}
	}
	return nil
}

// arrival tries every path to an operator's share.
func arrival(p *allocate.Problem, s allocate.Solution, streams []int, operator, node int) (ms float64) {
	for _, k := range streams {
		for _, f := range s.Flows[k] {
			if p.Streams[k].To != operator || f.To != node {
				continue
			}
			hop := rtt(p, f.From, f.To) / 2
			if p.Delay != nil && f.From != f.To {
				hop = p.Delay[p.Nodes[f.From].Site][p.Nodes[f.To].Site]
			}
			ms = max(ms, arrival(p, s, streams, p.Streams[k].From, f.From)+hop)
		}
	}
	return ms
}

func checkNodes(p *allocate.Problem, s allocate.Solution) (prices float64, err error) {
	loads, busy := make(map[int][]float64), make(map[[2]int]bool)
	for i, shares := range s.Shares {
		for _, share := range shares {
			if loads[share.Node] == nil {
				loads[share.Node] = make([]float64, len(p.Dimensions))
				prices += p.Nodes[share.Node].Price
			}
			for t, price := range p.Nodes[share.Node].PriceIn {
				if during := p.Operators[i].During; !busy[[2]int{share.Node, t}] && (during == nil || slices.Contains(during, t)) {
					busy[[2]int{share.Node, t}], prices = true, prices+price
				}
			}
			for d, demand := range p.Operators[i].Demand {
				if loads[share.Node][d] += demand * share.Fraction; loads[share.Node][d] > p.Nodes[share.Node].Free[d]*(1+1.001e-9) {
					return 0, fmt.Errorf("node %d is overfull in dimension %d", share.Node, d)
				}
			}
		}
	}
	return prices, nil
}

func checkOperator(p *allocate.Problem, op allocate.Operator, shares []allocate.Share) (cost float64, err error) {
	sum, running := 0.0, byNode(p, op.Running)
	for k, s := range shares {
		if s.Fraction <= 0 || (k > 0 && shares[k-1].Node >= s.Node) {
			return 0, fmt.Errorf("shares %v are not positive and ascending", shares)
		}
		if op.Fixed == nil && op.Candidates != nil && !slices.Contains(op.Candidates, s.Node) {
			return 0, fmt.Errorf("node %d is no candidate", s.Node)
		}
		if sum += s.Fraction; op.Cost != nil {
			cost += op.Cost[s.Node] * s.Fraction
		}
		if op.Running != nil {
			if cost += op.MoveCost * max(0, s.Fraction-running[s.Node]); running[s.Node] == 0 {
				cost += op.StartCost
			}
		}
	}
	switch {
	case !near(sum, 1):
		return 0, fmt.Errorf("shares add up to %g", sum)
	case op.Fixed != nil && !slices.EqualFunc(byNode(p, shares), byNode(p, op.Fixed), near):
		return 0, fmt.Errorf("shares %v are not the fixed ones", shares)
	case op.Fixed == nil && len(shares) > 1 && (!op.Split || (op.MaxNodes > 0 && len(shares) > op.MaxNodes)):
		return 0, fmt.Errorf("it is on %d nodes", len(shares))
	case op.Keyed:
		return cost, checkSlots(shares)
	}
	return cost, nil
}

// owners returns each slot's node, or -1.
func owners(shares []allocate.Share) []int {
	owner := slices.Repeat([]int{-1}, query.Slots)
	for _, s := range shares {
		for _, r := range s.Slots {
			for slot := r[0]; slot <= r[1]; slot++ {
				owner[slot] = s.Node
			}
		}
	}
	return owner
}

func checkSlots(shares []allocate.Share) error {
	total := 0
	for _, s := range shares {
		count := 0
		for _, r := range s.Slots {
			count += r[1] - r[0] + 1
		}
		if total += count; math.Abs(float64(count)-s.Fraction*query.Slots) > slotRounding {
			return fmt.Errorf("%d slots for a share of %g", count, s.Fraction)
		}
	}
	if total != query.Slots || slices.Contains(owners(shares), -1) {
		return fmt.Errorf("the slots of %v do not cover each key once", shares)
	}
	return nil
}

func checkStream(p *allocate.Problem, s allocate.Solution, i int) error {
	stream := p.Streams[i]
	from, to := byNode(p, s.Shares[stream.From]), byNode(p, s.Shares[stream.To])
	sent, received := make([]float64, len(from)), make([]float64, len(to))
	for _, f := range s.Flows[i] {
		if f.Fraction <= 0 || math.IsInf(rtt(p, f.From, f.To), 1) || (stream.Routing == allocate.Shuffle && !near(f.Fraction, from[f.From]*to[f.To])) {
			return fmt.Errorf("the flow %v is not allowed", f)
		}
		sent[f.From] += f.Fraction
		received[f.To] += f.Fraction
	}
	within := func(a, b float64) bool { return math.Abs(a-b) <= 1e-8 }
	if !slices.EqualFunc(sent, from, within) || !slices.EqualFunc(received, to, within) {
		return fmt.Errorf("the flows %v miss the shares", s.Flows[i])
	}
	if stream.Routing != allocate.Aligned {
		return nil
	}
	excess := make([]float64, len(from)*len(to))
	senders, readers := owners(s.Shares[stream.From]), owners(s.Shares[stream.To])
	for slot := range senders {
		excess[senders[slot]*len(to)+readers[slot]]++
	}
	for _, f := range s.Flows[i] {
		excess[f.From*len(to)+f.To] -= f.Fraction * query.Slots
	}
	if slices.Max(excess) > slotRounding || slices.Min(excess) < -slotRounding {
		return fmt.Errorf("the slots do not give the flows %v", s.Flows[i])
	}
	return nil
}
