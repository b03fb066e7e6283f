package arrange_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/allocate/internal/arrange"
)

func arranged(items []arrange.Item, bins int, random *rand.Rand) *arrange.Arrangement {
	for i := range items {
		items[i].Cost = make([]float64, bins)
	}
	left := 200_000_000
	spend := func(steps int) bool {
		left -= steps
		return left > 0
	}
	return arrange.New(items, slices.Repeat([]arrange.Bin{{Room: []float64{1, 1}}}, bins), [][]float64{{1}},
		slices.Repeat([]int{-1}, len(items)), random, spend)
}

func TestEachSearchFindsAPlantedPackingThatKeepsItemsApart(t *testing.T) {
	const bins = 8
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var items []arrange.Item
		for range bins {
			a := []float64{0.2 + 0.2*random.Float64(), 0.2 + 0.2*random.Float64()}
			b := []float64{0.2 + 0.2*random.Float64(), 0.2 + 0.2*random.Float64()}
			items = append(items, arrange.Item{Size: a}, arrange.Item{Size: b}, arrange.Item{Size: []float64{0.97 - a[0] - b[0], 0.97 - a[1] - b[1]}})
		}
		for i := range items {
			domain := []int{0, 1, 2, 3, 4, 5, 6, 7}
			items[i].Separations = []arrange.Separation{{Other: (i + 3) % len(items), Domain: domain}, {Other: (i + len(items) - 3) % len(items), Domain: domain}}
		}
		a := arranged(items, bins, random)
		if search := []func() bool{a.Pack, a.Eject}[seed%2]; !search() {
			t.Fatalf("seed %d: no packing", seed)
		}
		var loads [bins][2]float64
		for i, b := range a.At {
			loads[b][0] += items[i].Size[0]
			loads[b][1] += items[i].Size[1]
			if max(loads[b][0], loads[b][1]) > 1 || a.At[items[i].Separations[0].Other] == b {
				t.Fatalf("seed %d: %v breaks a rule at item %d", seed, a.At, i)
			}
		}
	}
}

func TestAnnealGivesEachCliqueABin(t *testing.T) {
	const bins, size = 5, 4
	items := make([]arrange.Item, bins*size)
	for i := range items {
		items[i].Size = []float64{1.0 / size, 0}
		for other := i / size * size; other < (i/size+1)*size; other++ {
			if other != i {
				items[i].Links = append(items[i].Links, arrange.Link{Other: other, Weight: 1})
			}
		}
	}
	at := arranged(items, bins, rand.New(rand.NewPCG(1, 1))).Anneal(50_000)
	if at == nil {
		t.Fatal("no valid arrangement")
	}
	for i, b := range at {
		if b != at[i/size*size] {
			t.Fatalf("a clique is cut in %v", at)
		}
	}
}
