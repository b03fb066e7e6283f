package optimize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// sums returns a query whose aggregate is best split, with its names prefixed.
func sums(t *testing.T, name, sink string) query.Query {
	return parse(t, strings.NewReplacer("NAME", name, "SINK", sink).Replace(`
name: NAME
operators:
  - {name: NAME-1, node: n9, rate: 1MB/s, signature: one}
  - {name: NAME-2, node: n9, rate: 1MB/s, signature: two}
  - {name: NAME-3, node: n0, rate: 5MB/s, signature: three}
  - {name: sum, kind: aggregate, inputs: [NAME-1, NAME-2, NAME-3], rate: 1MB/s, node: n0, signature: sum, demand: {cpu: 3}}
  - {name: out, inputs: [sum], node: SINK}`))[0]
}

func TestQueriesOfOneRequestShareAnOperatorAndItsSteps(t *testing.T) {
	w := optimize.NewWorld(row(10, nil), nil)
	req := optimize.Request{Queries: []query.Query{sums(t, "a", "n1"), sums(t, "b", "n2")}}
	plan := solve(t, w, req)
	for name, want := range map[string]string{"sum": "a/sum", "sum~b-1+b-2": "a/sum~a-1+a-2", "b-3": "a/a-3", "out": ""} {
		if got := operator(t, plan.Queries[1], name).Reuses; got != want {
			t.Errorf("%s reuses %q, want %q", name, got, want)
		}
	}
	wantCost(t, plan, 9+1+2)
	if used := plan.Nodes[0].Demand[query.CPU]; !near(used, 3*6.0/7) || plan.Scope != query.ScopeRegion {
		t.Errorf("n0 holds %v cores, and the scope is %s", used, plan.Scope)
	}
}

func TestQueriesShareWhereOnlyThatFits(t *testing.T) {
	queries := slices.Concat(pipe(t, "signature: w, demand: {cpu: 3}"), pipe(t, "signature: w, demand: {cpu: 3}"))
	queries[1].Name, queries[0].Operators[0].Signature, queries[1].Operators[0].Signature = "second", "in", "in"
	reuses := func(cores float64) string {
		w := optimize.NewWorld(row(1, func(_ int, n *optimize.Node) { n.Capacity[query.CPU] = cores }), nil)
		return operator(t, solve(t, w, optimize.Request{Queries: queries}).Queries[1], "work").Reuses
	}
	if tight, roomy := reuses(4), reuses(8); tight != "q/work" || roomy != "" {
		t.Errorf("it reuses %q on a tight node, and %q where that gains nothing", tight, roomy)
	}
	_, err := attempt(t, optimize.NewWorld(row(1, nil), nil), optimize.Request{Queries: queries, ReuseRadiusMs: -1}, unmeasured)
	if refusal(t, err).Proven {
		t.Errorf("with reuse off: %v, although the queries fit if they share", err)
	}
}

func TestADearerServiceIsLeftAloneUnlessItIsHeld(t *testing.T) {
	sources := [3]string{"n0", "n0", "n0"}
	provider, q := subscriber("provider", 0, sources, "n9"), subscriber("q", 0, sources, "n1")
	w := optimize.NewWorld(row(10, nil), nil)
	w.Offer(provider, placedAt(t, provider, "n1"))
	req := optimize.Request{Queries: []query.Query{q}, ReuseRadiusMs: 2}
	req.Running = solve(t, w, req).Queries
	wantOn(t, req.Running[0], "merge", "n1")

	w.Offer(provider, placedAt(t, provider, "n9")) // it moves out of the radius
	if price, err := find(t, w, req).Price(unmeasured); err != nil || !near(price.Total(), 3*8) {
		t.Errorf("following the provider costs %v, %v", price, err)
	}
	if got := operator(t, solve(t, w, req).Queries[0], "merge").Reuses; got != "" {
		t.Errorf("it still reuses %s", got)
	}
	req.Hold = []string{"q/merge"}
	wantOn(t, solve(t, w, req).Queries[0], "merge", "n9")

	if _, err := find(t, optimize.NewWorld(row(10, nil), nil), req).Price(unmeasured); err == nil || !strings.Contains(err.Error(), "no longer on offer") {
		t.Errorf("without the provider Price returned %v", err)
	}
}

