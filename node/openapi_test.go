package node_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node"
	"github.com/settle/settle/node/internal/httpapi"
	"github.com/settle/settle/query"
)

// auditor passes requests to an agent, and holds each exchange to api.OpenAPI.
type auditor struct {
	t     *testing.T
	agent http.Handler
	mux   *http.ServeMux
	// untried holds each described route that has yet to succeed, and each of its
	// parameters that has yet to be sent.
	untried map[string]bool
}

func newAuditor(t *testing.T, agent http.Handler) *auditor {
	doc, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	if err != nil {
		t.Fatal(err)
	}
	forbidUnknownFields(doc.Components.Schemas)
	a := &auditor{t: t, agent: agent, mux: http.NewServeMux(), untried: map[string]bool{}}
	var described []string
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			route := &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: op}
			pattern := method + " " + path
			if path == "/" {
				pattern += "{$}"
			} else {
				described = append(described, pattern)
			}
			a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { a.audit(w, r, route) })
			a.untried[pattern] = true
			for _, p := range op.Parameters {
				a.untried[pattern+" ?"+p.Value.Name] = p.Value.In == openapi3.ParameterInQuery
			}
		}
	}
	if slices.Sort(described); !slices.Equal(described, httpapi.Patterns()) {
		t.Errorf("described: %q\nserved:    %q", described, httpapi.Patterns())
	}
	return a
}

// forbidUnknownFields tightens the schemas, which leave room for later versions.
func forbidUnknownFields(schemas openapi3.Schemas) {
	for _, ref := range schemas {
		schema := ref.Value
		if len(schema.AllOf) > 0 { // closed parts would refuse each other's fields
			schema.Properties = openapi3.Schemas{}
			for _, part := range schema.AllOf {
				maps.Copy(schema.Properties, part.Value.Properties)
				schema.Required = append(schema.Required, part.Value.Required...)
			}
			schema.AllOf = nil
		}
		if len(schema.Properties) > 0 && schema.AdditionalProperties.Has == nil {
			schema.AdditionalProperties.Has = new(false)
		}
	}
}

func (a *auditor) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if _, pattern := a.mux.Handler(r); pattern == "" {
		a.t.Errorf("%s %s is not described", r.Method, r.URL.Path)
	}
	a.mux.ServeHTTP(w, r.Clone(r.Context()))
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (a *auditor) audit(w http.ResponseWriter, r *http.Request, route *routers.Route) {
	pattern := r.Pattern
	for name := range r.URL.Query() {
		if _, described := a.untried[pattern+" ?"+name]; !described {
			a.t.Errorf("%s: parameter %s is not described", pattern, name)
		}
		a.untried[pattern+" ?"+name] = false
	}
	in := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: map[string]string{"name": r.PathValue("name"), "id": r.PathValue("id")},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if err := openapi3filter.ValidateRequest(r.Context(), in); err != nil {
		a.t.Errorf("%s: %v", pattern, err)
	}

	answer := httptest.NewRecorder()
	a.agent.ServeHTTP(answer, r)
	if route.Operation.Responses.Status(answer.Code) == nil && answer.Code != http.StatusUnauthorized {
		a.t.Errorf("%s: status %d is not described: %s", pattern, answer.Code, answer.Body)
	}
	err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: in, Status: answer.Code, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
	})
	if err != nil {
		a.t.Errorf("%s: %v", pattern, err)
	}
	a.untried[pattern] = a.untried[pattern] && answer.Code >= http.StatusBadRequest
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

const apiTourToken = "a-token-that-is-long-enough"

// apiTour calls every route of node a, in a cluster of a, b and c.
type apiTour struct {
	*testing.T
	agents  map[string]*node.Agent
	auditor *auditor
	client  *api.Client
}

func TestHandlersMatchOpenAPI(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		tour := startAPITour(t)
		tour.reads()
		tour.queries()
		tour.move()
		tour.coordinate()
		tour.endpoints()
		tour.reads()
		tour.removals()
		tour.pages()
		for what, untried := range tour.auditor.untried {
			if untried {
				t.Errorf("%s is described, but was not seen to work", what)
			}
		}
	})
}

