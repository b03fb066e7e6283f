package node

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
	"github.com/settle/settle/query"
)

// onKit runs a scenario with engines on five nodes in a line, for each seed.
func onKit(t *testing.T, scenario func(*kit)) {
	t.Helper()
	for seed := range seeds(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, seed, func(s *sim) {
				s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40, "e": 70})
				scenario(s.withKit(seed))
			})
		})
	}
}

// run submits a query, and lets events flow once that version is at rest.
func (k *kit) run(q query.Query) {
	k.Helper()
	before := k.query(q.Name).Epoch
	must(k.client("a").Submit(k.ctx, q))
	k.within(30*time.Second, q.Name+" runs as submitted", func() bool { return k.atRest(q.Name) && k.query(q.Name).Epoch > before })
	k.flow()
}

func (k *kit) mainHost(name, operator string) string {
	shares := k.operator(name, operator).Shares
	return slices.MaxFunc(slices.Sorted(maps.Keys(shares)), func(a, b string) int { return int(1e6 * (shares[a] - shares[b])) })
}

// evict drains an operator's main host until none of it is left there.
func (k *kit) evict(name, operator string) {
	k.Helper()
	host := k.mainHost(name, operator)
	must(k.client("a").Drain(k.ctx, host))
	k.within(time.Minute, operator+" leaves "+host, func() bool { return k.atRest(name) && k.operator(name, operator).Shares[host] == 0 })
	k.flow()
	must(k.client("a").Undrain(k.ctx, host))
}

// counting has a keyed sum that no node can hold alone, behind a filter that is split too.
func counting() query.Query {
	return parse(`
name: q
operators:
  - {name: in, node: a, rate: 4kB/s, config: {feed: x}}
  - {name: pass, inputs: [in], distribution: free, demand: {cpu: 5}, config: {filter: p}}
  - {name: sum, inputs: [pass], distribution: keyed, key: k, demand: {cpu: 6}, config: {sum: true}}
  - {name: out, inputs: [sum], node: e, config: {sink: q}}`)
}

func TestKitMovesKeyedState(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(counting())
		k.open()
		k.evict("q", "sum")
		k.evict("q", "pass")
		k.evict("q", "sum")
		k.close()
		k.gotEachOnce("q", "x")
		k.keptItsState("q")
	})
}

func TestKitMovesASourceWithItsPosition(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(parse(`{name: q, operators: [
			{name: in, rate: 4kB/s, demand: {cpu: 1}, config: {feed: x}}, {name: out, inputs: [in], node: e, config: {sink: q}}]}`))
		k.open()
		k.evict("q", "in")
		k.evict("q", "in")
		k.close()
		k.gotEachOnce("q", "x")
	})
}

// merging has four sources on the given nodes, read by one operator.
func merging(nodes, merge string) query.Query {
	at := strings.Fields(nodes)
	return parse(`
name: q
operators:
  - {name: w, node: %s, rate: 1MB/s, config: {feed: w}}
  - {name: x, node: %s, rate: 1MB/s, config: {feed: x}}
  - {name: y, node: %s, rate: 1MB/s, config: {feed: y}}
  - {name: z, node: %s, rate: 1MB/s, config: {feed: z}}
  - {name: merge, inputs: [w, x, y, z], %s}
  - {name: out, inputs: [merge], node: c, config: {sink: q}}`, at[0], at[1], at[2], at[3], merge)
}

// resplit runs an operator whole, and then moves its sources so that it is split in
// one way, in another, and not at all.
func (k *kit) resplit(kind, merge string) {
	k.Helper()
	merge = "distribution: keyed, key: k, demand: {cpu: 5}, " + merge
	k.run(merging("a a e e", merge))
	k.open()
	for _, nodes := range []string{"a a e e", "a e a e", "a e e a"} {
		k.run(merging(nodes, kind+", "+merge))
	}
	k.run(merging("a e e a", merge))
	k.close()
	if steps := k.ran("merge~"); len(steps) < 4 {
		k.Errorf("the only steps were %v", steps)
	}
	k.gotEachOnce("q", "w", "x", "y", "z")
}

func TestKitSplitsAnAggregateAnew(t *testing.T) {
	onKit(t, func(k *kit) {
		k.resplit("kind: aggregate", "rate: 10kB/s, config: {sum: true}")
		k.keptItsState("q")
	})
}

