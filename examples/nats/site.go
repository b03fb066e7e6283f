package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/examples/nats/worker"
	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

// site is what one machine would run: a NATS server, an agent and a worker.
type site struct {
	api.Peer
	gossipAddr string
	client     *api.Client
}

// tourNodes are the nodes that the tour runs on.
var tourNodes = []string{"frankfurt", "paris", "dublin"}

// cluster is some sites in one process, on loopback.
type cluster struct {
	roads  *roads
	logger *slog.Logger
	// workerHTTP carries the workers' requests to their agents.
	workerHTTP *http.Client

	sites map[string]site
	// stops undoes each step of start.
	stops []func()
}

// start starts the sites, with their stores under dir. Call stop even if it fails.
func (c *cluster) start(dir string, names ...string) error {
	c.sites = map[string]site{}
	var join []string
	for i, name := range names {
		s := site{Peer: api.Peer{Node: name}}
		if err := c.startSite(&s, filepath.Join(dir, strconv.Itoa(i)), join); err != nil {
			return fmt.Errorf("start %s: %w", name, err)
		}
		c.sites[name] = s
		join = append(join, s.gossipAddr)
	}
	return nil
}

func (c *cluster) stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

func (c *cluster) startSite(s *site, dir string, join []string) error {
	if err := c.startNATS(s); err != nil {
		return err
	}
	if err := c.startAgent(s, dir, join); err != nil {
		return err
	}
	return c.startWorker(*s)
}

func (c *cluster) startNATS(s *site) error {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true})
	if err != nil {
		return err
	}
	broker.Start()
	c.stops = append(c.stops, broker.Shutdown)
	if !broker.ReadyForConnections(30 * time.Second) {
		return errors.New("the NATS server did not start")
	}
	s.EngineAddr = broker.ClientURL()
	return nil
}

func (c *cluster) startAgent(s *site, dir string, join []string) error {
	agent, err := node.Start(node.Config{
		Name:       s.Node,
		Cluster:    "nats-example",
		DataDir:    dir,
		Bind:       "127.0.0.1:0",
		Join:       join,
		EngineAddr: s.EngineAddr,
		Capacity:   query.Resources{query.CPU: 4},
		Price:      1,
		Solver:     allocate.Builtin{},
		SolverName: "builtin",
		Logger:     c.logger,
	})
	if err != nil {
		return err
	}
	c.stops = append(c.stops, func() { _ = agent.Close() }) // its store is about to be deleted
	s.gossipAddr = agent.Addr()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	web := &http.Server{Handler: agent.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = web.Serve(listener) }() // returns when closed
	c.stops = append(c.stops, func() { _ = web.Close() })
	s.client, err = api.NewClient(listener.Addr().String())
	return err
}

func (c *cluster) startWorker(s site) error {
	client, err := api.NewClient(s.client.URL(), api.WithHTTPClient(c.workerHTTP))
	if err != nil {
		return err
	}
	w, err := worker.Start(worker.Config{Agent: client, Self: s.Peer, Source: c.roads.read, Sink: c.roads.write, Logger: c.logger})
	if err != nil {
		return err
	}
	c.stops = append(c.stops, w.Stop)
	return nil
}
