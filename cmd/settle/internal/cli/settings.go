package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

const (
	apiPort    = "7950"
	gossipPort = "7951"
	// Flags of these kinds name paths, which a config file gives from its own folder.
	fileKind, dirKind = "FILE", "DIR"
)

// settings holds an agent's flags. Each is also a variable and a config key.
type settings struct {
	flags *pflag.FlagSet
	node  node.Config

	config, http, loadSource, solver, engine string
	keyFile, tokenFile, accessFile           string
	tlsCert, tlsKey                          string
	logLevel, logFormat                      string
}

func addSettings(cmd *cobra.Command) *settings {
	s := &settings{
		flags: cmd.Flags(),
		node: node.Config{
			Cluster:  "settle",
			Version:  buildVersion(),
			Bind:     "127.0.0.1:" + gossipPort,
			Headroom: 0.15,
			Price:    1,
			Tuning:   node.DefaultTuning(),
		},
		http: api.DefaultAddr,
	}
	n, f := &s.node, s.flags
	f.SortFlags = false
	f.Var(path(&s.config, fileKind), "config", "read settings from this YAML or JSON file")
	f.Var(value(&n.Name, "NAME", parseName), "name", "this node's name (default: the host's)")
	f.Var(value(&n.Site, "NAME", parseName), "site", "where this node stands, for limits on bandwidth and prices of egress (default: its name)")
	f.Var(value(&n.Cluster, "NAME", parseName), "cluster-name", "agents of another cluster are refused")
	f.Var(path(&n.DataDir, dirKind), "data-dir", "where the store is kept (default ~/.local/state/settle/NAME)")
	f.Var(value(&n.Bind, "HOST:PORT", addressOn(gossipPort)), "bind", "gossip here, over UDP and TCP")
	f.Var(value(&n.Advertise, "HOST:PORT", parseAdvertise), "advertise", "where peers reach --bind, if that differs")
	f.Var(words(&n.Join, addressesKind, addressOn(gossipPort)), "join", "other agents to join; repeats")
	f.Var(words(&n.MergeClusters, idsKind, parseClusterID), "merge-cluster", "merge with this cluster, though both have held queries")
	f.Var(value(&s.http, "HOST:PORT", addressOn(apiPort)), "http", "serve the API and the dashboard here")
	f.StringVar(&n.EngineAddr, "engine-addr", "", "the `ADDR` at which other engines reach this node's")
	addChoice(cmd, &s.engine, "engine", "whether the node takes work only while a confirming engine is attached", "optional", "required")

	f.Var(entries(&n.Capacity, resourcesKind, query.ParseResources), "capacity", "such as cpu=4,memory=8GiB,net_out=1Gbit/s (default: the host's)")
	f.Var(value(&n.Headroom, "PART", parsePart), "headroom", "the part of capacity kept spare")
	f.Var(value(&n.Price, "COST", parseAmount), "price", "the cost of having this node in use")
	f.Var(entries(&n.Labels, labelsKind, parseLabels), "label", "for requires and apart_by; repeats")
	addChoice(cmd, &s.loadSource, "load-source", "measure the host, or take load from PUT /v1/load alone", "host", "reported")
	addSolverChoice(cmd, &s.solver)

	f.Var(path(&s.keyFile, fileKind), "key-file", "gossip keys, one a line; the first sends (default $"+keyVariable+")")
	f.Var(path(&s.tokenFile, fileKind), "token-file", "an administrator's token for the API (default $"+tokenVariable+")")
	f.Var(path(&s.accessFile, fileKind), "access-file", "named tokens, one NAME ROLE TOKEN a line; a role is read, engine or admin")
	f.Var(path(&s.tlsCert, fileKind), "tls-cert", "serve the API over TLS with this PEM certificate")
	f.Var(path(&s.tlsKey, fileKind), "tls-key", "the certificate's private key")
	insecure := f.VarPF(value(&n.Insecure, "bool", parseSwitch), "insecure", "", "listen beyond loopback without a key or a token")
	insecure.NoOptDefVal, insecure.DefValue = "true", ""
	addChoice(cmd, &s.logLevel, "log-level", "the least level that is logged", "info", "debug", "warn", "error")
	addChoice(cmd, &s.logFormat, "log-format", "the form of the log, on standard error", "text", "json")
	addTuning(f, &n.Tuning)
	return s
}

