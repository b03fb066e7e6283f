package netem

import (
	"errors"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/internal/bubble"
)

// arrivals sends n packets, and returns how long each that arrived took.
func arrivals(from, to *Transport, n int) (delays []time.Duration) {
	start := time.Now()
	for range n {
		_, _ = from.WriteTo([]byte("hi"), to.Addr())
	}
	time.Sleep(time.Second)
	for len(to.packets) > 0 {
		delays = append(delays, (<-to.packets).Timestamp.Sub(start))
	}
	return delays
}

func TestPacketsAreDelayedLostCutAndCounted(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		n := New(1)
		n.SetRTT(func(_, _ string) time.Duration { return 100 * time.Millisecond })
		n.SetJitter(0.1)
		n.SetLoss(0.25)
		a, b := n.Attach("a"), n.Attach("b")
		got := arrivals(a, b, 1000)
		if len(got) < 700 || len(got) > 800 || got[0] < 45*time.Millisecond || got[0] > 46*time.Millisecond || got[len(got)-1] > 55*time.Millisecond {
			t.Errorf("%d arrived, after %v to %v", len(got), got[0], got[len(got)-1])
		}
		if sent := n.Sent("a"); sent != 1000*(2+udpHeader) {
			t.Errorf("sent %d bytes", sent)
		}
		n.SetLoss(0)
		if n.Cut("a", "b"); len(arrivals(a, b, 1)) != 0 || len(arrivals(b, a, 1)) != 1 {
			t.Error("a cut is not one-way")
		}
		n.Heal()
		if again := n.Reattach("b"); again.Addr() != b.Addr() || len(arrivals(a, again, 1)) != 1 {
			t.Error("the address does not reach the new transport")
		}
	})
}

func TestStreamsStallInAPartition(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		n := New(1)
		a, b := n.Attach("a"), n.Attach("b")
		near, err := a.DialTimeout(b.Addr(), time.Second)
		if err != nil {
			t.Fatal(err)
		}
		n.Partition("a")
		_, _ = near.Write([]byte("hello"))
		_ = near.Close()
		start := time.Now()
		time.AfterFunc(5*time.Second, n.Heal)
		if _, err := a.DialTimeout(b.Addr(), time.Second); err == nil {
			t.Error("dialled across a partition")
		}
		if got, err := io.ReadAll(<-b.StreamCh()); string(got) != "hello" || err != nil || time.Since(start) < 5*time.Second {
			t.Errorf("read %q, %v after %v", got, err, time.Since(start))
		}
		_ = b.Shutdown()
		if _, err := a.DialTimeout(b.Addr(), time.Second); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("dial of a closed address = %v", err)
		}
	})
}
