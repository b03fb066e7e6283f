package gossip

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node/internal/gossip/wire"
)

type echo struct {
	Data []byte
	RTTs map[string]float64
}

func TestCall(t *testing.T) {
	simulate(t, 1, wan, func(c *cluster) {
		server, err := New(Config{Name: "server", Transport: c.net.Attach("server"), Seeds: []string{c.nodes[0].Addr()}})
		if err != nil {
			c.Fatal(err)
		}
		var runs atomic.Int64
		Handle(server, "echo", func(_ context.Context, _ string, e echo) (echo, error) {
			runs.Add(1)
			return e, nil
		})
		if err := server.Start(); err != nil {
			c.Fatal(err)
		}
		defer server.Shutdown()
		time.Sleep(time.Second)
		call := func(from *Gossip, size int) time.Duration {
			sent := echo{make([]byte, size), map[string]float64{"cut": math.Inf(1)}}
			_, _ = rand.Read(sent.Data)
			start, before := time.Now(), runs.Load()
			ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
			defer cancel()
			got, err := Call[echo, echo](ctx, from, "server", "echo", sent)
			if err != nil || !bytes.Equal(got.Data, sent.Data) || !math.IsInf(got.RTTs["cut"], 1) || runs.Load() != before+1 {
				c.Fatalf("%d bytes: error %v, %d bytes back, %d runs", size, err, len(got.Data), runs.Load()-before)
			}
			return time.Since(start)
		}
		if self, small, medium := call(server, 10), call(c.nodes[0], 10), call(c.nodes[0], 10_000); self != 0 || small != wan || medium != wan {
			c.Errorf("calls took %v, %v and %v; want nothing and one RTT", self, small, medium)
		}
		c.net.SetLoss(0.2)
		for range 10 {
			for _, size := range []int{10, 10_000, 100_000} {
				call(c.nodes[0], size)
			}
		}
		c.net.SetLoss(0)
		_, err = Call[echo, echo](c.Context(), c.nodes[0], "server", "other", echo{})
		if _, remote := errors.AsType[*RemoteError](err); !remote {
			c.Errorf("unknown method: %v", err)
		}
		server.Shutdown()
		if _, err = Call[echo, echo](c.Context(), c.nodes[0], "server", "echo", echo{}); !errors.Is(err, ErrNoAnswer) {
			c.Errorf("dead node: %v", err)
		}
	})
}

func TestHandleRefusesAMapOfStructs(t *testing.T) {
	g, err := New(Config{Name: "a"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	Handle(g, "m", func(context.Context, string, int) ([]struct{ M map[string]echo }, error) { return nil, nil })
}

func TestCallOverLoopbackSockets(t *testing.T) {
	var seeds []string
	var g *Gossip
	for _, name := range []string{"a", "b"} {
		var err error
		if g, err = New(Config{Name: name, Bind: "127.0.0.1:0", Seeds: seeds, Keys: [][]byte{make([]byte, 32)}}); err != nil {
			t.Fatal(err)
		}
		Handle(g, "echo", func(_ context.Context, _ string, e echo) (echo, error) { return e, nil })
		if err := g.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(g.Shutdown)
		seeds = append(seeds, g.Addr())
	}
	for _, size := range []int{10, 10_000, 1 << 20} {
		sent := echo{Data: make([]byte, size)}
		_, _ = rand.Read(sent.Data)
		if got, err := Call[echo, echo](t.Context(), g, "a", "echo", sent); err != nil || !bytes.Equal(got.Data, sent.Data) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// FuzzReceive feeds a node messages, acks and saved rosters. None may crash it or
// leave an impossible member behind.
func FuzzReceive(f *testing.F) {
	peer, err := New(Config{Name: "peer", Transport: netem.New(1).Attach("peer"), Metadata: Metadata{EngineAddr: "b"}})
	if err != nil || peer.Start() != nil {
		f.Fatal("cannot start", err)
	}
	peer.Shutdown()
	body, _ := encodeBody(echo{Data: make([]byte, 2000)})
	call := wire.Writer("\x04echo\x64")
	call.Raw(body)
	for k, body := range map[kind][]byte{kindPing: nil, kindDelta: peer.digest(), kindCall: call} {
		message, _ := peer.prepare("n0", k, body, nil)
		f.Add(message)
		f.Add(peer.split(message)[0])
	}
	for _, seed := range [][]byte{peer.entryMessage(peer.self), peer.ack(true, maxAck), peer.Save(), body} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		simulate(t, 0, 0, func(c *cluster) {
			g := c.start(Config{Name: "n0", Saved: data})
			Handle(g, "echo", func(_ context.Context, _ string, e echo) (echo, error) { return e, nil })
			g.receive(data)
			g.acked("peer", time.Millisecond, data)
			_, _ = decodeBody[echo](data)
			for _, m := range g.Members() {
				if _, err := decodeMetadata(m.Metadata.encode()); err != nil || !(position{m.Coordinate, m.Error}).plausible() {
					c.Errorf("impossible member %+v", m)
				}
			}
		})
	})
}
