package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func serve(t *testing.T, handler http.HandlerFunc, opts ...api.Option) *api.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := api.NewClient(server.URL, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAddresses(t *testing.T) {
	for addr, want := range map[string]string{
		"":                            "http://127.0.0.1:7950",
		":8000":                       "http://127.0.0.1:8000",
		"[::1]:8000":                  "http://[::1]:8000",
		"fra.example:7950":            "http://fra.example:7950",
		"HTTPS://fra.example/settle/": "https://fra.example/settle",
	} {
		if client, err := api.NewClient(addr); err != nil || client.URL() != want {
			t.Errorf("%q: got %+v, %v; want %s", addr, client, err, want)
		}
	}
	for _, addr := range []string{"nats://a:1", "http://", "a:port", "a b", "a:1?x=1", "http://me:secret@a:1", "me:secret@a:port"} {
		if _, err := api.NewClient(addr); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want a refusal that shows no password", addr, err)
		}
	}
}

func TestEmptyNamesAreNotSent(t *testing.T) {
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got %s %s", r.Method, r.URL) })
	_, removing := client.Remove(t.Context(), "")
	_, draining := client.Drain(t.Context(), "")
	for _, err := range []error{removing, draining} {
		if err == nil || !strings.Contains(err.Error(), "the name is empty") {
			t.Errorf("got %v, want a refusal of the empty name", err)
		}
	}
}

func TestRequestsCarryTokenNamesAndConfig(t *testing.T) {
	const config = `{"epl":"a < b && c"}`
	var target, auth, body string
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		target, auth, body = r.Method+" "+r.RequestURI, r.Header.Get("Authorization"), string(data)
		_, _ = io.WriteString(w, `{"state": "dreaming", "novel": 1}`)
	}, api.WithToken("sesame"))

	got, err := client.Submit(t.Context(), query.Query{Name: "a/b?", Operators: []query.Operator{{Name: "x", Config: json.RawMessage(config)}}})
	if err != nil || got.State != "dreaming" {
		t.Errorf("an unknown state and field gave %+v, %v", got, err)
	}
	if target != "PUT /v1/queries/a%2Fb%3F" || auth != "Bearer sesame" || !strings.Contains(body, config) {
		t.Errorf("sent %s with %q and %s", target, auth, body)
	}
	_, err = client.History(t.Context(), "a&b", api.After(7, time.Minute))
	if want := "GET /v1/history?index=7&query=a%26b&wait=1m0s"; err != nil || target != want {
		t.Errorf("sent %s (%v), want %s", target, err, want)
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{404, `{"error": "no query q"}`, "no query q"},
		{502, "upstream \x1b[2Jdown\nmore", `502 Bad Gateway: "upstream \x1b[2Jdown"`},
		{500, "", "500 Internal Server Error"},
		{301, "", "301 Moved Permanently"},
		{200, "<html>", "does not answer like a settle agent"},
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		})
		_, err := client.Remove(t.Context(), "q")
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%d: got %v, want %s", test.status, err, test.want)
		}
		refusal, refused := errors.AsType[*api.Error](err)
		if refused != (test.status != 200) || (refused && refusal.Status != test.status) {
			t.Errorf("%d: got %#v", test.status, err)
		}
	}
}

func TestCancelledCallKeepsItsCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := client.Status(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
