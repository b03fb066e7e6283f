package optimize_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func job(name string, priority int, cores float64) query.Query {
	return query.Query{Name: name, Priority: priority, Operators: []query.Operator{{Name: "work", Demand: map[string]query.Amount{query.CPU: {cores}}}}}
}

// packs reports whether some demands fit on nodes with so much left, by trying every way.
func packs(demands, left []float64) bool {
	if len(demands) == 0 {
		return true
	}
	for n := range left {
		if left[n] >= demands[0] && packs(demands[1:], lists.Replaced(left, n, left[n]-demands[0])) {
			return true
		}
	}
	return false
}

func TestAPartialPlanKeepsEachQueryThatFitsWithThoseBeforeIt(t *testing.T) {
	eachSeed(t, 15, func(t *testing.T, r *rand.Rand) {
		var req optimize.Request
		for i := range 8 {
			req.Queries = append(req.Queries, job(fmt.Sprint("q", i), r.IntN(3), float64(2+r.IntN(5))))
		}
		var kept []float64
		var want []string
		for _, q := range lists.SortedBy(req.Queries, func(q query.Query) float64 { return -float64(q.Priority) }) {
			if with := append(slices.Clip(kept), q.Operators[0].Demand[query.CPU][0]); packs(with, []float64{8, 8, 8}) {
				kept = with
			} else {
				want = append(want, q.Name)
			}
		}
		plan, err := optimize.FromCluster(servers(3, 8)).SolvePartial(t.Context(), req, allocate.Builtin{}, work)
		var got []string
		for _, q := range plan.Unplaced {
			if got = append(got, q.Name); len(q.Reasons) == 0 {
				t.Errorf("%s has no reason", q.Name)
			}
		}
		if err != nil || !slices.Equal(got, want) || len(plan.Queries) != len(kept) {
			t.Errorf("it places %d and leaves out %v (%v), want %v", len(plan.Queries), got, err, want)
		}
	})
}

func TestRandomPartialPlansKeepEveryRule(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		c := randomCluster(r)
		req := optimize.Request{Queries: overlapping(r, len(c.Latency.Sites), 3)}
		for k := range req.Queries {
			req.Queries[k].Priority = r.IntN(2)
		}
		ctx, cancel := context.WithTimeout(t.Context(), oneOf(r, 0, time.Hour))
		defer cancel()
		plan, err := optimize.FromCluster(c).SolvePartial(ctx, req, allocate.Builtin{}, brief)
		if err != nil || len(plan.Queries)+len(plan.Unplaced) != len(req.Queries) {
			t.Errorf("it places %d and leaves out %d: %v", len(plan.Queries), len(plan.Unplaced), err)
		}
	})
}

func TestAQueryThatFitsNowhereDoesNotBlameTheOthers(t *testing.T) {
	req := optimize.Request{Queries: []query.Query{job("first", 0, 6), job("huge", 0, 9), job("second", 0, 6)}}
	plan, err := optimize.FromCluster(servers(1, 8)).SolvePartial(t.Context(), req, allocate.Builtin{}, work)
	if err != nil || len(plan.Unplaced) != 2 {
		t.Fatal(plan.Unplaced, err)
	}
	for _, q := range plan.Unplaced {
		if blames := strings.Contains(strings.Join(q.Reasons, "; "), "left by first"); blames != (q.Name == "second") {
			t.Errorf("%+v", q)
		}
	}
}

func TestRunningQueriesKeepTheirRoomUnlessPlannedAnew(t *testing.T) {
	c := servers(3, 8)
	c.Running = []query.RunningQuery{{Name: "old", Nodes: map[string]query.Resources{"n0": {query.CPU: 7}, "n2": {query.CPU: 2}}}}
	w := optimize.FromCluster(c)
	beside := solve(t, w, optimize.Request{Queries: []query.Query{job("new", 0, 6)}})
	wantOn(t, beside.Queries[0], "work", "n2")
	wantCost(t, beside, 0)
	_, err := attempt(t, w, optimize.Request{Queries: []query.Query{job("a", 0, 8), job("b", 0, 8)}}, unmeasured)
	_ = refusal(t, err)
	wantCost(t, solve(t, w, optimize.Request{Queries: []query.Query{job("old", 0, 8), job("b", 0, 8)}}), 2)
}

func TestRunningQueriesKeepTheirBandwidth(t *testing.T) {
	c := servers(2, 8)
	c.Nodes[0].Capacity[query.NetOut] = 3 * megabyte
	queries := parse(t, `{name: q, operators: [{name: in, node: n0, rate: 2MB/s}, {name: out, inputs: [in], node: n1}]}`)
	placed := solve(t, optimize.FromCluster(c), optimize.Request{Queries: queries}).Links[0]
	c.Running = []query.RunningQuery{{Name: "old", Links: []query.LinkRate{{Limit: placed.Limit, Rate: placed.Rate}}}}
	_, err := attempt(t, optimize.FromCluster(c), optimize.Request{Queries: queries}, unmeasured)
	if text := refusal(t, err).Error(); !strings.Contains(text, "the net_out of n0") {
		t.Errorf("got %q", text)
	}
}

func TestAPartialPlanSharesEvenWhenTimeIsUp(t *testing.T) {
	req := optimize.Request{Queries: []query.Query{job("huge", 9, 9)}}
	for i := range 4 {
		q := job(fmt.Sprint("q", i), i, 6)
		q.Operators[0].Signature = "same"
		req.Queries = append(req.Queries, q)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	plan, err := optimize.FromCluster(servers(1, 8)).SolvePartial(ctx, req, allocate.Builtin{}, work)
	if err != nil || len(plan.Queries) != 4 {
		t.Errorf("it leaves out %+v: %v", plan.Unplaced, err)
	}
}

func TestAPartialPlanSaysWhenTimeKeptAQueryOut(t *testing.T) {
	req := optimize.Request{Queries: []query.Query{job("a", 0, 6), job("b", 0, 6)}}
	for limit, want := range map[time.Duration]bool{0: true, time.Hour: false} {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		plan, err := optimize.FromCluster(servers(1, 8)).SolvePartial(ctx, req, allocate.Builtin{}, work)
		cancel()
		if says := strings.Contains(strings.Join(plan.Notes, "; "), "more queries may fit"); err != nil || says != want {
			t.Errorf("within %v it notes %q: %v", limit, plan.Notes, err)
		}
	}
}

func TestAPartialPlanFillsALinkInEachPeriod(t *testing.T) {
	c := servers(2, 8)
	c.Nodes[0].Capacity[query.NetOut] = 11 * megabyte
	var req optimize.Request
	for i := range 30 {
		req.Queries = append(req.Queries, parse(t, fmt.Sprintf(`{name: q%d, periods: [day, night], operators: [
			{name: in, node: n0, rate: [%dMB/s, %dMB/s]}, {name: out, inputs: [in], node: n1}]}`, i, i/15, 1-i/15))...)
	}
	plan, err := optimize.FromCluster(c).SolvePartial(t.Context(), req, allocate.Builtin{}, work)
	var got []string
	for _, q := range plan.Unplaced {
		got = append(got, q.Name)
	}
	if want := "q11 q12 q13 q14 q26 q27 q28 q29"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("it leaves out %v (%v), want %s", got, err, want)
	}
}
