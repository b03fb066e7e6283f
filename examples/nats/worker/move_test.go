package worker

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

var (
	nodes    = []string{"a", "b", "c"}
	pipeline = []string{"source", "filter", "count", "sink"}
)

// layout holds each operator's host for each quarter of its work.
type layout map[string][4]string

func randomLayout(rng *rand.Rand) layout {
	l := layout{"source": {"a", "a", "a", "a"}, "sink": {"c", "c", "c", "c"}}
	for _, id := range []string{"filter", "count"} {
		var hosts [4]string
		for i := range hosts {
			hosts[i] = nodes[rng.IntN(len(nodes))]
		}
		l[id] = hosts
	}
	return l
}

func (l layout) hosts(id string) []string {
	quarters := l[id]
	return slices.DeleteFunc(slices.Clone(nodes), func(n string) bool { return !slices.Contains(quarters[:], n) })
}

func quarter(i int) []query.SlotRange {
	return []query.SlotRange{{i * query.Slots / 4, (i+1)*query.Slots/4 - 1}}
}

// move plays the agents' part.
type move struct {
	from, to layout
	epoch    uint64
}

// assignment returns a node's view of one stage of the pipeline, if it has any.
func (m move) assignment(phase api.Phase, stage int, node string) (api.Assignment, bool) {
	id := pipeline[stage]
	had, has := slices.Contains(m.from.hosts(id), node), slices.Contains(m.to.hosts(id), node)
	a := api.Assignment{ID: id, Epoch: m.epoch, Phase: phase}
	if phase != api.Run && id == "count" {
		a.Fetch, a.Release = handovers(m.to[id], m.from[id], node), handovers(m.from[id], m.to[id], node)
	}
	routes := m.to
	if phase == api.Prepare && had {
		routes = m.from
	}
	if phase == api.Switch && had && stage > 0 {
		a.Inputs = []api.Input{{ID: pipeline[stage-1], Nodes: m.from.hosts(pipeline[stage-1])}}
	}
	if stage+1 < len(pipeline) {
		out := api.Output{ID: pipeline[stage+1], Epoch: m.epoch}
		for i, host := range routes[out.ID] {
			if has || phase == api.Prepare { // a leaver gets no new routes
				out.Routes = append(out.Routes, api.Route{Peer: api.Peer{Node: host}, Slots: quarter(i)})
			}
		}
		for _, host := range m.from.hosts(out.ID) {
			if phase == api.Switch && had {
				out.Ended = append(out.Ended, api.Peer{Node: host})
			}
		}
		a.Outputs = []api.Output{out}
	}
	return a, has || (had && phase != api.Run)
}

// handovers lists the quarters that are node's in ours and another's in theirs.
func handovers(ours, theirs [4]string, node string) []api.Handover {
	var list []api.Handover
	for _, peer := range nodes {
		h := api.Handover{Peer: api.Peer{Node: peer}}
		for i := range ours {
			if ours[i] == node && theirs[i] == peer && peer != node {
				h.Slots = append(h.Slots, quarter(i)...)
			}
		}
		if h.Slots != nil {
			list = append(list, h)
		}
	}
	return list
}

// world runs workers without goroutines, and draws the order of all they do.
type world struct {
	rng     *rand.Rand
	now     time.Time
	workers map[string]*Worker
	// links holds the messages under way, by sender and receiver.
	links   [3][3][]Message
	cars    uint32
	closed  bool
	counted map[window]uint32
	repeats int
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1, 0), workers: map[string]*Worker{}, counted: map[window]uint32{}}
	for from, node := range nodes {
		w.workers[node] = &Worker{
			cfg: Config{Self: api.Peer{Node: node}, Source: w.source, Sink: w.sink, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))},
			publish: func(to api.Peer, m Message) error {
				link := &w.links[from][slices.Index(nodes, to.Node)]
				*link = append(*link, m)
				return nil
			},
		}
	}
	return w
}

func (w *world) source() []Event {
	if w.closed {
		return nil
	}
	w.cars++
	return []Event{{Road: [8]byte{byte(w.rng.IntN(8))}, Cars: 1}}
}

func (w *world) sink(counts []Event) {
	for _, e := range counts {
		if w.counted[window{e.Road, e.TimeMs}] > 0 {
			w.repeats++
		}
		w.counted[window{e.Road, e.TimeMs}] += e.Cars
	}
}

// step lets one node tick, or take one message.
func (w *world) step() {
	w.now = w.now.Add(time.Millisecond)
	from, to := w.rng.IntN(len(nodes)+1), w.rng.IntN(len(nodes))
	worker := w.workers[nodes[to]]
	if from == len(nodes) {
		if t := worker.tasks[pipeline[w.rng.IntN(len(pipeline))]]; t != nil {
			t.tick(w.now)
		}
	} else if link := &w.links[from][to]; len(*link) > 0 {
		m := (*link)[0]
		*link = (*link)[1:]
		worker.deliver(w.now, m)
	}
}

// play tells each node of a phase in its own time, and waits until all could confirm.
func (w *world) play(m move, phase api.Phase) error {
	for _, i := range w.rng.Perm(len(nodes)) {
		for range w.rng.IntN(100) {
			w.step()
		}
		var list []api.Assignment
		for stage, id := range pipeline {
			if a, assigned := m.assignment(phase, stage, nodes[i]); assigned {
				a.Config = fmt.Appendf(nil, `{"op": %q, "below_kmh": 80, "window_ms": 200}`, id)
				list = append(list, a)
			}
		}
		w.workers[nodes[i]].assign(w.now, list)
	}
	for _, node := range nodes {
		for _, id := range pipeline {
			t := w.workers[node].tasks[id]
			for steps := 0; t != nil && phase != api.Run && !t.finished(); steps++ {
				if w.step(); steps > 10000 {
					return fmt.Errorf("%s on %s never finishes %s at epoch %d", id, node, phase, m.epoch)
				}
			}
		}
	}
	return nil
}

func TestMovesCountEachEventOnceInAnyOrder(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(t, seed)
		m := move{to: randomLayout(w.rng), epoch: 1}
		err := w.play(m, api.Run)
		for range 5 {
			m = move{from: m.to, to: randomLayout(w.rng), epoch: m.epoch + 2}
			err = errors.Join(err, w.play(m, api.Prepare))
			if w.rng.IntN(4) == 0 { // rolled back
				m = move{to: m.from, epoch: m.epoch + 1}
			} else {
				err = errors.Join(err, w.play(m, api.Switch))
			}
			err = errors.Join(err, w.play(m, api.Run))
		}
		w.closed = true
		for range 3000 {
			w.step()
		}
		var counted uint32
		for _, cars := range w.counted {
			counted += cars
		}
		if err != nil || counted != w.cars || counted == 0 || w.repeats > 0 {
			t.Fatalf("seed %d: counted %d of %d cars, with %d windows twice; error %v", seed, counted, w.cars, w.repeats, err)
		}
	}
}

func TestStaleStateIsFenced(t *testing.T) {
	c := &counter{open: map[window]Event{}}
	task := &task{op: c, Assignment: api.Assignment{SlotEpochs: []api.SlotEpoch{{Slots: query.SlotRange{0, query.Slots - 1}, Epoch: 7}}}}
	task.restore(Message{Epoch: 6, Events: []Event{{Cars: 100}}})
	task.restore(Message{Epoch: 7, Events: []Event{{Cars: 3}}})
	if got := c.open[window{}].Cars; got != 3 {
		t.Errorf("the window has %d cars, want 3", got)
	}
}
