package fieldtest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

// cheaper has a stream far above the first guess, so that it pays to leave a node that is merely busy.
func (b *testbed) cheaper(t *testing.T) {
	const events, eventBytes = 5000, 110
	b.drain(b.there)
	b.submit(t, placed+roadHints, fmt.Sprintf("roads --name learner --rate %d --out %s", events, t.TempDir()))
	must(b.edge.Undrain(t.Context(), b.there.name))
	b.here.reportLoad(0.5, time.Hour)
	defer b.here.reportLoad(0, time.Hour)
	b.settlesOn(t, "learner", "jams", b.there)
	q := b.edge.queries()["learner"]
	if rate := q.Plan.Queries[0].Streams[0].Rate; rate < events*eventBytes/2 || rate > events*eventBytes*2 {
		t.Errorf("the plan has the cars at %.0f B/s, where they are about %d", rate, events*eventBytes)
	}
	b.remove(t, "learner")
}

// brokerLinks makes all traffic with the broker dear, but that of edge.
const brokerLinks = `
sites: {broker: {egress: 1000}}
links: [{from: broker, to: edge, egress: 0}, {from: w1, to: broker, egress: 1000}, {from: w_2.eu, to: broker, egress: 1000}]`

func (b *testbed) endpoint(t *testing.T) {
	broker := must(net.Listen("tcp", "127.0.0.1:0"))
	defer broker.Close()
	must(b.edge.PutEndpoint(t.Context(), api.Endpoint{Name: "broker", Address: broker.Addr().String()}))
	b.submit(t, placed+"-Dsettle.operator.cars.endpoint=broker -Dsettle.operator.to-files.endpoint=broker -Dsettle.operator.jams.requires.role=worker",
		"roads --name brokered --out "+t.TempDir())
	if where, err := b.asPlanned("brokered"); err != nil || where["Source: cars -> read -> time"]["edge"] != 1 || where["alerts: Writer -> alerts: Committer"]["edge"] != 1 {
		t.Errorf("the source and the sink should be on edge: %v, %v", where, err)
	}
	b.remove(t, "brokered")
}

// largeVertex needs 6 cores for 4 subtasks, where a node has 3.4 and edge has less.
func (b *testbed) largeVertex(t *testing.T) {
	b.submit(t, placed+"-p 4 -Dstate.backend.type=rocksdb -Dsettle.operator.jams.demand.cpu=6 -Dsettle.operator.cars.node=edge", "roads --name large --out "+t.TempDir())
	for range 3 { // Each drain leaves just two nodes, and the vertex needs both.
		b.drain(b.there)
		within(t, 2*time.Minute, "it runs on both other nodes", func() error {
			where, err := b.asPlanned("large")
			if err == nil && (where["jams"]["edge"] != 2 || where["jams"][b.here.name] != 2) {
				err = fmt.Errorf("it runs on %v", where)
			}
			return err
		})
		if cores := b.edge.node(b.here.name).Committed["cpu"]; cores < 3 {
			t.Errorf("two subtasks need 3 cores, and %v are reserved", cores)
		}
		must(b.edge.Undrain(t.Context(), b.there.name))
		b.here, b.there = b.there, b.here
	}
	b.remove(t, "large")
}

func (b *testbed) sql(t *testing.T) {
	out, script := t.TempDir(), filepath.Join(t.TempDir(), "job.sql")
	check(t, os.WriteFile(script, fmt.Appendf(nil, `
SET 'execution.target' = 'settle';
SET 'pipeline.name' = 'counts';
SET 'execution.checkpointing.interval' = '1s';
SET 'settle.operator.clicks.node' = '%s';
SET 'settle.operator.WindowAggregate.requires.role' = 'worker';
CREATE TABLE clicks (page INT, seen AS PROCTIME()) WITH ('connector' = 'datagen', 'rows-per-second' = '100', 'fields.page.min' = '1', 'fields.page.max' = '5');
CREATE TABLE totals (page INT, n BIGINT) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'csv', 'sink.rolling-policy.rollover-interval' = '1s');
INSERT INTO totals SELECT page, COUNT(*) FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(seen), INTERVAL '1' SECOND)) GROUP BY page, window_start, window_end;
`, b.edge.name, out), 0o600))
	said, _ := b.client("sql-client", "-f", script)
	for range 2 {
		b.drain(b.there)
		rows := len(committed(t, out))
		within(t, 2*time.Minute, "the window runs on "+b.here.name, func() error {
			where, err := b.asPlanned("counts")
			for vertex, nodes := range where {
				if strings.Contains(vertex, "WindowAggregate") && nodes[b.here.name] == 2 && len(committed(t, out)) > rows {
					return err
				}
			}
			return fmt.Errorf("it runs on %v: %w; the client said: %s", where, err, said)
		})
		must(b.edge.Undrain(t.Context(), b.there.name))
		b.here, b.there = b.there, b.here
	}
	b.cancel(t, "counts")
}

// misplaced has Flink report the source on a worker.
func (b *testbed) misplaced(t *testing.T) {
	var list struct{ TaskManagers []struct{ ID string } }
	check(t, b.get("/taskmanagers", &list))
	worker := list.TaskManagers[slices.IndexFunc(list.TaskManagers, func(m struct{ ID string }) bool { return !strings.HasPrefix(m.ID, "edge") })].ID
	b.next.Store(&interception{regexp.MustCompile("GET .*/vertices/"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		_, _ = w.Write(regexp.MustCompile(`edge-\d+`).ReplaceAll(answer.Body.Bytes(), []byte(worker)))
	}})
	defer b.next.Store(nil)
	if said, ok := b.client(runArgs(placed+roadHints, "roads --name astray --out "+t.TempDir())...); ok || !strings.Contains(said, "MISPLACED") {
		t.Errorf("the client said: %s", said)
	}
	b.says(t, "astray", "MISPLACED")
	b.remove(t, "astray")
}

func (b *testbed) refusals(t *testing.T) {
	for options, want := range map[string]string{
		"-d -t settle": "set execution.checkpointing.interval",
		placed + "-Dexecution.runtime-mode=batch":     "a batch job",
		placed + "-Dsettle.operator.car.node=edge":    "its operators are [alerts, cars,",
		placed + "-Dsettle.operator.cars.rate=fast":   "fast",
		placed + "-Dsettle.operator.cars.node=nobody": "nobody",
	} {
		if said, ok := b.client(runArgs(options, "roads --events 10 --out "+t.TempDir())...); ok || !strings.Contains(said, want) {
			t.Errorf("with %s the client said: %s", options, said)
		}
	}
}
