package worker

// meterSpanMs is long enough that chance moves a rate by a few percent at most.
const meterSpanMs = 2000

// meter measures an output's rate by the events' own times. By the wall clock,
// catching up after a stall would look like a peak, and settle plans for peaks.
type meter struct {
	// firstMs is the time of the first event. The span starts after it, since only
	// a part of that moment's events may have been seen.
	firstMs, startMs int64
	bytes            int
	// rate is in bytes per second; nil until a span is complete.
	rate *float64
}

func (m *meter) add(events []Event) {
	for _, e := range events {
		switch span := e.TimeMs - m.startMs; {
		case m.firstMs == 0:
			m.firstMs = e.TimeMs
		case m.startMs == 0 && e.TimeMs > m.firstMs:
			m.startMs, m.bytes = e.TimeMs, 0
		case m.startMs != 0 && span >= meterSpanMs:
			m.rate = new(float64(m.bytes) * 1000 / float64(span))
			m.startMs, m.bytes = e.TimeMs, 0
		}
		m.bytes += EventBytes
	}
}