func startAPITour(t *testing.T) apiTour {
	tour, network := apiTour{T: t, agents: map[string]*node.Agent{}}, netem.New(1)
	t.Cleanup(func() { time.Sleep(time.Minute) }) // lets the agents' timers run out
	var join []string
	for _, name := range []string{"a", "b", "c"} {
		agent, err := node.Start(node.Config{
			Name: name, DataDir: t.TempDir(), Transport: network.Attach(name), Join: join, Insecure: true, Token: apiTourToken,
			EngineAddr: "engine-" + name, Capacity: query.Resources{query.CPU: 4}, Price: 1, Labels: map[string]string{"zone": name},
			Solver: allocate.Builtin{}, Logger: slog.New(slog.DiscardHandler),
			Connect: func(context.Context, string) (time.Duration, error) { return 0, errors.New("refused") },
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(agent.Kill)
		tour.agents[name], join = agent, append(join, agent.Addr())
	}
	time.Sleep(10 * time.Second)
	tour.auditor = newAuditor(t, tour.agents["a"].Handler())
	tour.client = tour.newClient(apiTourToken)
	return tour
}

func (t apiTour) newClient(token string) *api.Client {
	client, err := api.NewClient("", api.WithToken(token), api.WithHTTPClient(&http.Client{Transport: t.auditor}))
	t.ok(nil, err)
	return client
}

func (t apiTour) ok(_ any, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused returns a check that a call failed with status.
func (t apiTour) refused(status int) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != status {
			t.Errorf("got %#v, want status %d", err, status)
		}
	}
}

func (t apiTour) reads() {
	ctx, c, other := t.Context(), t.client, api.After(1, time.Second)
	t.ok(nil, c.Health(ctx))
	t.ok(nil, c.Ready(ctx))
	t.ok(c.Status(ctx))
	t.ok(c.Metrics(ctx))
	t.ok(c.Snapshot(ctx))
	t.ok(c.Nodes(ctx, other))
	t.ok(c.Queries(ctx, other))
	t.ok(c.History(ctx, "", other))
	t.ok(c.History(ctx, "q"))
	t.ok(c.Assignments(ctx, other))
	t.refused(http.StatusUnauthorized)(t.newClient("wrong").Status(ctx))
}

func (t apiTour) parse(name string, cpu int) []query.Query {
	queries, err := query.ParseQueries(name, []byte(`
name: `+name+`
periods: [day, night]
operators:
  - {name: in, node: a, rate: 1MB/s, config: {topic: cars}}
  - {name: slow, inputs: [{from: in, rate: 500kB/s}], distribution: free, selectivity: 0.5, demand: {cpu: [1, 0.5]}}
  - {name: count, inputs: [slow], distribution: keyed, key: road, state: 1MB, demand: {cpu: `+strconv.Itoa(cpu)+`}}
  - {name: out, inputs: [count], node: b}
`))
	t.ok(nil, err)
	return queries
}

func (t apiTour) queries() {
	ctx, c := t.Context(), t.client
	fits, huge := t.parse("q", 5), t.parse("huge", 500)
	t.ok(c.Plan(ctx, fits, api.PlanOptions{TimeLimit: time.Second, Region: "all", Solver: "builtin"}))
	t.refused(http.StatusConflict)(c.Plan(ctx, huge, api.PlanOptions{}))
	t.refused(http.StatusBadRequest)(c.Submit(ctx, query.Query{Name: "bad", Operators: []query.Operator{{Name: "x", Node: "nowhere"}}}))
	t.ok(c.Submit(ctx, fits[0]))
	t.ok(c.Submit(ctx, huge[0]))
	t.refused(http.StatusConflict)(c.Rollback(ctx, "huge", ""))
	t.refused(http.StatusPreconditionFailed)(c.SubmitWith(ctx, huge[0], api.SubmitOptions{IfVersion: api.Absent}))
	t.ok(c.SubmitWith(ctx, t.parse("huge", 600)[0], api.SubmitOptions{Team: new("roads")}))
	t.ok(c.Rollback(ctx, "huge", ""))
	t.ok(c.Rebalance(ctx, api.RebalanceOptions{DryRun: true, TimeLimit: 100 * time.Millisecond}))
	t.ok(c.Query(ctx, "q"))
	t.ok(c.Explain(ctx, "q", "count", "c"))
	t.refused(http.StatusConflict)(c.Explain(ctx, "huge", "", ""))
	for _, name := range []string{"", "q"} {
		t.ok(c.Pause(ctx, name))
		t.ok(c.Query(ctx, "q"))
		t.ok(c.Resume(ctx, name))
	}
	t.ok(c.ReportLoad(ctx, query.Resources{query.CPU: 0}, time.Hour))
}

// move takes node a's shares away and brings some back, so that it sees every phase.
func (t apiTour) move() {
	ctx, c := t.Context(), t.client
	list, err := c.Assignments(ctx, api.Confirming())
	t.ok(list, err)
	first := list.Assignments[0]
	t.ok(nil, c.ReportProfile(ctx, api.Profile{Assignments: []api.Measurement{{ID: first.ID, Use: query.Resources{query.CPU: 0}}}}))
	t.refused(http.StatusConflict)(nil, c.Confirm(ctx, first.ID, api.Confirmation{Epoch: 99, Phase: api.Switch}))
	t.refused(http.StatusNotFound)(nil, c.Confirm(ctx, "nothing", api.Confirmation{Epoch: 1, Phase: api.Switch}))

	seen := map[api.Phase]bool{}
	for _, name := range []string{"a", "c"} {
		t.ok(c.Drain(ctx, name))
		for range 30 {
			list, err = c.Assignments(ctx, api.Confirming(), api.After(list.Index, time.Second))
			t.ok(list, err)
			for _, a := range list.Assignments {
				if seen[a.Phase] = true; a.Phase != api.Run {
					t.ok(c.Query(ctx, "q"))
					t.ok(nil, c.Confirm(ctx, a.ID, api.Confirmation{Epoch: a.Epoch, Phase: a.Phase}))
				}
			}
		}
		t.ok(c.Undrain(ctx, name))
	}
	if len(seen) != 4 {
		t.Errorf("saw only the phases %v", seen)
	}
}

func (t apiTour) coordinate() {
	ctx, c := t.Context(), t.client
	job := query.Query{Name: "job", Engine: "flink", OnMove: query.Restart, Operators: []query.Operator{{Name: "work"}}}
	t.ok(c.OfferNodes(ctx, "flink", []string{"b"}))
	t.ok(nil, c.Begin(ctx))
	t.ok(c.ValidateWith(ctx, []query.Query{job}, api.ValidateOptions{Team: "roads", Endpoints: []string{"coming"}}))
	t.ok(c.Submit(ctx, job))
	t.ok(c.Explain(ctx, "job", "", ""))
	t.ok(nil, c.ReportQueryProfile(ctx, "job", api.QueryProfile{Nodes: map[string][]api.Measurement{"b": {{ID: "job.work", State: new(1.0)}}}}))
	t.ok(c.OfferNodes(ctx, "flink", []string{"c"}))
	time.Sleep(5 * time.Second)
	t.ok(c.Query(ctx, "job"))
	list, err := c.QueryAssignments(ctx, "job", api.After(2, time.Second))
	t.ok(list, err)
	t.ok(nil, c.ConfirmQuery(ctx, "job", api.QueryConfirmation{Confirmation: api.Confirmation{Epoch: list.Epoch, Phase: list.Phase}}))
	t.refused(http.StatusConflict)(nil, c.ForgetEngine(ctx, "a"))
	t.ok(nil, c.ForgetEngine(ctx, "b"))
}

func (t apiTour) removals() {
	ctx, c := t.Context(), t.client
	t.refused(http.StatusConflict)(c.Forget(ctx, "b"))
	t.agents["b"].Kill()
	time.Sleep(time.Minute)
	t.reads()
	t.ok(c.Forget(ctx, "b"))
	t.ok(c.Remove(ctx, "q"))
	t.refused(http.StatusNotFound)(c.Query(ctx, "q"))
	t.refused(http.StatusNotFound)(c.Drain(ctx, "nowhere"))
}

// pages fetches what the client has no method for.
func (t apiTour) pages() {
	for _, path := range []string{"/", "/v1/openapi.yaml"} {
		r := httptest.NewRequest(http.MethodGet, path, nil)
		r.Header.Set("Authorization", "Bearer "+apiTourToken)
		t.auditor.mux.ServeHTTP(httptest.NewRecorder(), r)
	}
}

func (t apiTour) endpoints() {
	ctx := t.Context()
	t.ok(t.client.PutEndpoint(ctx, api.Endpoint{Name: "broker", Address: "broker.example:9092", Site: "a"}))
	t.refused(http.StatusBadRequest)(t.client.PutEndpoint(ctx, api.Endpoint{Name: "broker", Address: "broker.example"}))
	t.refused(http.StatusConflict)(t.client.PutEndpoint(ctx, api.Endpoint{Name: "a", Address: "broker.example:9092"}))
	t.ok(t.client.Endpoint(ctx, "broker"))
	t.ok(t.client.Endpoints(ctx))
	t.ok(t.client.RemoveEndpoint(ctx, "broker"))
	t.refused(http.StatusNotFound)(t.client.Endpoint(ctx, "broker"))
}
