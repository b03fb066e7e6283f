package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/settle/settle/api"
)

// admit returns who makes a request, or an error if it may not be served.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (user, error) {
	select {
	case <-s.Stopping:
		return user{}, errStopping
	default:
	}
	// A page that has rebound its own name to this address passes for the same origin,
	// but it cannot know a token, and it cannot hide that name.
	users := *s.users.Load()
	if len(users) == 0 && !s.answersTo(r.Host) {
		return user{}, fail(http.StatusForbidden, "without a token the API does not answer to the name %q; use its IP address, or give the agent a token", r.Host)
	}
	if path := r.URL.Path; path == "/" || path == "/healthz" || path == "/readyz" || strings.HasPrefix(path, "/ui/") {
		return user{name: "anyone", role: api.RoleRead}, nil // they hold no data
	}
	if crossOrigin(r) {
		return user{}, fail(http.StatusForbidden, "the API does not answer pages from another origin")
	}
	u, known := users.find(r)
	if !known {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return user{}, fail(http.StatusUnauthorized, `the API needs its token, as "Authorization: Bearer TOKEN" or in SETTLE_TOKEN`)
	}
	return u, nil
}

var errStopping = fail(http.StatusServiceUnavailable, "the agent is stopping")

func (s *Server) answersTo(hostPort string) bool {
	name := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// crossOrigin covers reads too, since a read can make moves wait for an engine.
func crossOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	parsed, err := url.Parse(origin)
	return origin != "" && (err != nil || parsed.Host != r.Host)
}
