package worker

import "encoding/binary"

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

// DecodeEvent reads an event off the wire. One of another size counts no car.
func DecodeEvent(b []byte) Event {
	if len(b) != EventBytes {
		return Event{}
	}
	return Event{[8]byte(b), int64(order.Uint64(b[8:])), order.Uint64(b[16:]), order.Uint32(b[24:]), order.Uint32(b[28:])}
}
