package gossip

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// maxName bounds the names of nodes, clusters and methods, so that headers fit a packet.
	maxName = 255
	// maxGrace keeps a node that never returns from being awaited for ever.
	maxGrace = 24 * time.Hour
	// maxGeneration leaves room to outbid any generation that a peer claims.
	maxGeneration = 1 << 62
)

// identity names one run of a node. memberlist sees each run as a member of its
// own, so a restart never conflicts with what is left of the run before it.
type identity struct {
	name string
	run  uint64 // drawn at random
}

// entry is one version of what a node says of itself. Only that node makes new ones.
type entry struct {
	identity
	// generation orders the runs of a node without a clock. A run starts above the
	// saved one, and outbids any higher one that it hears of. It is 0 where the node
	// has yet to be heard.
	generation uint64
	// seq orders the entries of a generation. profileSeq and urgentSeq are its values
	// at the latest change of the profile, and the latest urgent change.
	seq, profileSeq, urgentSeq uint64

	addr     netip.AddrPort
	position position
	leaving  bool
	// profile and status are the encoded metadata. profile is left out of an entry sent
	// to a peer that should have it.
	profile, status []byte
}

// compareRun orders entries by the run that made them.
func (e *entry) compareRun(other *entry) int {
	return cmp.Or(cmp.Compare(e.generation, other.generation), cmp.Compare(e.run, other.run))
}

// report is an entry as passed on, with the sender's view of that node.
type report struct {
	entry
	state State
	// grace is how much longer the sender waits for a restarting node.
	grace time.Duration
}

func (e *report) write(w *wire.Writer) {
	w.Text(e.name)
	w.Fixed64(e.run)
	w.Uint(e.generation)
	w.Uint(e.seq)
	w.Uint(e.profileSeq)
	w.Uint(e.urgentSeq)
	writeAddr(w, e.addr)
	e.position.write(w)
	w.Bool(e.leaving)
	w.Bytes(e.profile)
	w.Bytes(e.status)
	w.Count(int(e.state))
	writeDuration(w, e.grace)
}

// readReport leaves the metadata encoded, since most reports are old news.
func readReport(r *wire.Reader) report {
	var e report
	e.name = r.Text(maxName)
	e.run = r.Fixed64()
	e.generation = r.Uint()
	e.seq = r.Uint()
	e.profileSeq = r.Uint()
	e.urgentSeq = r.Uint()
	e.addr = readAddr(r)
	e.position = readPosition(r)
	e.leaving = r.Bool()
	e.profile = r.Bytes(maxMetadataPart)
	e.status = r.Bytes(maxMetadataPart)
	e.state = State(r.Count(int(Dead)))
	e.grace = readDuration(r, maxGrace)
	r.Require(e.name != "" && e.generation > 0 && e.generation < maxGeneration)
	return e
}

func writeAddr(w *wire.Writer, addr netip.AddrPort) {
	w.Bytes(addr.Addr().AsSlice())
	w.Uint(uint64(addr.Port()))
}

func readAddr(r *wire.Reader) netip.AddrPort {
	ip, ok := netip.AddrFromSlice(r.Bytes(16))
	r.Require(ok)
	return netip.AddrPortFrom(ip, uint16(r.Uint()&0xffff))
}

func writeDuration(w *wire.Writer, d time.Duration) { w.Count(int(d.Milliseconds())) }

func readDuration(r *wire.Reader, limit time.Duration) time.Duration {
	return time.Duration(r.Count(int(limit.Milliseconds()))) * time.Millisecond
}
