package cli

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/settle/settle/api"
)

func TestServerAnswers503UntilItOpens(t *testing.T) {
	s := must(listen(anyPort, nil, slog.New(slog.DiscardHandler)))
	defer s.close()
	s.serve()
	client := must(api.NewClient(s.url))
	if err := client.Health(t.Context()); httpStatus(err) != http.StatusServiceUnavailable {
		t.Errorf("before: got %v, want 503", err)
	}
	s.open(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	if err := client.Health(t.Context()); err != nil {
		t.Errorf("after: %v", err)
	}
}
