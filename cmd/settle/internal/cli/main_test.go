package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/api"
)

// TestMain puts this binary on the PATH as settle.
func TestMain(m *testing.M) {
	highs.RunChildIfAsked()
	testscript.Main(m, map[string]func(){"settle": func() {
		if server := os.Getenv(dnsVariable); server != "" {
			net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "udp", server)
			}}
		}
		os.Exit(Main(os.Args[1:]))
	}})
}

const (
	repository = "../../../.."
	anyPort    = "127.0.0.1:0"
	// noAgent keeps a test from reaching an agent that runs at the default address.
	noAgent = "127.0.0.1:1"
	// dnsVariable gives an agent under test the address of its DNS server.
	dnsVariable = "TEST_DNS_SERVER"
	// deadline is what the cluster gets to react to anything.
	deadline = 30 * time.Second
)

// environment returns variables for a settle process that share nothing with the user's own agent.
func environment(home string) []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "SETTLE_ADDR=" + noAgent, "GORACE=atexit_sleep_ms=0"}
	if lib, err := highs.Find(); err == nil {
		env = append(env, "SETTLE_HIGHS="+lib.Path)
	}
	return env
}

// process is a command that runs in the background, with all that it has printed.
type process struct {
	cmd *exec.Cmd
	mu  sync.Mutex
	log strings.Builder
}

// fataler is what a script and a test have in common.
type fataler interface {
	Fatalf(format string, args ...any)
}

func spawn(t fataler, dir string, env []string, program string, args ...string) *process {
	p := &process{cmd: exec.Command(program, args...)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, env, p, p
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("start %v: %v", args, err)
	}
	return p
}

// start runs settle in dir until the test ends.
func start(t *testing.T, dir string, args ...string) *process {
	p := spawn(t, dir, environment(dir), "settle", args...)
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("settle %s:\n%s", strings.Join(args, " "), p)
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(data)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// await returns the last group of pattern, once the process has printed it.
func (p *process) await(t fataler, pattern string) string {
	var match []string
	eventually(t, func() error {
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.String()); match == nil {
			return fmt.Errorf("no %q in:\n%s", pattern, p)
		}
		return nil
	})
	return match[len(match)-1]
}

// url returns the address of an agent's or a demo's API.
func (p *process) url(t fataler) string { return p.await(t, `(?:api=|Dashboard: )(\S+)\s`) }

func (p *process) client(t fataler) *api.Client {
	client, err := api.NewClient(p.url(t), api.WithHTTPClient(&http.Client{Timeout: deadline}))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return client
}

// stop signals the process, and fails unless it then exits with status 0.
func (p *process) stop(t fataler, signal syscall.Signal) {
	defer time.AfterFunc(deadline, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Process.Signal(signal)
	if err := p.cmd.Wait(); err != nil {
		t.Fatalf("after %v: %v\n%s", signal, err, p)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// eventually polls, since other processes cannot run in virtual time.
func eventually(t fataler, check func() error) {
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	for err := check(); err != nil; err = check() {
		if !sleep(ctx, 50*time.Millisecond) {
			t.Fatalf("after %v: %v", deadline, err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