func TestLeavingAServiceCostsItsState(t *testing.T) {
	for state, leaves := range map[float64]bool{1e6: true, 1e12: false} {
		sources := [3]string{"n0", "n0", "n0"}
		provider, q := subscriber("provider", 0, sources, "n9"), subscriber("q", 0, sources, "n1")
		q.Operators[slices.IndexFunc(q.Operators, func(op query.Operator) bool { return op.Name == "merge" })].State = state
		w := optimize.NewWorld(row(10, nil), nil)
		w.Offer(provider, placedAt(t, provider, "n1"))
		req := optimize.Request{Queries: []query.Query{q}, Moves: optimize.MoveCost{PerGB: 1}}
		req.Running = solve(t, w, req).Queries
		w.Offer(provider, placedAt(t, provider, "n9"))
		if got := operator(t, solve(t, w, req).Queries[0], "merge").Reuses; (got == "") != leaves {
			t.Errorf("with %g bytes of state it reuses %q", state, got)
		}
	}
}

func TestReadersPullOnASharedOperatorAndKeepItOurs(t *testing.T) {
	sources := [3]string{"n0", "n0", "n0"}
	q, rival := subscriber("q", 0, sources, "n0"), subscriber("rival", 0, sources, "n9")
	w := optimize.NewWorld(row(10, nil), nil)
	w.Offer(rival, placedAt(t, rival, "n9"))
	req := optimize.Request{
		Queries: []query.Query{q}, Running: []query.Placement{placedAt(t, q, "n0")},
		Readers: []optimize.Reader{{Of: "q/merge", Rate: 30e6, Shares: map[string]float64{"n9": 1}}},
	}
	if price, err := find(t, w, req).Price(unmeasured); err != nil || !near(price.Total(), 30*9) {
		t.Errorf("as it runs it costs %v, %v", price, err)
	}
	plan := solve(t, w, req)
	wantOn(t, plan.Queries[0], "merge", "n9")
	wantCost(t, plan, 15*9+2.4*9)
}

const sieves = `
name: q
operators:
  - {name: in, node: n0, rate: 1MB/s, signature: in}
  - {name: mild, inputs: [in], kind: filter, selectivity: 0.9, signature: mild}
  - {name: strict, inputs: [mild], kind: filter, selectivity: 0.1, signature: strict}
  - {name: out, inputs: [strict], node: n0}`

// On a loaded node each stream into a filter costs, so the strict one goes first.
func loadedNode() *optimize.World {
	return optimize.NewWorld(row(1, func(_ int, n *optimize.Node) { n.Load = query.Resources{query.CPU: 0.5} }), nil)
}

func TestAFilterWithReadersKeepsItsOutput(t *testing.T) {
	req := optimize.Request{Queries: parse(t, sieves)}
	wantCost(t, solve(t, loadedNode(), req), 5*1.1)
	req.Readers = []optimize.Reader{{Of: "q/mild", Shares: map[string]float64{"n0": 1}}}
	wantCost(t, solve(t, loadedNode(), req), 5*1.9)
}

func TestReorderedFiltersOfferOnlyTheirFinalStream(t *testing.T) {
	w, queries := loadedNode(), parse(t, sieves)
	w.Offer(queries[0], solve(t, w, optimize.Request{Queries: queries}).Queries[0])

	whole := parse(t, strings.Replace(sieves, "name: q", "name: whole", 1))
	wantCost(t, solve(t, w, optimize.Request{Queries: whole}), 0)

	whole[0].Operators[2].Signature = "another"
	if got := operator(t, solve(t, w, optimize.Request{Queries: whole}).Queries[0], "mild").Reuses; got != "" {
		t.Errorf("mild reuses %s, which has passed another filter first", got)
	}
}

