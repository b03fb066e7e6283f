package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"net/netip"
	"time"

	"github.com/settle/settle/node/internal/endpoint"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/query"
)

const (
	defaultCluster = "settle"
	defaultBind    = "127.0.0.1:7951"
	// submitWait, plus the time to solve, is how long a submit waits for its placement.
	submitWait = 8 * time.Second
)

// resolved returns c checked, and with its defaults filled in.
func (c Config) resolved() (Config, error) {
	c.Cluster, c.Bind = cmp.Or(c.Cluster, defaultCluster), cmp.Or(c.Bind, defaultBind)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler)).With("node", c.Name)
	c.Tuning = c.Tuning.orDefaults()
	if c.Connect == nil {
		c.Connect = endpoint.ConnectTCP
	}
	find, stated := c.FindCapacity, maps.Clone(c.Capacity)
	if find == nil && c.Host != nil {
		find = c.Host.Capacity
	}
	c.FindCapacity = func() (query.Resources, error) {
		capacity := query.Resources{}
		if find != nil {
			found, err := find()
			if err != nil {
				return nil, fmt.Errorf("cannot find the host's capacity: %w", err)
			}
			maps.Copy(capacity, found)
		}
		maps.Copy(capacity, stated)
		return capacity, nil
	}
	var err error
	if c.Capacity, err = c.FindCapacity(); err != nil {
		return c, err
	}
	return c, c.check()
}

func (c Config) check() error {
	var faults []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	amount := func(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }
	if err := query.ValidName(c.Name); err != nil {
		faults = append(faults, fmt.Errorf("node name %q: %w", c.Name, err))
	}
	require(c.DataDir != "", "the agent needs a data folder")
	require(c.Solver != nil, "the agent needs a solver, such as allocate.Builtin")
	require(c.Headroom >= 0 && c.Headroom < 1, "headroom %v must be a part of capacity from 0 to below 1, such as 0.15", c.Headroom)
	require(amount(c.Price), "price %v must be a number from 0 up", c.Price)
	for resource, capacity := range c.Capacity {
		require(amount(capacity), "capacity %v of %s must be a number from 0 up", capacity, resource)
	}
	t := c.Tuning
	require(min(t.Grace, t.GainWindow, t.CoolDown, t.PrepareTimeout, t.SolveTime) > 0 && t.MaxMoves > 0 &&
		amount(t.MinGain) && amount(t.MoveCost) && amount(t.MoveCostPerGB), "no tuning setting may be negative")
	require(c.Transport != nil || len(c.Keys) > 0 || c.Insecure || isLoopback(c.Bind),
		"gossip at %s is beyond loopback and has no key; make one with `settle keygen` and pass --key-file, or pass --insecure", c.Bind)
	return errors.Join(faults...)
}

func isLoopback(hostPort string) bool {
	name, _, _ := net.SplitHostPort(hostPort)
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || (err == nil && addr.IsLoopback())
}

func (t Tuning) orDefaults() Tuning {
	d := DefaultTuning()
	return Tuning{
		Grace:          cmp.Or(t.Grace, d.Grace),
		MinGain:        cmp.Or(t.MinGain, d.MinGain),
		GainWindow:     cmp.Or(t.GainWindow, d.GainWindow),
		CoolDown:       cmp.Or(t.CoolDown, d.CoolDown),
		MaxMoves:       cmp.Or(t.MaxMoves, d.MaxMoves),
		PrepareTimeout: cmp.Or(t.PrepareTimeout, d.PrepareTimeout),
		MoveCost:       cmp.Or(t.MoveCost, d.MoveCost),
		MoveCostPerGB:  cmp.Or(t.MoveCostPerGB, d.MoveCostPerGB),
		SolveTime:      cmp.Or(t.SolveTime, d.SolveTime),
	}
}

func (c Config) node() query.Node {
	return query.Node{Name: c.Name, Site: c.Site, Capacity: c.Capacity, Headroom: c.Headroom, Price: c.Price, Labels: c.Labels}
}

// CheckAdvertise refuses an address for [Config.Advertise] at which no peer could
// reach the agent.
func CheckAdvertise(address string) error { return gossip.CheckAdvertise(address) }

// CheckClusterID refuses what cannot be one of [Config.MergeClusters].
func CheckClusterID(id string) error {
	_, err := gossip.ParseClusterID(id)
	return err
}
