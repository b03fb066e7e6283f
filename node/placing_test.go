package node

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// abc lie close together, so that a is the best place for work from a, then b.
var abc = map[string]float64{"a": 0, "b": 10, "c": 30}

func TestEveryAgentServesTheSamePlacement(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		placed := s.place(pipeline("q", "a", "c", "distribution: keyed, key: k, demand: {cpu: 6}, config: {sql: 'select 1'}"))
		if placed.Copies != 3 {
			s.Errorf("the submit is on %d nodes, want 3", placed.Copies)
		}
		for node, share := range map[string]float64{"a": 4.0 / 6, "b": 2.0 / 6} {
			a := s.assignment(node, "q.work")
			if math.Abs(a.Share-share) > 1e-6 || a.Phase != api.Run || string(a.Config) != `{"sql":"select 1"}` {
				s.Errorf("%s runs %+v with %s, want a share of %v", node, a, a.Config, share)
			}
		}
		routes := s.assignment("a", "q.in").Outputs[0].Routes
		if len(routes) != 2 || routes[1].EngineAddr != "engine://b" || !cmp.Equal(routes[1].Slots, s.assignment("b", "q.work").Slots) {
			s.Errorf("the source's routes are %+v", routes)
		}
		for _, node := range s.names {
			if diff := cmp.Diff(placed.Plan, s.queryAt(node, "q").Plan); diff != "" {
				s.Errorf("%s has another plan: %s", node, diff)
			}
		}

		must(s.client("b").Remove(s.ctx, "q"))
		for _, node := range s.names {
			if left := s.assignments(node); len(left) > 0 {
				s.Errorf("%s still runs %+v", node, left)
			}
		}
		if again := s.place(pipeline("q", "a", "c", "demand: {cpu: 1}")); again.Epoch <= placed.Epoch {
			s.Errorf("the epoch went from %d to %d", placed.Epoch, again.Epoch)
		}
	})
}

func TestPendingQueryIsPlacedWhenRoomComesFree(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("big", "a", "c", "distribution: free, demand: {cpu: 10}"))
		pending := must(s.client("b").Submit(s.ctx, pipeline("q", "a", "c", "demand: {cpu: 3}")))
		if reasons := strings.Join(pending.Reasons, " "); pending.State != api.Pending || !strings.Contains(reasons, "work") || !strings.Contains(reasons, "cpu") {
			s.Fatalf("the answer is %s, %q", pending.State, reasons)
		}
		time.Sleep(5 * time.Minute)
		if n := s.decisions("q", api.ActionWait); n != 1 {
			s.Errorf("it waited in %d decisions, want 1", n)
		}
		must(s.client("c").Remove(s.ctx, "big"))
		s.settlesOn(5*time.Second, "q", "work", "a")
	})
}

func TestPendingQueryGivesEveryCauseAtOnce(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.kill("c")
		time.Sleep(time.Minute)
		q := must(s.client("a").Submit(s.ctx, parse(`{name: q, operators: [
			{name: in, node: c}, {name: work, inputs: [in], requires: {zone: north}, demand: {cpu: 12}}]}`)))
		want := []string{"pinned to c, which is down", "requires zone=north", "needs 12 cores"}
		if !slices.EqualFunc(q.Reasons, want, strings.Contains) {
			s.Errorf("the reasons are %q, want one for each of %q", q.Reasons, want)
		}
	})
}

func TestUpdateThatDoesNotFitLeavesTheOldSpecRunningAndRepaired(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		first := s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		if same := s.place(pipeline("q", "a", "a", "demand: {cpu: 3}")); same.Epoch != first.Epoch {
			s.Errorf("the same spec went from epoch %d to %d", first.Epoch, same.Epoch)
		}
		if update := must(s.client("a").Submit(s.ctx, pipeline("q", "a", "a", "demand: {cpu: 30}"))); update.State != api.Pending {
			s.Fatalf("the update is %s", update.State)
		}
		s.load("a", 0.9)
		s.within(2*time.Second, "the old spec moves", func() bool { return s.assignment("b", "q.work").Phase == api.Run })
		if q := s.query("q"); q.State != api.Pending || len(q.Reasons) == 0 {
			s.Errorf("the query is %s, %q", q.State, q.Reasons)
		}
	})
}

