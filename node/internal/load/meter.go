// Package load works out how much of a node other work uses. It does no I/O, and
// its caller serialises access.
package load

import (
	"maps"
	"math"
	"time"

	"github.com/settle/settle/query"
)

const (
	// smoothing is the time constant that keeps a burst from moving work.
	smoothing = 10 * time.Second
	// Ceiling is the use that counts as full. Use never reads above 100%, so an
	// overload shows only as use that stays there, or as work that waits for a CPU.
	Ceiling           = 0.95
	saturatedPressure = 0.6
	// sustained is how long that must last, so that a start-up spike is no overload.
	sustained = 10 * time.Second
)

// Sample is one measurement of the host.
type Sample struct {
	// Used is the part of capacity in use, and Own the part of it that settle placed.
	Used, Own   query.Resources
	CPUPressure float64
}

// Meter combines measurements and reports. Its zero value has load 0.
type Meter struct {
	measured  query.Resources // nil where the host is not measured
	sampledAt time.Time
	fullSince map[string]time.Time

	reported query.Resources
	expires  time.Time
}

// Observe takes in a sample.
func (m *Meter) Observe(s Sample, now time.Time) {
	weight := -math.Expm1(-now.Sub(m.sampledAt).Seconds() / smoothing.Seconds())
	if m.measured == nil {
		m.measured, m.fullSince, weight = query.Resources{}, map[string]time.Time{}, 1
	}
	m.sampledAt = now
	for resource, used := range s.Used {
		other := min(1, max(0, used-s.Own[resource]))
		m.measured[resource] += weight * (other - m.measured[resource])

		full := used >= Ceiling || (resource == query.CPU && s.CPUPressure >= saturatedPressure)
		if _, was := m.fullSince[resource]; full && !was {
			m.fullSince[resource] = now
		} else if !full {
			delete(m.fullSince, resource)
		}
	}
}

// Report replaces the reported load, which overrides measurements until it expires.
func (m *Meter) Report(load query.Resources, expires time.Time) {
	m.reported, m.expires = load, expires
}

// Load returns the part of capacity that other work uses. It is stale when a
// report has expired with no measurement to take over.
func (m *Meter) Load(now time.Time) (load query.Resources, stale bool) {
	load = query.Resources{}
	for resource, part := range m.measured {
		load[resource] = math.Round(part*1000) / 1000
	}
	expired := m.reported != nil && !now.Before(m.expires)
	if !expired || m.measured == nil {
		maps.Copy(load, m.reported)
	}
	return load, expired && m.measured == nil
}

// Measures reports whether a resource's load comes from measuring the host.
func (m *Meter) Measures(resource string, now time.Time) bool {
	_, measured := m.measured[resource]
	_, reported := m.reported[resource]
	return measured && (!reported || !now.Before(m.expires))
}

// Full reports whether any resource was at its ceiling in the latest sample.
func (m *Meter) Full() bool { return len(m.fullSince) > 0 }

// Saturated reports whether a resource has stayed at its ceiling.
func (m *Meter) Saturated(resource string, now time.Time) bool {
	since, full := m.fullSince[resource]
	return full && now.Sub(since) >= sustained && m.Measures(resource, now)
}

// Relieve restarts the wait for saturation, since work has just left and the
// effect has yet to show.
func (m *Meter) Relieve(now time.Time) {
	for resource := range m.fullSince {
		m.fullSince[resource] = now
	}
}
