package api_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func TestSlotVectors(t *testing.T) {
	data, err := os.ReadFile("slot-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Vectors []struct {
			Text *string
			Hex  string
			Slot int
		}
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Vectors) == 0 {
		t.Fatalf("%d vectors, error %v", len(file.Vectors), err)
	}
	for _, v := range file.Vectors {
		key, err := hex.DecodeString(v.Hex)
		if err != nil {
			t.Fatal(err)
		}
		if got := api.Slot(key); got != v.Slot {
			t.Errorf("Slot(%x) = %d, want %d", key, got, v.Slot)
		}
		if v.Text != nil && api.SlotString(*v.Text) != v.Slot {
			t.Errorf("Slot(%q) = %d, want %d", *v.Text, api.SlotString(*v.Text), v.Slot)
		}
	}
}

func byShares(shares ...float64) api.Output {
	var out api.Output
	for _, share := range shares {
		out.Routes = append(out.Routes, api.Route{Share: share})
	}
	return out
}

func bySlots(ranges ...query.SlotRange) api.Output {
	var out api.Output
	for _, slots := range ranges {
		out.Routes = append(out.Routes, api.Route{Slots: []query.SlotRange{slots}})
	}
	return out
}

func mustRouter(t interface{ Fatal(...any) }, out api.Output) *api.Router {
	router, err := api.NewRouter(out)
	if err != nil {
		t.Fatal(err)
	}
	return router
}

func TestRouterFollowsSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.String(), 1, 20).Draw(t, "keys")
		ends := []int{query.Slots - 1}
		for _, key := range keys { // cut beside the keys, where an off-by-one would show
			ends = append(ends, min(max(0, api.SlotString(key)+rapid.IntRange(-2, 1).Draw(t, "offset")), query.Slots-1))
		}
		slices.Sort(ends)
		out := api.Output{Routes: make([]api.Route, 4)}
		var owners []int
		for _, last := range slices.Compact(ends) {
			i := rapid.IntRange(0, 3).Draw(t, "route")
			out.Routes[i].Slots = append(out.Routes[i].Slots, query.SlotRange{len(owners), last})
			owners = append(owners, slices.Repeat([]int{i}, last+1-len(owners))...)
		}
		router := mustRouter(t, out)
		for _, key := range keys {
			if want := owners[api.SlotString(key)]; router.PickString(key) != want || router.Pick([]byte(key)) != want {
				t.Fatalf("key %q goes to route %d, want %d", key, router.PickString(key), want)
			}
		}
	})
}

func TestRouterKeepsToSharesAtEveryMoment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shares := rapid.SliceOfN(rapid.Float64Range(0, 1), 1, 6).Draw(t, "shares")
		var total float64
		for _, share := range shares {
			total += share
		}
		if total == 0 {
			t.Skip()
		}
		router := mustRouter(t, byShares(shares...))
		counts := make([]float64, len(shares))
		for n := 1.0; n <= 2000; n++ {
			counts[router.Pick(nil)]++
			for i, share := range shares {
				// Random picks would stray by some 20 events.
				if math.Abs(counts[i]-n*(share/total)) > 5 || (share == 0 && counts[i] > 0) {
					t.Fatalf("after %g events the routes have %v", n, counts)
				}
			}
		}
	})
}

func TestRouterKeepsToSharesAcrossGoroutines(t *testing.T) {
	router := mustRouter(t, byShares(0.25, 0.75))
	var counts [2]atomic.Int64
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for range 10000 {
				counts[router.Pick(nil)].Add(1)
			}
		})
	}
	senders.Wait()
	if got := counts[0].Load(); got < 9995 || got > 10005 {
		t.Errorf("a quarter of 40000 events came to %d", got)
	}
}

func TestRouterRefusesBrokenRoutes(t *testing.T) {
	for want, out := range map[string]api.Output{
		"none of its 0 routes":    {},
		"none of its 2 routes":    byShares(0, 0),
		"the share -1":            byShares(2, -1),
		"the share NaN":           byShares(math.NaN()),
		"the share +Inf":          byShares(math.Inf(1)),
		"slot 0 has no route":     bySlots(query.SlotRange{1, 16383}),
		"slot 16383 has no route": bySlots(query.SlotRange{0, 16382}),
		"slot 9 has two routes":   bySlots(query.SlotRange{0, 9}, query.SlotRange{9, 16383}),
		"[0, 16384] is not":       bySlots(query.SlotRange{0, 16384}),
		"[5, 4] is not":           bySlots(query.SlotRange{0, 4}, query.SlotRange{5, 4}),
	} {
		if _, err := api.NewRouter(out); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var outputs = map[string]api.Output{
	"keyed": bySlots(query.SlotRange{0, 999}, query.SlotRange{1000, 8999}, query.SlotRange{9000, 16383}),
	"free":  byShares(0.5, 0.3, 0.2),
}

func TestRouterDoesNotAllocate(t *testing.T) {
	text := strings.Repeat("key", 40)
	for name, out := range outputs {
		router := mustRouter(t, out)
		allocations := testing.AllocsPerRun(100, func() {
			var onStack [64]byte
			router.Pick(onStack[:])
			router.PickString(text)
		})
		if allocations != 0 {
			t.Errorf("%s: %g allocations", name, allocations)
		}
	}
}

func BenchmarkRouter(b *testing.B) {
	for name, out := range outputs {
		b.Run(name, func(b *testing.B) {
			router, key := mustRouter(b, out), []byte("A7:km-113")
			b.ReportAllocs()
			for b.Loop() {
				router.Pick(key)
			}
		})
	}
}
