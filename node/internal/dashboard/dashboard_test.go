package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/settle/settle/node/internal/dashboard"
)

func TestHandlerServesItsFilesAndNothingElse(t *testing.T) {
	for path, wantType := range map[string]string{
		"/":                   "text/html",
		"/ui/js/main.js":      "text/javascript",
		"/ui/css/theme.css":   "text/css",
		"/ui/icon.svg":        "image/svg+xml",
		"/ui/":                "",
		"/ui/js":              "",
		"/ui/missing.js":      "",
		"/ui/../dashboard.go": "",
	} {
		answer := httptest.NewRecorder()
		dashboard.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		if wantType == "" {
			if answer.Code != http.StatusNotFound {
				t.Errorf("%s: status %d, want 404", path, answer.Code)
			}
			continue
		}
		if got := answer.Header().Get("Content-Type"); answer.Code != http.StatusOK || !strings.HasPrefix(got, wantType) {
			t.Errorf("%s: status %d and type %q, want %s", path, answer.Code, got, wantType)
		}
		if policy := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: policy %q", path, policy)
		}
	}
}
