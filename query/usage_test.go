package query_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/settle/settle/query"
)

// randomUsage names some periods and resources, in whole amounts that add up exactly.
func randomUsage(rng *rand.Rand) query.Usage {
	usage := query.Usage{}
	for _, period := range []string{query.OtherPeriods, "day", "night"} {
		if period != query.OtherPeriods && rng.IntN(3) > 0 {
			continue
		}
		usage[period] = query.Resources{}
		for _, resource := range []string{query.CPU, query.Memory, "gpu"} {
			if rng.IntN(2) == 0 {
				usage[period][resource] = float64(rng.IntN(9))
			}
		}
	}
	return usage
}

func TestAddMatchesPlusAndLeavesItsTermsAlone(t *testing.T) {
	for seed := range uint64(200) {
		rng, twin := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 0))
		var got, want query.Usage
		var terms, copies []query.Usage
		for factor := range 6 {
			terms, copies = append(terms, randomUsage(rng)), append(copies, randomUsage(twin))
			got, want = got.Add(float64(factor), terms[factor]), want.Plus(float64(factor), copies[factor])
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the total is %v, want %v", seed, got, want)
		}
		if !reflect.DeepEqual(terms, copies) {
			t.Fatalf("seed %d: the terms became %v, from %v", seed, terms, copies)
		}
	}
}
