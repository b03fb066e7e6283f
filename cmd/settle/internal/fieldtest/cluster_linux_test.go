package fieldtest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// within waits until fault finds none, and returns how long that took.
func within(t *testing.T, limit time.Duration, what string, fault func() error) time.Duration {
	t.Helper()
	started := time.Now()
	for err := fault(); err != nil; err = fault() {
		if time.Since(started) > limit {
			t.Fatalf("not within %v: %s: %v", limit, what, err)
		}
		time.Sleep(min(max(20*time.Millisecond, time.Since(started)/20), time.Second))
	}
	return time.Since(started).Round(100 * time.Millisecond)
}

// startCluster starts agents, and waits until they have met.
func startCluster(t *testing.T, agents ...*agent) {
	t.Helper()
	for _, a := range agents {
		a.start(agents[0])
	}
	within(t, time.Minute, "the agents meet", func() error { return seeOnly(agents...) })
}

// seeOnly returns an error unless each agent sees exactly these alive.
func seeOnly(agents ...*agent) error {
	for _, a := range agents {
		alive := slices.DeleteFunc(must(a.Nodes(a.t.Context())).Nodes, func(n api.Node) bool {
			return n.State != api.Alive || len(n.Capacity) == 0
		})
		if len(alive) != len(agents) {
			return fmt.Errorf("%s sees %d alive, not %d", a.name, len(alive), len(agents))
		}
	}
	return nil
}

// agree returns an error unless the agents list the same queries, all placed and at rest.
func agree(agents ...*agent) error {
	first := agents[0].queries()
	for _, q := range first {
		if q.State != api.Placed || q.Phase != api.Run {
			return fmt.Errorf("%s is %s, in phase %q: %q", q.Name, q.State, q.Phase, q.Reasons)
		}
	}
	for _, a := range agents[1:] {
		if !reflect.DeepEqual(a.queries(), first) {
			return fmt.Errorf("%s and %s list different queries", a.name, agents[0].name)
		}
	}
	return nil
}

func (a *agent) queries() map[string]api.Query {
	byName := map[string]api.Query{}
	for _, q := range must(a.Queries(a.t.Context())).Queries {
		byName[q.Name] = q
	}
	return byName
}

// node returns what the agent knows of a member.
func (a *agent) node(name string) api.Node {
	for _, n := range must(a.Nodes(a.t.Context())).Nodes {
		if n.Name == name {
			return n
		}
	}
	return api.Node{}
}

// place submits a query, and expects it to be placed.
func (a *agent) place(q query.Query) api.Query {
	a.t.Helper()
	answer, err := a.Submit(a.t.Context(), q)
	if check(a.t, err); answer.State != api.Placed {
		a.t.Fatalf("%s is %s: %q", q.Name, answer.State, answer.Reasons)
	}
	return answer
}

// jobOn returns an error unless the work of the [pipeline] "job" is at rest on host alone.
func (a *agent) jobOn(host *agent) error {
	q := a.queries()["job"]
	if q.State != api.Placed || q.Phase != api.Run {
		return fmt.Errorf("the job is %q, in phase %q: %q", q.State, q.Phase, q.Reasons)
	}
	hosts := strings.Join(slices.Sorted(maps.Keys(q.Plan.Queries[0].Operators[1].Shares)), " and ")
	if hosts != host.name {
		return fmt.Errorf("the job works on %s, not %s", hosts, host.name)
	}
	return nil
}

// runs reports whether the agent tells its engine to run a [pipeline]'s work.
func (a *agent) runs(name string) bool {
	return slices.ContainsFunc(must(a.Assignments(a.t.Context())).Assignments, func(as api.Assignment) bool {
		return as.Query == name && as.Operator == "work" && as.Phase == api.Run
	})
}

func (a *agent) reportLoad(cpu float64, ttl time.Duration) {
	a.t.Helper()
	_, err := a.ReportLoad(a.t.Context(), query.Resources{query.CPU: cpu}, ttl)
	check(a.t, err)
}

func parse(format string, args ...any) query.Query {
	return must(query.ParseQueries("test", fmt.Appendf(nil, format, args...)))[0]
}

// pipeline is a source and a sink on one node, with the operator "work" between them.
func pipeline(name string, ends *agent, work string) query.Query {
	return parse(`
name: %s
operators:
  - {name: in, node: %s, rate: 10MB/s}
  - {name: work, inputs: [in], selectivity: 0.1, %s}
  - {name: out, inputs: [work], node: %[2]s}`, name, ends.name, work)
}
