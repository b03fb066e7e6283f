package node

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// converges waits until all running agents agree, and their engines run just that.
func (s *sim) converges() {
	s.Helper()
	var fault error
	defer func() {
		if fault != nil {
			s.Log(fault)
		}
	}()
	s.meet()
	time.Sleep(3 * time.Second)
	s.within(3*time.Minute, "the cluster converges", func() bool { fault = s.divergence(); return fault == nil })
}

func (s *sim) divergence() error {
	running := s.running()
	entries := s.agent(running[0]).catalog.Entries()
	same := func(a, b catalog.Entry) bool {
		return a.Name == b.Name && a.Intent == b.Intent && a.Version == b.Version
	}
	runs := map[string]map[string]api.Assignment{} // by ID and node
	for _, node := range running {
		if !slices.EqualFunc(entries, s.agent(node).catalog.Entries(), same) {
			return fmt.Errorf("%s and %s hold different ledgers", running[0], node)
		}
		for _, a := range s.assignments(node) {
			if runs[a.ID] == nil {
				runs[a.ID] = map[string]api.Assignment{}
			}
			runs[a.ID][node] = a
		}
	}
	wanted := map[string]bool{}
	for _, e := range entries {
		if e.Moving() || (e.Spec != nil && !e.Realised() && len(e.Reasons()) == 0) {
			return fmt.Errorf("%s is not at rest", e.Name)
		}
		d := e.Live().Current
		for _, op := range d.Placed().Operators {
			wanted[d.IDs[op.Name]] = true
			if err := runsWhole(op, runs[d.IDs[op.Name]]); err != nil && s.query(e.Name).State == api.Placed {
				return fmt.Errorf("%s/%s: %w", e.Name, op.Name, err)
			}
		}
	}
	for id := range runs {
		if !wanted[id] {
			return fmt.Errorf("%s runs in no query", id)
		}
	}
	return nil
}

// runsWhole checks that the assignments of an operator are its placement, that they
// add up to 1, and that each slot is on one node.
func runsWhole(op query.PlacedOperator, byNode map[string]api.Assignment) error {
	var total float64
	var holders [query.Slots]int
	for node, a := range byNode {
		if math.Abs(a.Share-op.Shares[node]) > 1e-6 || a.Phase != api.Run {
			return fmt.Errorf("%s runs %v in %s, not %v", node, a.Share, a.Phase, op.Shares[node])
		}
		total += a.Share
		for _, r := range a.Slots {
			for slot := r[0]; slot <= r[1]; slot++ {
				holders[slot]++
			}
		}
	}
	if math.Abs(total-1) > 1e-6 {
		return fmt.Errorf("the shares add up to %v", total)
	}
	if len(op.Slots) > 0 && (slices.Min(holders[:]) != 1 || slices.Max(holders[:]) != 1) {
		return fmt.Errorf("slots are on %d to %d nodes", slices.Min(holders[:]), slices.Max(holders[:]))
	}
	return nil
}

// chaos throws seeded faults and writes at a cluster, and watches the promises.
type chaos struct {
	*sim
	rand   *rand.Rand
	writes sync.WaitGroup

	mu sync.Mutex
	// issued holds every write by query, with nil for a delete, and acknowledged the
	// latest version that a client was told of.
	issued       map[string][]*query.Query
	acknowledged map[string]ledger.Version
	// granted is each node's CPU at the last look, and free what it had free at the
	// last two.
	granted map[string]float64
	free    map[string][]float64
	// whole keeps the network in one piece, as the promise on bandwidth needs.
	whole bool
}

func (c *chaos) anyNode() string { return c.names[c.rand.IntN(len(c.names))] }

