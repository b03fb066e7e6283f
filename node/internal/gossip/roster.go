package gossip

import (
	"bytes"
	"fmt"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// The coordinate is published again once it has moved by this part of its
	// extent, or its error by errorStep. Every wobble would keep all entries in flight.
	shiftPart = 0.02
	errorStep = 0.1
)

// SetMetadata replaces this node's metadata. If urgent it is broadcast, as is any change
// of capacity, price or labels; others ride on acks and deltas. A small cluster is
// also sent each change at once. Metadata with impossible numbers is dropped with a warning.
func (g *Gossip) SetMetadata(c Metadata, urgent bool) {
	message, live, err := g.replaceMetadata(c, urgent)
	if err != nil {
		g.warnings.add("this node's metadata is not published: " + err.Error())
	}
	g.tellSmallCluster(live, message)
}

func (g *Gossip) tellSmallCluster(live []target, message []byte) {
	if len(live) <= smallCluster {
		for _, peer := range live {
			g.send(peer, message)
		}
	}
}

// replaceMetadata returns the news of the metadata, if it is any, and the nodes that are alive.
func (g *Gossip) replaceMetadata(c Metadata, urgent bool) (message []byte, live []target, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.lineage = g.shownLineage()
	profile, status := c.encode()
	metadata, err := decodeMetadata(profile, status)
	self := g.self
	newProfile := !bytes.Equal(profile, self.profile)
	if err != nil || !urgent && !newProfile && bytes.Equal(status, self.status) {
		return nil, nil, err
	}
	self.metadata, self.profile, self.status = metadata, profile, status
	if newProfile {
		self.profileSeq = self.seq + 1
	}
	g.publish(urgent || newProfile)
	return g.entryMessage(self), targets(g.others(isAlive)), nil
}

// mergeReports takes in a run of reports, up to the first malformed one.
func (g *Gossip) mergeReports(r *wire.Reader, broadcast bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for r.More() {
		if e := readReport(r); r.Err() == nil {
			g.merge(&e, broadcast)
		}
	}
}

// The methods below need g.mu.

// publish makes a new version of this node's entry.
func (g *Gossip) publish(urgent bool) {
	g.self.seq++
	g.self.position = g.vivaldi.current
	g.snapshot = nil
	if urgent {
		g.self.urgentSeq = g.self.seq
		g.spreadEntry(g.self)
	}
}

// publishPosition publishes the coordinate if it has changed enough.
func (g *Gossip) publishPosition() {
	now, was := g.vivaldi.current, g.self.position
	if now.shift(was) > shiftPart*now.extent() || max(now.err-was.err, was.err-now.err) > errorStep {
		g.publish(false)
	}
}

// merge keeps a report's entry if it is newer than the one held. Urgent news is
// passed on if it was broadcast, or overtook its broadcast.
func (g *Gossip) merge(e *report, broadcast bool) {
	if g.admit(e) != nil {
		return
	}
	if e.name == g.name {
		g.outbid(e)
		return
	}
	held, known := g.peers[e.name]
	if !known {
		held = &peer{}
	}
	order := e.compareRun(&held.entry)
	if order < 0 || order == 0 && e.seq <= held.seq {
		return
	}
	if len(e.profile) == 0 && (order > 0 || e.profileSeq > held.seq) {
		g.unheard[e.identity] = e.addr
		return
	}
	next, metadata, err := e.complete(held)
	if err != nil {
		g.warnings.add(fmt.Sprintf("ignored metadata of node %q with impossible numbers", e.name))
		return
	}
	p := g.peer(e.name)
	was := p.entry
	p.entry, p.metadata, g.snapshot = next, metadata, nil
	delete(g.unheard, e.identity)
	g.inherit(metadata.lineage)
	g.judge(p, &was, e)
	if order > 0 || e.urgentSeq > was.seq {
		g.notify()
		if broadcast || was.generation > 0 {
			g.spreadEntry(p)
		}
	}
}

// complete returns the report's entry and metadata, with what is unchanged or left
// out taken from the peer, and nothing that points into the message.
func (e *report) complete(held *peer) (next entry, metadata Metadata, err error) {
	next, metadata = e.entry, held.metadata
	next.name, next.profile, next.status = e.name, held.profile, held.status
	if len(e.profile) > 0 && !bytes.Equal(e.profile, held.profile) {
		next.profile = bytes.Clone(e.profile)
		if err := metadata.readProfile(e.profile); err != nil {
			return next, metadata, err
		}
	}
	if held.status == nil || !bytes.Equal(e.status, held.status) {
		next.status = bytes.Clone(e.status)
		err = metadata.readStatus(e.status)
	}
	return next, metadata, err
}

// judge sets the state of a peer whose entry has just changed.
func (g *Gossip) judge(p *peer, was *entry, e *report) {
	newRun := was.run != p.run
	// What happened before a cold start says nothing of who will be back.
	if !p.unseen && (p.leaving && (newRun || !was.leaving) || newRun && e.state == Restarting) {
		p.awaited = time.Now().Add(e.grace)
	}
	if !newRun {
		g.restate(p)
		return
	}
	if was.addr != p.addr {
		p.path = path{}
	}
	// News of a run may outrun memberlist's. The sender's word holds until checked.
	g.setUp(p, g.listed[p.identity] || e.state == Alive && !p.forgotten)
}

// outbid raises this node's generation above another run of its name.
func (g *Gossip) outbid(e *report) {
	if e.run == g.self.run || e.compareRun(&g.self.entry) < 0 {
		return
	}
	// A run that bids back is alive, and the bidding would never end.
	if g.outbidden == e.run && g.listed[e.identity] {
		g.warnings.add(duplicateError(g.name, e.addr).Error())
		return
	}
	g.outbidden, g.self.generation = e.run, e.generation+1
	g.self.profileSeq = g.self.seq + 1
	g.publish(true)
}

// spreadEntry broadcasts a peer's entry, as far as it fits a packet. Those who
// get only a part ask the peer for the rest.
func (g *Gossip) spreadEntry(p *peer) {
	if message := g.entryMessage(p); len(message) <= maxPacket {
		g.broadcasts.add(broadcastKey{kindEntry, p.name}, message)
	}
}

func (g *Gossip) entryMessage(p *peer) []byte {
	w := g.header(kindEntry)
	if p.report(true).write(&w); len(w) > maxPacket {
		w = g.header(kindEntry)
		p.report(false).write(&w)
	}
	return w
}
