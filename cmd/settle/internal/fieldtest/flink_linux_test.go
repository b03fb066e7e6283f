package fieldtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

const restPort = ":17981"

// flinkFile returns the path of a file in the Flink integration.
func flinkFile(name string) string {
	return must(filepath.Abs(filepath.Join("../../../../integrations/flink", name)))
}

// flink is a session cluster with a TaskManager beside each agent. The JobManager, the
// adapter and the clients are beside the first.
type flink struct {
	t                *testing.T
	dir, checkpoints string

	agents       []*agent
	http         *http.Client
	settings     []string
	jobManager   *process
	taskManagers map[*agent]*process
	adapter      *process
}

// needFlink skips unless there is a Flink to test.
func needFlink(t *testing.T) {
	if os.Getenv("SETTLE_FLINK_HOME") == "" {
		t.Skip("runs Apache Flink; see make test-flink and bench-flink")
	}
}

// startFlink starts a cluster beside running agents, but no adapter.
func startFlink(t *testing.T, client *http.Client, agents []*agent, settings ...string) *flink {
	f := &flink{t: t, dir: t.TempDir(), checkpoints: t.TempDir(), agents: agents, http: client, taskManagers: map[*agent]*process{}}
	if kept := os.Getenv("SETTLE_FLINK_LOGS"); kept != "" {
		f.dir = must(os.MkdirTemp(kept, "flink"))
	}
	f.settings = append([]string{
		"jobmanager.rpc.address: " + agents[0].ip, "jobmanager.rpc.port: 17982", "rest.address: " + agents[0].ip, "rest.port: " + restPort[1:],
		"rest.bind-address: 127.0.0.1", // for the SQL client's own server
		"taskmanager.numberOfTaskSlots: 3", "io.tmp.dirs: " + t.TempDir(),
		"execution.checkpointing.dir: file://" + f.checkpoints, "settle.addr: " + agents[0].URL(), "settle.state-dir: " + t.TempDir(),
	}, settings...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the adapter said:\n%s", f.logged("adapter"))
		}
	})
	f.startJobManager()
	for _, a := range agents {
		f.startTaskManager(a)
	}
	f.awaitTaskManagers()
	return f
}

// launch starts a process of Flink beside an agent. Its output goes to the log of that name.
func (f *flink) launch(a *agent, name, settings string, args ...string) *process {
	conf := filepath.Join(f.dir, name)
	check(f.t, os.MkdirAll(conf, 0o700))
	lines := slices.Clone(f.settings)
	for _, key := range []string{"jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host"} {
		lines = append(lines, key+": "+a.ip)
	}
	check(f.t, os.WriteFile(filepath.Join(conf, "config.yaml"), []byte(strings.Join(lines, "\n")+settings), 0o600))
	log := must(os.OpenFile(conf+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer log.Close()
	cmd := command(slices.Concat(a.prefix, []string{flinkFile("local")}, args)...)
	cmd.Env = append(cmd.Env, "FLINK_HOME="+os.Getenv("SETTLE_FLINK_HOME"), "FLINK_CONF_DIR="+conf)
	cmd.Stdout, cmd.Stderr = log, log
	return spawn(f.t, cmd)
}

func (f *flink) logged(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name+".log")) // what never started has none
	return string(text)
}

func (f *flink) startJobManager() {
	f.jobManager = f.launch(f.agents[0], "jobmanager", "", "jobmanager", "-Drest.bind-address="+f.agents[0].ip)
}

// startTaskManager gives each start a new id, which begins with the node's name.
func (f *flink) startTaskManager(a *agent) {
	id := fmt.Sprintf("-Dtaskmanager.resource-id=%s-%d", a.name, time.Now().UnixMilli())
	f.taskManagers[a] = f.launch(a, "taskmanager-"+a.name, string(run(f.t, binary(f.t), "flink-config", a.name)), "taskmanager", id)
}

func (f *flink) awaitTaskManagers() {
	within(f.t, 3*time.Minute, "the TaskManagers join", func() error {
		var list struct{ TaskManagers []any }
		if err := f.get("/taskmanagers", &list); err != nil || len(list.TaskManagers) != len(f.agents) {
			return fmt.Errorf("%d have: %w", len(list.TaskManagers), err)
		}
		return nil
	})
}

func (f *flink) startAdapter(settings ...string) {
	f.adapter = f.launch(f.agents[0], "adapter", "", slices.Concat([]string{"flink", "run"}, settings, []string{flinkFile("adapter/target/settle-flink.jar")})...)
	starts := strings.Count(f.logged("adapter"), "keeping jobs in")
	within(f.t, time.Minute, "the adapter starts", func() error {
		if strings.Count(f.logged("adapter"), "keeping jobs in") == starts {
			return fmt.Errorf("it says: %s", f.logged("adapter"))
		}
		return nil
	})
}

// client runs one of Flink's clients to its end, and returns its output and whether it succeeded.
func (f *flink) client(args ...string) (string, bool) {
	name := fmt.Sprint("client-", time.Now().UnixNano())
	p := f.launch(f.agents[0], name, "", args...)
	select {
	case <-p.done:
	case <-time.After(4 * time.Minute):
		p.end(syscall.SIGKILL)
	}
	return f.logged(name), p.ProcessState.Success()
}