func TestKitSplitsAJoinAnew(t *testing.T) {
	var predicates []string
	for _, pair := range []string{"w, x", "w, y", "w, z", "x, y", "x, z", "y, z"} {
		predicates = append(predicates, "{between: ["+pair+"], selectivity: 0.05}")
	}
	onKit(t, func(k *kit) {
		k.resplit("kind: join, predicates: ["+strings.Join(predicates, ", ")+"]", "config: {join: 4}")
		if i := slices.IndexFunc(k.resultsOf("q"), func(r record) bool { return len(r.Items) != 4 }); i >= 0 {
			k.Errorf("a match holds %v", k.resultsOf("q")[i].Items)
		}
	})
}

// passedEachOnce fails unless every event passed each filter once, in at least two orders.
func (k *kit) passedEachOnce(filters ...string) {
	k.Helper()
	k.gotEachOnce("q", "x")
	orders := map[string]bool{}
	for _, r := range k.resultsOf("q") {
		orders[strings.Join(r.Passed, "")] = true
		if !slices.Equal(slices.Sorted(slices.Values(r.Passed)), filters) {
			k.Fatalf("event %d passed %v", r.N, r.Passed)
		}
	}
	if len(orders) < 2 {
		k.Errorf("the only order was %v\n%s", orders, k.describe())
	}
}

func TestKitFollowsThePlannersOrderOfFilters(t *testing.T) {
	filters := func(f, g float64) query.Query {
		return parse(`
name: q
operators:
  - {name: in, node: a, rate: 10MB/s, config: {feed: x}}
  - {name: f, inputs: [in], kind: filter, selectivity: %v, apart: [g, in], config: {filter: f}}
  - {name: g, inputs: [f], kind: filter, selectivity: %v, apart: [in], config: {filter: g}}
  - {name: out, inputs: [g], node: e, config: {sink: q}}`, f, g)
	}
	onKit(t, func(k *kit) {
		k.run(filters(0.1, 0.9))
		k.open()
		k.run(filters(0.9, 0.1))
		k.run(filters(0.1, 0.9))
		k.close()
		k.passedEachOnce("f", "g")
	})
}

// Where the first and the last filter change places, h keeps its input. It must still send
// each event on by the plan that brought it, while only some shares of g have switched.
func TestKitKeepsEachEventToOnePlan(t *testing.T) {
	filters := func(first, last string) query.Query {
		return parse(`
name: q
operators:
  - {name: in, node: a, rate: 4kB/s, config: {feed: x}}
  - {name: %[1]s, inputs: [in], node: b, config: {filter: %[1]s}}
  - {name: g, inputs: [%[1]s], distribution: free, demand: {cpu: 10}, config: {filter: g}}
  - {name: h, inputs: [g], config: {filter: h}}
  - {name: %[2]s, inputs: [h], node: b, config: {filter: %[2]s}}
  - {name: out, inputs: [%[2]s], node: e, config: {sink: q}}`, first, last)
	}
	onKit(t, func(k *kit) {
		k.run(filters("f", "i"))
		k.open()
		k.run(filters("i", "f"))
		k.run(filters("f", "i"))
		k.close()
		k.passedEachOnce("f", "g", "h", "i")
	})
}

func TestKitMovesPerInputCopies(t *testing.T) {
	onKit(t, func(k *kit) {
		const copies = "distribution: per_input, selectivity: 0.1, demand: {cpu: 10}, config: {sum: true}"
		k.run(merging("a b d e", copies))
		k.open()
		k.evict("q", "merge~w")
		k.run(merging("e d b a", copies))
		k.run(merging("e d b a", strings.Replace(copies, "per_input", "free", 1)))
		k.close()
		k.gotEachOnce("q", "w", "x", "y", "z")
	})
}

// sharer reads two feeds through a filter and, unless last is a filter too, a keyed sum.
// The operators named in signed may be shared.
func sharer(name, sink, last, signed string) query.Query {
	q := parse(`
name: %[1]s
operators:
  - {name: x, node: a, rate: 5MB/s, config: {feed: x}}
  - {name: y, node: b, rate: 5MB/s, config: {feed: y}}
  - {name: pass, inputs: [x], distribution: free, demand: {cpu: 1}, config: {filter: p}}
  - {name: work, inputs: [pass%[4]s], selectivity: 0.1, distribution: keyed, key: k, demand: {cpu: 5}, config: {%[3]s}}
  - {name: out, inputs: [work%[5]s], distribution: keyed, key: k, demand: {cpu: 0.5}, config: {sum: true}}
  - {name: sink, inputs: [out], node: %[2]s, config: {sink: %[1]s}}`,
		name, sink, last, map[bool]string{true: ", y"}[last != aSum], map[bool]string{true: ", y"}[last == aSum])
	for i, op := range q.Operators {
		if slices.Contains(strings.Fields(signed), op.Name) {
			q.Operators[i].Signature = op.Name
		}
	}
	return q
}

const aSum, aFilter, allSigned = "sum: true", "filter: w", "x y pass work"

