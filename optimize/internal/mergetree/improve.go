package mergetree

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

const (
	// mostSweeps ends a local search that gains ever less.
	mostSweeps = 12
	// stepsTried is how many of a site's open steps an item tries.
	stepsTried = 6
)

// improve makes each move that lowers the score, until there is none.
func (t *tree) improve(late func() bool) {
	for range mostSweeps {
		before := t.score
		t.sweep(func() bool { return t.excess <= t.noise && late() })
		if !t.beats(before) {
			break
		}
	}
	t.branchRoot()
}

func (t *tree) sweep(stop func() bool) {
	const checkEvery = 256
	clear(t.closedFrom)
	for site, steps := range t.opened {
		steps = slices.DeleteFunc(steps, func(step int) bool {
			t.listed[step] = t.isOpen(step)
			return !t.listed[step]
		})
		t.opened[site] = lists.SortedBy(steps, t.room)
	}
	// The inputs of one site and one step mostly fare alike, so one that fails speaks for all.
	failed := map[[2]int]bool{}
	for item := range slices.Backward(t.parent) {
		if item%checkEvery == 0 && stop() {
			return
		}
		switch group := [2]int{t.site(item), t.parent[item]}; {
		case !t.isInput(item):
			if t.isOpen(item) && !t.dissolve(item) && !t.relocate(item) && item != t.root && !t.reattach(item) {
				t.branch(item)
			}
		case t.moveTo(item, t.stepOn(t.node(item))):
		case !failed[group]:
			failed[group] = !t.reattach(item) && !t.branch(item)
		}
	}
}

// moveTo tries an item under another open step.
func (t *tree) moveTo(item, step int) bool {
	old := t.parent[item]
	if step == old || !t.isOpen(step) || t.isBelow(step, item) {
		return false
	}
	return t.try(func() {
		t.setParent(item, step)
		t.tidy(old)
	})
}

func (t *tree) isBelow(step, item int) bool {
	for ; step != none && !t.isInput(item); step = t.parent[step] {
		if step == item {
			return true
		}
	}
	return false
}

// tidy closes a step that merges nothing any more.
func (t *tree) tidy(step int) {
	for step != t.root && t.parent[step] != none && len(t.children[step]) < 2 {
		up := t.parent[step]
		t.close(step, up)
		step = up
	}
}

// close hands a step's children to another.
func (t *tree) close(step, heir int) {
	for len(t.children[step]) > 0 {
		t.setParent(t.children[step][len(t.children[step])-1], heir)
	}
	t.setParent(step, none)
}

// nearSteps returns the open steps that an item may do well to feed: those with most room in
// the sites around it, and those on its way to the root.
func (t *tree) nearSteps(item int) []int {
	var steps []int
	for _, site := range t.sites.nearest(t.site(item)) {
		steps = append(steps, t.opened[site][max(0, len(t.opened[site])-stepsTried):]...)
	}
	if up := t.parent[t.parent[item]]; up != none {
		steps = append(steps, up)
	}
	return append(steps, t.root)
}

// freeSteps returns one that is not open on an item's node, and in each site around it.
func (t *tree) freeSteps(item int) []int {
	steps := []int{t.stepOn(t.node(item))}
	for _, site := range t.sites.nearest(t.site(item)) {
		steps = append(steps, t.freeHost(site))
	}
	return lists.Filter(steps, func(step int) bool { return step != none && !t.isOpen(step) && t.room(step) > 0 })
}

// reattach tries an item under each step near it.
func (t *tree) reattach(item int) (gained bool) {
	for _, step := range t.nearSteps(item) {
		gained = (t.parent[item] != none && t.moveTo(item, step)) || gained
	}
	return gained
}

// dissolve tries to do without a step, by handing its children to its parent or to a step near it.
func (t *tree) dissolve(step int) bool {
	if step == t.root {
		return false
	}
	up := t.parent[step]
	return slices.ContainsFunc(append([]int{up}, t.nearSteps(step)...), func(heir int) bool {
		hopeless := t.excess <= t.noise && (t.reads[step] > t.room(heir)+t.rate(step) || !t.mayGain(step, heir))
		return !hopeless && t.isOpen(heir) && !t.isBelow(heir, step) && t.try(func() {
			t.close(step, heir)
			t.tidy(up)
		})
	})
}

// mayGain reports whether a step's children could feed another for less than it costs, with
// all that it sends on. That is far quicker to tell than to move them.
func (t *tree) mayGain(step, other int) bool {
	extra := lists.Sum(t.children[step], func(child int) float64 { return t.rate(child) * (t.distance(child, other) - t.distance(child, step)) })
	for item := step; t.parent[item] != none; item = t.parent[item] {
		extra -= t.rate(step)*t.distance(item, t.parent[item]) + t.Nodes[t.node(item)].Price
	}
	return step == t.root || extra < 0
}

// relocate tries a step on other nodes: near it, or near its heaviest child.
func (t *tree) relocate(step int) bool {
	heaviest := slices.MaxFunc(t.children[step], lists.Ascending(t.rate))
	others := lists.SortedSet(slices.Concat(t.freeSteps(step), t.freeSteps(heaviest)))
	return slices.ContainsFunc(others, func(other int) bool {
		if (step == t.root && t.Nodes[t.node(other)].RootRoom < 0) || (t.excess <= t.noise && !t.mayGain(step, other)) {
			return false
		}
		return t.try(func() {
			t.setParent(other, t.parent[step])
			if t.close(step, other); step == t.root {
				t.setRoot(other)
			}
		})
	})
}

// branch tries a new step near an item. It reads the item, and either the siblings that are
// better off there or the item's parent.
func (t *tree) branch(item int) bool {
	old := t.parent[item]
	return slices.ContainsFunc(t.freeSteps(item), func(step int) bool {
		withSiblings := func() {
			t.setParent(step, old)
			t.setParent(item, step)
			for _, sibling := range slices.Clone(t.children[old]) {
				pressed := t.excess > t.noise && t.site(sibling) == t.site(item) || t.intake(old) < 0
				if sibling != step && t.rate(sibling) <= t.intake(step) && (pressed || t.distance(sibling, step) < t.distance(sibling, old)) {
					t.setParent(sibling, step)
				}
			}
			t.tidy(step)
			t.tidy(old)
		}
		withParent := func() {
			t.setParent(step, t.parent[old])
			t.setParent(item, step)
			t.setParent(old, step)
			t.tidy(old)
		}
		return t.try(withSiblings) || (old != t.root && t.try(withParent))
	})
}

// branchRoot gives the root a second child, since no step may cover all inputs. It moves the
// root to its one child, or one item to the root, whichever is best.
func (t *tree) branchRoot() {
	if len(t.children[t.root]) > 1 {
		return
	}
	before, root, only := t.score, t.root, t.children[t.root][0]
	options := []func(){func() { t.close(only, root) }}
	if t.Nodes[t.node(only)].RootRoom >= 0 {
		options = append(options, func() {
			t.setParent(only, none)
			t.setRoot(only)
		})
	}
	for item, old := range t.parent {
		if old != none && item != only {
			options = append(options, func() {
				t.setParent(item, root)
				t.tidy(old)
			})
		}
	}
	best, least := 0, score{excess: math.Inf(1)}
	for k, option := range options {
		if option(); t.beats(least) && t.inTime(root) {
			best, least = k, t.score
		}
		t.undo(before, root)
	}
	options[best]()
	t.commit()
}
