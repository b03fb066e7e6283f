package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// wideQuery needs two of the three nodes, which have 3.4 cores free each.
const wideQuery = `
name: wide
operators:
  - {name: read, rate: 1MB/s}
  - {name: work, inputs: [read], distribution: free, demand: {cpu: 5}}
`

// agents is a cluster of real processes on loopback.
type agents struct {
	*testing.T
	dir     string
	running map[string]*process
}

// startAll starts each agent on a new port, joined to the first.
func (a *agents) startAll() {
	var join []string
	for _, name := range []string{"a", "b", "c"} {
		a.running[name] = start(a.T, a.dir, append([]string{
			"agent", "--name", name, "--bind", anyPort, "--http", anyPort, "--capacity", "cpu=4", "--load-source", "reported",
		}, join...)...)
		join = []string{"--join", a.running["a"].await(a, `gossip=(\S+)\s`)}
	}
	eventually(a, func() error {
		for name, p := range a.running {
			if status, err := p.client(a).Status(a.Context()); err != nil || status.Members[api.Alive] != 3 {
				return fmt.Errorf("%s sees %v (%w)", name, status.Members, err)
			}
		}
		return nil
	})
}

// agreedHosts waits until all agents show the query at rest with the same shares,
// none of them on the node to avoid, and returns the nodes that hold those.
func (a *agents) agreedHosts(avoid string) []string {
	var agreed map[string]float64
	eventually(a, func() error {
		agreed = nil
		for name, p := range a.running {
			q, err := p.client(a).Query(a.Context(), "wide")
			if err != nil || q.State != api.Placed || q.Phase != api.Run {
				return fmt.Errorf("at %s it is %s, %s: %v (%w)", name, q.State, q.Phase, q.Reasons, err)
			}
			shares := q.Plan.Queries[0].Operators[1].Shares
			if shares[avoid] > 0 || agreed != nil && !cmp.Equal(shares, agreed) {
				return fmt.Errorf("%s shows %v and another %v; want the same, and nothing on %q", name, shares, agreed, avoid)
			}
			agreed = shares
		}
		return nil
	})
	if len(agreed) < 2 {
		a.Fatalf("5 cores are placed as %v, on nodes of 4", agreed)
	}
	return slices.Sorted(maps.Keys(agreed))
}

func TestThreeAgentsPlaceMoveReplaceAndRestart(t *testing.T) {
	t.Parallel()
	a := &agents{t, t.TempDir(), map[string]*process{}}
	a.startAll()
	must(a.running["b"].client(t).Submit(t.Context(), must(query.ParseQueries("wide", []byte(wideQuery)))[0]))
	loaded := a.agreedHosts("")[0]

	must(a.running[loaded].client(t).ReportLoad(t.Context(), query.Resources{query.CPU: 1}, 0))
	killed := a.agreedHosts(loaded)[0]

	must(a.running[loaded].client(t).ReportLoad(t.Context(), query.Resources{query.CPU: 0}, 0))
	a.running[killed].kill()
	delete(a.running, killed)
	before := a.agreedHosts(killed)

	for _, p := range a.running {
		p.stop(t, syscall.SIGTERM)
	}
	a.startAll()
	if after := a.agreedHosts(""); !slices.Equal(after, before) {
		t.Errorf("the restart moved the query from %v to %v", before, after)
	}
}

func TestInterruptPrintsTheBestSoFar(t *testing.T) {
	t.Parallel()
	// Entangled operators of awkward sizes, which no solver proves in a moment.
	hard := query.Query{Name: "hard"}
	for i := range 120 {
		op := query.Operator{Name: fmt.Sprint("op", i), Rate: new(1e6 * float64(1+i%7)), Demand: map[string]query.Amount{query.CPU: {0.11 + float64(i*37%41)/100}}}
		if i > 2 {
			op.Inputs = []query.Input{{From: fmt.Sprint("op", i/2)}, {From: fmt.Sprint("op", i-1)}}
		}
		hard.Operators = append(hard.Operators, op)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "cluster.yaml"), "nodes: [{name: pool, count: 60, capacity: {cpu: 1}}]")
	pipe := filepath.Join(dir, "queries")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	p := start(t, dir, "plan", "--cluster", "cluster.yaml", "--time-limit", "1h", "queries")
	// The write blocks until the command reads, by when it handles signals.
	writeFile(t, pipe, string(must(json.Marshal(hard))))
	p.stop(t, syscall.SIGINT)
	p.await(t, `(?s)op119 .*Feasible.*interrupted`)
}

func TestInstalledBinaryRunsFromAnyFolder(t *testing.T) {
	t.Parallel()
	bin, elsewhere := t.TempDir(), t.TempDir()
	install := exec.Command("go", "install", "./cmd/settle")
	install.Dir, install.Env = repository, append(os.Environ(), "GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	settle, configs := filepath.Join(bin, "settle"), must(filepath.Abs(filepath.Join(repository, "configs")))

	plan := spawn(t, elsewhere, environment(elsewhere), settle, "plan", "--cluster", configs+"/cluster.yaml", configs+"/queries/congestion.yaml")
	if err := plan.cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, plan)
	}
	plan.await(t, `slow .* frankfurt \d+%`)

	demo := spawn(t, elsewhere, environment(elsewhere), settle, "demo", "--http", anyPort)
	defer demo.kill()
	demo.await(t, `place congestion`)
	demo.await(t, `move \S+: .*overloaded`)
	demo.stop(t, syscall.SIGINT)
	if left := must(os.ReadDir(elsewhere)); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}