func (c *chaos) anyQuery(name string) *query.Query {
	work := []string{
		"demand: {cpu: %.2f}", "distribution: free, demand: {cpu: %.2f}", "distribution: keyed, key: k, state: 1MB, demand: {cpu: %.2f}",
	}[c.rand.IntN(3)]
	q := pipeline(name, c.anyNode(), c.anyNode(), fmt.Sprintf(work, 0.5+3*c.rand.Float64()))
	switch c.rand.IntN(4) {
	case 0:
		q.OnPartition = query.Replace
	case 1: // shared with all others of this case
		q = pipeline(name, c.names[0], c.anyNode(), "distribution: keyed, key: k, demand: {cpu: 2}, signature: work")
		q.Operators[0].Signature = "in"
	}
	q.Priority = c.rand.IntN(3) - 1
	return &q
}

// write submits or deletes in the background, and checks what the answer claims.
func (c *chaos) write(node, name string, spec *query.Query) {
	c.mu.Lock()
	c.issued[name] = append(c.issued[name], spec)
	c.mu.Unlock()
	agent := c.agent(node)
	if agent == nil {
		return
	}
	before := agent.catalog.Entry(name).Intent
	c.writes.Go(func() {
		var answer api.Query
		var err error
		if spec == nil {
			answer, err = c.client(node).Remove(c.ctx, name)
		} else {
			answer, err = c.client(node).Submit(c.ctx, *spec)
		}
		if err != nil {
			return
		}
		// Whatever it wrote came after what the agent held.
		least := ledger.Version{Counter: before.Counter + 1, Writer: node}
		c.mu.Lock()
		defer c.mu.Unlock()
		if least.Compare(c.acknowledged[name]) > 0 {
			c.acknowledged[name] = least
		}
		holders := len(c.names) - len(c.running()) // a store that is closed cannot be looked at
		for _, other := range c.names {
			if a := c.agent(other); a != nil && a.catalog.Entry(name).Intent.Compare(least) >= 0 {
				holders++
			}
		}
		if answer.Copies < 1 || holders < answer.Copies {
			c.Errorf("%s said that %d nodes hold %s, but %d do", node, answer.Copies, name, holders)
		}
	})
}

// watchGrants fails if a node's promises grow beyond what it has free.
func (c *chaos) watchGrants() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range c.names {
		agent := c.agent(node)
		if agent == nil {
			continue
		}
		metadata := agent.host.Metadata()
		free := metadata.Capacity[query.CPU] * (1 - metadata.Load[query.CPU] - metadata.Headroom)
		c.free[node] = append(c.free[node][max(0, len(c.free[node])-1):], free)
		granted := metadata.Committed.Peak()[query.CPU]
		if granted > c.granted[node]+1e-5 && granted > slices.Max(c.free[node])+1e-5 {
			c.Errorf("%s went from %v to %v cores, with %v free", node, c.granted[node], granted, c.free[node])
		}
		c.granted[node] = granted
	}
}

// uplinkMB is that of each of two sites. It takes two of the pipelines' large streams.
const uplinkMB = 23

// watchUplinks fails if the latest placements that any agent holds overbook an uplink.
func (c *chaos) watchUplinks() {
	latest := map[string]catalog.Entry{}
	for _, node := range c.names {
		if agent := c.agent(node); agent != nil {
			for name := range 6 {
				if e := agent.catalog.Entry(fmt.Sprint("q", name)); e.Version.Compare(latest[e.Name].Version) > 0 || (e.Version == latest[e.Name].Version && e.Live().Current == nil) {
					latest[e.Name] = e
				}
			}
		}
	}
	sent := map[string]float64{}
	for _, e := range latest {
		d := e.Live().Current
		for _, stream := range d.Placed().Streams {
			for _, flow := range stream.Flows {
				if to, _ := d.Find(d.IDs[stream.To]); to.Reuses == "" && c.nodes[flow.From].Site != c.nodes[flow.To].Site {
					sent[c.nodes[flow.From].Site] += flow.Share * stream.Rate / megabyte
				}
			}
		}
	}
	for site, mb := range sent {
		if query.Exceeds(mb, uplinkMB) {
			c.Errorf("%v MB/s leave %s", mb, site)
		}
	}
}

