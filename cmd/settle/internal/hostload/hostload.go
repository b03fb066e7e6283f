// Package hostload measures the CPU and memory of the host, within the limits of
// the process's cgroup and its CPU affinity, and the traffic on its ports.
//
// The engine runs beside the agent, often in another cgroup. So the unit measured
// is the nearest enclosing cgroup that has a limit, or else the whole host. A limit
// below the node's stated capacity is passed over, as the agent's own.
package hostload

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/settle/settle/query"
)

// Host measures one machine. It is safe for concurrent use.
type Host struct {
	// files is the root of the file system, where Linux keeps /proc and cgroups.
	files   fs.FS
	machine machine
	stated  query.Resources

	mu   sync.Mutex
	last cpuReading
	// busy and pressure stand until the kernel's counters have moved on.
	busy, pressure float64
	lastPorts      portReading
	ports          query.Resources
}

// New returns the host that the process runs on. The first sample counts from now.
func New() *Host { return newHost(os.DirFS("/"), realMachine{}) }

// Stating returns the host as a node of the stated capacity measures it.
func (h *Host) Stating(stated query.Resources) *Host {
	node := &Host{files: h.files, machine: h.machine, stated: stated}
	node.last, _ = node.readCPU(findCgroups(h.files)) // Sample reports a failure that lasts.
	return node
}

// PassedOver returns the limits that are below the stated capacity just now.
func (h *Host) PassedOver() query.Resources {
	if len(h.stated) == 0 {
		return nil
	}
	limits, _ := (&Host{files: h.files, machine: h.machine}).Capacity() // Sample reports a failure that lasts.
	measured, _ := h.Capacity()
	maps.DeleteFunc(limits, func(resource string, limit float64) bool { return limit >= measured[resource] })
	return limits
}

func newHost(files fs.FS, m machine) *Host {
	h := &Host{files: files, machine: m}
	h.last, _ = h.readCPU(findCgroups(files)) // Sample reports a failure that lasts.
	return h
}

// Capacity returns the cores and bytes that may be used. It follows limits that
// change while the process runs.
func (h *Host) Capacity() (query.Resources, error) {
	cpu, memory, err := h.read()
	if err != nil {
		return nil, err
	}
	return query.Resources{query.CPU: cpu.cores, query.Memory: memory.capacity}, nil
}

// Sample returns the part of capacity in use since the last call, and the part of
// that time in which work waited for a CPU. Page cache does not count as use.
// The pressure is 0 where the system does not report it, as on macOS.
func (h *Host) Sample() (used query.Resources, cpuPressure float64, err error) {
	cpu, memory, err := h.read()
	ports, portsErr := h.readPorts()
	if err = cmp.Or(err, portsErr); err != nil {
		return nil, 0, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last.at.IsZero() {
		h.last = cpu
	}
	if cpu.at.Sub(h.last.at) >= shortestSample {
		h.busy, h.pressure = cpu.since(h.last)
		h.last = cpu
		h.ports, h.lastPorts = ports.since(h.lastPorts, h.stated), ports
	}
	used = query.Resources{query.CPU: h.busy, query.Memory: fraction(memory.used, memory.capacity)}
	maps.Copy(used, h.ports)
	return used, h.pressure, nil
}

// shortestSample spans ten ticks of the kernel's CPU counters. Over fewer, one
// tick would read as a jump to idle or to full.
const shortestSample = 100 * time.Millisecond

func (h *Host) read() (cpuReading, memoryReading, error) {
	groups := findCgroups(h.files)
	cpu, err := h.readCPU(groups)
	if err != nil {
		return cpuReading{}, memoryReading{}, err
	}
	memory, err := h.readMemory(groups)
	return cpu, memory, err
}

// fraction stays within 0 and 1, even where a counter was reset.
func fraction(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(1, max(0, part/whole))
}
