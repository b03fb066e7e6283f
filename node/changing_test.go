package node

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/httpapi"
	"github.com/settle/settle/query"
)

func edition(n int) query.Query { return parse("{name: q, operators: [{name: w, config: %d}]}", n) }

func (s *sim) editionAt(node string) string {
	return string(s.queryAt(node, "q").Spec.Operators[0].Config)
}

// passForFirstRelease has a node tell its peers that it is of that release.
func (s *sim) passForFirstRelease(node string) {
	metadata := s.agent(node).host.Metadata()
	metadata.Level = 0
	s.agent(node).gossip.SetMetadata(metadata, true)
	time.Sleep(time.Second)
}

func TestOfWritersThatReadOneVersionOneSucceeds(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 40, "d": 90, "e": 200})
		version := api.Absent
		for round := range 5 {
			answers, errs := make([]api.Query, len(s.names)), make([]error, len(s.names))
			var writers sync.WaitGroup
			for i, node := range s.names {
				writers.Go(func() {
					answers[i], errs[i] = s.client(node).SubmitWith(s.ctx, edition(10*round+i), api.SubmitOptions{IfVersion: version})
				})
			}
			writers.Wait()
			winner := slices.Index(errs, nil)
			for i, err := range errs {
				if winner < 0 || i != winner && status(err) != http.StatusPreconditionFailed {
					s.Fatalf("round %d: %v", round, errs)
				}
			}
			if got := s.editionAt("a"); got != fmt.Sprint(10*round+winner) {
				s.Fatalf("round %d: writer %d succeeded, and the spec is %s", round, winner, got)
			}
			if reason := s.agent(s.names[winner]).catalog.History("q", 1)[0].Reason; reason != "submitted at "+s.names[winner] {
				s.Errorf("%s won, and the history says %q", s.names[winner], reason)
			}
			if _, err := s.client("e").RemoveIf(s.ctx, "q", version); status(err) != http.StatusPreconditionFailed {
				s.Fatalf("a removal at an old version gives %v", err)
			}
			version = answers[winner].Version
		}
		must(s.client("e").RemoveIf(s.ctx, "q", version))
		must(s.client("a").SubmitWith(s.ctx, edition(0), api.SubmitOptions{IfVersion: api.Absent}))
		if n := s.decisions("q", api.ActionSupersede); n > 0 {
			s.Errorf("%d writes were lost", n)
		}
	})
}

func TestAMoveKeepsTheVersion(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		version := s.place(pipeline("q", "a", "a", "demand: {cpu: 3}")).Version
		s.load("a", 1)
		s.settlesOn(5*time.Second, "q", "work", "b")
		tag := s.request("c", "GET /v1/queries/q", "").Header().Get("ETag")
		if answer := s.request("c", "DELETE /v1/queries/q", "", "If-Match", tag); tag != `"`+version+`"` || answer.Code != http.StatusOK {
			s.Errorf("version %s has the tag %s, which gives %s", version, tag, answer.Body)
		}
	})
}

func TestRollbackGoesToTheLastSpecThatDiffered(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		must(s.client("a").SubmitWith(s.ctx, edition(1), api.SubmitOptions{Team: new("roads")}))
		must(s.client("b").Submit(s.ctx, edition(2)))
		must(s.client("c").Submit(s.ctx, edition(2)))
		s.kill("a", "b", "c")
		s.start("a", "b", "c")
		s.meet()
		for _, want := range []string{"1", "2"} {
			if q := must(s.client("b").Rollback(s.ctx, "q", "")); q.State != api.Placed || q.Team != "roads" || s.editionAt("a") != want {
				s.Errorf("got %+v with spec %s, want %s", q, s.editionAt("a"), want)
			}
		}
		must(s.client("a").Remove(s.ctx, "q"))
		team := s.place(edition(3)).Team
		if _, err := s.client("a").Rollback(s.ctx, "q", ""); status(err) != http.StatusConflict || team != "" {
			s.Errorf("after a removal the team is %q, and a rollback gives %v", team, err)
		}
	})
}

func TestOlderAgentBarsTeamsButNotConditions(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.passForFirstRelease("b")
		_, err := s.client("a").SubmitWith(s.ctx, edition(1), api.SubmitOptions{Team: new("roads")})
		if status(err) != http.StatusConflict || !strings.Contains(err.Error(), "agent on b is too old for teams") {
			s.Errorf("got %v", err)
		}
		must(s.client("a").SubmitWith(s.ctx, edition(1), api.SubmitOptions{IfVersion: api.Absent, Team: new("")}))
	})
}

