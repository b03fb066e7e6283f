package node

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// request sends "METHOD /path" to a node, with headers as name and value.
func (s *sim) request(node, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequestWithContext(s.ctx, method, "http://localhost:7950"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	answer := httptest.NewRecorder()
	s.agent(node).Handler().ServeHTTP(answer, r)
	return answer
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("alpha")
		s.place(parse("{name: q, operators: [{name: w}]}"))
		must(s.client("alpha").Submit(s.ctx, parse("{name: big, operators: [{name: w, demand: {cpu: 9}}]}")))
		for _, c := range []struct {
			route, body string
			status      int
			want        string
		}{
			{"PUT /v1/queries/x", "operators: [{name: w, inputs: [v]}]", 400, `"v"`},
			{"PUT /v1/queries/x", "operators: [{name: w, node: alpah}]", 400, "alpha"},
			{"PUT /v1/queries/x", "{name: y, operators: [{name: w}]}", 400, `"y"`},
			{"PUT /v1/queries/x", strings.Repeat(" ", query.MaxQueryFileBytes+1), 413, "limit"},
			{"GET /v1/queries/x", "", 404, "no query"},
			{"DELETE /v1/queries/x", "", 404, "no query"},
			{"POST /v1/queries/x/pause", "", 404, "no query"},
			{"GET /v1/queries/q/explain?operator=v", "", 404, "no operator"},
			{"GET /v1/queries/big/explain", "", 409, "big is not placed: big/w"},
			{"GET /v1/queries?index=x", "", 400, "index"},
			{"GET /v1/queries?index=1&wait=5", "", 400, "duration"},
			{"POST /v1/plan?region=0", "", 400, "region"},
			{"POST /v1/plan?solver=highs", "", 400, "without HiGHS"},
			{"PUT /v1/load", `{"cpu": 90}`, 400, "0.9 for 90%"},
			{"PUT /v1/load", `{"cpu": null}`, 400, "0 to 1"},
			{"PUT /v1/load", `cpu=1`, 400, "JSON"},
			{"PUT /v1/profile", `{"operators": []}`, 400, "unknown field"},
			{"PUT /v1/profile", `{"assignments": [{"id": "q.w", "rate": -1}]}`, 400, "between 0"},
			{"POST /v1/assignments/q.v/confirm", `{"epoch": 1, "phase": "stop"}`, 404, "no such"},
			{"POST /v1/assignments/q.w/confirm", `{"epoch": 9, "phase": "stop"}`, 409, "phase run of epoch 1"},
			{"POST /v1/nodes/beta/drain", "", 404, "no node"},
			{"POST /v1/status", "", 405, "GET"},
			{"GET /v2", "", 404, "no route"},
		} {
			answer := s.request("alpha", c.route, c.body)
			var failure api.Error
			if err := json.Unmarshal(answer.Body.Bytes(), &failure); err != nil || answer.Code != c.status || !strings.Contains(failure.Message, c.want) {
				s.Errorf("%s gives %d %s, want %d with %q", c.route, answer.Code, answer.Body, c.status, c.want)
			}
		}
	})
}

func TestGuards(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("open")
		s.add("locked", func(n *simNode) { n.Token = "secret" })
		for _, c := range []struct {
			node, route string
			headers     []string
			status      int
		}{
			{"open", "GET /v1/status", []string{"Host", "[::1]:7950"}, 200},
			{"open", "GET /v1/status", []string{"Host", "rebound.example:7950"}, 403},
			{"open", "GET /v1/status", []string{"Host", "localhost.example"}, 403},
			{"open", "POST /v1/pause", []string{"Origin", "http://localhost:7950"}, 200},
			{"open", "POST /v1/pause", []string{"Origin", "http://localhost:8000"}, 403},
			{"open", "POST /v1/pause", []string{"Origin", "null"}, 403},
			{"open", "GET /v1/assignments?confirm=true", []string{"Sec-Fetch-Site", "cross-site"}, 403},
			{"open", "GET /", []string{"Sec-Fetch-Site", "cross-site"}, 200},
			{"locked", "GET /v1/status", nil, 401},
			{"locked", "GET /metrics", []string{"Authorization", "Bearer secre"}, 401},
			{"locked", "GET /ui/../v1/status", nil, 307},
			{"locked", "GET /v1/status", []string{"Authorization", "Bearer secret", "Host", "node.example"}, 200},
			{"locked", "GET /healthz", nil, 200},
		} {
			if answer := s.request(c.node, c.route, "", c.headers...); answer.Code != c.status {
				s.Errorf("%s at %s with %q gives %d, want %d", c.route, c.node, c.headers, answer.Code, c.status)
			}
		}
	})
}

