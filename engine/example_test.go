package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
)

// counter counts each word, and emits the counts when a minute ends.
type counter struct {
	emit   engine.Emit
	counts map[string]int
	minute time.Time
}

func (c *counter) Process(_ string, word []byte) { c.counts[string(word)]++ }

func (c *counter) Tick(now time.Time) {
	if minute := now.Truncate(time.Minute); minute.After(c.minute) {
		c.minute = minute
		c.Stop()
	}
}

func (c *counter) Stop() {
	for word, n := range c.counts {
		c.emit(fmt.Appendf(nil, "%s %d", word, n))
	}
	clear(c.counts)
}

func (c *counter) Save(slots engine.Slots) ([]byte, error) {
	leaving := map[string]int{}
	for word, n := range c.counts {
		if slots.Has([]byte(word)) {
			leaving[word] = n
			delete(c.counts, word)
		}
	}
	return json.Marshal(leaving)
}

func (c *counter) Load(state []byte) error { return json.Unmarshal(state, &c.counts) }

// The transport is yours: anything that delivers to a node in order.
var (
	publish   func(addr string, message []byte) error
	subscribe func(addr string, receive func(message []byte))
)

func Example() {
	const addr = "nats://par.example:4222"
	agent, err := api.NewClient(api.DefaultAddr)
	if err != nil {
		log.Fatal(err)
	}
	e, err := engine.New(engine.Config{
		Agent: agent,
		Addr:  addr,
		Start: func(_ api.Assignment, emit engine.Emit) (engine.Operator, error) {
			return &counter{emit, map[string]int{}, time.Now().Truncate(time.Minute)}, nil
		},
		Key:  func(word []byte, _ string) []byte { return word },
		Send: func(to api.Peer, message []byte) error { return publish(to.EngineAddr, message) },
	})
	if err != nil {
		log.Fatal(err)
	}
	subscribe(addr, e.Receive)
	e.Run(context.Background())
}
