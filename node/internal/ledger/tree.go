package ledger

import "github.com/cespare/xxhash/v2"

const (
	// The tree has three levels of 16 below its root: leaves stay short up to some
	// 50,000 keys, and a sync takes at most four round trips to find a difference.
	arity     = 16
	leaves    = arity * arity * arity
	firstLeaf = 1 + arity + arity*arity
	branches  = firstLeaf + leaves
)

// register is the record that a key holds.
type register struct {
	Record
	stamp stamp
}

// tree holds the registers under a tree of hashes, so that two nodes find where
// they differ without listing where they agree. Branch 0 is the root, and the
// children of b start at arity*b+1.
type tree struct {
	registers map[string]*register
	// hashes has the XOR of the records below each branch, and counts their number.
	hashes [branches]uint64
	counts [branches]int32
	keys   map[int][]string // by leaf
}

func newTree() *tree {
	return &tree{registers: map[string]*register{}, keys: map[int][]string{}}
}

// stamp returns the zero stamp for a key that is not held.
func (t *tree) stamp(key string) stamp {
	if held := t.registers[key]; held != nil {
		return held.stamp
	}
	return stamp{}
}

func (t *tree) set(r *register) {
	leaf := firstLeaf + int(xxhash.Sum64String(r.Key)%leaves)
	change, added := r.stamp.hash^t.stamp(r.Key).hash, int32(0)
	if t.registers[r.Key] == nil {
		t.keys[leaf], added = append(t.keys[leaf], r.Key), 1
	}
	t.registers[r.Key] = r
	for branch := leaf; ; branch = (branch - 1) / arity {
		t.hashes[branch] ^= change
		t.counts[branch] += added
		if branch == 0 {
			return
		}
	}
}

// walk visits the registers below a branch.
func (t *tree) walk(branch int, visit func(*register)) {
	switch {
	case t.counts[branch] == 0:
	case branch >= firstLeaf:
		for _, key := range t.keys[branch] {
			visit(t.registers[key])
		}
	default:
		for child := range arity {
			t.walk(arity*branch+1+child, visit)
		}
	}
}