func TestValidatePredictsWhatAnOlderAgentBars(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		kafka, fed := api.ValidateOptions{Endpoints: []string{"kafka"}}, []query.Query{parse("{name: q, operators: [{name: w, node: kafka}]}")}
		must(s.client("a").ValidateWith(s.ctx, fed, kafka))
		must(s.client("a").ValidateWith(s.ctx, nil, kafka))
		s.passForFirstRelease("b")
		for feature, err := range map[string]error{
			"endpoints": errorOf(s.client("a").ValidateWith(s.ctx, nil, kafka)),
			"teams":     errorOf(s.client("a").ValidateWith(s.ctx, []query.Query{edition(1)}, api.ValidateOptions{Team: "roads"})),
			"priority":  errorOf(s.client("a").Validate(s.ctx, []query.Query{ranked(1, lone("q", 1))})),
			"max_delay": errorOf(s.client("a").Validate(s.ctx, []query.Query{parse("{name: q, max_delay: 5, operators: [{name: w}]}")})),
			"elastic":   errorOf(s.client("a").Validate(s.ctx, []query.Query{tills()})),
		} {
			if status(err) != http.StatusConflict || !strings.Contains(err.Error(), "agent on b is too old for "+feature) {
				s.Errorf("%s: got %v", feature, err)
			}
		}
	})
}

func TestBeginEndsTheWaitForASeedThatIsDown(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.define("a")
		own, down := s.net.Attach("a"), s.net.Attach("down")
		s.check(down.Shutdown())
		s.startSeeded("a", own, own.Addr(), down.Addr())
		time.Sleep(5 * time.Second)
		if _, err := s.client("a").Queries(s.ctx); status(err) != http.StatusServiceUnavailable {
			s.Fatalf("before, the list gives %v", err)
		}
		s.check(s.client("a").Begin(s.ctx))
		must(s.client("a").Queries(s.ctx))
	})
}

func errorOf[T any](_ T, err error) error { return err }

func withRoles(n *simNode) {
	n.Token, n.Tokens = "old", []api.Token{
		{Name: "grafana", Role: api.RoleRead, Secret: "r"}, {Name: "flink", Role: api.RoleEngine, Secret: "e"}, {Name: "ops", Role: api.RoleAdmin, Secret: "a"},
	}
}

func TestRolesOnEveryRoute(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", withRoles)
		s.place(edition(1))
		allowed := map[string][]string{}
		for _, secret := range []string{"r", "e", "a"} {
			for _, route := range append(httpapi.Patterns(), "GET /v1/assignments?confirm=1", "POST /v1/rebalance?dry_run=true") {
				code := s.request("a", strings.NewReplacer("{name}", "x", "{id}", "x").Replace(route), "", "Authorization", "Bearer "+secret).Code
				switch plainRead := strings.HasPrefix(route, "GET") && !strings.Contains(route, "?"); {
				case code == http.StatusUnauthorized, code == http.StatusForbidden && (plainRead || secret == "a"):
					s.Errorf("%s with token %s gives %d", route, secret, code)
				case code != http.StatusForbidden && !plainRead && secret != "a" && !slices.Contains(allowed["r"], route):
					allowed[secret] = append(allowed[secret], route)
				}
			}
		}
		if diff := cmp.Diff(map[string][]string{
			"r": {"POST /v1/plan", "POST /v1/validate", "POST /v1/rebalance?dry_run=true"},
			"e": {
				"DELETE /v1/queries/{name}", "POST /v1/assignments/{id}/confirm", "POST /v1/queries/{name}/confirm", "PUT /v1/engines/{name}",
				"PUT /v1/load", "PUT /v1/profile", "PUT /v1/queries/{name}", "PUT /v1/queries/{name}/profile", "GET /v1/assignments?confirm=1",
			},
		}, allowed); diff != "" {
			s.Error(diff)
		}

		const job, plain = "{engine: flink, operators: [{name: w}]}", "operators: [{name: w}]"
		for _, c := range []struct {
			route, body string
			status      int
		}{
			{"PUT /v1/queries/job", job, 202}, {"DELETE /v1/queries/job", "", 200},
			{"PUT /v1/queries/new", plain, 403}, {"PUT /v1/queries/q", plain, 403}, {"DELETE /v1/queries/q", "", 403},
		} {
			if answer := s.request("a", c.route, c.body, "Authorization", "Bearer e"); answer.Code != c.status {
				s.Errorf("an engine's %s gives %d %s", c.route, answer.Code, answer.Body)
			}
		}
	})
}

