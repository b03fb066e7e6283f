package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/settle/settle/allocate/highs"
)

// TestScripts runs the commands as a user does. Beside testscript's own, a script has:
//
//	status N COMMAND...   runs a command that must exit with status N
//	start NAME ARG...     runs settle in the background
//	use NAME              points SETTLE_ADDR at its API, and GOSSIP at its gossip
//	await NAME PATTERN    waits until it has printed PATTERN
//	hangup NAME           sends it SIGHUP
//	halt NAME             sends it SIGTERM, which must end it cleanly
//	certificate CERT KEY  writes a self-signed certificate for loopback
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir)...)
			env.Values[backgroundKey{}] = &background{env: env.Vars, byName: map[string]*process{}}
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "highs" {
				return false, errors.New("unknown condition")
			}
			_, err := highs.Find()
			if os.Getenv("SETTLE_REQUIRE_HIGHS") != "" {
				return true, err
			}
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":      wantStatus,
			"start":       startInBackground,
			"certificate": writeCertificate,
			"use": withProcess(func(ts *testscript.TestScript, p *process, _ []string) {
				ts.Setenv("SETTLE_ADDR", p.url(ts))
				if strings.Contains(p.String(), "gossip=") {
					ts.Setenv("GOSSIP", p.await(ts, `gossip=(\S+)`))
				}
			}),
			"await": withProcess(func(ts *testscript.TestScript, p *process, args []string) { p.await(ts, args[0]) }),
			"hangup": withProcess(func(ts *testscript.TestScript, p *process, _ []string) {
				ts.Check(p.cmd.Process.Signal(syscall.SIGHUP))
			}),
			"halt": withProcess(func(ts *testscript.TestScript, p *process, _ []string) { p.stop(ts, syscall.SIGTERM) }),
		},
	})
}

type backgroundKey struct{}

type background struct {
	env    []string
	byName map[string]*process
}

func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func startInBackground(ts *testscript.TestScript, _ bool, args []string) {
	b := ts.Value(backgroundKey{}).(*background)
	p := spawn(ts, ts.MkAbs("."), b.env, "settle", args[1:]...)
	ts.Defer(p.kill)
	b.byName[args[0]] = p
}

func withProcess(do func(*testscript.TestScript, *process, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		do(ts, ts.Value(backgroundKey{}).(*background).byName[args[0]], args[1:])
	}
}

func writeCertificate(ts *testscript.TestScript, _ bool, paths []string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	for i, block := range []pem.Block{
		{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))},
		{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))},
	} {
		ts.Check(os.WriteFile(ts.MkAbs(paths[i]), pem.EncodeToMemory(&block), 0o600))
	}
}
