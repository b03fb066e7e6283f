package netem

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// retransmission is how long a stream stalls for a lost or blocked segment.
const retransmission = 200 * time.Millisecond

// stream is one end of a connection. Writes never block; reads wait out the delay.
type stream struct {
	local, remote *Transport
	peer          *stream
	wake          chan struct{}

	mu       sync.Mutex
	inbox    []chunk
	deadline time.Time
	closed   bool
}

// chunk is one write on its way, or with no data the end of the stream.
type chunk struct {
	data []byte
	due  time.Time
}

func newStream(from, to *Transport) (near, far *stream) {
	near = &stream{local: from, remote: to, wake: make(chan struct{}, 1)}
	far = &stream{local: to, remote: from, wake: make(chan struct{}, 1), peer: near}
	near.peer = far
	return near, far
}

func (n *Network) streamDelay(l link, bytes int) time.Duration {
	delay, lost := n.transmit(l, bytes)
	if lost {
		delay += retransmission
	}
	return delay
}

func (s *stream) Read(b []byte) (int, error) {
	for {
		n, retry, err := s.take(b)
		if retry == 0 {
			return n, err
		}
		select {
		case <-s.wake:
		case <-s.local.down:
		case <-time.After(retry):
		}
	}
}

// take reads what has arrived, or says when to look again.
func (s *stream) take(b []byte) (n int, retry time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || closed(s.local.down) {
		return 0, 0, net.ErrClosed
	}
	retry = retransmission
	if !s.deadline.IsZero() {
		if retry = min(retry, time.Until(s.deadline)); retry <= 0 {
			return 0, 0, os.ErrDeadlineExceeded
		}
	}
	if s.local.network.blocked(link{s.remote.name, s.local.name}) {
		return 0, retry, nil
	}
	if len(s.inbox) == 0 {
		if closed(s.remote.down) {
			return 0, 0, io.EOF
		}
		return 0, retry, nil
	}
	next := &s.inbox[0]
	if early := time.Until(next.due); early > 0 {
		return 0, min(retry, early), nil
	}
	if next.data == nil {
		return 0, 0, io.EOF
	}
	n = copy(b, next.data)
	if next.data = next.data[n:]; len(next.data) == 0 {
		s.inbox = s.inbox[1:]
	}
	return n, 0, nil
}

func (s *stream) Write(b []byte) (int, error) {
	s.mu.Lock()
	ended := s.closed
	s.mu.Unlock()
	if ended || closed(s.local.down) {
		return 0, net.ErrClosed
	}
	if len(b) > 0 {
		s.send(bytes.Clone(b))
	}
	return len(b), nil
}

func (s *stream) send(data []byte) {
	headers := (len(data) + segment - 1) / segment * tcpHeader
	delay := s.local.network.streamDelay(link{s.local.name, s.remote.name}, len(data)+headers)
	s.peer.update(func() { s.peer.inbox = append(s.peer.inbox, chunk{data, time.Now().Add(delay)}) })
}

// update makes a change that a waiting reader has to see.
func (s *stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) Close() error {
	s.update(func() { s.closed = true })
	s.send(nil)
	return nil
}

func (s *stream) SetReadDeadline(t time.Time) error {
	s.update(func() { s.deadline = t })
	return nil
}

func (s *stream) SetDeadline(t time.Time) error    { return s.SetReadDeadline(t) }
func (s *stream) SetWriteDeadline(time.Time) error { return nil }
func (s *stream) LocalAddr() net.Addr              { return net.TCPAddrFromAddrPort(s.local.addr) }
func (s *stream) RemoteAddr() net.Addr             { return net.TCPAddrFromAddrPort(s.remote.addr) }
