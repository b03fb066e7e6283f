package slots

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func deal(r *rand.Rand) (held map[string][]query.SlotRange, holders []string) {
	held = map[string][]query.SlotRange{}
	for first := 0; first < query.Slots; {
		node, last := string(rune('a'+r.IntN(3))), min(query.Slots-1, first+r.IntN(4000))
		held[node] = append(held[node], query.SlotRange{first, last})
		holders = append(holders, slices.Repeat([]string{node}, last+1-first)...)
		first = last + 1
	}
	return held, holders
}

func TestStampAgreesWithFollowingEachSlot(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var before map[string][]query.SlotRange
	var stamps []api.SlotEpoch
	was, want := make([]string, query.Slots), make([]uint64, query.Slots)
	for epoch := uint64(1); epoch <= 50; epoch++ {
		after, is := deal(r)
		for slot := range want {
			if is[slot] != was[slot] {
				want[slot] = epoch
			}
		}
		stamps, before, was = Stamp(before, after, stamps, epoch), after, is
		var got []uint64
		for _, stamp := range stamps {
			got = append(got, slices.Repeat([]uint64{stamp.Epoch}, stamp.Slots[1]+1-stamp.Slots[0])...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("at epoch %d the stamps are %v", epoch, stamps)
		}
	}
}
