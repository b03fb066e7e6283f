package gossip

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	defaultPort   = 7946
	probeInterval = time.Second
	// probeTimeout lets a path of 450 ms, with jitter, give samples.
	probeTimeout = 600 * time.Millisecond
)

// Config says who a node is, and how it finds the others.
type Config struct {
	Name string
	// Cluster names the cluster; nodes of another one are refused.
	Cluster string
	// Bind is the HOST:PORT to listen on, by default 127.0.0.1:7946; port 0 takes a
	// free one. Advertise is what peers are told instead, if set.
	Bind, Advertise string
	// Transport, if set, replaces the sockets at Bind. Shutdown shuts it down.
	Transport memberlist.Transport
	Seeds     []string
	// Keys encrypt and authenticate all traffic. The first is used to send.
	Keys     [][]byte
	Metadata Metadata
	// Saved and Lineage are what [Gossip.Save] and [Gossip.SaveLineage] returned in an
	// earlier run.
	Saved, Lineage []byte
	// CaughtUp says that the node's store is not new; see [Gossip.MarkCaughtUp].
	CaughtUp bool
	// Merge holds the ids of other clusters that this one may merge with.
	Merge  []string
	Logger *slog.Logger
}

func (c *Config) validate() error {
	if c.Name == "" || len(c.Name) > maxName || len(c.Cluster) > maxName {
		return fmt.Errorf("a node needs a name, and the names of nodes and clusters have at most %d bytes", maxName)
	}
	var faults []error
	for _, address := range append([]string{c.Bind, c.Advertise}, c.Seeds...) {
		_, _, err := splitAddress(address)
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// memberlistConfig tunes memberlist to find a crash within seconds on a WAN. It
// may be hasty, since a peer is only buried once our own probes fail too.
func (g *Gossip) memberlistConfig() (*memberlist.Config, error) {
	c := memberlist.DefaultLANConfig()
	c.Name = g.self.String()
	c.ProbeInterval, c.ProbeTimeout = probeInterval, probeTimeout
	c.SuspicionMult, c.SuspicionMaxTimeoutMult, c.AwarenessMaxMultiplier = 3, 2, 3
	c.EnableCompression = false // It costs more time than all the rest, on every packet.
	c.Keyring, c.TCPTimeout = g.keyring, streamTime
	c.Logger = log.New(memberlistLog{g}, "", 0)
	d := delegate{g}
	c.Delegate, c.Events, c.Ping, c.Alive, c.Merge = d, d, d, d, d
	sockets := g.config.Transport
	if sockets == nil {
		var err error
		if sockets, err = g.bind(c); err != nil {
			return nil, err
		}
	}
	c.Transport = transport{sockets, g.isForeign}
	return c, nil
}

// bind opens the sockets, and tells memberlist what to advertise.
func (g *Gossip) bind(c *memberlist.Config) (memberlist.Transport, error) {
	bind, err := g.resolveOwn(cmp.Or(g.config.Bind, "127.0.0.1"))
	if err != nil {
		return nil, err
	}
	if g.config.Advertise != "" {
		advertise, err := g.resolveOwn(g.config.Advertise)
		if err = cmp.Or(err, CheckAdvertise(advertise.String())); err != nil {
			return nil, fmt.Errorf("cannot advertise %s: %w", g.config.Advertise, err)
		}
		c.AdvertiseAddr, c.AdvertisePort = advertise.Addr().String(), int(advertise.Port())
	}
	sockets, err := bindSockets(bind, c.Logger)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for gossip; check the address to bind: %w", err)
	}
	if _, _, err := net.SplitHostPort(g.config.Advertise); err != nil {
		c.AdvertisePort = sockets.GetAutoBindPort() // A bare host keeps the port that is bound.
	}
	return sockets, nil
}

// CheckAdvertise refuses a HOST or HOST:PORT at which no peer could reach a node.
func CheckAdvertise(address string) error {
	host, port, err := splitAddress(address)
	ip, _ := netip.ParseAddr(host)
	switch ip = ip.Unmap().WithZone(""); {
	case err != nil:
		return err
	case host == "" || ip.IsUnspecified() || ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return errors.New("that is no address of one host; give the one at which other agents reach this one")
	case port == 0:
		return errors.New("no peer can reach port 0; give the port at which other agents reach this one")
	}
	return nil
}

// resolveOwn looks up an address of this node. No host means every interface.
func (g *Gossip) resolveOwn(address string) (netip.AddrPort, error) {
	if host, port, err := splitAddress(address); err == nil && host == "" {
		return netip.AddrPortFrom(netip.IPv4Unspecified(), port), nil
	}
	addrs, err := resolve(g.ctx, address)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("cannot resolve gossip address %s: %w", address, err)
	}
	return addrs[0], nil
}
