package endpoint

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/internal/bubble"
)

func TestConnectSendsNoByte(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	if took, err := ConnectTCP(t.Context(), address); err != nil || took <= 0 {
		t.Fatal(took, err)
	}
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); len(got) > 0 || errors.Join(err, conn.Close(), listener.Close()) != nil {
		t.Errorf("it sent %q, %v", got, err)
	}
	if _, err := ConnectTCP(t.Context(), address); err == nil {
		t.Error("a closed port answers")
	}
}

func TestProberKeepsToItsRateAndRemembersTheLastRTT(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		var connects atomic.Int32
		p := NewProber(func(context.Context, string) (time.Duration, error) {
			if connects.Add(1) > 1 {
				return 0, errors.New("refused")
			}
			return 7 * time.Millisecond, nil
		})
		defer p.Close()
		var last Result
		for range 600 {
			last = p.Measure(t.Context(), "broker:9092")[0]
			time.Sleep(time.Second)
		}
		if want := int32(600 * time.Second / Interval); connects.Load() != want || last != (Result{RTTMs: 7, Failure: "refused"}) {
			t.Errorf("%d connects, want %d; the last result is %+v", connects.Load(), want, last)
		}
	})
}

func TestLocatePredictsTheRTTsOfOtherNodes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	anywhere := func() costspace.Coordinate {
		return costspace.Coordinate{Vec: [costspace.Dimensions]float64{200 * r.Float64(), 100 * r.Float64()}, Height: 5 * r.Float64()}
	}
	var meanError float64
	const trials = 200
	for range trials {
		truth, other := anywhere(), anywhere()
		landmarks := make([]Landmark, 8)
		for i := range landmarks {
			at := anywhere()
			landmarks[i] = Landmark{at, truth.RTT(at)}
		}
		meanError += math.Abs(Locate(landmarks).RTT(other)/truth.RTT(other)-1) / trials
	}
	if meanError > 0.05 {
		t.Errorf("the mean relative error is %.3f", meanError)
	}
}
