// Package catalog gives the ledger's registers their meaning: what users asked
// for, where it is placed, and the marks that operators put on nodes and queries.
package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// A register's key is one of these, a slash and a name.
const (
	intentKind      = "intent"       // by query, written by the API
	placementKind   = "placement"    // by query, written by owners
	supersededKind  = "superseded"   // by query, written by whoever sees two writes collide
	pauseKind       = "pause"        // by query, or by "" for the cluster
	markKind        = "node"         // by node
	spacesKind      = "spaces"       // by node, written by that node
	topologyKind    = "topology"     // by node, likewise
	endpointKind    = "endpoint"     // by endpoint, written by the API
	engineKind      = "engine"       // by engine, written by the API for its coordinator
	confirmedKind   = "confirmed"    // by query, likewise
	trafficKind     = "traffic"      // by query, written by owners
	queryEventsKind = "query-events" // by query, likewise
	requestsKind    = "requests"     // by node and then by query, or "" for the cluster; written by that node
	nodeEventsKind  = "node-events"  // by node, written by one that sees it die or return
)

func key(kind, name string) string { return kind + "/" + name }

// Mark is what operators have said about a node.
type Mark struct {
	Draining  bool `json:"draining,omitempty"`
	Forgotten bool `json:"forgotten,omitempty"`
}

// Catalog holds the decoded registers. It is safe for concurrent use.
type Catalog struct {
	mu sync.RWMutex
	registers
}

type registers struct {
	entries map[string]Entry
	listed  []string // what Entries returns, sorted
	// holders lists, for each operator ID, the queries whose live placement has it.
	holders map[string][]string
	moving  map[string]bool // by query
	tenants map[string]int  // by node
	// idle counts those of a node's tenants that hold no share of it in a period.
	idle    map[[2]string]int
	marks   map[string]Mark
	offers  map[string]map[string]query.Objective
	engines map[string][]string // each one's nodes, sorted
	paused  bool

	topologies map[string]topologyOffer // by node
	topology   chosenTopology
	endpoints  map[string]Endpoint

	nodeEvents map[string][]api.Decision
	requests   map[string][]api.Decision // by the register's name
	movesEnded int
}

// New returns an empty catalog.
func New() *Catalog {
	return &Catalog{registers: registers{
		entries: map[string]Entry{},
		holders: map[string][]string{},
		moving:  map[string]bool{},
		tenants: map[string]int{},
		idle:    map[[2]string]int{},
		marks:   map[string]Mark{},
		offers:  map[string]map[string]query.Objective{},
		engines: map[string][]string{},

		topologies: map[string]topologyOffer{},
		endpoints:  map[string]Endpoint{},
		nodeEvents: map[string][]api.Decision{},
		requests:   map[string][]api.Decision{},
	}}
}

// Apply takes in a register. It returns the queries that this affects, or none
// for a register that concerns the whole cluster.
func (c *Catalog) Apply(r ledger.Record) (queries []string, err error) {
	kind, name, _ := strings.Cut(r.Key, "/")
	switch {
	case kind == intentKind:
		return update(c, name, r, func(e *Entry, v intent) error {
			if e.Spec, e.Intent, e.deleted = v.Spec, r.Version, v.Deleted; v.Spec == nil {
				e.deleted = r.Version
			} else {
				e.Spec.Operators = slices.Clone(e.Spec.Operators) // see compact
			}
			e.Digest, e.Team, e.Submitter = Digest(v.Spec), v.Team, cmp.Or(v.Via, r.Version.Writer)
			return nil
		})
	case kind == placementKind:
		return update(c, name, r, func(e *Entry, v Placement) error { return e.setPlacement(v, r.Version) })
	case kind == supersededKind:
		return update(c, name, r, func(e *Entry, v []api.Decision) error { e.superseded = v; return nil })
	case kind == trafficKind:
		return update(c, name, r, func(e *Entry, v measurement) error { e.measured = v; return nil })
	case kind == queryEventsKind:
		return update(c, name, r, func(e *Entry, v []api.Decision) error { e.events = v; return nil })
	case kind == nodeEventsKind:
		return nil, decode(c, r, func(v []api.Decision) error { c.nodeEvents[name] = v; return nil })
	case kind == requestsKind:
		// Naming the query spares all others a review.
		_, subject, _ := strings.Cut(name, "/")
		if subject != "" {
			queries = []string{subject}
		}
		return queries, decode(c, r, func(v []api.Decision) error { c.requests[name] = v; return nil })
	case kind == pauseKind && name != "":
		return update(c, name, r, func(e *Entry, v bool) error { e.Paused = v; return nil })
	case kind == pauseKind:
		return nil, decode(c, r, func(v bool) error { c.paused = v; return nil })
	case kind == markKind:
		return nil, decode(c, r, func(v Mark) error { c.marks[name] = v; c.chooseTopology(); return nil })
	case kind == topologyKind:
		return nil, decode(c, r, func(v topologyOffer) error { c.topologies[name] = v; c.chooseTopology(); return nil })
	case kind == endpointKind:
		return nil, decode(c, r, func(v Endpoint) error { c.setEndpoint(name, v); return nil })
	case kind == confirmedKind:
		return update(c, name, r, func(e *Entry, v api.QueryConfirmation) error { e.confirmed = v; return nil })
	case kind == engineKind:
		return nil, decode(c, r, func(v api.Engine) error { c.engines[name] = slices.Sorted(slices.Values(v.Nodes)); return nil })
	case kind == spacesKind:
		return nil, decode(c, r, func(v map[string]query.Objective) error { c.offers[name] = v; return nil })
	}
	return nil, nil // a later release's register, which the ledger still passes on
}

