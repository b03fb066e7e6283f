package gossip

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/node/internal/gossip/wire"
	"github.com/settle/settle/query"
)

const (
	// maxMetadataPart bounds each half of the metadata, which every node stores and passes on.
	maxMetadataPart = 64 << 10
	// maxAmount keeps sums and squares of the metadata's numbers finite.
	maxAmount = 1e30
	// roundingError is the negative amount that rounding may leave of a released grant.
	roundingError = -1e-3
)

// Metadata is what a node says of itself. Its maps are shared: do not change them.
type Metadata struct {
	// Node has no name here; [Member.Node] adds it.
	query.Node
	EngineAddr string
	// Level says which features the agent understands; it is 0 for the first release.
	Level int
	// lineage is gossip's own part of the metadata, and nil from the first release.
	lineage *lineage

	Committed  query.Usage
	Overloaded bool
	LoadStale  bool
	// DiskFailing says that the node cannot store anything, so it should own nothing.
	DiskFailing bool
	// Engine is an api.EngineState, or empty from the first release.
	Engine string
	// Unreached names the endpoints to which its latest connect failed, sorted.
	Unreached []string
}

// Node returns a member as the planner knows nodes.
func (m Member) Node() query.Node {
	n := m.Metadata.Node
	n.Name, n.Site = m.Name, cmp.Or(n.Site, m.Name)
	return n
}

// The levels, each with what it adds.
const (
	LevelCoordinators = 1 // queries that name an engine
	LevelEvents       = 1 // deaths in the history
	LevelNetwork      = 2 // sites, links, ports, jitter, max_delay and endpoints
	LevelJoint        = 2 // moves that are planned together, priorities, and placements by period
	// Level is that of this build.
	Level = LevelNetwork
)

// encode returns the metadata's two halves: the profile, which rarely changes and so
// is rarely sent, and the status. New fields go at the end of a half, where older
// agents pass them on unread.
func (c Metadata) encode() (profile, status []byte) {
	var p, s wire.Writer
	p.Text(c.EngineAddr)
	writeResources(&p, c.Capacity)
	p.Float64(c.Headroom)
	p.Float64(c.Price)
	writeMap(&p, c.Labels, (*wire.Writer).Text)
	p.Count(c.Level)
	cmp.Or(c.lineage, &lineage{}).write(&p)
	p.Text(c.Site)

	writeResources(&s, c.Load)
	writeMap(&s, c.Committed, writeResources)
	s.Bool(c.Overloaded)
	s.Bool(c.LoadStale)
	s.Bool(c.DiskFailing)
	s.Text(c.Engine)
	s.Count(len(c.Unreached))
	for _, name := range c.Unreached {
		s.Text(name)
	}
	return p, s
}

func (c *Metadata) readProfile(data []byte) error {
	r := wire.NewReader(data)
	c.EngineAddr = readText(r)
	c.Capacity = readResources(r)
	c.Headroom = readAmount(r)
	c.Price = readAmount(r)
	c.Labels = readMap(r, readText)
	if c.Level = 0; r.More() {
		c.Level = r.Count(math.MaxInt32)
	}
	if c.lineage = nil; r.More() {
		c.lineage = readLineage(r)
	}
	if c.Site = ""; r.More() {
		c.Site = readText(r)
	}
	r.Require(c.Headroom <= 1 && len(data) <= maxMetadataPart)
	return r.Err()
}

func (c *Metadata) readStatus(data []byte) error {
	r := wire.NewReader(data)
	c.Load = readResources(r)
	c.Committed = readMap(r, readResources)
	c.Overloaded = r.Bool()
	c.LoadStale = r.Bool()
	c.DiskFailing = r.Bool()
	if c.Engine = ""; r.More() {
		c.Engine = readText(r)
	}
	if c.Unreached = nil; r.More() {
		for n := r.Count(maxMetadataPart); n > 0 && r.Err() == nil; n-- {
			c.Unreached = append(c.Unreached, readText(r))
		}
	}
	r.Require(len(data) <= maxMetadataPart)
	return r.Err()
}

// decodeMetadata reads both halves, and refuses what no node could truly say.
func decodeMetadata(profile, status []byte) (Metadata, error) {
	var c Metadata
	if c.readProfile(profile) != nil || c.readStatus(status) != nil {
		return Metadata{}, fmt.Errorf("capacity, price and load must be finite and not negative, headroom from 0 to 1, and labels under %d kB in all", maxMetadataPart>>10)
	}
	return c, nil
}

func writeResources(w *wire.Writer, resources query.Resources) {
	writeMap(w, resources, (*wire.Writer).Float64)
}

func readResources(r *wire.Reader) query.Resources { return readMap(r, readAmount) }

func readText(r *wire.Reader) string { return r.Text(maxMetadataPart) }

func readAmount(r *wire.Reader) float64 {
	v := r.Float64()
	r.Require(v >= roundingError && v <= maxAmount) // False for NaN.
	return max(v, 0)
}

// writeMap sorts the keys, so that equal maps give equal bytes.
func writeMap[V any](w *wire.Writer, m map[string]V, write func(*wire.Writer, V)) {
	w.Count(len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		w.Text(key)
		write(w, m[key])
	}
}

func readMap[V any](r *wire.Reader, read func(*wire.Reader) V) map[string]V {
	n := r.Count(maxMetadataPart)
	if n == 0 {
		return nil
	}
	m := map[string]V{}
	for ; n > 0 && r.Err() == nil; n-- {
		key := readText(r)
		m[key] = read(r)
	}
	return m
}
