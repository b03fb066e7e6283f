package gossip

import (
	"math"
	"time"

	"github.com/hashicorp/serf/coordinate"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// maxExtentMs is farther from the origin than any network puts a node.
	maxExtentMs = 5000
	// maxError is the relative error of a coordinate that knows nothing.
	maxError = 1.5
	// A peer whose coordinate overstates the RTT by more than this factor and this
	// margin is ignored: one sample would throw our own far off.
	absurdFactor   = 10
	absurdMarginMs = 1000
)

// position is a latency coordinate, with its owner's estimate of its relative error.
type position struct {
	costspace.Coordinate
	err float64
}

func (p position) write(w *wire.Writer) {
	for _, x := range p.Vec {
		w.Float32(x)
	}
	w.Float32(p.Height)
	w.Float32(p.err)
}

func readPosition(r *wire.Reader) position {
	var p position
	for i := range p.Vec {
		p.Vec[i] = r.Float32()
	}
	p.Height = r.Float32()
	p.err = r.Float32()
	r.Require(p.plausible())
	return p
}

// plausible is false for NaNs too.
func (p position) plausible() bool {
	return p.Height >= 0 && p.extent() <= maxExtentMs && p.err >= 0 && p.err <= maxError
}

// extent is the distance from the origin, in ms.
func (p position) extent() float64 { return p.RTT(costspace.Coordinate{}) }

// shift is how far the coordinate has moved from q, in ms.
func (p position) shift(q position) float64 {
	return costspace.Coordinate{Vec: p.Vec}.RTT(costspace.Coordinate{Vec: q.Vec}) + math.Abs(p.Height-q.Height)
}

// toSerf converts to serf's form, which is in seconds.
func (p position) toSerf() *coordinate.Coordinate {
	for i := range p.Vec {
		p.Vec[i] /= 1000
	}
	return &coordinate.Coordinate{Vec: p.Vec[:], Height: p.Height / 1000, Error: p.err}
}

func fromSerf(c *coordinate.Coordinate) position {
	p := position{err: c.Error}
	for i, x := range c.Vec {
		p.Vec[i] = x * 1000
	}
	p.Height = c.Height * 1000
	return p
}

// vivaldi keeps this node's coordinate.
type vivaldi struct {
	client  *coordinate.Client
	current position
}

func newVivaldi() (*vivaldi, error) {
	config := coordinate.DefaultConfig()
	config.Dimensionality = costspace.Dimensions
	config.VivaldiErrorMax = maxError
	config.AdjustmentWindowSize = 0 // The cost space has no place for adjustments.
	config.LatencyFilterSize = 1    // Samples come filtered.
	client, err := coordinate.NewClient(config)
	if err != nil {
		return nil, err
	}
	return &vivaldi{client: client, current: fromSerf(client.GetCoordinate())}, nil
}

// moveTo sets the coordinate to a plausible one.
func (v *vivaldi) moveTo(p position) {
	if v.client.SetCoordinate(p.toSerf()) == nil {
		v.current = p
	}
}

// observe moves the coordinate by one RTT to a peer.
func (v *vivaldi) observe(peer position, rttMs float64) {
	absurd := v.current.RTT(peer.Coordinate) > absurdFactor*rttMs+absurdMarginMs
	if absurd && peer.extent() > v.current.extent() {
		return
	}
	moved, err := v.client.Update("", peer.toSerf(), time.Duration(rttMs*float64(time.Millisecond)))
	if err != nil {
		return
	}
	// Between two nearly equal vectors, serf's step in height has no bound.
	next := fromSerf(moved)
	if limit := max(v.current.Height, rttMs); next.Height > limit {
		next.Height = limit
	}
	if !next.plausible() {
		next = v.current
	}
	v.moveTo(next)
}