func TestTokensChangeWhileTheAgentRuns(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", withRoles, func(n *simNode) { n.Token = "" })
		code := func(secret string) int {
			return s.request("a", "GET /v1/status", "", "Authorization", "Bearer "+secret).Code
		}
		ci := api.Token{Name: "ci", Role: api.RoleRead, Secret: "b"}
		for _, bad := range [][]api.Token{nil, {ci, ci}, {{Name: "ci", Role: "root", Secret: "b"}}, {{Name: "ci", Role: api.RoleRead}}} {
			if s.agent("a").SetTokens(bad) == nil || code("a") != 200 || code("") != 401 {
				s.Errorf("%v was taken", bad)
			}
		}
		if s.check(s.agent("a").SetTokens([]api.Token{ci})); code("a") != 401 || code("b") != 200 {
			s.Errorf("the old token gives %d, and the new %d", code("a"), code("b"))
		}
	})
}

func TestHistorySaysWhoDidWhat(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, withRoles)
		for _, c := range [][4]string{
			{"a", "a", "PUT /v1/queries/q", "operators: [{name: w}]"}, {"b", "old", "PUT /v1/queries/q", "operators: [{name: v}]"},
			{"b", "r", "DELETE /v1/queries/q"}, {"c", "a", "POST /v1/queries/q/rollback"}, {"a", "a", "POST /v1/queries/q/pause"},
			{"a", "a", "POST /v1/nodes/c/drain"}, {"a", "a", "POST /v1/nodes/c/drain"}, {"b", "a", "DELETE /v1/pause"}, {"a", "a", "DELETE /v1/queries/q"},
		} {
			s.request(c[0], c[2], c[3], "Authorization", "Bearer "+c[1])
			time.Sleep(time.Second)
		}
		s.kill("a")
		var got []string
		for _, d := range slices.Backward(must(s.client("c").History(s.ctx, "")).Decisions) {
			if d.User != "" {
				got = append(got, fmt.Sprintf("%s at %s: %s %s", d.User, d.By, d.Action, d.Query+d.Node))
			}
		}
		want := []string{"ops at a: submit q", "admin at b: submit q", "ops at c: revert q", "ops at a: pause q", "ops at a: drain c", "ops at b: resume ", "ops at a: delete q"}
		if diff := cmp.Diff(want, got); diff != "" || s.decisions("q", api.ActionDrain) > 0 {
			s.Error(diff)
		}
	})
}

func TestMetricsToPageOn(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", price(3))
		s.add("b", cores(1))
		s.meet()
		shows := func(lines ...string) {
			s.Helper()
			for _, line := range lines {
				s.within(time.Minute, line, func() bool { return strings.Contains(string(must(s.client("b").Metrics(s.ctx))), "\n"+line) })
			}
		}
		shows(`settle_moves_total{cause="drain"} 0`, "settle_store_errors_total 0")
		s.place(parse("{name: q, max_delay: 30, operators: [{name: w, demand: {cpu: 3}}]}"))
		must(s.client("a").Drain(s.ctx, "a"))
		shows(`settle_query_state{query="q",state="placed"} 1`, `settle_query_cost{query="q"} 3`, `settle_query_max_delay_seconds{query="q"} 0.03`,
			`settle_node_capacity{node="a",resource="cpu"} 4`, `settle_node_committed{node="a",resource="cpu"} 3`,
			`settle_drain_stuck_queries{node="a"} 1`, `settle_move_age_seconds{query="q"} 0`+"\n")

		// An engine that confirms nothing holds the move up.
		must(s.client("a").Assignments(s.ctx, api.Confirming()))
		s.add("c")
		shows(`settle_move_age_seconds{query="q"} 10`, `settle_drain_queries{node="a"} 1`, `settle_drain_stuck_queries{node="a"} 0`)

		must(s.client("a").Remove(s.ctx, "q"))
		if shows(`settle_drain_queries{node="a"} 0`); strings.Contains(string(must(s.client("b").Metrics(s.ctx))), `query="q"`) {
			s.Error("the series of a removed query remain")
		}
	})
}
