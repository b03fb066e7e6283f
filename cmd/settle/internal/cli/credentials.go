package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// renewEvery is how soon a changed file takes effect without SIGHUP. Reading it
// afresh also follows the swapped links of a mounted secret.
const renewEvery = 2 * time.Second

// credentials holds an agent's secrets, and follows the files of those that rotate.
type credentials struct {
	settings    *settings
	token       string
	keys        [][]byte
	certificate atomic.Pointer[tls.Certificate]
	hangUps     chan os.Signal
}

func readCredentials(s *settings) (*credentials, error) {
	c := &credentials{settings: s, hangUps: make(chan os.Signal, 1)}
	var tokenErr, keysErr error
	c.token, tokenErr = readToken(s.tokenFile)
	c.keys, keysErr = readKeys(s.keyFile)
	if err := errors.Join(tokenErr, keysErr, c.readCertificate()); err != nil {
		return nil, err
	}
	signal.Notify(c.hangUps, syscall.SIGHUP)
	return c, nil
}

func (c *credentials) close() { signal.Stop(c.hangUps) }

func (c *credentials) readCertificate() error {
	if c.settings.tlsCert == "" {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(c.settings.tlsCert, c.settings.tlsKey)
	if err != nil {
		return badInputf("--tls-cert and --tls-key: %w", err)
	}
	c.certificate.Store(&certificate)
	return nil
}

// tlsConfig returns nil where the API is served in the clear.
func (c *credentials) tlsConfig() *tls.Config {
	if c.settings.tlsCert == "" {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.certificate.Load(), nil }}
}

// renew follows the files until ctx ends. A bad file leaves what is in use as it is.
func (c *credentials) renew(ctx context.Context, setKeys func([][]byte) error, log *slog.Logger) {
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.hangUps:
			log.Info("reading the keys and the certificate again")
			reported = ""
		case <-time.After(renewEvery):
		}
		switch err := errors.Join(c.renewKeys(setKeys, log), c.readCertificate()); {
		case err == nil:
			reported = ""
		case err.Error() != reported:
			log.Error("keeping the credentials in use", "error", err)
			reported = err.Error()
		}
	}
}

func (c *credentials) renewKeys(setKeys func([][]byte) error, log *slog.Logger) error {
	// A pipe, as from <(vault read ...), can be read only once.
	if info, err := os.Stat(c.settings.keyFile); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	keys, err := readKeys(c.settings.keyFile)
	if err != nil || slices.EqualFunc(keys, c.keys, bytes.Equal) {
		return err
	}
	if err := setKeys(keys); err != nil {
		return err
	}
	c.keys = keys
	log.Info("gossip keys changed", "keys", len(keys))
	return nil
}
