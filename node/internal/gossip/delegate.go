package gossip

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/settle/settle/node/internal/gossip/wire"
)

// refusedMark picks our own refusals out of memberlist's errors and log.
const refusedMark = "refused by settle: "

// String returns the run's name in memberlist.
func (id identity) String() string { return id.name + "#" + strconv.FormatUint(id.run, 36) }

func identify(n *memberlist.Node) (identity, netip.AddrPort) {
	at := strings.LastIndexByte(n.Name, '#')
	run, err := strconv.ParseUint(n.Name[at+1:], 36, 64)
	ip, ok := netip.AddrFromSlice(n.Addr)
	if at < 1 || at > maxName || err != nil || !ok {
		return identity{}, netip.AddrPort{}
	}
	return identity{n.Name[:at], run}, netip.AddrPortFrom(ip.Unmap(), n.Port)
}

// delegate takes memberlist's callbacks. Some come under memberlist's own lock,
// so nothing calls memberlist while it holds g.mu.
type delegate struct{ *Gossip }

func (d delegate) NodeMeta(int) []byte { return append([]byte{wireFormat}, d.config.Cluster...) }

func (d delegate) NotifyMsg(message []byte) { d.receive(message) }

func (d delegate) GetBroadcasts(overhead, limit int) [][]byte {
	return d.broadcasts.take(overhead, limit, d.listedCount.Load())
}

func (d delegate) AckPayload() []byte { return d.ack(false, maxAck) }

func (d delegate) NotifyPingComplete(n *memberlist.Node, rtt time.Duration, payload []byte) {
	id, _ := identify(n)
	d.acked(id.name, rtt, payload)
}

// LocalState gives a joining node the whole roster. Later on, deltas are cheaper.
func (d delegate) LocalState(join bool) []byte {
	if !join {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.header(kindEntry)
	for _, p := range d.sorted {
		if p.hasMetadata() && !p.forgotten {
			p.report(true).write(&w)
		}
	}
	d.writeUnseen(&w)
	return w
}

func (d delegate) MergeRemoteState(state []byte, _ bool) {
	r := wire.NewReader(state)
	if _, ours := d.readHeader(r); ours {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.mergeRoster(r)
	}
}

func (d delegate) NotifyJoin(n *memberlist.Node) {
	id, addr := identify(n)
	d.listedCount.Add(1)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listed[id] = true
	switch p := d.peers[id.name]; {
	case p == d.self:
		if id.run == p.run {
			p.addr, d.snapshot = addr, nil
		}
	case p != nil && p.hasMetadata() && p.run == id.run:
		d.setUp(p, true)
	default: // Only its metadata can tell whether it belongs here.
		d.unheard[id] = addr
	}
}

func (d delegate) NotifyLeave(n *memberlist.Node) {
	id, _ := identify(n)
	d.listedCount.Add(-1)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.listed, id)
	delete(d.unheard, id)
	signal(d.doubts)
}

func (delegate) NotifyUpdate(*memberlist.Node) {}

// NotifyAlive keeps out the nodes of other clusters and formats.
func (d delegate) NotifyAlive(n *memberlist.Node) error {
	if d.isForeign(n.Name) {
		return errForeign
	}
	return d.checkMeta(n)
}

var errForeign = errors.New("it has held queries apart from this node")

func (d delegate) checkMeta(n *memberlist.Node) error {
	switch id, addr := identify(n); {
	case id.name == "" || len(n.Meta) == 0:
		return d.refuse(fmt.Sprintf("the node at %s is not a settle agent; check the addresses to join", n.Address()))
	case n.Meta[0] != wireFormat:
		return d.refuse(fmt.Sprintf("node %q at %s speaks wire format %d and this one %d; run matching versions", id.name, addr, n.Meta[0], wireFormat))
	case string(n.Meta[1:]) != d.config.Cluster:
		return d.refuse(fmt.Sprintf("node %q at %s belongs to cluster %q, not %q; check the cluster's name and the addresses to join", id.name, addr, n.Meta[1:], d.config.Cluster))
	}
	return nil
}

// NotifyMerge runs on both sides of a join. Each refuses another cluster, and a
// newcomer whose name is held by a node that still answers.
func (d delegate) NotifyMerge(nodes []*memberlist.Node) error {
	var strangers []target
	for _, n := range nodes {
		if err := d.checkMeta(n); err != nil {
			return err
		}
		if id, addr := identify(n); n.State <= memberlist.StateSuspect && !d.knowsRun(id) {
			strangers = append(strangers, target{id.name, addr})
		}
	}
	// This is no refusal that stops a start: a seed's address may have been reused.
	if err := d.vet(strangers); err != nil {
		return err
	}
	for _, n := range nodes {
		if rival, addr, found := d.rival(n, len(nodes) == 1); found && d.answers(rival, addr) {
			return d.refuse(duplicateError(rival.name, addr).Error())
		}
	}
	if len(nodes) == 1 {
		id, addr := identify(nodes[0])
		d.spawn(func() { d.checkAdvertised(target{id.name, addr}) })
	}
	return nil
}

func (d delegate) knowsRun(id identity) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.peers[id.name]
	return p != nil && p.run == id.run && !p.forgotten
}

// rival returns the run that holds a name which a newcomer wants. The newcomer
// is this node if it is starting or knows nobody yet, or else n if that came alone.
// A node that is starting may know others already, from news on the rival's pings.
func (d delegate) rival(n *memberlist.Node, alone bool) (identity, netip.AddrPort, bool) {
	id, addr := identify(n)
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.peers[id.name]
	switch {
	case p == nil || p.run == id.run || p.addr == addr || n.State > memberlist.StateSuspect:
		return id, addr, false
	case p == d.self:
		return id, addr, alone || !d.started.Load() || len(d.listed) == 1
	default:
		return p.identity, p.addr, alone && p.state == Alive
	}
}

func (d delegate) answers(id identity, addr netip.AddrPort) bool {
	answered, _ := d.reach(target{id.name, addr})
	head, ours := d.readAck(wire.NewReader(answered.ack))
	return ours && head.run == id.run
}

func (d delegate) refuse(reason string) error {
	d.warnings.add("refused a join: " + reason)
	return errors.New(refusedMark + reason)
}