func TestBlockingReads(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		client := s.client("a")
		first, nodes, started := must(client.Assignments(s.ctx)), must(client.Nodes(s.ctx)), time.Now()
		same := must(client.Assignments(s.ctx, api.After(first.Index, time.Minute)))
		must(client.Nodes(s.ctx, api.After(nodes.Index, time.Minute)))
		if same.Index != first.Index || time.Since(started) != 2*time.Minute {
			s.Errorf("with no change two reads took %v", time.Since(started))
		}

		time.AfterFunc(time.Second, func() { s.place(pipeline("q", "a", "a", "demand: {cpu: 1}")) })
		next := must(client.Assignments(s.ctx, api.After(first.Index, time.Minute)))
		if len(next.Assignments) != 3 {
			s.Errorf("the read returned %+v", next)
		}

		time.Sleep(time.Second)
		s.kill("a")
		s.start("a")
		started = time.Now()
		if must(client.Assignments(s.ctx, api.After(next.Index, time.Minute))); time.Since(started) > 0 {
			s.Error("an index from before a restart blocks")
		}
	})
}

func TestTooManyWaitingReadsAreRefusedAtOnce(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		client := s.add("a").client
		index := must(client.Queries(s.ctx)).Index
		var reads sync.WaitGroup
		for range 1024 {
			reads.Go(func() { must(client.Queries(s.ctx, api.After(index, time.Second))) })
		}
		synctest.Wait()
		if _, err := client.Queries(s.ctx, api.After(index, time.Second)); status(err) != http.StatusTooManyRequests {
			s.Errorf("one more gives %v", err)
		}
		reads.Wait()
	})
}

func TestMetrics(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", price(3))
		s.place(parse("{name: q, operators: [{name: w}]}"))
		text := string(must(s.client("a").Metrics(s.ctx)))
		for _, line := range []string{`settle_members{state="alive"} 1`, `settle_queries{state="pending"} 0`, "settle_cost 3", "settle_solve_seconds_count 1"} {
			if !strings.Contains(text, line+"\n") {
				s.Errorf("the metrics lack %s", line)
			}
		}
	})
}

func TestSecretsStayOutOfLogs(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) {
			n.Logger, n.Token, n.Keys = logger, "secret token", [][]byte{[]byte("a secret key 16b")}
		})
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}, config: {password: secret}"))
		s.load("a", 1)
		s.settlesOn(2*time.Second, "q", "work", "b")
	})
	if !strings.Contains(log.String(), "action=move") || strings.Contains(log.String(), "secret") {
		t.Errorf("the log lacks the move, or holds a secret:\n%s", &log)
	}
}

func TestQueryTooLargeToStoreSaysSo(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		bulky := func(operator string) query.Query {
			config := `"` + strings.Repeat("x", ledger.MaxValue/2) + `"`
			return query.Query{Name: "q", Operators: []query.Operator{{Name: operator, Config: []byte(config)}}}
		}
		s.place(bulky("old"))
		must(s.client("a").Submit(s.ctx, bulky("new"))) // a move holds both
		s.says(0, "q", "too large")
	})
}
