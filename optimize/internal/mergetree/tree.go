package mergetree

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

// none is the parent of the root, and of an item that is not in the tree.
const none = -1

// tree is a solution under way. Its items are the inputs, and then a step for each node,
// since two steps on one node are never better than one. It keeps its score up to date.
type tree struct {
	*Problem
	sites *siteIndex
	root  int
	// These are by item. A step is open while it has children.
	parent, position []int
	children         [][]int
	reads            []float64
	// heightMs is at least the delay of the slowest path into an item.
	heightMs []float64
	// sent is by limit, and opened lists by site the steps that have been open.
	sent   []float64
	opened [][]int
	listed []bool
	// closedFrom is by site: the hosts before it are in opened.
	closedFrom []int

	score
	// noise is the rate below which an excess is rounding.
	noise float64
	// log holds the moves of the present trial.
	log []move
}

// score is what the search minimises: first the excess, then the cost.
type score struct{ excess, cost float64 }

type move struct{ item, from int }

func newTree(p *Problem, sites *siteIndex) *tree {
	items := len(p.Inputs) + len(p.Nodes)
	t := &tree{
		Problem: p, sites: sites, root: none,
		parent: slices.Repeat([]int{none}, items), position: make([]int, items), children: make([][]int, items),
		reads: make([]float64, items), heightMs: make([]float64, items), listed: make([]bool, items),
		sent: make([]float64, len(p.Free)), opened: make([][]int, len(p.Cost)), closedFrom: make([]int, len(p.Cost)),
	}
	for i, in := range p.Inputs {
		t.heightMs[i], t.noise = in.DelayMs, t.noise+1e-11*in.Rate
	}
	t.setRoot(t.stepOn(p.Root))
	return t
}

func (t *tree) isInput(item int) bool { return item < len(t.Inputs) }
func (t *tree) stepOn(node int) int   { return len(t.Inputs) + node }
func (t *tree) isOpen(step int) bool  { return len(t.children[step]) > 0 || step == t.root }

func (t *tree) node(item int) int {
	if t.isInput(item) {
		return t.Inputs[item].Node
	}
	return item - len(t.Inputs)
}

func (t *tree) site(item int) int { return t.Nodes[t.node(item)].Site }

// rate returns an item's output.
func (t *tree) rate(item int) float64 {
	if t.isInput(item) {
		return t.Inputs[item].Rate
	}
	return min(t.reads[item], t.Output)
}

// room returns how much more a step may read, which is negative if it reads too much.
func (t *tree) room(step int) float64 {
	if step == t.root {
		return t.Nodes[t.node(step)].RootRoom - t.reads[step]
	}
	return max(0, t.Nodes[t.node(step)].Room) - t.reads[step]
}

// between returns the entry of a table by site for two nodes.
func (t *tree) between(table [][]float64, from, to int) float64 {
	if from == to {
		return 0
	}
	return table[t.Nodes[from].Site][t.Nodes[to].Site]
}

// distance returns the cost of 1 byte per second from an item into a step.
func (t *tree) distance(item, step int) float64 {
	return t.between(t.Cost, t.node(item), t.node(step)) + t.Nodes[t.node(step)].Load
}

// send adds a rate, which may be negative, to the flow between two nodes.
func (t *tree) send(from, to int, rate float64) {
	if from == to {
		return
	}
	if unit := t.between(t.Cost, from, to); unit < math.Inf(1) {
		t.cost += rate * unit
	} else {
		t.excess += rate
	}
	if t.Between == nil {
		return
	}
	for _, limits := range [...][]int{t.Nodes[from].Out, t.Nodes[to].In, t.Between(t.Nodes[from].Site, t.Nodes[to].Site)} {
		for _, l := range limits {
			t.excess += max(0, t.sent[l]+rate-t.Free[l]) - max(0, t.sent[l]-t.Free[l])
			t.sent[l] += rate
		}
	}
}

// feed adds a rate to what an item sends to its parent, and passes on what that changes.
func (t *tree) feed(item int, rate float64) {
	for step := t.parent[item]; step != none && rate != 0; item, step = step, t.parent[step] {
		t.send(t.node(item), t.node(step), rate)
		t.cost += rate * t.Nodes[t.node(step)].Load
		t.excess += max(0, rate-t.room(step)) - max(0, -t.room(step))
		before := t.rate(step)
		t.reads[step] += rate
		rate = t.rate(step) - before
	}
}

