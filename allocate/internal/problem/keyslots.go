package problem

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// slotSlack is how many slots an earlier rounding may be off by. Within it an
// operator whose shares are unchanged keeps its slots, rather than move a few.
const slotSlack = 8

// slotBlock holds the key slots that have the same owner now, for each member of a group.
type slotBlock struct {
	owners []int // by member; -1 for none
	ranges []query.SlotRange
}

func (b slotBlock) fraction() float64 { return float64(countSlots(b.ranges)) / query.Slots }

func countSlots(ranges []query.SlotRange) int {
	count := 0
	for _, r := range ranges {
		count += r[1] - r[0] + 1
	}
	return count
}

// presentSlots returns the shares whose slots the operator must or should keep.
func (o *Operator) presentSlots() []Share {
	if o.fixedSlots() {
		return o.Fixed
	}
	return o.Running
}

// slotBlocks partitions the slots by their present owners.
func (g *keyGroup) slotBlocks() []slotBlock {
	cuts := []int{0, query.Slots}
	for _, i := range g.members {
		for _, s := range g.Operators[i].presentSlots() {
			for _, r := range s.Slots {
				cuts = append(cuts, min(max(r[0], 0), query.Slots), min(max(r[1]+1, 0), query.Slots))
			}
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var blocks []slotBlock
	var key []byte
	known := make(map[string]int)
	for c, owners := range g.ownersAt(cuts[:len(cuts)-1]) {
		key = key[:0]
		for _, owner := range owners {
			key = binary.AppendVarint(key, int64(owner))
		}
		b, ok := known[string(key)]
		if !ok {
			b, blocks = len(blocks), append(blocks, slotBlock{owners: owners})
			known[string(key)] = b
		}
		blocks[b].ranges = append(blocks[b].ranges, query.SlotRange{cuts[c], cuts[c+1] - 1})
	}
	return blocks
}

// ownersAt returns the present owners of ascending slots, by slot and then member.
func (g *keyGroup) ownersAt(slots []int) [][]int {
	owners := make([][]int, len(slots))
	for c := range owners {
		owners[c] = slices.Repeat([]int{-1}, len(g.members))
	}
	for k, i := range g.members {
		for _, s := range g.Operators[i].presentSlots() {
			for _, r := range s.Slots {
				for c, _ := slices.BinarySearch(slots, r[0]); c < len(slots) && slots[c] <= r[1]; c++ {
					owners[c][k] = s.Node
				}
			}
		}
	}
	return owners
}

// writeSlots deals each block's slots to its parts, and so to the members' shares.
func (g *keyGroup) writeSlots() {
	steady := g.steady()
	slices.SortFunc(g.parts, byBlockAndNodes)
	rest := g.parts
	for b, block := range g.blocks {
		end := 0
		for end < len(rest) && rest[end].block == b {
			end++
		}
		ranges := slices.Clone(block.ranges)
		for a, count := range apportion(rest[:end], countSlots(ranges)) {
			if count == 0 {
				continue
			}
			var dealt []query.SlotRange
			dealt, ranges = takeSlots(ranges, count)
			for k, i := range g.members {
				node := rest[a].nodes[k]
				if owner := block.owners[k]; owner >= 0 && (steady || g.Operators[i].fixedSlots()) {
					node = owner
				}
				at, _ := slices.BinarySearchFunc(g.shares[i], Share{Node: node}, byNode)
				g.shares[i][at].Slots = withSlots(g.shares[i][at].Slots, dealt)
			}
		}
		rest = rest[end:]
	}
	for _, i := range g.members {
		for k := range g.shares[i] {
			g.shares[i][k].Slots = joinSlots(g.shares[i][k].Slots)
		}
	}
}

// steady reports whether the parts differ from the present slots only by rounding.
func (g *keyGroup) steady() bool {
	for k, i := range g.members {
		if !slices.Equal(NodesOf(g.shares[i]), slices.Sorted(slices.Values(NodesOf(g.Operators[i].presentSlots())))) {
			return false
		}
		moved := 0.0
		for _, s := range g.parts {
			if s.nodes[k] != g.blocks[s.block].owners[k] {
				moved += s.fraction
			}
		}
		if moved*query.Slots > slotSlack {
			return false
		}
	}
	return true
}

// apportion divides a number of slots among parts. It rounds running totals,
// so that errors do not add up over neighbouring parts.
func apportion(parts []keyPart, slots int) []int {
	counts := make([]int, len(parts))
	sum, dealt := 0.0, 0
	for a, s := range parts {
		sum += s.fraction
		counts[a] = min(int(math.Round(sum*query.Slots)), slots) - dealt
		dealt += counts[a]
	}
	counts[len(counts)-1] += slots - dealt
	return counts
}

// takeSlots splits the first count slots off ranges, which it may change.
func takeSlots(ranges []query.SlotRange, count int) (taken, rest []query.SlotRange) {
	for count > 0 {
		first, last := ranges[0][0], min(ranges[0][1], ranges[0][0]+count-1)
		taken = append(taken, query.SlotRange{first, last})
		count -= last - first + 1
		if ranges[0][0] = last + 1; last == ranges[0][1] {
			ranges = ranges[1:]
		}
	}
	return taken, ranges
}

// withSlots appends ranges, joining each to the one before if they touch.
func withSlots(held, more []query.SlotRange) []query.SlotRange {
	for _, r := range more {
		if last := len(held) - 1; last >= 0 && held[last][1]+1 == r[0] {
			held[last][1] = r[1]
		} else {
			held = append(held, r)
		}
	}
	return held
}

// joinSlots sorts ranges and joins those that touch.
func joinSlots(ranges []query.SlotRange) []query.SlotRange {
	slices.SortFunc(ranges, func(a, b query.SlotRange) int { return a[0] - b[0] })
	return withSlots(ranges[:0], ranges)
}
