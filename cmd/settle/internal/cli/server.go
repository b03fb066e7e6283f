package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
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
	url      string
	listener net.Listener
	http     http.Server
	handler  atomic.Pointer[http.Handler]
	// release ends the requests in flight, among them blocked readers.
	release context.CancelFunc
	// failed receives the error with which serving stopped.
	failed chan error
}

// isLoopback reports whether only this machine could reach addr.
func isLoopback(addr string) (bool, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return false, badInputf("cannot listen at %s: %w", addr, err)
	}
	return resolved.IP.IsLoopback(), nil
}

// listen takes addr, for TLS if secure is set. Connections queue until serve.
func listen(addr string, secure *tls.Config, log *slog.Logger) (*server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; give --http another address", err)
	}
	requests, release := context.WithCancel(context.Background())
	s := &server{url: "http://" + listener.Addr().String(), listener: listener, release: release, failed: make(chan error, 1)}
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if secure != nil {
		s.url, s.listener = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	return s, nil
}

func (s *server) serve() {
	go func() { s.failed <- s.http.Serve(s.listener) }()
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

// while runs work until ctx ends or serving fails, and then stops serving.
func (s *server) while(ctx context.Context, work func(context.Context)) error {
	defer s.close()
	var worker sync.WaitGroup
	defer worker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	worker.Go(func() { work(ctx) })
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
	_ = s.listener.Close() // in case it never served
}