// runArgs is the command line that runs an example job.
func runArgs(options, job string) []string {
	return slices.Concat([]string{"flink", "run"}, strings.Fields(options), []string{flinkFile("jobs/target/settle-flink-jobs.jar"), "--job"}, strings.Fields(job))
}

func (f *flink) submit(t *testing.T, options, job string) {
	t.Helper()
	if said, ok := f.client(runArgs(options, job)...); !ok {
		t.Fatal(said)
	}
}

func (f *flink) get(path string, answer any) error {
	response, err := f.http.Get("http://" + f.agents[0].ip + restPort + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// live returns the ids of the jobs of that name which Flink has yet to end.
func (f *flink) live(name string) (ids []string, err error) {
	var list struct{ Jobs []struct{ Jid, Name string } }
	err = f.get("/jobs/overview", &list)
	for _, job := range list.Jobs {
		var now struct{ Status string }
		if job.Name == name && f.get("/jobs/"+job.Jid+"/status", &now) == nil && !slices.Contains([]string{"FINISHED", "CANCELED", "FAILED"}, now.Status) {
			ids = append(ids, job.Jid)
		}
	}
	return ids, err
}

// layout counts subtasks, by their vertex's id and then their node.
type layout map[string]map[string]int

func (l layout) add(vertex, node string, subtasks int) {
	if l[vertex] == nil {
		l[vertex] = map[string]int{}
	}
	l[vertex][node] += subtasks
}

// running asks Flink where a job runs. It also returns that by the vertices' names.
func (f *flink) running(name string) (byID, byName layout, err error) {
	ids, err := f.live(name)
	if len(ids) != 1 {
		return nil, nil, fmt.Errorf("%s runs as %q: %w", name, ids, err)
	}
	var job struct{ Vertices []struct{ ID, Name string } }
	if err := f.get("/jobs/"+ids[0], &job); err != nil {
		return nil, nil, err
	}
	byID, byName = layout{}, layout{}
	for _, v := range job.Vertices {
		var vertex struct {
			Subtasks []struct {
				Status  string
				Manager string `json:"taskmanager-id"`
			}
		}
		if err := f.get("/jobs/"+ids[0]+"/vertices/"+v.ID, &vertex); err != nil {
			return nil, nil, err
		}
		for _, subtask := range vertex.Subtasks {
			if subtask.Status != "RUNNING" {
				return nil, nil, fmt.Errorf("%s is %s", v.Name, subtask.Status)
			}
			node := subtask.Manager[:strings.LastIndex(subtask.Manager, "-")]
			byID.add(v.ID, node, 1)
			byName.add(v.Name, node, 1)
		}
	}
	return byID, byName, nil
}

// asPlanned returns where a job runs, by vertex name, or an error unless that is at rest
// and just what settle shows.
func (f *flink) asPlanned(name string) (layout, error) {
	list, err := f.agents[0].QueryAssignments(f.t.Context(), name)
	if err != nil || list.State != api.Placed || list.Phase != api.Run {
		return nil, fmt.Errorf("%s is %s, in phase %q: %q: %w", name, list.State, list.Phase, list.Reasons, err)
	}
	planned := layout{}
	for node, assignments := range list.Nodes {
		for _, a := range assignments {
			var config struct {
				Vertex   string
				Subtasks int
			}
			must(0, json.Unmarshal(a.Config, &config))
			planned.add(config.Vertex, node, config.Subtasks)
		}
	}
	byID, byName, err := f.running(name)
	if err == nil && !reflect.DeepEqual(byID, planned) {
		err = fmt.Errorf("it runs on %v, and is planned on %v", byID, planned)
	}
	return byName, err
}

// settlesOn waits until a job runs as planned, with one of its vertices on host alone.
func (f *flink) settlesOn(t *testing.T, name, vertex string, host *agent) layout {
	t.Helper()
	var where layout
	took := within(t, 3*time.Minute, fmt.Sprintf("%s runs on %s", vertex, host.name), func() (err error) {
		if where, err = f.asPlanned(name); err == nil && !slices.Equal(slices.Collect(maps.Keys(where[vertex])), []string{host.name}) {
			err = fmt.Errorf("it runs on %v", where)
		}
		return err
	})
	t.Logf("%s runs on %s after %v", vertex, host.name, took)
	return where
}

// remove takes a job from settle, and waits until Flink has ended it.
func (f *flink) remove(t *testing.T, name string) {
	t.Helper()
	ended := strings.Count(f.logged("adapter"), name+": ended")
	must(f.agents[0].Remove(f.t.Context(), name))
	within(t, 2*time.Minute, name+" ends", func() error {
		if ids, err := f.live(name); err != nil || len(ids) > 0 || strings.Count(f.logged("adapter"), name+": ended") == ended {
			return fmt.Errorf("it runs as %q: %w", ids, err)
		}
		return nil
	})
}

// cancel ends all jobs of a name, and waits until settle has none of it either.
func (f *flink) cancel(t *testing.T, name string) {
	for _, id := range must(f.live(name)) {
		f.client("flink", "cancel", id)
	}
	within(t, time.Minute, name+" ends", func() error {
		if _, listed := f.agents[0].queries()[name]; listed || len(must(f.live(name))) > 0 {
			return errors.New("it is still listed")
		}
		return nil
	})
}
