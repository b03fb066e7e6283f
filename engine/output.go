package engine

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"time"

	"github.com/settle/settle/api"
)

// output is a stream with the routes in use, which in a switch may be the old ones.
type output struct {
	api.Output
	router *api.Router
	// since is the epoch that its events carry. It stays when the query's rises without
	// a move, so that they do not wait for a reader whose agent is away.
	since   uint64
	batches []batch // by route
}

type batch struct {
	events [][]byte
	bytes  int
}

// keepsOldRoutes reports whether the streams into a query must not switch yet. A shared
// operator feeds several, each with moves of its own.
func (t *task) keepsOldRoutes(query string) bool {
	if query == t.Query {
		return t.awaitsMarks()
	}
	return t.awaitsChangeover(query)
}

// route takes the assignment's routes, as far as it may.
func (t *task) route() {
	var next []*output
	for _, old := range t.outputs {
		if t.keepsOldRoutes(old.Query) {
			next = append(next, old)
		}
	}
	for _, out := range t.Outputs {
		same := func(o *output) bool { return o.ID == out.ID }
		if len(out.Routes) == 0 || t.keepsOldRoutes(out.Query) || slices.ContainsFunc(next, same) {
			continue
		}
		if i := slices.IndexFunc(t.outputs, same); i >= 0 && t.outputs[i].serves(out) {
			next = append(next, t.outputs[i])
		} else if router, err := api.NewRouter(out); !t.engine.failed("route from "+t.ID, err) {
			next = append(next, &output{out, router, out.Epoch, make([]batch, len(out.Routes))})
		}
	}
	if !slices.Equal(next, t.outputs) {
		t.flush()
		t.outputs = next
	}
}

// serves reports whether the output needs no change to be out.
func (o *output) serves(out api.Output) bool {
	return o.Query == out.Query && o.Key == out.Key && reflect.DeepEqual(o.Routes, out.Routes) &&
		(o.since == out.Epoch || o.since < out.Epoch && len(out.Ended) == 0)
}

// sendMarks ends the old routes that are no longer in use.
func (t *task) sendMarks() {
	for _, c := range t.Changeovers {
		for _, reader := range c.Readers {
			if !t.awaitsChangeover(c.Query) {
				t.say(reader, move{c.Query, c.Epoch}, Message{Kind: kindChangeover})
			}
		}
	}
	for _, out := range t.Outputs {
		for _, peer := range out.Ended {
			if !t.keepsOldRoutes(out.Query) {
				t.say(api.Reader{ID: out.ID, Peer: peer}, move{out.Query, out.Epoch}, Message{Kind: Mark})
			}
		}
	}
	for _, reader := range t.unechoed {
		t.say(reader, t.move(), Message{Kind: kindProbe, ReplyTo: t.engine.cfg.Addr})
	}
}

func (t *task) emit(event []byte) {
	if t.muted {
		return
	}
	t.emitted += len(event)
	event = bytes.Clone(event)
	size := len(event) + binary.MaxVarintLen32
	for _, out := range t.outputs {
		var key []byte
		if out.Key != "" {
			key = t.engine.cfg.Key(event, out.Key)
		}
		route := out.router.Pick(key)
		b := &out.batches[route]
		if b.bytes+size > t.engine.cfg.MaxMessage {
			t.sendBatch(out, route)
		}
		b.events, b.bytes = append(b.events, event), b.bytes+size
	}
}

// flush sends what has been emitted.
func (t *task) flush() {
	if t.emitted > 0 {
		t.meter.add(time.Now(), t.emitted)
		t.emitted = 0
	}
	for _, out := range t.outputs {
		for route := range out.batches {
			t.sendBatch(out, route)
		}
	}
}

func (t *task) sendBatch(out *output, route int) {
	events, to := out.batches[route].events, out.Routes[route].Peer
	switch out.batches[route] = (batch{}); {
	case len(events) == 0:
	case !to.Endpoint:
		t.send(api.Reader{ID: out.ID, Peer: to}, move{out.Query, out.since}, Message{Kind: Events, Parts: events})
	case t.engine.cfg.Write == nil:
		t.engine.dropped(out.ID, "it is pinned to an endpoint, and the engine's Config has no Write")
	default:
		t.engine.failed("write to "+to.Node, t.engine.cfg.Write(to, out.To, events))
	}
}
