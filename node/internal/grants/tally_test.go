package grants

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/settle/settle/query"
)

func TestTallyAgreesWithAddingUp(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	tally, held := newTally(), map[holder]Claims{}
	for range 500 {
		by, claims := holder{Reservation{Query: fmt.Sprint(r.IntN(20))}, r.IntN(2) == 0}, Claims{}
		for range r.IntN(6) {
			usage := cpu(r.Float64())
			if r.IntN(50) == 0 {
				usage[fmt.Sprint("period", r.IntN(2))] = query.Resources{query.CPU: usage[query.OtherPeriods][query.CPU] / 2}
			}
			claims[fmt.Sprint(r.IntN(200))] = usage
		}
		tally.replace(by, held[by], claims)
		held[by] = claims

		all := Claims{}
		for _, claims := range held {
			all.Cover(claims)
		}
		if diff := cmp.Diff(all.Sum(), tally.sum(), cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Fatal(diff)
		}
	}
	for by, claims := range held {
		tally.replace(by, claims, nil)
	}
	if left := tally.sum().Peak(); len(left) > 0 || len(tally.holdings) > 0 {
		t.Errorf("%v is left of %d operators once all is given up", left, len(tally.holdings))
	}
}
