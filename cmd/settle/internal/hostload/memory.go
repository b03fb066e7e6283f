package hostload

import (
	"fmt"

	"github.com/settle/settle/query"
)

// memoryReading is in bytes.
type memoryReading struct {
	capacity, used float64
}

// memoryFiles names what the two versions of cgroups call the same things.
type memoryFiles struct {
	limits []string
	usage  string
	// reclaimable names the entries of memory.stat that the kernel frees on demand.
	reclaimable []string
}

var (
	memoryV1 = memoryFiles{
		limits:      []string{"memory.limit_in_bytes"},
		usage:       "memory.usage_in_bytes",
		reclaimable: []string{"total_active_file", "total_inactive_file"},
	}
	memoryV2 = memoryFiles{
		limits:      []string{"memory.max", "memory.high"},
		usage:       "memory.current",
		reclaimable: []string{"active_file", "inactive_file", "slab_reclaimable"},
	}
)

func (h *Host) readMemory(groups cgroups) (memoryReading, error) {
	host, err := h.machine.memory()
	if err != nil {
		return memoryReading{}, fmt.Errorf("measure the memory: %w; state the capacity and report the load instead", err)
	}
	own, files := groups[unified], memoryV2
	if group, found := groups["memory"]; found {
		own, files = group, memoryV1
	}
	group, capacity, found := own.limited(h.stated[query.Memory], float64(host.Total), files.limit)
	// A limit is of use only as far as the host has memory to honour it.
	used := capacity - float64(host.Available)
	if found {
		used = max(used, group.number(files.usage)-group.sum("memory.stat", files.reclaimable...))
	}
	return memoryReading{capacity: capacity, used: used}, nil
}

// limit returns the lowest of a group's limits, or 0 if it has none.
func (f memoryFiles) limit(g cgroup) float64 {
	var lowest float64
	for _, file := range f.limits {
		if limit := g.number(file); limit > 0 && (lowest == 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}
