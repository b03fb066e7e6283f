package worker

import (
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/settle/settle/api"
)

// bus holds one connection to each node's NATS server, by engine address. One
// connection delivers in order, which is all that marks rely on.
type bus map[string]*nats.Conn

func (b bus) conn(addr string) (*nats.Conn, error) {
	if b[addr] == nil {
		conn, err := nats.Connect(addr, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
		if err != nil {
			return nil, fmt.Errorf("engine address %q: %w", addr, err)
		}
		b[addr] = conn
	}
	return b[addr], nil
}

// listen calls receive with each message for self, in order.
func (b bus) listen(self api.Peer, receive func([]byte)) error {
	conn, err := b.conn(self.EngineAddr)
	if err != nil {
		return err
	}
	sub, err := conn.Subscribe(Subject(self.Node), func(m *nats.Msg) { receive(m.Data) })
	if err != nil {
		return err
	}
	// By default the client drops what a busy subscriber has not taken.
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("no NATS server answers at %s: %w", self.EngineAddr, err)
	}
	return nil
}

func (b bus) publish(to api.Peer, m Message) error {
	conn, err := b.conn(to.EngineAddr)
	if err != nil {
		return err
	}
	data, err := m.encode()
	if err != nil {
		return err
	}
	return conn.Publish(Subject(to.Node), data)
}

func (b bus) close() {
	for _, conn := range b {
		conn.Close()
	}
}