func addTuning(f *pflag.FlagSet, t *node.Tuning) {
	// Tuning reads 0 as "the default", so a stated 0 becomes the least value above it.
	pause := aboveZero(parseDuration, time.Nanosecond)
	cost := aboveZero(parseAmount, math.SmallestNonzeroFloat32)
	f.Var(value(&t.Grace, "TIME", pause), "grace", "how long the cluster waits for this agent after a clean stop")
	f.Var(value(&t.MinGain, "PART", aboveZero(parsePart, math.SmallestNonzeroFloat32)), "min-gain", "the part of its query's cost that an optional move must save")
	f.Var(value(&t.GainWindow, "TIME", pause), "gain-window", "how long that gain must last first")
	f.Var(value(&t.CoolDown, "TIME", pause), "cool-down", "the least time from a query's move to its next optional one")
	f.Var(value(&t.MaxMoves, "N", parseCount), "max-moves", "the most moves under way into a node, and the most optional ones out of it")
	f.Var(value(&t.PrepareTimeout, "TIME", parseLimit), "prepare-timeout", "how long a move waits for its targets before it is undone")
	f.Var(value(&t.MoveCost, "COST", cost), "move-cost", "the cost of starting a share on a new node")
	f.Var(value(&t.MoveCostPerGB, "COST", cost), "move-cost-per-gb", "the cost of moving 1 GB of state")
	f.Var(value(&t.SolveTime, "TIME", parseLimit), "solve-time", "the time limit of one solve")
}

func aboveZero[T cmp.Ordered](parse func(string) (T, error), least T) func(string) (T, error) {
	return func(s string) (T, error) {
		v, err := parse(s)
		return max(v, least), err
	}
}

func path(target *string, kind string) pflag.Value {
	return value(target, kind, func(s string) (string, error) {
		if rest, inHome := strings.CutPrefix(s, "~/"); inHome {
			home, err := os.UserHomeDir()
			return filepath.Join(home, rest), err
		}
		return s, nil
	})
}

// resolve fills in what no flag gave: from variables, then the config file, then the host.
func (s *settings) resolve() error {
	faults := s.readVariables()
	if s.config != "" {
		faults = errors.Join(faults, s.readConfig(s.config))
	}
	if faults != nil {
		return badInput(faults)
	}
	if (s.tlsCert == "") != (s.tlsKey == "") {
		return badInputf("TLS needs both --tls-cert and --tls-key")
	}
	if s.node.Name == "" {
		host, err := os.Hostname()
		if err = cmp.Or(err, query.ValidName(host)); err != nil {
			return badInputf("the host's name will not do (%w); give --name", err)
		}
		s.node.Name = host
	}
	if s.node.DataDir == "" {
		state, err := stateDir()
		if err != nil {
			return badInputf("there is no folder for the store (%w); give --data-dir", err)
		}
		s.node.DataDir = filepath.Join(state, "settle", s.node.Name)
	}
	return nil
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

func configKey(flag *pflag.Flag) string { return strings.ReplaceAll(flag.Name, "-", "_") }
func variable(flag *pflag.Flag) string  { return "SETTLE_" + strings.ToUpper(configKey(flag)) }

func (s *settings) readVariables() (faults error) {
	s.flags.VisitAll(func(flag *pflag.Flag) {
		text := os.Getenv(variable(flag))
		if flag.Changed || text == "" {
			return
		}
		if err := flag.Value.Set(text); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s=%q: %w", variable(flag), text, err))
		}
		flag.Changed = true
	})
	// A secret in a variable outranks a file that only the config names.
	for name, secret := range map[string]string{"key-file": keyVariable, "token-file": tokenVariable} {
		if os.Getenv(secret) != "" {
			s.flags.Lookup(name).Changed = true
		}
	}
	return faults
}

func (s *settings) logger(w io.Writer) *slog.Logger {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	options := &slog.HandlerOptions{Level: levels[s.logLevel]}
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
