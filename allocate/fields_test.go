package allocate_test

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/query"
)

// The tests in this file keep a copy, a comparison or a solver from missing a field of
// a problem. A new field fails the first until it has a variation, and the others then
// hold all that code against what Complete makes of it.

// plainPool returns a chain of operators on four identical nodes.
func plainPool() *allocate.Problem {
	p := site(2, 2, 2, 2)
	for n := range p.Nodes {
		p.Nodes[n].Price = 1
	}
	p.RTT = [][]float64{{1, 3}, {3, 1}}
	p.Operators = []allocate.Operator{split("a", 3), split("b", 1), whole("c", 1)}
	p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1, Rate: 2}, {From: 1, To: 2, Weight: 0.5}}
	return p
}

// labels is the variation of the fields on which no cost and no rule depends.
const labels = "labels"

// variations each change [plainPool]. Where they can, they favour the last node, which
// a solver that overlooks them would try last. None names node 0.
var variations = map[string]func(p *allocate.Problem){
	labels: func(p *allocate.Problem) {
		p.Dimensions[0], p.Nodes[3].Name, p.Operators[2].Name = allocate.Dimension{Resource: "gpu", Period: "day"}, "x", "y"
		p.Operators[1].Keyed = true
		p.Limits, p.DelayLimits = []allocate.Limit{{Name: "z", From: []int{3}, Free: 9}}, []allocate.DelayLimit{{Name: "z"}}
		p.Operators[1].Running = []allocate.Share{{Node: 3, Fraction: 1, Slots: []query.SlotRange{{0, query.Slots - 1}}}}
	},
	"site":       func(p *allocate.Problem) { p.Nodes[1].Site = 1 },
	"room":       func(p *allocate.Problem) { p.Nodes[3].Free[0] = 5 },
	"price":      func(p *allocate.Problem) { p.Nodes[3].Price = 0.25 },
	"rtt":        func(p *allocate.Problem) { p.RTT[0][0] = 0.5 },
	"demand":     func(p *allocate.Problem) { p.Operators[0].Demand[0] = 1 },
	"split":      func(p *allocate.Problem) { p.Operators[2].Split = true },
	"max nodes":  func(p *allocate.Problem) { p.Operators[1].MaxNodes = 1 },
	"candidates": func(p *allocate.Problem) { p.Operators[2].Candidates = []int{3} },
	"fixed":      func(p *allocate.Problem) { p.Operators[2].Fixed = on(0, 0, 0, 1) },
	"cost":       func(p *allocate.Problem) { p.Operators[2].Cost = []float64{2, 2, 2, 1} },
	"move cost":  func(p *allocate.Problem) { p.Operators[0].Running, p.Operators[0].MoveCost = on(0, 0, 0.5, 0.5), 1 },
	"start cost": func(p *allocate.Problem) { p.Operators[0].Running, p.Operators[0].StartCost = on(0, 0, 0.5, 0.5), 1 },
	"ends":       func(p *allocate.Problem) { p.Streams[0].From, p.Streams[0].To = 2, 0 },
	"weight":     func(p *allocate.Problem) { p.Streams[1].Weight = 4 },
	"routing":    func(p *allocate.Problem) { p.Streams[0].Routing = allocate.Shuffle },
	"apart":      func(p *allocate.Problem) { p.Apart = []allocate.Apart{{A: 1, B: 2}} },
	"egress":     func(p *allocate.Problem) { p.Egress, p.Streams[1].Rate = [][]float64{{2, 0}, {0, 0}}, 1 },
	"port out":   func(p *allocate.Problem) { p.Limits = []allocate.Limit{{From: []int{1}, Free: 0.25}} },
	"port in":    func(p *allocate.Problem) { p.Limits = []allocate.Limit{{To: []int{1}, Free: 0.25}} },
	"link":       func(p *allocate.Problem) { p.Limits = []allocate.Limit{{From: []int{1, 2}, To: []int{3}, Free: 0.25}} },
	"max delay":  func(p *allocate.Problem) { p.DelayLimits = []allocate.DelayLimit{{Streams: []int{0, 1}, MostMs: 0.5}} },
	"delay": func(p *allocate.Problem) {
		p.Delay, p.DelayLimits = [][]float64{{2, 2}, {2, 2}}, []allocate.DelayLimit{{Streams: []int{0, 1}, MostMs: 2}}
	},
	"rates by period": func(p *allocate.Problem) {
		p.Streams[0].Rates, p.Limits = []float64{0, 8}, []allocate.Limit{{From: []int{1}, Free: 2, Period: 1}}
	},
	"prices by period": func(p *allocate.Problem) {
		for n := range p.Nodes {
			p.Nodes[n].PriceIn = []float64{1, float64(4 - n)}
		}
		p.Operators[0].During = []int{0}
	},
	"nesting": func(p *allocate.Problem) {
		p.Operators[1].During, p.Operators[2].During = []int{0}, []int{1}
		p.Nestings = []allocate.Nesting{{Light: 2, Heavy: 1, Part: 0.25}}
	},
	"domains": func(p *allocate.Problem) { p.Apart = []allocate.Apart{{A: 1, B: 2, Domain: []int{0, 0, 0, 1}}} },
}

