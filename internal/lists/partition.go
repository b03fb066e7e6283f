package lists

// Partition is a union-find of indices, each of which starts in a set of its own. A
// set is named after one of its members.
type Partition struct {
	of      []int
	members [][]int
}

// NewPartition returns the partition of 0 to n-1.
func NewPartition(n int) Partition {
	p, all := Partition{UpTo(n), make([][]int, n)}, UpTo(n)
	for i := range n {
		p.members[i] = all[i : i+1 : i+1]
	}
	return p
}

// Of returns the set that holds i.
func (p Partition) Of(i int) int { return p.of[i] }

// Members lists a set, and nothing for an index that names none.
func (p Partition) Members(set int) []int { return p.members[set] }

// Join merges the sets that hold a and b, and returns the one that remains.
func (p Partition) Join(a, b int) int {
	if a, b = p.of[a], p.of[b]; a == b {
		return a
	}
	if len(p.members[a]) < len(p.members[b]) {
		a, b = b, a
	}
	for _, i := range p.members[b] {
		p.of[i] = a
	}
	p.members[a], p.members[b] = append(p.members[a], p.members[b]...), nil
	return a
}

// GroupBy splits items into groups of equal key, in order of first appearance.
func GroupBy(items []int, key func(int) int) [][]int {
	var groups [][]int
	index := map[int]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
