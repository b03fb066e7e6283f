package heuristic

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// WindowSize is the most operators that a large problem re-solves at a time.
	WindowSize = 20
	// windowNodes is how many nodes a window may use beyond its present ones.
	windowNodes = 16
	// windowEffort is the most that one window gets.
	windowEffort = 10 * anytime.Millisecond
)

// SolveWindows re-solves one group of neighbouring operators after another,
// each with solve.
func (s *Search) SolveWindows(solve func(*anytime.State)) {
	if s.Best == nil || len(s.Movable) <= WindowSize {
		return
	}
	plan := problem.Solution{Shares: slices.Clone(s.Best.Shares), Flows: slices.Clone(s.Best.Flows)}
	shares, gained := plan.Shares, false
	effort := min(max(s.Budget.Left()/int64(len(s.Movable)), anytime.Millisecond/2), windowEffort)
	for !s.Budget.Over() {
		window := s.window(shares)
		e, sub := s.Restrict(plan, window, s.surroundings(window, shares))
		before := sub.Evaluate(e.Start(shares))
		if before == nil {
			continue
		}
		s.Budget.Within(effort, func() { solve(sub) })
		if sub.Cost() < before.Cost*(1-anytime.GapTolerance) {
			e.Paste(plan, sub.Best)
			gained = true
		}
	}
	if gained {
		s.Evaluate(shares)
	}
}

// window draws operators that are linked, and then others that share their nodes.
func (s *Search) window(shares [][]problem.Share) []int {
	size := 2 + s.Random.IntN(WindowSize-1)
	window := []int{s.Movable[s.Random.IntN(len(s.Movable))]}
	add := func(i int) {
		if len(window) < size && s.Fixed[i] == nil && !slices.Contains(window, i) {
			window = append(window, i)
		}
	}
	for k := 0; k < len(window) && len(window) < size; k++ {
		for _, i := range s.Tied(window[k]) {
			add(i)
		}
		if k == len(window)-1 {
			node := problem.Largest(shares[window[s.Random.IntN(len(window))]]).Node
			beside := lists.Filter(s.Movable, func(i int) bool { return problem.FractionOn(shares[i], node) > 0 })
			add(beside[s.Random.IntN(len(beside))])
		}
	}
	slices.Sort(window)
	return window
}

// surroundings draws nodes with room for some of a window, mostly near where its
// operators and their neighbours are.
func (s *Search) surroundings(window []int, shares [][]problem.Share) []int {
	room := s.RoomAfter(shares)
	var nodes []int
	for range windowNodes {
		i := window[s.Random.IntN(len(window))]
		near := append(s.Tied(i), i)
		centre := problem.Largest(shares[near[s.Random.IntN(len(near))]]).Node
		best := -1
		for range min(len(s.Domain[i]), 4*windowNodes) {
			n := s.Domain[i][s.Random.IntN(len(s.Domain[i]))]
			if (best < 0 || s.Distance(centre, n) < s.Distance(centre, best)) && s.Admits(i, room[n], n) && !slices.Contains(nodes, n) {
				best = n
			}
		}
		if best >= 0 {
			nodes = append(nodes, best)
		}
	}
	s.Budget.Spend(20*anytime.Microsecond + 20*(len(s.Nodes)+problem.Pieces(shares)))
	return nodes
}