func (c *chaos) step() {
	node := c.anyNode()
	up := c.agent(node) != nil
	switch roll := c.rand.IntN(22); {
	case !up:
		c.restart(node)
	case roll < 8:
		name := fmt.Sprint("q", c.rand.IntN(6))
		for range 1 + c.rand.IntN(2) { // sometimes two at once
			spec := c.anyQuery(name)
			if c.rand.IntN(4) == 0 {
				spec = nil
			}
			c.write(c.anyNode(), name, spec)
		}
	case roll < 12:
		c.watchGrants()
		c.load(node, c.rand.Float64())
		c.watchGrants()
	case roll < 14:
		c.kill(node)
	case roll < 15:
		c.shutDown(node)
	case roll < 17 && c.whole:
	case roll < 16:
		c.net.Cut(node, c.anyNode())
	case roll < 17:
		c.net.Partition(node, c.anyNode(), c.anyNode())
	case roll < 18:
		c.nodes[node].diskFull.Store(true)
		time.Sleep(2 * time.Second)
		c.nodes[node].diskFull.Store(false)
	case roll < 20:
		client := c.client(node)
		c.writes.Go(func() { _, _ = client.Rebalance(c.ctx, api.RebalanceOptions{}) })
	default:
		c.net.Heal()
	}
	time.Sleep(time.Duration(c.rand.ExpFloat64() * float64(3*time.Second)))
}

func (c *chaos) restart(node string) {
	c.nodes[node].skew = time.Duration(c.rand.NormFloat64() * float64(24*time.Hour))
	if c.rand.IntN(2) == 0 {
		c.start(node)
	} else {
		c.check(c.startOn(node, c.net.Attach(node)))
	}
}

func TestPromises(t *testing.T) {
	for seed := range seeds(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { simulate(t, seed, func(s *sim) { runChaos(s, seed) }) })
	}
}

func runChaos(s *sim, seed uint64) {
	c := &chaos{
		sim: s, rand: rand.New(rand.NewPCG(seed, 0)),
		issued: map[string][]*query.Query{}, acknowledged: map[string]ledger.Version{},
		granted: map[string]float64{}, free: map[string][]float64{}, whole: seed%3 == 2,
	}
	at := map[string]float64{}
	for i := range 4 + c.rand.IntN(5) {
		at[fmt.Sprint("n", i)] = 150 * c.rand.Float64()
	}
	s.line(at, price(1), func(n *simNode) {
		n.Headroom, n.skew = 0.15, time.Duration(c.rand.NormFloat64()*float64(time.Hour))
		n.Site = map[bool]string{true: "west", false: "east"}[at[n.Name] < 75]
		n.Topology.Sites = map[string]query.Site{"west": {Uplink: new(uplinkMB * megabyte)}, "east": {Uplink: new(uplinkMB * megabyte)}}
	})
	s.net.SetJitter(0.2)
	s.net.SetLoss(0.05 * c.rand.Float64())
	if seed%2 == 1 {
		s.attachEngines()
	}
	s.every(100*time.Millisecond, c.watchGrants)
	if c.whole {
		s.every(100*time.Millisecond, c.watchUplinks)
	}
	for range 80 {
		c.step()
	}
	if c.rand.IntN(2) == 0 {
		s.kill(s.names...)
	}
	c.writes.Wait()
	s.net.Heal()
	s.net.SetLoss(0)
	for _, node := range s.names {
		if s.agent(node) == nil {
			c.restart(node)
		}
	}
	s.converges()

	for _, name := range slices.Sorted(maps.Keys(c.issued)) {
		e := s.agent(s.names[0]).catalog.Entry(name)
		if e.Intent.Compare(c.acknowledged[name]) < 0 {
			s.Errorf("%s is at %v, before the acknowledged %v", name, e.Intent, c.acknowledged[name])
		}
		if e.Intent.Counter > 0 && !slices.ContainsFunc(c.issued[name], func(spec *query.Query) bool { return reflect.DeepEqual(spec, e.Spec) }) {
			s.Errorf("%s is %+v, which nobody wrote", name, e.Spec)
		}
	}
}