func TestConcurrentOwnersDoNotOverbookANode(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		states := make(chan api.QueryState)
		for i := range 9 {
			go func() {
				states <- must(s.client(s.names[i%3]).Submit(s.ctx, parse("{name: q%d, operators: [{name: w, demand: {cpu: 2}}]}", i))).State
			}()
		}
		for range 9 {
			<-states
		}
		time.Sleep(time.Minute)
		if counts := must(s.client("a").Status(s.ctx)).Queries; counts[api.Placed] != 6 || counts[api.Pending] != 3 {
			s.Errorf("the queries are %v, want 6 placed and 3 pending\n%s", counts, s.describe())
		}
		for _, n := range must(s.client("a").Nodes(s.ctx)).Nodes {
			if n.Committed[query.CPU] != 4 {
				s.Errorf("%s has committed %v", n.Name, n.Committed)
			}
		}
	})
}

func TestPeriodsOfDifferentQueriesInterleave(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		const spec = "{name: %s, periods: [day, night], operators: [{name: w, demand: {cpu: %s}}]}"
		s.place(parse(spec, "shop", "[3, 1]"))
		s.place(parse(spec, "backup", "[0.5, 3]"))
		if committed := must(s.client("a").Nodes(s.ctx)).Nodes[0].Committed[query.CPU]; committed != 4 {
			s.Errorf("%v cores are committed, want the night's 4", committed)
		}
		if always := must(s.client("a").Submit(s.ctx, parse("{name: q, operators: [{name: w, demand: {cpu: 0.4}}]}"))); always.State != api.Pending {
			s.Errorf("a query that does not fit at night is %s", always.State)
		}
	})
}

// goStale has a node report a load, and waits until that has expired.
func (s *sim) goStale(node string) {
	must(s.client(node).ReportLoad(s.ctx, query.Resources{query.CPU: 0.1}, time.Second))
	time.Sleep(2 * time.Second)
}

func TestStaleLoadTakesNoNewWork(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("old", "a", "a", "demand: {cpu: 1}"))
		s.goStale("a")
		s.place(pipeline("new", "a", "a", "demand: {cpu: 1}"))
		if s.staysStill(10*time.Minute, "old"); s.hosts("old", "work") != "a" || s.hosts("new", "work") != "b" {
			s.Errorf("want old on a and new on b\n%s", s.describe())
		}
	})
}

func TestWorkPinnedToAStaleNodeWaitsForItsLoad(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("grown", "a", "a", "node: a, demand: {cpu: 1}"))
		s.goStale("a")
		fresh := must(s.client("b").Submit(s.ctx, pipeline("fresh", "a", "a", "node: a, demand: {cpu: 1}")))
		if fresh.State != api.Pending || !strings.Contains(strings.Join(fresh.Reasons, ""), "stale") {
			s.Errorf("new work is %s: %q", fresh.State, fresh.Reasons)
		}
		if grown := must(s.client("b").Submit(s.ctx, pipeline("grown", "a", "a", "node: a, demand: {cpu: 2}"))); grown.State != api.Pending {
			s.Errorf("grown work is %s", grown.State)
		}
		s.load("a", 0.1)
		s.within(time.Minute, "both are placed", func() bool { return s.committed("a") == 3 })
	})
}

func TestPairThatCannotReachEachOtherCarriesNoStream(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40}, cores(0))
		for _, name := range []string{"b", "c"} {
			s.shutDown(name)
			s.nodes[name].Capacity[query.CPU] = 4
			s.start(name)
		}
		s.meet()
		s.place(pipeline("q", "a", "d", "demand: {cpu: 1}"))
		s.settlesOn(0, "q", "work", "b")
		s.net.Cut("b", "a")
		s.settlesOn(4*time.Minute, "q", "work", "c")
		s.place(pipeline("later", "a", "d", "demand: {cpu: 1}"))
		s.settlesOn(0, "later", "work", "c")
	})
}

