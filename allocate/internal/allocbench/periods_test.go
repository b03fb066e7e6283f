package allocbench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// shifts is a small cluster with a chain of operators, over two or three periods.
type shifts struct {
	cluster query.Cluster
	query   query.Query
	// weights and the source's rates are by period, and each operator passes on half.
	weights, rates []float64
}

func randomShifts(seed uint64) shifts {
	r := rand.New(rand.NewPCG(seed, 7))
	pick := func(values ...float64) float64 { return values[r.IntN(len(values))] }
	s := shifts{query: query.Query{Name: "q", Periods: []string{"a", "b", "c"}[:2+r.IntN(2)]}}
	amounts := func(values ...float64) (amount query.Amount) {
		for range s.query.Periods {
			amount = append(amount, pick(values...))
		}
		return amount
	}
	s.weights, s.rates = amounts(1/float64(len(s.query.Periods))), amounts(0, 1e6, 2e6, 6e6)
	if r.IntN(2) == 0 {
		hours := []query.Hours{{Period: "c", From: 0, To: 3 * 60}, {Period: "b", From: 6 * 60, To: 12 * 60}, {Period: "a"}}
		s.weights = [][]float64{{0.75, 0.25}, {0.625, 0.25, 0.125}}[len(s.weights)-2]
		s.cluster.Topology.Calendar.Hours = hours[len(hours)-len(s.weights):]
	}
	s.cluster.Latency = query.Latency{Sites: map[string]int{"s0": 0, "s1": 1, "s2": 2}, Ms: [][]float64{{1, 2, 7}, {2, 1, 4}, {7, 4, 1}}}
	s.cluster.Topology.Sites = map[string]query.Site{"s0": {Egress: pick(0, 0, 0.5), Uplink: new(pick(2e6, 4e6, 1e9, 1e9))}}
	for n := range 3 + r.IntN(3) {
		s.cluster.Nodes = append(s.cluster.Nodes, query.Node{
			Name: fmt.Sprint("n", n), Site: fmt.Sprint("s", min(n, r.IntN(3))), Price: pick(0, 1, 5, 5, 20),
			Capacity: query.Resources{query.CPU: pick(2, 4, 4), query.Memory: 8}, Load: query.Resources{query.CPU: pick(0, 0, 0.25)},
		})
	}
	s.query.Operators = []query.Operator{{Name: "op0", Node: "n0", Rate: new(slices.Max(s.rates)), Rates: s.rates}}
	for i := range 1 + r.IntN(3) {
		op := query.Operator{
			Name: fmt.Sprint("op", i+1), Inputs: []query.Input{{From: fmt.Sprint("op", i)}}, Selectivity: new(0.5),
			Demand: map[string]query.Amount{query.CPU: amounts(0.5, 1, 2), query.Memory: {pick(0, 1, 3)}},
		}
		if r.IntN(5) > 0 {
			op.Distribution, op.Elastic, op.Demand[query.CPU] = query.Free, r.IntN(4) > 0, amounts(0, 1, 1, 2, 3, 5)
		}
		if r.IntN(6) == 0 {
			op.Demand[query.Memory] = amounts(1, 2, 6)
		}
		s.query.Operators = append(s.query.Operators, op)
	}
	return s
}

// plainShifts is the manual's definition of a placement by period, as a program that shares no
// code with the planner. Its columns are by operator or stream, period and node.
type plainShifts struct {
	shifts
	linear.Program
	share map[[3]int]int
}

func term(column int, value float64) linear.Term { return linear.Term{Column: column, Value: value} }

func (m *plainShifts) demand(i, t int, resource string) float64 {
	if amount := m.query.Operators[i].Demand[resource]; len(amount) > 0 {
		return amount[min(t, len(amount)-1)]
	}
	return 0
}

func (m *plainShifts) addShares(t int) {
	for i, op := range m.query.Operators {
		var all []linear.Term
		for n := range m.cluster.Nodes {
			column := m.Continuous(linear.Name("share"), 0, count(op.Node == "" || n == 0))
			m.Integer[column], m.share[[3]int{i, t, n}], all = op.Distribution == "", column, append(all, term(column, 1))
		}
		m.Rows.Equal(1, all...)
	}
	for n, node := range m.cluster.Nodes {
		used := m.Whole(linear.Name("used"), m.weights[t]*node.Price, 1)
		for resource, free := range node.Free() {
			var load []linear.Term
			for i := range m.query.Operators {
				load = append(load, term(m.share[[3]int{i, t, n}], m.demand(i, t, resource)))
				m.Rows.AtMost(0, term(m.share[[3]int{i, t, n}], 1), term(used, -1))
			}
			m.Rows.AtMost(free, load...)
		}
	}
}

// tie relates operator i's shares in periods t and u.
func (m *plainShifts) tie(i, t, u int) {
	op := m.query.Operators[i]
	same := m.demand(i, t, query.CPU) == m.demand(i, u, query.CPU) && m.demand(i, t, query.Memory) == m.demand(i, u, query.Memory)
	for n := range m.cluster.Nodes {
		light, heavy := m.share[[3]int{i, t, n}], m.share[[3]int{i, u, n}]
		if !op.Elastic || same {
			m.Rows.Equal(0, term(light, 1), term(heavy, -1))
		}
		for resource := range op.Demand {
			if less, more := m.demand(i, t, resource), m.demand(i, u, resource); less < more {
				m.Rows.AtMost(0, term(light, less), term(heavy, -more))
			}
		}
	}
}

