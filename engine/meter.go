package engine

import "time"

const (
	// meterReadings is how many reports a rate is averaged over. settle plans for
	// peaks, and catching up after a short stall must not look like one.
	meterReadings = 15
	// meterSpan is the least time that gives a rate.
	meterSpan = 3 * time.Second
)

// meter measures an operator's output from one emission to another. Between fixed
// moments it would count one window's burst too many or too few.
type meter struct {
	latest   reading
	readings []reading
}

// reading is the bytes emitted in all, and when the last of them were.
type reading struct {
	bytes int64
	at    time.Time
}

func (m *meter) add(now time.Time, bytes int) {
	m.latest = reading{m.latest.bytes + int64(bytes), now}
}

// rate takes a reading, and returns bytes per second, or nil if it is too early.
func (m *meter) rate() *float64 {
	if m.latest.bytes == 0 {
		return nil
	}
	m.readings = append(m.readings[max(0, len(m.readings)-meterReadings):], m.latest)
	oldest := m.readings[0]
	switch span := m.latest.at.Sub(oldest.at); {
	case span >= meterSpan:
		return new(float64(m.latest.bytes-oldest.bytes) / span.Seconds())
	case span == 0 && len(m.readings) > meterReadings:
		return new(0.0)
	}
	return nil
}