func TestDryRunExplainAndSnapshot(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		placed := s.place(pipeline("q", "a", "c", "demand: {cpu: 1}"))
		run := must(s.client("b").Plan(s.ctx, []query.Query{pipeline("q", "a", "c", "distribution: free, demand: {cpu: 6}")}, api.PlanOptions{}))
		if len(run.Changes) != 1 || run.Changes[0].Operator != "work" || len(run.Changes[0].After) != 2 || s.query("q").Epoch != placed.Epoch {
			s.Errorf("the dry run shows %+v", run.Changes)
		}
		if _, err := s.client("b").Plan(s.ctx, []query.Query{pipeline("x", "a", "c", "demand: {cpu: 99}")}, api.PlanOptions{}); status(err) != http.StatusConflict {
			s.Errorf("a dry run that does not fit gives %v", err)
		}

		// On b, 10 MB/s cross 11 ms and 1 MB/s crosses 21 ms, in place of 1 MB/s over 31 ms.
		why := must(s.client("c").Explain(s.ctx, "q", "work", "b")).Operators
		if len(why) != 1 || len(why[0].Alternatives) != 1 || math.Abs(*why[0].Alternatives[0].ExtraCost-100) > 1 {
			s.Errorf("the explanation is %+v", why)
		}

		var cluster query.Cluster
		s.check(cluster.UnmarshalJSON(must(s.client("b").Snapshot(s.ctx))))
		if rtt, _ := cluster.Latency.Between("a", "c"); len(cluster.Nodes) != 3 || math.Abs(rtt-31) > 0.5 {
			s.Errorf("the snapshot has %d nodes, and %v ms from a to c", len(cluster.Nodes), rtt)
		}
	})
}

func TestCostSpacesSpreadByVersion(t *testing.T) {
	disk := func(version uint64, ms float64) map[string]query.Objective {
		return map[string]query.Objective{"io": {Version: version, Traffic: 1, Load: map[string]float64{"disk": ms}}}
	}
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		offer := func(node string, spaces map[string]query.Objective) {
			s.shutDown(node)
			s.nodes[node].Spaces = spaces
			s.start(node)
			time.Sleep(5 * time.Second)
		}
		offer("b", disk(1, 500))
		must(s.client("a").ReportLoad(s.ctx, query.Resources{"disk": 1}, time.Hour))
		q := pipeline("q", "a", "a", "demand: {cpu: 1}")
		q.Space = "io"
		s.place(q)
		s.settlesOn(0, "q", "work", "b")

		offer("c", disk(1, 400))
		if status := must(s.client("a").Status(s.ctx)); len(status.Warnings) != 1 || status.Spaces["io"].Load["disk"] != 500 {
			s.Errorf("two definitions of one version give %v and %q", status.Spaces, status.Warnings)
		}
		offer("c", disk(2, 0))
		if status := must(s.client("a").Status(s.ctx)); len(status.Warnings) != 0 || status.Spaces["io"].Version != 2 {
			s.Errorf("a higher version gives %v and %q", status.Spaces, status.Warnings)
		}
		s.settlesOn(3*time.Minute, "q", "work", "a")
	})
}

func TestEveryAgentShowsAWriteOnceItIsAnswered(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 1, "c": 2, "d": 3, "e": 4, "far": 80})
		expect := func(state api.QueryState, cores float64) {
			s.Helper()
			for _, node := range s.names {
				a := must(s.client(node).Nodes(s.ctx)).Nodes[0]
				committed, listed := a.Committed[query.CPU]
				if got := s.queryAt(node, "q").State; got != state || !listed || committed != cores {
					s.Errorf("at %s the query is %s and a has committed %v, want %s and %v", node, got, a.Committed, state, cores)
				}
			}
		}
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		expect(api.Placed, 3)
		must(s.client("a").Remove(s.ctx, "q"))
		expect(api.Removed, 0)

		s.load("a", 0.1)
		time.Sleep(50 * time.Millisecond)
		if load := must(s.client("far").Nodes(s.ctx)).Nodes[0].Load; load[query.CPU] != 0.1 {
			s.Errorf("a's load is %v from afar", load)
		}
	})
}

func TestPlanOnNodesInUseKeepsItsProof(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, price(1))
		first := s.place(pipeline("first", "a", "c", "demand: {cpu: 1}")).Plan
		second := s.place(pipeline("second", "a", "c", "demand: {cpu: 1}")).Plan
		if second.Status != query.Optimal || !near(second.Cost, first.Cost-1) {
			s.Errorf("the second plan is %s at %v, and the first %s at %v", second.Status, second.Cost, first.Status, first.Cost)
		}
	})
}

func TestPinFarFromTheOwnerIsStillPlaced(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.net.SetRTT(func(from, to string) time.Duration {
			if from != "b" && to != "b" {
				return 1600 * time.Millisecond
			}
			return 10 * time.Millisecond
		})
		for i := range 6 { // enough that a or c owns one
			q := parse("{name: q%d, operators: [{name: x, node: a}, {name: y, node: c}]}", i)
			must(s.client("a").Submit(s.ctx, q))
			s.settlesOn(20*time.Second, q.Name, "y", "c")
		}
	})
}
