package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// maxShareLines stops an operator that is split over a pool from dwarfing the drawing.
const maxShareLines = 6

// shareLines lists an operator's nodes, one a line.
func shareLines(op query.PlacedOperator) []string {
	nodes := largestFirst(op.Shares)
	if len(nodes) == 1 {
		return nodes
	}
	var lines []string
	for i, node := range nodes {
		if i == maxShareLines-1 && len(nodes) > maxShareLines {
			return append(lines, fmt.Sprintf("and %d more", len(nodes)-i))
		}
		lines = append(lines, node+" "+percent(op.Shares[node]))
	}
	return lines
}

func operatorIndex(placement query.Placement) map[string]int {
	index := make(map[string]int, len(placement.Operators))
	for i, op := range placement.Operators {
		index[op.Name] = i
	}
	return index
}

func highestRate(plan query.Plan) float64 {
	var highest float64
	for _, placement := range plan.Queries {
		for _, stream := range placement.Streams {
			highest = max(highest, stream.Rate)
		}
	}
	return highest
}

func strokeWidth(rate, highest float64) float64 {
	if highest == 0 {
		return 1
	}
	return 1 + 4*math.Sqrt(rate/highest)
}

// columns arranges operators from the sinks back. Each stands just before its
// furthest reader and level with its readers, so a tree has no crossing.
func columns(placement query.Placement) [][]int {
	index := operatorIndex(placement)
	readers := make([][]int, len(placement.Operators))
	for _, stream := range placement.Streams {
		readers[index[stream.From]] = append(readers[index[stream.From]], index[stream.To])
	}
	depth := make([]int, len(readers))
	var arranged [][]int
	for op := range slices.Backward(readers) {
		for _, reader := range readers[op] {
			depth[op] = max(depth[op], depth[reader]+1)
		}
		if depth[op] == len(arranged) {
			arranged = append(arranged, nil)
		}
		arranged[depth[op]] = append(arranged[depth[op]], op)
	}
	level := make([]float64, len(readers))
	for _, column := range arranged {
		for _, op := range column {
			for _, reader := range readers[op] {
				level[op] += level[reader] / float64(len(readers[op]))
			}
		}
		slices.SortFunc(column, func(a, b int) int { return cmp.Or(cmp.Compare(level[a], level[b]), cmp.Compare(a, b)) })
		for row, op := range column {
			level[op] = (float64(row) + 0.5) / float64(len(column))
		}
	}
	slices.Reverse(arranged)
	return arranged
}
