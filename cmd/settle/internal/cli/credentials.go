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

	"github.com/settle/settle/api"
	"github.com/settle/settle/node"
)

// renewEvery is how soon a changed file takes effect without SIGHUP. Reading it
// afresh also follows the swapped links of a mounted secret.
const renewEvery = 2 * time.Second

// credentials holds an agent's secrets, and follows the files of those that rotate.
type credentials struct {
	settings    *settings
	token       string
	tokens      []api.Token
	keys        [][]byte
	certificate atomic.Pointer[tls.Certificate]
	hangUps     chan os.Signal
}

func readCredentials(s *settings) (*credentials, error) {
	c := &credentials{settings: s, hangUps: make(chan os.Signal, 1)}
	var tokenErr, accessErr, keysErr error
	c.token, tokenErr = readToken(s.tokenFile)
	c.tokens, accessErr = readAccess(s.accessFile)
	c.keys, keysErr = readKeys(s.keyFile)
	if err := errors.Join(tokenErr, accessErr, keysErr, c.readCertificate()); err != nil {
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
func (c *credentials) renew(ctx context.Context, agent *node.Agent, log *slog.Logger) {
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.hangUps:
			log.Info("reading the keys, the access file and the certificate again")
			reported = ""
		case <-time.After(renewEvery):
		}
		switch err := errors.Join(c.renewKeys(agent, log), c.renewTokens(agent, log), c.readCertificate()); {
		case err == nil:
			reported = ""
		case err.Error() != reported:
			log.Error("keeping the credentials in use", "error", err)
			reported = err.Error()
		}
	}
}

// isPipe reports a file that can be read only once, as from <(vault read ...).
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

func (c *credentials) renewTokens(agent *node.Agent, log *slog.Logger) error {
	if isPipe(c.settings.accessFile) {
		return nil
	}
	tokens, err := readAccess(c.settings.accessFile)
	if err != nil || slices.Equal(tokens, c.tokens) {
		return err
	}
	if err := agent.SetTokens(tokens); err != nil {
		return err
	}
	c.tokens = tokens
	log.Info("tokens changed", "tokens", len(tokens))
	return nil
}

func (c *credentials) renewKeys(agent *node.Agent, log *slog.Logger) error {
	if isPipe(c.settings.keyFile) {
		return nil
	}
	keys, err := readKeys(c.settings.keyFile)
	if err != nil || slices.EqualFunc(keys, c.keys, bytes.Equal) {
		return err
	}
	if err := agent.SetKeys(keys); err != nil {
		return err
	}
	c.keys = keys
	log.Info("gossip keys changed", "keys", len(keys))
	return nil
}
