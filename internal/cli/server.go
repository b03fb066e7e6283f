package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/settle/settle/api"
)

// These drop clients that stall. No limit covers a whole exchange, since blocking
// reads and dry runs take as long as they ask to.
const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	writeTimeout  = time.Minute
	idleTimeout   = 2 * time.Minute
	// shutdownTimeout keeps a stalled client from holding up a restart.
	shutdownTimeout = time.Second
	maxHeaderBytes  = 64 << 10
)

// server is the API's listener. It answers 503 until it is given a handler.
type server struct {
	url     string
	http    http.Server
	handler atomic.Pointer[http.Handler]
	// release ends the requests in flight, among them blocked readers.
	release context.CancelFunc
	// failed receives the error with which serving stopped.
	failed chan error
}

// isLoopback reports whether only this machine could reach addr.
func isLoopback(addr string) (bool, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return false, badInputf("--http: %w", err)
	}
	return resolved.IP.IsLoopback(), nil
}

// listen starts to serve at addr, over TLS if secure is set.
func listen(addr string, secure *tls.Config, log *slog.Logger) (*server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; give --http another address", err)
	}
	requests, release := context.WithCancel(context.Background())
	s := &server{url: "http://" + listener.Addr().String(), release: release, failed: make(chan error, 1)}
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if secure != nil {
		s.url, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	go func() { s.failed <- s.http.Serve(listener) }()
	return s, nil
}

func (s *server) open(handler http.Handler) { s.handler.Store(&handler) }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	if r.ContentLength != 0 {
		// net/http lifts this at the body's end, so it never cuts a long solve short.
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	if handler := s.handler.Load(); handler != nil {
		(*handler).ServeHTTP(promptWriter{w, control}, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = writeJSON(w, api.Error{Message: "the agent is starting; try again in a moment"}, "")
}

// promptWriter starts the clock of a write when the answer is ready.
type promptWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w promptWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w promptWriter) Write(data []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(data)
}

// wait returns when ctx ends, or with an error when serving does.
func (s *server) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return fmt.Errorf("serve the API: %w", err)
	}
}

// close may be called twice.
func (s *server) close() {
	s.release()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}