func forEachVariation(t *testing.T, test func(t *testing.T, name string, p *allocate.Problem)) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(variations)) {
		p := plainPool()
		variations[name](p)
		t.Run(name, func(t *testing.T) { test(t, name, p) })
	}
}

// eachField visits every field in v, and those of a zero item of each list of structs.
func eachField(v reflect.Value, visit func(name string, v reflect.Value)) {
	for k := range v.NumField() {
		field := v.Field(k)
		visit(v.Type().Name()+"."+v.Type().Field(k).Name, field)
		if field.Kind() == reflect.Slice && field.Type().Elem().Kind() == reflect.Struct {
			eachField(reflect.Zero(field.Type().Elem()), visit)
			for j := range field.Len() {
				eachField(field.Index(j), visit)
			}
		}
	}
}

// fieldValues writes out the values of each field that are not zero.
func fieldValues(p *allocate.Problem) map[string]string {
	values := map[string]string{}
	eachField(reflect.ValueOf(*p), func(name string, v reflect.Value) {
		text := ""
		if !v.IsZero() {
			text = fmt.Sprintln(v)
		}
		values[name] += text
	})
	return values
}

// costOf returns the cost of shares, or +Inf if they break a rule.
func costOf(p *allocate.Problem, shares [][]allocate.Share) float64 {
	s, err := p.Complete(shares)
	if err != nil {
		return math.Inf(1)
	}
	return s.Cost
}

func costs(p *allocate.Problem, plans [][][]allocate.Share) []float64 {
	costs := make([]float64, len(plans))
	for k, shares := range plans {
		costs[k] = costOf(p, shares)
	}
	return costs
}

// allPlans returns every plan of [plainPool] in wholes and halves, on nodes.
func allPlans(nodes ...int) [][][]allocate.Share {
	plans := [][][]allocate.Share{nil}
	for range plainPool().Operators {
		var longer [][][]allocate.Share
		for _, plan := range plans {
			for k, a := range nodes {
				for _, b := range nodes[k:] {
					longer = append(longer, append(slices.Clip(plan), []allocate.Share{{Node: a, Fraction: 0.5}, {Node: b, Fraction: 0.5}}))
				}
			}
		}
		plans = longer
	}
	return plans
}

func TestEveryFieldHasAVariationThatMatters(t *testing.T) {
	plans := allPlans(0, 1, 2, 3)
	unvaried, plain := fieldValues(plainPool()), costs(plainPool(), plans)
	forEachVariation(t, func(t *testing.T, name string, p *allocate.Problem) {
		values := fieldValues(p)
		maps.DeleteFunc(unvaried, func(field, value string) bool { return values[field] != value })
		if matters := !slices.Equal(plain, costs(p, plans)); matters == (name == labels) {
			t.Errorf("it changes the cost or validity of a plan: %v", matters)
		}
	})
	for field := range unvaried {
		t.Errorf("no variation changes %s; add one", field)
	}
}

