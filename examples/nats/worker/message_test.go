package worker

import (
	"reflect"
	"testing"
)

func TestMessagesRoundTrip(t *testing.T) {
	sent := Message{Kind: State, Node: "a", From: "x", To: "y\n", Epoch: 3, Events: []Event{{Road: [8]byte{'\n'}, TimeMs: 1, Plates: 2, Cars: 3}, {SpeedKmh: 4}}}
	data, err := sent.encode()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v; want %+v", got, err, sent)
	}
	for _, broken := range [][]byte{nil, data[1:], data[:len(data)-1]} {
		if _, err := Decode(broken); err == nil {
			t.Errorf("%q was accepted", broken)
		}
	}
}