// Digest returns a number that is the same for equal specs.
func Digest(spec *query.Query) uint64 {
	text, _ := encode(spec) // a spec that has been read can be written
	return xxhash.Sum64(text)
}

// decode calls set with r's value and the lock held.
func decode[V any](c *Catalog, r ledger.Record, set func(V) error) error {
	var value V
	err := json.Unmarshal(r.Value, &value)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		err = set(value)
	}
	if err != nil {
		return fmt.Errorf("register %s, written by %s, is unreadable: %w", r.Key, r.Version.Writer, err)
	}
	return nil
}

func update[V any](c *Catalog, name string, r ledger.Record, set func(*Entry, V) error) (affected []string, err error) {
	err = decode(c, r, func(value V) error {
		before := c.entries[name]
		after := before
		after.Name = name
		if err := set(&after, value); err != nil {
			return err
		}
		c.entries[name] = after
		if i, listed := slices.BinarySearch(c.listed, name); listed && after.Spec == nil && after.Stored.Current == nil {
			c.listed = slices.Delete(c.listed, i, i+1)
		} else if !listed && (after.Spec != nil || after.Stored.Current != nil) {
			c.listed = slices.Insert(c.listed, i, name)
		}
		if delete(c.moving, name); after.Moving() {
			c.moving[name] = true
		} else if before.Moving() {
			c.movesEnded++
		}
		c.recount(before, after)
		affected = c.reindex(before, after)
		return nil
	})
	return affected, err
}

func (e *Entry) setPlacement(p Placement, version ledger.Version) error {
	if p.Previous != nil && p.Current == nil {
		return errors.New("a move leads nowhere")
	}
	for _, d := range p.Deployments() {
		if len(d.Plan.Queries) != 1 {
			return errors.New("a plan must hold one query")
		}
		d.compact(e.Spec)
	}
	now := time.Now()
	if p.Epoch != e.Stored.Epoch && len(Changes(e.Name, e.Stored.Current.Placed(), p.Current.Placed())) > 0 {
		e.MovedSince = now
	}
	if p.Epoch != e.Stored.Epoch {
		e.EpochSince = now
	}
	if p.Epoch != e.Stored.Epoch || p.Phase != e.Stored.Phase {
		e.PhaseSince = now
	}
	e.Stored, e.Version, e.HostsAtRest = p, version, cmp.Or(p.Previous, p.Current).Hosts()
	return nil
}

// Read calls read with a catalog that stands still, for an answer that takes several
// look-ups. Meanwhile read must use no other catalog, and no register is applied.
func (c *Catalog) Read(read func(*Catalog)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	read(&Catalog{registers: c.registers})
}

// Entry returns a query's entry, which for an unknown name is Removed.
func (c *Catalog) Entry(name string) Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entry := c.entries[name]
	entry.Name = name
	return entry
}

// Entries returns, by name, all but the removed queries that are cleared away.
func (c *Catalog) Entries() []Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entries := make([]Entry, len(c.listed))
	for i, name := range c.listed {
		entries[i] = c.entries[name]
	}
	return entries
}

// Len returns the number of queries.
func (c *Catalog) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	n := 0
	for _, e := range c.entries {
		if e.Spec != nil {
			n++
		}
	}
	return n
}

// Moving returns the set of queries that have a move under way.
func (c *Catalog) Moving() map[string]bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.moving)
}

// Marks returns the marks on nodes, by name.
func (c *Catalog) Marks() map[string]Mark {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.marks)
}

// Paused reports whether optional moves are paused for the whole cluster.
func (c *Catalog) Paused() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paused
}

// History returns up to limit decisions and events, newest first, on one query or,
// with an empty name, on all queries and nodes.
func (c *Catalog) History(name string, limit int) []api.Decision {
	decisions := []api.Decision{}
	c.mu.RLock()
	for _, e := range c.entries {
		if name == "" || name == e.Name {
			decisions = append(decisions, slices.Concat(e.Stored.History, e.superseded, e.events)...)
		}
	}
	if name == "" {
		for _, events := range c.nodeEvents {
			decisions = append(decisions, events...)
		}
	}
	for _, requests := range c.requests {
		if len(requests) > 0 && (name == "" || name == requests[0].Query) {
			decisions = append(decisions, requests...)
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(decisions, func(a, b api.Decision) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Query+a.Node, b.Query+b.Node), cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(a.Action, b.Action))
	})
	return decisions[:min(limit, len(decisions))]
}
