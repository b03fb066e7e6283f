package worker

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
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

// Kind says what a message carries.
type Kind string

// The kinds of message.
const (
	Events   Kind = "events"
	Mark     Kind = "mark"     // no more events will come by the routes from before Epoch
	State    Kind = "state"    // open windows that change hands at Epoch
	Released Kind = "released" // all such state has been sent
)

// Message is what one node's assignment sends to another's. All kinds share one
// subject, so that a mark cannot overtake the events before it.
type Message struct {
	Kind Kind `json:"kind"`
	// Node is the sender's node. From and To are assignment IDs.
	Node   string  `json:"node"`
	From   string  `json:"from"`
	To     string  `json:"to"`
	Epoch  uint64  `json:"epoch,omitempty"`
	Events []Event `json:"-"`
}

// Subject returns the subject at which a node's worker listens.
func Subject(node string) string { return "settle." + node }

// encode returns a line of JSON followed by the events.
func (m Message) encode() ([]byte, error) {
	header, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data := slices.Grow(append(header, '\n'), len(m.Events)*EventBytes)
	for _, e := range m.Events {
		data = append(data, e.Road[:]...)
		data = order.AppendUint64(data, uint64(e.TimeMs))
		data = order.AppendUint64(data, e.Plates)
		data = order.AppendUint32(data, e.Cars)
		data = order.AppendUint32(data, e.SpeedKmh)
	}
	return data, nil
}

// Decode reads a message off the wire.
func Decode(data []byte) (Message, error) {
	var m Message
	header, body, _ := bytes.Cut(data, []byte{'\n'})
	if err := json.Unmarshal(header, &m); err != nil {
		return m, fmt.Errorf("message header: %w", err)
	}
	if len(body)%EventBytes != 0 {
		return m, fmt.Errorf("a message body of %d bytes ends within an event", len(body))
	}
	m.Events = make([]Event, len(body)/EventBytes)
	for i := range m.Events {
		b := body[i*EventBytes:]
		m.Events[i] = Event{[8]byte(b), int64(order.Uint64(b[8:])), order.Uint64(b[16:]), order.Uint32(b[24:]), order.Uint32(b[28:])}
	}
	return m, nil
}
