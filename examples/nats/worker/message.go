package worker

import (
	"encoding/binary"
	"slices"

	"github.com/settle/settle/engine"
)

// Event is a car that passes a sensor, or the count of such cars in one window.
type Event struct {
	// Road is the key.
	Road [8]byte
	// TimeMs is when the car passed or the window opened, in Unix time.
	TimeMs int64
	// Plates is the sum of the cars' number plates. With it, a lost car and one
	// counted twice cannot cancel out.
	Plates uint64
	Cars   uint32
	// SpeedKmh is 0 in a count.
	SpeedKmh uint32
}

// EventBytes is the size of an event on the wire.
const EventBytes = 32

var order = binary.LittleEndian

func (e Event) encode() []byte {
	b := append(make([]byte, 0, EventBytes), e.Road[:]...)
	b = order.AppendUint64(order.AppendUint64(b, uint64(e.TimeMs)), e.Plates)
	return order.AppendUint32(order.AppendUint32(b, e.Cars), e.SpeedKmh)
}

// decodeEvent reads an event off the wire. One of another size counts no car.
func decodeEvent(b []byte) Event {
	if len(b) != EventBytes {
		return Event{}
	}
	return Event{[8]byte(b), int64(order.Uint64(b[8:])), order.Uint64(b[16:]), order.Uint32(b[24:]), order.Uint32(b[28:])}
}

// Kind says what a message carries.
type Kind = engine.Kind

// The kinds of message that show the course of a move.
const (
	Events   = engine.Events
	Mark     = engine.Mark
	State    = engine.State // open windows that change hands
	Released = engine.Saved
)

// Message is an [engine.Message] with its events read, for watching the traffic.
type Message struct {
	Kind           Kind
	Node, From, To string
	Epoch          uint64
	Events         []Event
}

// Decode reads a message off the wire.
func Decode(data []byte) (Message, error) {
	m, err := engine.Decode(data)
	var events []Event
	for event := range slices.Chunk(slices.Concat(m.Parts...), EventBytes) {
		events = append(events, decodeEvent(event))
	}
	return Message{m.Kind, m.Node, m.From, m.To, m.Epoch, events}, err
}