func TestOneQueryThatMustShareDoesNotMakeTheOthers(t *testing.T) {
	var queries []query.Query
	for _, q := range []struct{ name, node, signature string }{{"a", "n0", "big"}, {"b", "n0", "big"}, {"c", "n1", "small"}, {"d", "n1", "small"}} {
		queries = append(queries, query.Query{Name: q.name, Operators: []query.Operator{{
			Name: "x", Node: q.node, Signature: q.signature,
			Demand: map[string]query.Amount{query.CPU: {map[string]float64{"big": 3, "small": 1}[q.signature]}},
		}}})
	}
	plan := solve(t, optimize.NewWorld(row(2, nil), nil), optimize.Request{Queries: queries})
	if b, d := plan.Queries[1].Operators[0].Reuses, plan.Queries[3].Operators[0].Reuses; b != "a/x" || d != "" {
		t.Errorf("b reuses %q and d %q; want only b to", b, d)
	}
}

func TestTheOrderOfQueriesHidesNoSaving(t *testing.T) {
	const feed = "{name: in, node: n0, rate: 1MB/s, signature: in}"
	for name, c := range map[string]struct {
		queries string
		cost    float64
	}{
		// The stream into x pays a penalty of 5 ms, ten times over in the dear space.
		"the cheaper space provides": {`
- {name: a, space: dear, operators: [FEED, {name: x, inputs: [in], signature: x}]}
- {name: b, operators: [FEED, {name: x, inputs: [in], signature: x}]}`, 5},
		// Alone, a would put strict first and pay 5 x 1.1, and b another 5.
		"a shared filter keeps its place": {`
- {name: a, operators: [FEED, {name: mild, inputs: [in], kind: filter, selectivity: 0.9, signature: mild},
    {name: strict, inputs: [mild], kind: filter, selectivity: 0.1}]}
- {name: b, operators: [FEED, {name: mild, inputs: [in], kind: filter, selectivity: 0.9, signature: mild}]}`, 5 * 1.9},
	} {
		t.Run(name, func(t *testing.T) {
			dear := query.DefaultObjective()
			dear.Traffic = 10
			nodes := row(1, func(_ int, n *optimize.Node) { n.Load = query.Resources{query.CPU: 0.5} })
			w := optimize.NewWorld(nodes, map[string]query.Objective{"dear": dear})
			queries := parse(t, strings.ReplaceAll(c.queries, "FEED", feed))
			for range 2 {
				plan := solve(t, w, optimize.Request{Queries: queries})
				if wantCost(t, plan, c.cost); plan.Queries[0].Name != queries[0].Name {
					t.Errorf("the plan lists %s first", plan.Queries[0].Name)
				}
				slices.Reverse(queries)
			}
		})
	}
}

// Alone, each x would run at its reader. Those at a and b gain by sharing it at
// the hub between them, while the one beside the source would lose.
func TestSomeQueriesShareOnceTheServiceHasMoved(t *testing.T) {
	var text strings.Builder
	for _, sink := range []string{"a", "b", "source"} {
		text.WriteString(strings.ReplaceAll(`
- {name: SINK, operators: [{name: in, node: source, rate: 1MB/s, signature: in},
    {name: x, inputs: [in], selectivity: 1.2, signature: x}, {name: out, inputs: [x], node: SINK}]}`, "SINK", sink))
	}
	plan := planOn(t, text.String(), at("source", 0, 0), at("hub", 80, 0), at("a", 100, 48), at("b", 100, -48))
	wantCost(t, plan, 80+2*1.2*52)
	if !slices.ContainsFunc(plan.Notes, func(note string) bool { return strings.Contains(note, "leaves out some rewrites or reuse") }) {
		t.Errorf("the notes %q do not say what the bound leaves out", plan.Notes)
	}
}

func TestAReaderPaysForNoNodeUpstreamOfWhatItReuses(t *testing.T) {
	dear := func(n *optimize.Node) { n.Price = 50 }
	w := optimize.NewWorld([]optimize.Node{with(at("in", 0, 0), dear), with(at("work", 10, 0), dear), with(at("out", 20, 0), dear)}, nil)
	const text = `
name: %s
operators:
  - {name: in, node: in, rate: 1MB/s, signature: in}
  - {name: work, inputs: [in], node: work, signature: work}
  - {name: out, inputs: [work], node: out}`
	provider := parse(t, fmt.Sprintf(text, "provider"))
	w.Offer(provider[0], solve(t, w, optimize.Request{Queries: provider}).Queries[0])
	wantCost(t, solve(t, w, optimize.Request{Queries: parse(t, fmt.Sprintf(text, "reader"))}), 10+50)
}