// setParent moves an item, with all below it, under a step or out of the tree.
func (t *tree) setParent(item, step int) {
	t.log = append(t.log, move{item, t.parent[item]})
	if old := t.parent[item]; old != none {
		t.feed(item, -t.rate(item))
		last := len(t.children[old]) - 1
		moved := t.children[old][last]
		t.children[old][t.position[item]], t.position[moved] = moved, t.position[item]
		if t.children[old] = t.children[old][:last]; last == 0 {
			t.cost -= t.Nodes[t.node(old)].Price
		}
	}
	if t.parent[item] = step; step == none {
		return
	}
	if len(t.children[step]) == 0 {
		t.cost += t.Nodes[t.node(step)].Price
	}
	t.position[item], t.children[step] = len(t.children[step]), append(t.children[step], item)
	t.feed(item, t.rate(item))
}

// setRoot makes a step that has no parent the last one.
func (t *tree) setRoot(step int) {
	account := func(sign float64) {
		if t.root != none {
			for _, reader := range t.Readers {
				t.send(t.node(t.root), reader.Node, sign*reader.Rate)
			}
		}
	}
	overfull := func(steps ...int) (sum float64) {
		for _, s := range steps {
			if s != none {
				sum += max(0, -t.room(s))
			}
		}
		return sum
	}
	old := t.root
	account(-1)
	t.excess -= overfull(old, step)
	t.root = step
	t.excess += overfull(old, step)
	account(1)
}

// commit ends a trial, and keeps its moves.
func (t *tree) commit() {
	for _, m := range t.log {
		if step := t.parent[m.item]; step != none && !t.listed[step] {
			t.listed[step], t.opened[t.site(step)] = true, append(t.opened[t.site(step)], step)
		}
		for item := m.item; t.DelayMs != nil && t.parent[item] != none; item = t.parent[item] {
			step := t.parent[item]
			t.heightMs[step] = max(t.heightMs[step], t.heightMs[item]+t.between(t.DelayMs, t.node(item), t.node(step)))
		}
	}
	t.log = t.log[:0]
}

// try makes some moves, and keeps them only if the tree is the better for them.
func (t *tree) try(moves func()) bool {
	before, root := t.score, t.root
	moves()
	if t.beats(before) && t.inTime(root) {
		t.commit()
		return true
	}
	t.undo(before, root)
	return false
}

func (t *tree) undo(before score, root int) {
	log := t.log
	for _, m := range slices.Backward(log) {
		t.setParent(m.item, m.from)
	}
	if t.root != root {
		t.setRoot(root)
	}
	t.score, t.log = before, log[:0]
}

func (t *tree) beats(other score) bool {
	if math.Abs(t.excess-other.excess) > t.noise {
		return t.excess < other.excess
	}
	return t.cost < other.cost*(1-1e-9)
}

func compare(a, b *tree) int {
	switch lateA, lateB := a.tooSlow(), b.tooSlow(); {
	case lateA && !lateB:
		return 1
	case lateB && !lateA, a.beats(b.score):
		return -1
	case b.beats(a.score):
		return 1
	}
	return 0
}

// inTime reports whether the paths through the items of the present trial keep the limit on delay.
func (t *tree) inTime(oldRoot int) bool {
	if t.DelayMs == nil {
		return true
	}
	if t.root != oldRoot && t.throughMs(t.root) > t.MaxDelayMs {
		return false
	}
	return !slices.ContainsFunc(t.log, func(m move) bool { return t.parent[m.item] != none && t.throughMs(m.item) > t.MaxDelayMs })
}

func (t *tree) tooSlow() bool {
	return t.DelayMs != nil && slices.ContainsFunc(lists.UpTo(len(t.Inputs)), func(i int) bool { return t.throughMs(i) > t.MaxDelayMs })
}

// throughMs returns the delay of the slowest path through an item.
func (t *tree) throughMs(item int) float64 {
	ms := t.heightMs[item]
	for ; t.parent[item] != none; item = t.parent[item] {
		ms += t.between(t.DelayMs, t.node(item), t.node(t.parent[item]))
	}
	var after float64
	for _, reader := range t.Readers {
		after = max(after, t.between(t.DelayMs, t.node(item), reader.Node)+reader.DelayMs)
	}
	return ms + after
}

// freeHost returns the first step of a site that is not open, or none.
func (t *tree) freeHost(site int) int {
	for hosts := t.sites.hosts[site]; t.closedFrom[site] < len(hosts); t.closedFrom[site]++ {
		if step := t.stepOn(hosts[t.closedFrom[site]]); !t.isOpen(step) {
			return step
		}
	}
	return none
}

func (t *tree) solution() Solution {
	s := Solution{Root: t.node(t.root), Cost: t.cost}
	if t.excess > t.noise {
		s.Excess = t.excess
	}
	numbers := map[int]int{}
	for i := range t.Inputs {
		for step := t.parent[i]; step != t.root; step = t.parent[step] {
			k, known := numbers[step]
			if !known {
				k, numbers[step], s.Steps = len(s.Steps), len(s.Steps), append(s.Steps, Step{Node: t.node(step)})
			}
			s.Steps[k].Covers = append(s.Steps[k].Covers, i)
		}
	}
	return s
}
