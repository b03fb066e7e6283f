package gossip

import (
	"log"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// streamTime bounds the life of a stream, as memberlist does at the other end.
	streamTime = 10 * time.Second
	// bindTries allows for a free TCP port whose UDP twin is taken.
	bindTries = 10
)

// bindSockets listens on UDP and TCP.
func bindSockets(addr netip.AddrPort, logger *log.Logger) (sockets *memberlist.NetTransport, err error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{addr.Addr().String()}, BindPort: int(addr.Port()), Logger: logger}
	if addr.Addr().IsUnspecified() {
		// This takes IPv6 too, and only for this spelling does memberlist look for an
		// address to advertise.
		config.BindAddrs[0] = "0.0.0.0"
	}
	for range bindTries {
		if sockets, err = memberlist.NewNetTransport(config); err == nil || addr.Port() != 0 {
			break
		}
	}
	return sockets, err
}

// transport gives every stream a deadline. memberlist sets none for a message, so
// a peer that has stopped reading would hold the stream for good.
//
// It also keeps memberlist from reaching foreign runs, which it hears of through
// packets to a reused address. That is the only way to make it drop them.
type transport struct {
	memberlist.Transport
	isForeign func(run string) bool
}

func (t transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	if t.isForeign(to.Name) {
		return time.Now(), nil
	}
	return t.WriteTo(packet, to.Addr)
}

func (t transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if t.isForeign(to.Name) {
		return nil, errForeign
	}
	conn, err := t.DialTimeout(to.Addr, timeout)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(streamTime)) // It fails only where a write would.
	}
	return conn, err
}
