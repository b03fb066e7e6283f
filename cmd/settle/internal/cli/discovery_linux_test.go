package cli

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/miekg/dns"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

const sharedConfig = repository + "/configs/kubernetes/base/agent.yaml"

// headless is a DNS server that answers for one service with the addresses of its pods.
type headless struct {
	addr string
	pods atomic.Pointer[[]string]
}

func startHeadless(t *testing.T) *headless {
	conn := must(net.ListenPacket("udp", anyPort))
	h := &headless{addr: conn.LocalAddr().String()}
	h.publish()
	go func() { _ = dns.ActivateAndServe(nil, conn, h) }() // it ends with the socket
	t.Cleanup(func() { conn.Close() })
	return h
}

func (h *headless) publish(pods ...string) { h.pods.Store(&pods) }

func (h *headless) ServeDNS(w dns.ResponseWriter, request *dns.Msg) {
	answer, question, pods := new(dns.Msg).SetReply(request), request.Question[0], *h.pods.Load()
	if answer.Authoritative = true; len(pods) == 0 || !strings.HasPrefix(question.Name, "settle-gossip.") {
		answer.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		for _, pod := range pods {
			answer.Answer = append(answer.Answer, must(dns.NewRR(question.Name+" 5 A "+pod)))
		}
	}
	_ = w.WriteMsg(answer) // the agent asks again
}

func freePort() string {
	listener := must(net.Listen("tcp", anyPort))
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// podSecrets writes the files of the secret, and returns the variables that name them.
func podSecrets(t *testing.T, dir string) []string {
	return []string{
		"SETTLE_KEY_FILE=" + writeFile(t, filepath.Join(dir, "gossip.key"), "AQEBAQEBAQEBAQEBAQEBAQ=="),
		"SETTLE_ACCESS_FILE=" + writeFile(t, filepath.Join(dir, "access"), "ops admin "+podToken),
	}
}

const podToken = "the-token-of-the-pods"

// readyClient returns a client of an agent, once its readiness probe passes.
func readyClient(t *testing.T, p *process) *api.Client {
	client := must(api.NewClient(p.await(t, `"api":"([^"]+)"`), api.WithToken(podToken)))
	eventually(t, func() error { return client.Ready(t.Context()) })
	return client
}

// Each address of 127.0.0.0/8 stands for a pod's.
func TestAgentsFindEachOtherByDNS(t *testing.T) {
	t.Parallel()
	dir, port, service := t.TempDir(), freePort(), startHeadless(t)
	secrets := podSecrets(t, dir)
	pod := func(node, ip, store string) *process {
		p := spawn(t, dir, append(append(environment(dir), secrets...), dnsVariable+"="+service.addr), "settle", "agent",
			"--config", must(filepath.Abs(sharedConfig)), "--name", node, "--data-dir", store, "--solver", "builtin", "--load-source", "reported",
			"--bind", ip+":"+port, "--join", "settle-gossip:"+port, "--http", anyPort)
		t.Cleanup(p.kill)
		return p
	}
	meets := func(p *process) *api.Client {
		client := readyClient(t, p)
		eventually(t, func() error {
			if status, err := client.Status(t.Context()); err != nil || status.Members[api.Alive] != 3 {
				return errors.Join(err, fmt.Errorf("the members are %v\n%s", status.Members, p))
			}
			return nil
		})
		return client
	}

	// Pods start before the service lists them.
	a, b, c := pod("a", "127.0.9.1", "a"), pod("b", "127.0.9.2", "b"), pod("c", "127.0.9.3", "c")
	for _, p := range []*process{a, b, c} {
		p.await(t, `"msg":"ready"`)
	}
	service.publish("127.0.9.1", "127.0.9.2", "127.0.9.3")
	meets(c)
	placed := must(meets(b).Submit(t.Context(), query.Query{Name: "q", Operators: []query.Operator{{Name: "w", Node: "a"}}}))
	if placed.State != api.Placed {
		t.Fatalf("it is %s: %v", placed.State, placed.Reasons)
	}

	// A new pod has another address, and the service may still list the old one.
	for ip, store := range map[string]string{"127.0.9.4": "a", "127.0.9.5": "lost"} {
		a.stop(t, syscall.SIGTERM)
		service.publish("127.0.9.1", "127.0.9.2", "127.0.9.3", ip)
		a = pod("a", ip, store)
		list := must(meets(a).Assignments(t.Context())).Assignments
		if len(list) != 1 || list[0].Epoch != placed.Epoch {
			t.Errorf("with the store %q, a runs %+v", store, list)
		}
	}
}
