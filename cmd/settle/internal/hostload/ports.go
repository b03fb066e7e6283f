package hostload

import (
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/net"

	"github.com/settle/settle/query"
)

// portReading holds the interfaces' counters at one moment, by name.
type portReading struct {
	at       time.Time
	counters map[string]net.IOCountersStat
}

// readPorts reads nothing unless the node states a limit on a port.
func (h *Host) readPorts() (portReading, error) {
	r := portReading{at: time.Now(), counters: map[string]net.IOCountersStat{}}
	if h.stated[query.NetIn]+h.stated[query.NetOut] == 0 {
		return r, nil
	}
	all, err := h.machine.traffic()
	if err != nil {
		return r, fmt.Errorf("measure the network's traffic: %w; report the load instead", err)
	}
	for _, c := range all {
		if c.Name != "lo" && c.Name != "lo0" {
			r.counters[c.Name] = c
		}
	}
	return r, nil
}

// since returns the part of each stated port that was in use between two readings. It goes
// by the busiest interface, since bridges, bonds and tunnels count the same bytes again.
func (r portReading) since(last portReading, stated query.Resources) query.Resources {
	var in, out float64
	for name, now := range r.counters {
		if before, known := last.counters[name]; known {
			in = max(in, float64(now.BytesRecv)-float64(before.BytesRecv))
			out = max(out, float64(now.BytesSent)-float64(before.BytesSent))
		}
	}
	used := query.Resources{}
	for port, bytes := range map[string]float64{query.NetIn: in, query.NetOut: out} {
		if stated[port] > 0 {
			used[port] = fraction(bytes, stated[port]*r.at.Sub(last.at).Seconds())
		}
	}
	return used
}