func TestACloneIsEqualAndSharesNoMemory(t *testing.T) {
	forEachVariation(t, func(t *testing.T, _ string, p *allocate.Problem) {
		clone := (*allocate.Problem)((*problem.Problem)(p).Clone())
		if diff := cmp.Diff(p, clone); diff != "" {
			t.Error(diff)
		}
		seen := map[uintptr]bool{}
		var note func(name string, v reflect.Value)
		note = func(name string, v reflect.Value) {
			if kind := v.Kind(); (kind != reflect.Slice && kind != reflect.Map && kind != reflect.Pointer) || v.IsNil() {
				return
			}
			if seen[v.Pointer()] {
				t.Errorf("%s is shared", name)
			}
			seen[v.Pointer()] = true
			for j := 0; v.Kind() == reflect.Slice && j < v.Len(); j++ {
				note(name, v.Index(j))
			}
		}
		eachField(reflect.ValueOf(*p), note)
		eachField(reflect.ValueOf(*clone), note)
	})
}

func TestInterchangeableNodesCanSwapTheirShares(t *testing.T) {
	forEachVariation(t, func(t *testing.T, _ string, p *allocate.Problem) {
		want := costs(p, allPlans(0, 1, 2, 3))
		for _, class := range p.Interchangeable() {
			for _, n := range class[1:] {
				nodes := []int{0, 1, 2, 3}
				nodes[class[0]], nodes[n] = n, class[0]
				if !slices.EqualFunc(want, costs(p, allPlans(nodes...)), alloctest.Same) {
					t.Errorf("nodes %d and %d differ", class[0], n)
				}
			}
		}
	})
}

func TestASubproblemPricesPlansAsTheWholeDoes(t *testing.T) {
	forEachVariation(t, func(t *testing.T, _ string, p *allocate.Problem) {
		index := problem.NewIndex((*problem.Problem)(p))
		sub := index.Subproblem(allocate.Solution{Shares: index.Fixed}, index.Movable, []int{1, 2, 3})
		for _, shares := range allPlans(1, 2, 3) {
			for i, fixed := range index.Fixed {
				if fixed != nil {
					shares[i] = fixed
				}
			}
			got := costOf((*allocate.Problem)(sub.Problem), sub.Start(shares)) + index.PartialCost(index.Fixed)
			if want := costOf(p, shares); !alloctest.Same(got, want) {
				t.Fatalf("%v costs %g, want %g", shares, got, want)
			}
		}
	})
}

// judgeVariation wants a proof of a cost that no plan in halves is below. Only a
// shuffle that is split at both ends may leave a gap.
func judgeVariation(t *testing.T, name string, p *allocate.Problem, cost, bound float64) {
	t.Helper()
	known := slices.Min(costs(p, allPlans(0, 1, 2, 3))) * (1 + 1e-6)
	if bound > known || (name != "routing" && !alloctest.Same(cost, bound)) {
		t.Errorf("got %g over %g, and a plan in halves costs %g", cost, bound, known)
	}
}

func TestTheBuiltinSolverHeedsEveryField(t *testing.T) {
	forEachVariation(t, func(t *testing.T, name string, p *allocate.Problem) {
		s := solve(t, p, allocate.Options{Work: 20_000})
		judgeVariation(t, name, p, s.Cost, s.Bound)
	})
}

func TestHiGHSHeedsEveryField(t *testing.T) {
	searcher := search.Searcher{API: highstest.API(t)}
	forEachVariation(t, func(t *testing.T, name string, p *allocate.Problem) {
		bound := 0.0
		record := search.NewRecord(p, func(_ [][]allocate.Share, b float64) { bound = b })
		if err := searcher.Run(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		judgeVariation(t, name, p, record.Cost(), bound)
	})
}