func (k *kit) reuses(want string) {
	k.Helper()
	if got := k.operator("second", "work").Reuses; got != want {
		k.Fatalf("second reuses %q, want %q\n%s", got, want, k.describe())
	}
}

func TestKitMovesASharedOperatorAndItsReaders(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(sharer("first", "d", aSum, allSigned))
		k.run(sharer("second", "e", aSum, allSigned))
		k.reuses("first/work")
		k.open()
		k.evict("first", "work")
		k.evict("second", "out")
		k.evict("first", "work")
		must(k.client("a").Remove(k.ctx, "first"))
		k.flow()
		k.reuses("")
		k.evict("second", "work")
		k.close()
		k.gotEachOnce("second", "x", "y")
		k.keptItsState("second")
	})
}

// A drain moves both queries at once. The events from the shared operator's old node are
// still under way when its own query would be done.
func TestKitAwaitsASlowStreamFromASharedOperatorThatLeaves(t *testing.T) {
	shares := func(name, tail string) query.Query {
		return parse(`
name: %s
operators:
  - {name: in, node: a, rate: 4kB/s, signature: x, config: {feed: x}}
  - {name: work, inputs: [in], apart: [in], demand: {cpu: 1}, signature: w, config: {filter: w}}
  %s`, name, tail)
	}
	onKit(t, func(k *kit) {
		k.run(shares("first", `- {name: out, inputs: [work], node: a, config: {sink: first}}`))
		k.run(shares("second", `- {name: sum, inputs: [work], demand: {cpu: 4}, apart: [in], config: {sum: true}}
  - {name: out, inputs: [sum], node: e, config: {sink: second}}`))
		k.reuses("first/work")
		k.open()
		from, to := k.mainHost("first", "work"), k.mainHost("second", "sum")
		k.locked(func() { k.slow = map[[2]string]time.Duration{{from, to}: 6 * time.Second} })
		k.flow()
		must(k.client("a").Drain(k.ctx, from))
		k.evict("second", "sum")
		k.close()
		k.gotEachOnce("second", "x")
	})
}

func TestKitChangesOverToASharedOperator(t *testing.T) {
	for _, last := range []string{aFilter, aSum} {
		for _, before := range []string{"", "x y", "x y pass"} {
			t.Run(last+" sharing "+before, func(t *testing.T) {
				onKit(t, func(k *kit) {
					k.run(sharer("first", "d", last, allSigned))
					k.run(sharer("second", "e", last, before))
					k.reuses("")
					k.open()
					k.run(sharer("second", "e", last, allSigned))
					k.reuses("first/work")
					if last == aFilter { // a sum of its own would start with empty windows
						k.run(sharer("second", "e", last, "x y"))
						k.reuses("")
					}
					k.close()
					k.gotEachOnce("first", "x", "y")
					k.gotEachOnce("second", "x", "y")
				})
			})
		}
	}
}

func TestKitKeepsStateThroughANewConfig(t *testing.T) {
	onKit(t, func(k *kit) {
		q := counting()
		k.run(q)
		k.open()
		q.Operators[1].Config, q.Operators[2].Config = []byte(`{"filter": "new"}`), []byte(`{"sum": true, "new": 1}`)
		k.run(q)
		k.close()
		k.gotEachOnce("q", "x")
		k.keptItsState("q")
	})
}

func TestKitRollsBackAMoveWhoseOperatorDoesNotStart(t *testing.T) {
	onKit(t, func(k *kit) {
		q := counting()
		k.run(q)
		k.open()
		q.Operators = append(q.Operators, parse(`{name: q, operators: [{name: sum}, {name: odd, inputs: [sum], node: b}]}`).Operators[1])
		must(k.client("a").Submit(k.ctx, q))
		k.within(time.Minute, "a rollback", func() bool { return k.decisions("q", api.ActionRollBack) > 0 })
		k.close()
		if missed, repeated := k.audit("q", "x"); missed+repeated > 0 || !strings.Contains(k.logged(), "cannot start q.odd") {
			k.Errorf("%d missed, %d repeated; the engines logged:\n%s", missed, repeated, k.logged())
		}
	})
}

