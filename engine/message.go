package engine

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
)

// Kind says what a [Message] is for.
type Kind string

// The kinds of message.
const (
	Events Kind = "events"
	Mark   Kind = "mark"  // no more events come by the routes from before the epoch
	State  Kind = "state" // a part of what an operator saved
	Saved  Kind = "saved" // all parts have been sent

	kindChangeover Kind = "changeover" // the mark of an [api.Changeover]
	kindProbe      Kind = "probe"      // asks for an echo, to learn that all before it has arrived
	kindEcho       Kind = "echo"
	kindResend     Kind = "resend" // some parts of a state did not arrive
	kindLoaded     Kind = "loaded"
)

// Message is what one node's assignment sends to another's. An engine's author
// passes messages on as bytes; [Decode] is for looking at the traffic.
type Message struct {
	Kind Kind `json:"kind"`
	// Node is the sender's node. From and To are assignment IDs.
	Node string `json:"node"`
	From string `json:"from"`
	To   string `json:"to"`
	// Query and Epoch name a move. On events they name the one that made their route.
	Query string `json:"query,omitempty"`
	Epoch uint64 `json:"epoch,omitempty"`
	// Offset counts the bytes of state sent before this message, in attempt Try.
	Offset int `json:"offset,omitempty"`
	Try    int `json:"try,omitempty"`
	// ReplyTo is the sender's engine address, where the receiver may not know it.
	ReplyTo string `json:"reply_to,omitempty"`
	// Parts holds the events, or one piece of state.
	Parts [][]byte `json:"-"`
}

// move names a move. Epochs of different queries cannot be compared.
type move struct {
	query string
	epoch uint64
}

func (m Message) move() move { return move{m.Query, m.Epoch} }

// encode returns a line of JSON, and then each part behind its length.
func (m Message) encode() []byte {
	data, _ := json.Marshal(m) // text and whole numbers cannot fail
	data = append(data, '\n')
	for _, part := range m.Parts {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	return data
}

// Decode reads a message, whose parts then share data's memory.
func Decode(data []byte) (Message, error) {
	var m Message
	header, body, whole := bytes.Cut(data, []byte{'\n'})
	if err := json.Unmarshal(header, &m); err != nil {
		return Message{}, fmt.Errorf("the message is not from an engine: %w", err)
	}
	if !whole || m.Kind == "" || m.To == "" {
		return Message{}, errors.New("the message is not from an engine: its header is incomplete")
	}
	for len(body) > 0 {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return Message{}, fmt.Errorf("the message from %s is cut short", m.Node)
		}
		end := n + int(size)
		m.Parts, body = append(m.Parts, body[n:end:end]), body[end:]
	}
	return m, nil
}
