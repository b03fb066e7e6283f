package arrange

import "math"

const (
	// clashWeight is what a clash counts at first, against the overflow of a whole bin.
	clashWeight = 0.3
	// weightStep and weightDecay make an overflow that lasts count for more, until
	// the search leaves it, and then let it be forgotten.
	weightStep, weightDecay = 0.2, 0.98
	// tenure is the most rounds for which an item may not return to a bin.
	tenure = 8
)

// Pack searches for an arrangement that breaks no rule, and reports whether it
// found one. It is a tabu search over moves and swaps, on weighted overflow.
func (a *Arrangement) Pack() bool {
	defer a.resetWeights()
	p := packer{Arrangement: a, left: make([]departure, len(a.items)), clashWeight: clashWeight}
	for ; ; p.round++ {
		suspects := p.suspects()
		if suspects == nil {
			return true
		}
		best, change := p.bestExchange(suspects)
		if change > -1e-12 {
			p.reweigh()
		}
		if best.item >= 0 {
			p.left[best.item] = departure{a.At[best.item], p.round + 2 + a.random.IntN(tenure)}
			if best.other >= 0 {
				p.left[best.other] = departure{best.to, p.round + 2 + a.random.IntN(tenure)}
			}
			a.apply(best)
		}
		if !a.spend((len(suspects) + 1) * (len(a.items) + len(a.bins)) * (8 + 3*len(a.spare[0]))) {
			return p.suspects() == nil
		}
	}
}

type packer struct {
	*Arrangement
	round       int
	left        []departure // by item
	clashWeight float64
}

// departure keeps an item from going straight back to the bin that it left.
type departure struct{ bin, until int }

// suspects returns the items of a random bin that breaks a rule, or nil.
func (p *packer) suspects() []int {
	var chosen []int
	count := 0
	for b, held := range p.held {
		broken := len(held) > 0 && p.overfull(b)
		for k := 0; !broken && k < len(held); k++ {
			broken = p.clashes(held[k]) > 0
		}
		if broken {
			if count++; p.random.IntN(count) == 0 {
				chosen = held
			}
		}
	}
	return chosen
}

func (p *packer) open(i, b int) bool {
	return p.allowed(i, b) && (p.left[i].bin != b || p.left[i].until <= p.round)
}

// bestExchange returns the best exchange of any of the items; its item is -1 if
// there is none.
func (p *packer) bestExchange(items []int) (best exchange, least float64) {
	best.item, least = -1, math.Inf(1)
	ties := 0
	try := func(e exchange) {
		change := p.overflowChange(e) + p.clashWeight*float64(p.clashChange(e))
		if change < least {
			best, least, ties = e, change, 1
		} else if change == least {
			if ties++; p.random.IntN(ties) == 0 {
				best = e
			}
		}
	}
	for _, i := range items {
		for b, held := range p.held {
			if b == p.At[i] || !p.open(i, b) {
				continue
			}
			try(exchange{i, b, -1})
			for _, other := range held {
				if p.open(other, p.At[i]) {
					try(exchange{i, b, other})
				}
			}
		}
	}
	return best, least
}

func (p *packer) reweigh() {
	for b, weights := range p.weight {
		for d := range weights {
			if weights[d] = 1 + (weights[d]-1)*weightDecay; p.spare[b][d] < 0 {
				weights[d] += weightStep
			}
		}
	}
	p.clashWeight = clashWeight * (0.1 + 3*p.random.Float64())
}
