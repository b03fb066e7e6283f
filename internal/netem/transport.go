package netem

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// udpHeader and tcpHeader are the bytes added to a packet or segment, with IP's.
	udpHeader = 28
	tcpHeader = 52
	// segment is the most data under one TCP header.
	segment = 1448
	// backlog is how many packets or streams wait for a busy host before it drops more.
	backlog = 1024
)

// Transport is one host's socket pair: a [memberlist.Transport].
type Transport struct {
	network *Network
	name    string
	addr    netip.AddrPort
	udpAddr net.Addr
	packets chan *memberlist.Packet
	streams chan net.Conn
	down    chan struct{}
	stop    sync.Once
}

var _ memberlist.NodeAwareTransport = (*Transport)(nil)

func newTransport(n *Network, name string, addr netip.AddrPort) *Transport {
	return &Transport{
		network: n,
		name:    name,
		addr:    addr,
		udpAddr: net.UDPAddrFromAddrPort(addr),
		packets: make(chan *memberlist.Packet, backlog),
		streams: make(chan net.Conn, backlog),
		down:    make(chan struct{}),
	}
}

// Addr returns the transport's address, as "ip:port".
func (t *Transport) Addr() string { return t.addr.String() }

// FinalAdvertiseAddr returns the transport's own address, whatever was asked for.
func (t *Transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.addr.Addr().AsSlice(), port, nil
}

// PacketCh delivers packets, stamped as they arrive.
func (t *Transport) PacketCh() <-chan *memberlist.Packet { return t.packets }

// StreamCh delivers the streams that others open.
func (t *Transport) StreamCh() <-chan net.Conn { return t.streams }

// Shutdown silences the transport, and fails its dials and streams.
func (t *Transport) Shutdown() error {
	t.stop.Do(func() { close(t.down) })
	return nil
}

// WriteToAddress is [Transport.WriteTo].
func (t *Transport) WriteToAddress(b []byte, addr memberlist.Address) (time.Time, error) {
	return t.WriteTo(b, addr.Addr)
}

// WriteTo sends a packet. As with UDP, a packet that goes nowhere is no error.
func (t *Transport) WriteTo(b []byte, addr string) (time.Time, error) {
	if closed(t.down) {
		return time.Time{}, net.ErrClosed
	}
	to := t.network.listener(addr)
	if to == nil {
		return time.Now(), nil
	}
	path := link{t.name, to.name}
	delay, lost := t.network.transmit(path, len(b)+udpHeader)
	if lost || closed(to.down) || t.network.blocked(path) || t.network.dropsUDP(path, len(b)) {
		return time.Now(), nil
	}
	packet := &memberlist.Packet{Buf: bytes.Clone(b), From: t.udpAddr}
	time.AfterFunc(delay, func() {
		packet.Timestamp = time.Now()
		select {
		case to.packets <- packet:
		default:
		}
	})
	return time.Now(), nil
}

// DialAddressTimeout is [Transport.DialTimeout].
func (t *Transport) DialAddressTimeout(addr memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.DialTimeout(addr.Addr, timeout)
}

// DialTimeout opens a stream, which takes a round trip. An address where nothing
// listens refuses; one behind a cut does not answer.
func (t *Transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	stream, err := t.dial(addr, time.Now().Add(timeout))
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	return stream, nil
}

// Connect opens a stream and closes it, and returns how long the opening took.
func (t *Transport) Connect(ctx context.Context, addr string) (time.Duration, error) {
	began := time.Now()
	deadline, _ := ctx.Deadline()
	stream, err := t.dial(addr, deadline)
	if err != nil {
		return 0, err
	}
	return time.Since(began), stream.Close()
}

func (t *Transport) dial(addr string, deadline time.Time) (net.Conn, error) {
	to := t.network.listener(addr)
	if to == nil {
		return nil, syscall.ECONNREFUSED
	}
	out, back := link{t.name, to.name}, link{to.name, t.name}
	for t.network.blocked(out, back) {
		if err := t.wait(retransmission, deadline); err != nil {
			return nil, err
		}
	}
	// Each side sends three bare segments to open and close a stream.
	handshake := t.network.streamDelay(out, 3*tcpHeader) + t.network.streamDelay(back, 3*tcpHeader)
	if err := t.wait(handshake, deadline); err != nil {
		return nil, err
	}
	if to = t.network.listener(addr); closed(to.down) {
		return nil, syscall.ECONNREFUSED
	}
	near, far := newStream(t, to)
	select {
	case to.streams <- far:
		return near, nil
	default:
		return nil, syscall.ECONNREFUSED
	}
}

// wait sleeps for d, unless the deadline or a shutdown comes first.
func (t *Transport) wait(d time.Duration, deadline time.Time) error {
	left := time.Until(deadline)
	select {
	case <-t.down:
		return net.ErrClosed
	case <-time.After(min(d, left)):
	}
	if left < d {
		return os.ErrDeadlineExceeded
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
