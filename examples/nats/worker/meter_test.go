package worker

import "testing"

func TestMeterIgnoresHowEventsAreBunched(t *testing.T) {
	var events []Event
	for n := 7; n < 50_000; n++ { // ten a millisecond, joined part of the way through one
		events = append(events, Event{TimeMs: 1000 + int64(n/10)})
	}
	var m meter
	if m.add(events[:100]); m.rate != nil {
		t.Errorf("10 ms of events gave the rate %g", *m.rate)
	}
	for _, burst := range [][]Event{events[100:25_000], events[25_000:]} {
		if m.add(burst); m.rate == nil || *m.rate != 10_000*EventBytes {
			t.Fatalf("got %+v, want 10000 events a second", m)
		}
	}
}
