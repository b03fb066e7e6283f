package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/cmd/settle/internal/hostload"
	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

func newAgent() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run this host's agent",
		Long: `Run this host's agent. With no flags it runs alone, on loopback.

Every flag is also a variable and a key of the config file: --data-dir is
SETTLE_DATA_DIR and data_dir. A flag outranks a variable, and that the file.

SIGTERM stops it cleanly. Keys, the access file and the TLS certificate are read again
on SIGHUP, and when their files change.`,
		Example: "  settle agent --bind 0.0.0.0:7951 --key-file gossip.key --join other.example:7951",
		Args:    takes(0, 0),
	}
	s := addSettings(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := s.resolve(); err != nil {
			return err
		}
		return runAgent(cmd.Context(), s, s.logger(cmd.ErrOrStderr()))
	}
	return cmd
}

func runAgent(ctx context.Context, s *settings, log *slog.Logger) error {
	credentials, err := readCredentials(s)
	if err != nil {
		return err
	}
	defer credentials.close()
	if err := errors.Join(guardGossip(s, credentials.keys), guardAPI(s, credentials.token != "" || len(credentials.tokens) > 0, log)); err != nil {
		return err
	}
	solver, err := openSolver(s.solver, func(message string) { log.Warn(message) }, highs.InBackground(), highs.WithLogger(log))
	if err != nil {
		return err
	}
	defer solver.close()
	server, err := listen(s.http, credentials.tlsConfig(), log)
	if err != nil {
		return err
	}
	defer server.close()
	server.serve()

	config := s.node
	config.Keys, config.Token, config.Tokens, config.Logger = credentials.keys, credentials.token, credentials.tokens, log
	config.EngineRequired = s.engine == "required"
	config.Solver, config.SolverName = solver.Solver, solver.name
	if err := useHost(&config, s.loadSource, log); err != nil {
		return err
	}
	agent, err := node.Start(config)
	if err != nil {
		return err
	}
	server.open(agent.Handler())
	log.Info("ready", "node", config.Name, "gossip", agent.Addr(), "api", server.url, "data_dir", config.DataDir, "solver", solver.name, "version", config.Version)

	err = server.while(ctx, func(ctx context.Context) { credentials.renew(ctx, agent, log) })
	log.Info("stopping")
	return errors.Join(err, agent.Close())
}

// guardGossip makes node.Start's own refusal a usage error, before anything listens.
func guardGossip(s *settings, keys [][]byte) error {
	if len(keys) > 0 || s.node.Insecure {
		return nil
	}
	loopback, err := isLoopback(s.node.Bind)
	if err == nil && !loopback {
		return badInputf("--bind %s is beyond loopback, where gossip needs a key: make one with 'settle keygen' and give --key-file or %s, or else --insecure", s.node.Bind, keyVariable)
	}
	return err
}

// guardAPI refuses to let other machines reach an API that asks for no token.
func guardAPI(s *settings, hasToken bool, log *slog.Logger) error {
	loopback, err := isLoopback(s.http)
	switch {
	case err != nil || loopback:
		return err
	case !hasToken && !s.node.Insecure:
		return badInputf("--http %s is beyond loopback, where the API needs a token: give --token-file, --access-file or %s, or else --insecure", s.http, tokenVariable)
	case !hasToken:
		log.Warn("the API has no token, so anyone who reaches it controls the cluster", "http", s.http)
	case s.tlsCert == "":
		log.Warn("the API's token crosses the network in the clear; give --tls-cert and --tls-key", "http", s.http)
	}
	return nil
}

// useHost gives a node the machine's capacity and, unless load is reported, its load.
func useHost(config *node.Config, loadSource string, log *slog.Logger) error {
	machine := hostload.New().Stating(config.Capacity)
	if loadSource == "host" {
		config.Host, config.FindCapacity = machine, warningOfLimits(machine, log)
		return nil
	}
	_, err := machine.Capacity()
	switch {
	case err == nil:
		config.FindCapacity = machine.Capacity
	case len(config.Capacity) == 0: // else reports are the way out on a host that cannot be read
		return fmt.Errorf("cannot find the host's capacity, so state it with --capacity: %w", err)
	}
	return nil
}

// limitedHost is a machine whose cgroup may have less than the stated capacity.
type limitedHost interface {
	Capacity() (query.Resources, error)
	PassedOver() query.Resources
}

// warningOfLimits returns the machine's Capacity, which then also logs each limit
// that the stated capacity comes to override.
func warningOfLimits(machine limitedHost, log *slog.Logger) func() (query.Resources, error) {
	var logged query.Resources
	return func() (query.Resources, error) {
		passed := machine.PassedOver()
		if len(passed) > 0 && !maps.Equal(passed, logged) {
			log.Warn("the agent's cgroup is smaller than the stated capacity, so load is measured outside it; "+
				"if the engine runs inside it, lower --capacity, and if on another host, give --load-source reported", "limits", passed)
		}
		logged = passed
		return machine.Capacity()
	}
}
