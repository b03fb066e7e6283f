package fieldtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

// These ports are neither the defaults, which a real agent may hold, nor in the
// range from which another program could be given them during a restart.
const gossipPort, httpPort = ":17951", ":17950"

// binary returns the program under test, or skips.
func binary(t *testing.T) string {
	t.Helper()
	path := os.Getenv("SETTLE_FIELD")
	if path == "" {
		t.Skip("runs real processes; see make test-field, test-netns and bench-idle")
	}
	return path
}

// agent is a host whose settle process may be stopped and started.
type agent struct {
	*api.Client
	t                      *testing.T
	name, ip, dataDir, log string
	flags                  []string
	// prefix is a command that runs the agent, such as taskset.
	prefix  []string
	process *process
}

var addresses atomic.Int32

// newAgent defines an agent on a loopback address that no other run of the tests
// uses. It reports its load and has 4 cores, unless flags say otherwise.
func newAgent(t *testing.T, name string, flags ...string) *agent {
	t.Helper()
	binary(t)
	pid, dir := os.Getpid(), t.TempDir()
	a := &agent{
		t: t, name: name, ip: fmt.Sprintf("127.%d.%d.%d", 1+pid>>8%250, pid%256, addresses.Add(1)),
		dataDir: filepath.Join(dir, "data"), log: filepath.Join(dir, "log"), flags: flags,
	}
	if !slices.Contains(flags, "--load-source") {
		a.flags = append(a.flags, "--load-source", "reported")
	}
	if !slices.Contains(flags, "--capacity") {
		a.flags = append(a.flags, "--capacity", "cpu=4,memory=16GiB")
	}
	a.Client = must(api.NewClient(a.ip + httpPort))
	t.Cleanup(func() {
		if a.kill(); t.Failed() {
			lines := strings.Split(a.logged(), "\n")
			t.Logf("the log of %s ends:\n%s", name, strings.Join(lines[max(0, len(lines)-20):], "\n"))
		}
	})
	return a
}

// start runs the agent, and waits until it answers.
func (a *agent) start(seeds ...*agent) {
	a.t.Helper()
	args := slices.Concat(a.prefix, []string{
		binary(a.t), "agent", "--name", a.name, "--data-dir", a.dataDir, "--bind", a.ip + gossipPort, "--http", a.ip + httpPort,
	}, a.flags)
	for _, seed := range seeds {
		if seed != a {
			args = append(args, "--join", seed.ip+gossipPort)
		}
	}
	log := must(os.OpenFile(a.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer log.Close()
	cmd := command(args...)
	cmd.Stderr = log
	a.process = spawn(a.t, cmd)
	within(a.t, time.Minute, a.name+" answers", func() error {
		if a.process.ended() {
			a.t.Fatalf("%s ended with %v", a.name, cmd.ProcessState)
		}
		_, err := a.Status(a.t.Context())
		return err
	})
}

func (a *agent) kill() {
	if a.process != nil {
		a.process.end(syscall.SIGKILL)
	}
}

// stop ends the agent as a service manager would.
func (a *agent) stop() {
	a.t.Helper()
	if a.process.end(syscall.SIGTERM); !a.process.ProcessState.Success() {
		a.t.Fatalf("%s ended with %v after SIGTERM", a.name, a.process.ProcessState)
	}
}

func (a *agent) logged() string {
	text, _ := os.ReadFile(a.log) // an agent that never started has none
	return string(text)
}

// process is a child that ends with the tests, even if they are killed.
type process struct {
	*exec.Cmd
	done chan struct{}
}

func command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// The user's own settings could join a test to a real cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SETTLE_") && !strings.HasPrefix(v, "SETTLE_HIGHS=")
	})
	return cmd
}

func spawn(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	check(t, cmd.Start())
	p := &process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.done)
	}()
	t.Cleanup(func() { p.end(syscall.SIGKILL) })
	return p
}

func (p *process) end(signal syscall.Signal) {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// run returns the output of a command that must succeed.
func run(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaint bytes.Buffer
	cmd := command(args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", strings.Join(args, " "), err, &complaint)
	}
	return out
}