// addFlows adds the streams of period t. One between steady operators has the flows that it
// had before, in steady.
func (m *plainShifts) addFlows(t int, steady map[string]int) {
	var uplink []linear.Term
	ops, site := m.query.Operators, m.cluster.Topology.Sites["s0"]
	state := func(i int) string {
		if !ops[i].Elastic {
			return ""
		}
		return fmt.Sprint(m.demand(i, t, query.CPU), m.demand(i, t, query.Memory))
	}
	for i := 1; i < len(ops); i++ {
		megabytes := m.rates[t] / 1e6 / math.Exp2(float64(i-1))
		sent, read := make([][]linear.Term, len(m.cluster.Nodes)), make([][]linear.Term, len(m.cluster.Nodes))
		for a, from := range m.cluster.Nodes {
			for b, to := range m.cluster.Nodes {
				key := fmt.Sprintln(i, a, b, state(i-1), "to", state(i))
				if _, known := steady[key]; !known {
					steady[key] = m.Continuous(linear.Name("flow"), 0, 1)
				}
				flow, ms := steady[key], m.cluster.Latency.Ms[from.Site[1]-'0'][to.Site[1]-'0']*count(a != b)
				leaves := count(from.Site == "s0" && to.Site != "s0")
				m.Cost[flow] += m.weights[t] * megabytes * (ms + 20*to.Load[query.CPU]*to.Load[query.CPU] + 3.6*site.Egress*leaves)
				sent[a], read[b], uplink = append(sent[a], term(flow, 1)), append(read[b], term(flow, 1)), append(uplink, term(flow, megabytes*leaves))
			}
		}
		for n := range m.cluster.Nodes {
			m.Rows.Equal(0, append(sent[n], term(m.share[[3]int{i - 1, t, n}], -1))...)
			m.Rows.Equal(0, append(read[n], term(m.share[[3]int{i, t, n}], -1))...)
		}
	}
	m.Rows.AtMost(*site.Uplink/1e6, uplink...)
}

// optimum returns the least cost, or +Inf.
func (s shifts) optimum(t *testing.T, api *capi.API) float64 {
	t.Helper()
	m, flows := &plainShifts{shifts: s, share: map[[3]int]int{}}, map[string]int{}
	for period := range s.weights {
		m.addShares(period)
		m.addFlows(period, flows)
		for earlier := range period {
			for i := range s.query.Operators {
				m.tie(i, period, earlier)
				m.tie(i, earlier, period)
			}
		}
	}
	bound, err := api.SolveMIP(&m.Program, capi.MIP{Gap: 1e-8, Cutoff: math.Inf(1), Found: func([]float64) {}, Continue: func(float64) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

// inProcess is HiGHS alone, as a solver.
type inProcess struct{ search.Searcher }

func (s inProcess) Solve(ctx context.Context, p *allocate.Problem, _ allocate.Options) (allocate.Solution, error) {
	var best [][]allocate.Share
	var bound float64
	if err := s.Run(ctx, search.NewRecord(p, func(shares [][]allocate.Share, proven float64) {
		if bound = proven; shares != nil {
			best = shares
		}
	})); err != nil {
		return allocate.Solution{}, err
	}
	if best == nil {
		return allocate.Solution{}, allocate.ErrInfeasible
	}
	solution, err := p.Complete(best)
	solution.Bound = bound
	return solution, err
}

func TestPlansByPeriodMatchAPlainModel(t *testing.T) {
	api := highstest.API(t)
	seeds, feasible, scaled := alloctest.Seeds(60), 0, 0
	for seed := range uint64(seeds) {
		s := randomShifts(seed)
		want := s.optimum(t, api)
		for name, solver := range map[string]allocate.Solver{"builtin": allocate.Builtin{}, "highs": inProcess{search.Searcher{API: api}}} {
			region, err := optimize.FromCluster(s.cluster).FindRegion(optimize.Request{Queries: []query.Query{s.query}, Region: optimize.AllNodes})
			if err != nil {
				t.Fatal(err)
			}
			plan, err := region.Solve(t.Context(), solver, optimize.Measurements{}, allocate.Options{Work: 100_000})
			if err != nil {
				plan.Cost = math.Inf(1)
			}
			if !alloctest.Same(plan.Cost, want) || (err == nil && name == "highs" && plan.Status != query.Optimal) {
				t.Errorf("seed %d: %s gives %g (%s), and the plain model %g: %v", seed, name, plan.Cost, plan.Status, want, err)
			}
			if name == "highs" && err == nil {
				feasible++
				scaled += int(count(slices.ContainsFunc(plan.Nodes, func(n query.NodeUse) bool { return n.Idle > 0 })))
			}
		}
	}
	if t.Logf("%d of %d problems have a plan, and %d of those scale in", feasible, seeds, scaled); feasible < seeds/2 || scaled < seeds/6 {
		t.Error("those are too few")
	}
}
