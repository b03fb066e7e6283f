// Package dashboard serves the web page that shows a cluster. The page is plain
// files under ui/, and learns everything from the agent's API.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed ui
var files embed.FS

// policy lets the page load only its own files and talk only to its own agent.
// Trusted types with no policy make the browser refuse to parse any string as
// markup, so a hostile name stays text even if the page has a bug.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at / and its files under /ui/. They hold nothing about
// the cluster, so they need no token.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "ui/page.html"
	}
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	// A cached module would meet newer ones after an upgrade.
	header.Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, name)
}
