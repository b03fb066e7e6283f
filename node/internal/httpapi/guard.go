package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// admit returns an error for a request that may not be served.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) error {
	select {
	case <-s.Stopping:
		return errStopping
	default:
	}
	// A page that has rebound its own name to this address passes for the same origin,
	// but it cannot know the token, and it cannot hide that name.
	if s.Token == "" && !s.answersTo(r.Host) {
		return fail(http.StatusForbidden, "without a token the API does not answer to the name %q; use its IP address, or give the agent a token", r.Host)
	}
	if path := r.URL.Path; path == "/" || path == "/healthz" || path == "/readyz" || strings.HasPrefix(path, "/ui/") {
		return nil // they hold no data
	}
	if crossOrigin(r) {
		return fail(http.StatusForbidden, "the API does not answer pages from another origin")
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.Token))
	if s.Token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(given[:], wanted[:]) != 1) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return fail(http.StatusUnauthorized, `the API needs its token, as "Authorization: Bearer TOKEN" or in SETTLE_TOKEN`)
	}
	return nil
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