// The new host has no state of its own, so all that its crash may cost is events under way.
func TestKitHandsStateAgainToAnEngineThatRestarts(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(parse(`{name: q, operators: [{name: in, node: a, rate: 4kB/s, config: {feed: x}},
			{name: sum, inputs: [in], demand: {cpu: 1}, apart: [in, out], config: {sum: true}},
			{name: out, inputs: [sum], node: e, config: {sink: q}}]}`))
		k.open()
		k.flow()
		var once sync.Once
		var crashed time.Time
		k.locked(func() {
			k.intercept = func(to string, m engine.Message) bool {
				if m.Kind == engine.State && m.Offset > 0 {
					once.Do(func() {
						crashed = time.Now()
						k.crash(to)
						time.AfterFunc(time.Second, func() { k.startEngine(to) })
					})
				}
				return true
			}
		})
		k.evict("q", "sum")
		k.close()
		k.keptItsState("q")
		missed, repeated := k.audit("q", "x")
		if once.Do(func() {}); crashed.IsZero() || missed > int(3*time.Second/eventEvery) || repeated > 0 {
			k.Errorf("after a crash at %v, %d missed and %d repeated", crashed, missed, repeated)
		}
	})
}

func TestKitFinishesAMoveWhicheverEngineRestartsInIt(t *testing.T) {
	for _, phase := range []api.Phase{api.Prepare, api.Switch} {
		for _, victim := range strings.Fields("a b c d") {
			t.Run(fmt.Sprint(victim, " in ", phase), func(t *testing.T) {
				onKit(t, func(k *kit) {
					k.run(counting())
					k.open()
					host := k.mainHost("q", "sum")
					must(k.client("a").Drain(k.ctx, host))
					k.within(10*time.Second, "the phase begins", func() bool { return k.query("q").Phase == phase })
					time.Sleep(k.upTo(time.Second))
					k.crash(victim)
					time.Sleep(k.upTo(2 * time.Second))
					k.startEngine(victim)
					k.within(15*time.Second, "the move ends", func() bool { return k.atRest("q") && k.operator("q", "sum").Shares[host] == 0 })
					recovered := k.due(time.Now())
					k.close()
					since := 0
					for _, r := range k.resultsOf("q") {
						for _, item := range r.Items {
							if must(strconv.Atoi(strings.TrimPrefix(item, "x/"))) >= recovered+int(time.Second/eventEvery) {
								since++
							}
						}
					}
					want := k.due(time.Now()) - recovered - int(time.Second/eventEvery)
					if _, repeated := k.audit("q", "x"); repeated > 0 || since != want {
						k.Errorf("%d repeated, and %d of the %d events since the move arrived\n%s", repeated, since, want, k.logged())
					}
				})
			})
		}
	}
}

func TestKitRunsOnWhileAnAgentRestartsInAMove(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(counting())
		k.open()
		host := k.mainHost("q", "sum")
		must(k.client("a").Drain(k.ctx, host))
		k.within(10*time.Second, "the switch begins", func() bool { return k.query("q").Phase == api.Switch })
		k.shutDown("c")
		time.Sleep(3 * time.Second)
		k.start("c")
		k.within(time.Minute, "the move ends", func() bool { return k.atRest("q") && k.operator("q", "sum").Shares[host] == 0 })
		k.close()
		if missed, repeated := k.audit("q", "x"); missed+repeated > 0 {
			k.Errorf("%d missed and %d repeated\n%s", missed, repeated, k.logged())
		}
	})
}

func TestKitFinishesAMoveThoughItsMessagesGetLost(t *testing.T) {
	onKit(t, func(k *kit) {
		k.run(counting())
		k.open()
		k.locked(func() {
			k.intercept = func(_ string, m engine.Message) bool { return m.Kind == engine.Events || k.upTo(10) > 1 }
		})
		k.evict("q", "sum")
		k.close()
		k.gotEachOnce("q", "x")
		k.keptItsState("q")
	})
}

// Drains come at any moment, so the moves of three queries that share operators overlap.
func TestKitCountsEachEventThroughOverlappingMoves(t *testing.T) {
	onKit(t, func(k *kit) {
		names := []string{"first", "second", "third"}
		for _, q := range []query.Query{
			sharer("first", "d", aSum, allSigned), sharer("second", "e", aSum, allSigned), sharer("third", "c", aFilter, "x y pass"),
		} {
			q.Operators[slices.IndexFunc(q.Operators, func(op query.Operator) bool { return op.Name == "pass" })].State = 1e12 // so that none stops sharing
			k.run(q)
		}
		k.reuses("first/work")
		k.open()
		for range 8 {
			node := k.names[k.upTo(time.Duration(len(k.names)))]
			must(k.client("a").Drain(k.ctx, node))
			time.Sleep(k.upTo(6 * time.Second))
			must(k.client("a").Undrain(k.ctx, node))
		}
		k.within(time.Minute, "the moves end", func() bool { return !slices.ContainsFunc(names, func(name string) bool { return !k.atRest(name) }) })
		k.close()
		for _, name := range names {
			k.gotEachOnce(name, "x", "y")
			k.keptItsState(name)
		}
	})
}
