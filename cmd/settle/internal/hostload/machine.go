package hostload

import (
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

// machine gives the figures of the whole host.
type machine interface {
	// cpuTimes returns the seconds that each CPU has spent in each state.
	cpuTimes() ([]cpu.TimesStat, error)
	memory() (*mem.VirtualMemoryStat, error)
}

type realMachine struct{}

func (realMachine) cpuTimes() ([]cpu.TimesStat, error)      { return cpu.Times(true) }
func (realMachine) memory() (*mem.VirtualMemoryStat, error) { return mem.VirtualMemory() }
