package demo

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

// loadTTL outlasts any demo, so that no load goes stale.
const loadTTL = 365 * 24 * time.Hour

// member is one node of the demo, whose agent may be killed and revived.
type member struct {
	query.Node
	dataDir string
	agent   atomic.Pointer[node.Agent]
	client  *api.Client
	// manual is set once a visitor has loaded the node; the show then leaves it alone.
	manual atomic.Bool
}

func newMember(n query.Node, dataDir string) *member {
	m := &member{Node: n, dataDir: dataDir}
	m.client = clientOf(m)
	return m
}

func (m *member) running() bool { return m.agent.Load() != nil }

func (m *member) kill() {
	if agent := m.agent.Swap(nil); agent != nil {
		agent.Kill()
	}
}

func (m *member) report(ctx context.Context, load query.Resources) error {
	if len(load) == 0 {
		return nil
	}
	_, err := m.client.ReportLoad(ctx, load, loadTTL)
	return err
}

func (m *member) ServeHTTP(w http.ResponseWriter, r *http.Request) { serve(m.agent.Load(), w, r) }

func serve(agent *node.Agent, w http.ResponseWriter, r *http.Request) {
	if agent == nil {
		reply(w, http.StatusServiceUnavailable, api.Error{Message: "the agent is not running"})
		return
	}
	agent.Handler().ServeHTTP(w, r)
}

// clientOf returns a client that calls handler directly, with no socket.
func clientOf(handler http.Handler) *api.Client {
	client, err := api.NewClient("localhost", api.WithHTTPClient(&http.Client{Transport: direct{handler}}))
	if err != nil {
		panic(err) // the address is a constant
	}
	return client
}

type direct struct{ handler http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	d.handler.ServeHTTP(recorder, r.Clone(r.Context()))
	response := recorder.Result()
	response.Request = r
	return response, nil
}
