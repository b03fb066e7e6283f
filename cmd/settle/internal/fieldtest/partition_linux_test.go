package fieldtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

// site is an agent in a namespace, delay away from the bridge.
type site struct {
	*agent
	delay time.Duration
}

func TestNamespaces(t *testing.T) {
	key, token := secretFile(t, run(t, binary(t), "keygen")), rand.Text()
	network := newNetwork(t)
	add := func(name string, delay time.Duration, role string) site {
		a := newAgent(t, name, "--key-file", key, "--token-file", secretFile(t, []byte(token)), "--label", "role="+role)
		ip, host := network.attach(delay)
		a.ip, a.prefix = ip, host.enter()
		a.Client = must(api.NewClient(ip+httpPort, api.WithToken(token), api.WithHTTPClient(host.httpClient())))
		return site{a, delay}
	}
	// Neither their names nor their order tell the workers' distance.
	source := add("source", 2*time.Millisecond, "source")
	middle, near, far := add("w1", 30*time.Millisecond, "worker"), add("w2", 8*time.Millisecond, "worker"), add("w3", 60*time.Millisecond, "worker")
	larger := []*agent{source.agent, middle.agent, far.agent}
	all := append(slices.Clone(larger), near.agent)
	startCluster(t, all...)

	_, err := must(api.NewClient(source.URL(), api.WithHTTPClient(network.hosts[source.ip].httpClient()))).Status(t.Context())
	if status(err) != http.StatusUnauthorized {
		t.Errorf("a request without the token got %v", err)
	}
	expectDelays(t, source, near, middle, far)
	expectCopies(t, source.place(pipeline("job", source.agent, "demand: {cpu: 1}, requires: {role: worker}")), 3)
	check(t, source.jobOn(near.agent))
	source.place(pipeline("doomed", source.agent, "demand: {cpu: 1}"))
	within(t, 30*time.Second, "all agree", func() error { return agree(all...) })

	heal := network.cutOff(near.ip)
	cutAt := time.Now()
	// The host still sees its peers alive, so it may refuse, but it may not count them.
	early, err := near.Submit(t.Context(), pipeline("early", near.agent, "demand: {cpu: 0.1}"))
	if t.Logf("a submit just after the cut: %d copies, error %v, after %.1f s", early.Copies, err, time.Since(cutAt).Seconds()); err == nil {
		expectCopies(t, early, 1)
	}
	within(t, time.Minute, "the larger side replaces the host", func() error { return source.jobOn(middle.agent) })
	t.Logf("replaced at most %.1f s after the cut", time.Since(cutAt).Seconds())
	within(t, time.Minute, "each side sees only itself", func() error { return errors.Join(seeOnly(larger...), seeOnly(near.agent)) })
	writeOnBothSides(t, source.agent, near.agent)
	if !near.runs("job") || !near.runs("inside") || !middle.runs("job") {
		t.Errorf("the job should run on both sides, and the cut-off host's own query too")
	}

	heal()
	t.Log("all agree", within(t, 2*time.Minute, "all agree", func() error { return errors.Join(seeOnly(all...), agree(all...)) }), "after the heal")
	held := far.queries()
	for name, want := range map[string]bool{"job": true, "inside": true, "outside": true, "both": true, "doomed": false} {
		if _, there := held[name]; there != want {
			t.Errorf("after the heal, %s is there: %v", name, there)
		}
	}
	if _, there := held["early"]; err == nil && !there {
		t.Error("the submit just after the cut was acknowledged, and lost")
	}
	within(t, 30*time.Second, "each query runs once", func() error { return runOnce(all, "job", "both") })
	within(t, 30*time.Second, "the history names the loser", func() error {
		if !slices.ContainsFunc(must(far.History(t.Context(), "both")).Decisions, func(d api.Decision) bool { return d.Action == api.ActionSupersede }) {
			return errors.New("it does not")
		}
		return nil
	})
}

func writeOnBothSides(t *testing.T, outside, inside *agent) {
	expectCopies(t, outside.place(pipeline("outside", outside, "demand: {cpu: 0.5}")), 3)
	expectCopies(t, inside.place(pipeline("inside", inside, "demand: {cpu: 0.5}")), 1)
	expectCopies(t, outside.place(pipeline("both", outside, "demand: {cpu: 0.5}")), 3)
	expectCopies(t, inside.place(pipeline("both", inside, "demand: {cpu: 0.5}")), 1)
	expectCopies(t, must(inside.Remove(t.Context(), "doomed")), 1)
}

func expectCopies(t *testing.T, answer api.Query, want int) {
	t.Helper()
	if answer.Copies != want {
		t.Errorf("the write of %s reports %d copies, want %d", answer.Name, answer.Copies, want)
	}
}

// expectDelays waits until from has measured the delays. A busy machine adds to them.
func expectDelays(t *testing.T, from site, others ...site) {
	const belowMs, aboveMs = 3, 20
	for _, to := range others {
		want := 2 * float64((from.delay + to.delay).Milliseconds())
		within(t, time.Minute, fmt.Sprintf("%s is measured at %g ms", to.name, want), func() error {
			switch got := from.node(to.name).RTTMs; {
			case got == nil:
				return errors.New("it is not measured")
			case *got < want-belowMs || *got > want+aboveMs:
				return fmt.Errorf("it is at %.1f ms", *got)
			default:
				t.Logf("%s is %g ms away, and measured at %.1f", to.name, want, *got)
				return nil
			}
		})
	}
}

// runOnce returns an error unless each pipeline's work is assigned on exactly one agent.
func runOnce(agents []*agent, names ...string) error {
	for _, name := range names {
		hosts := slices.DeleteFunc(slices.Clone(agents), func(a *agent) bool { return !a.runs(name) })
		if len(hosts) != 1 {
			return fmt.Errorf("%s runs on %d hosts", name, len(hosts))
		}
	}
	return nil
}

func secretFile(t *testing.T, secret []byte) string {
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, secret, 0o600))
	return path
}

// status returns the HTTP status of an agent's refusal, or 0 for any other error.
func status(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}
