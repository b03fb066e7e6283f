package grants

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/query"
)

func cpu(cores float64) query.Usage { return query.Usage{query.OtherPeriods: {query.CPU: cores}} }

func TestReserveAgreesWithAddingUp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	table, now := NewTable(map[string]Claims{}), time.Now()
	held := map[Reservation]map[string]int{}
	total := func(extra map[string]int) (sum int) {
		for id := range 6 {
			most := extra[fmt.Sprint(id)]
			for _, cores := range held {
				most = max(most, cores[fmt.Sprint(id)])
			}
			sum += most
		}
		return sum
	}
	for step := range uint64(2000) {
		for reservation := range held {
			if r.IntN(4) == 0 {
				table.Release(reservation)
				delete(held, reservation)
			}
		}
		cores, claims := map[string]int{}, Claims{}
		for range 2 {
			id := fmt.Sprint(r.IntN(6))
			cores[id] = r.IntN(5)
			claims[id] = cpu(float64(cores[id]))
		}
		free, reservation := r.IntN(16), Reservation{Epoch: step}
		want := total(cores) <= max(free, total(nil))
		if err := table.Reserve(reservation, claims, query.Resources{query.CPU: float64(free)}, now); (err == nil) != want {
			t.Fatalf("%v on top of %v with %d free gives %v", cores, held, free, err)
		}
		if want {
			held[reservation] = cores
		}
	}
	if table.Expire(now.Add(time.Minute)); table.Total().Peak()[query.CPU] != 0 {
		t.Errorf("%v is left once all has expired", table.Total())
	}
}

func TestAdmitKeepsWhatDoesNotGrow(t *testing.T) {
	table := NewTable(map[string]Claims{"q": {"same": cpu(2), "grows": cpu(1)}})
	admitted, err := table.Admit(Reservation{Query: "q"}, Claims{"same": cpu(2), "grows": cpu(2)}, nil, time.Now())
	if diff := cmp.Diff(Claims{"same": cpu(2)}, admitted); diff != "" || err == nil {
		t.Errorf("error %v, and %s", err, diff)
	}
}

func TestShed(t *testing.T) {
	tenant := func(name string, held, movable float64, stuck bool) Tenant {
		return Tenant{name, query.Resources{query.CPU: held}, query.Resources{query.CPU: movable}, stuck, false}
	}
	tenants := []Tenant{tenant("small", 1, 1, false), tenant("large", 3, 3, false), tenant("pinned", 2, 0, false)}
	for name, c := range map[string]struct {
		tenants []Tenant
		excess  float64
		want    string
	}{
		"the smallest that suffices": {tenants, 0.5, "map[small:map[cpu:0.5]]"},
		"the largest first":          {tenants, 3.5, "map[large:map[cpu:3] small:map[cpu:0.5]]"},
		"all where that falls short": {tenants, 5, "map[large:map[cpu:3] pinned:map[cpu:2] small:map[cpu:1]]"},
		"another beside a stuck one": {[]Tenant{tenant("small", 1, 1, true), tenants[1]}, 0.5, "map[large:map[cpu:0.5] small:map[cpu:0.5]]"},
	} {
		if got := fmt.Sprint(Shed(c.tenants, query.Resources{query.CPU: c.excess})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSaturatedNodeShedsHalfOfItsTenantsAtMost(t *testing.T) {
	one := query.Resources{query.CPU: 1}
	for name, c := range map[string]struct{ staying, leaving, stuck, want int }{
		"one alone":                     {1, 0, 0, 1},
		"three":                         {3, 0, 0, 1},
		"four":                          {4, 0, 0, 2},
		"one of four is leaving":        {3, 1, 0, 1},
		"the stuck keep trying":         {1, 0, 2, 3},
		"but not once enough have left": {0, 1, 2, 0},
	} {
		var tenants []Tenant
		cuts := map[string]query.Resources{}
		for i := range c.staying + c.stuck {
			tenants = append(tenants, Tenant{Query: fmt.Sprint(i), Held: one, Movable: one, Stuck: i >= c.staying})
			cuts[fmt.Sprint(i)] = one
		}
		if Ration(append(tenants, slices.Repeat([]Tenant{{Leaving: true}}, c.leaving)...), cuts); len(cuts) != c.want {
			t.Errorf("%s: %d are asked to leave, want %d", name, len(cuts), c.want)
		}
	}
}
