package hostload

import (
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"
)

// machine gives the figures of the whole host.
type machine interface {
	// cpuTimes returns the seconds that each CPU has spent in each state.
	cpuTimes() ([]cpu.TimesStat, error)
	memory() (*mem.VirtualMemoryStat, error)
	// traffic returns the bytes that each network interface has carried.
	traffic() ([]net.IOCountersStat, error)
}

type realMachine struct{}

func (realMachine) cpuTimes() ([]cpu.TimesStat, error)      { return cpu.Times(true) }
func (realMachine) memory() (*mem.VirtualMemoryStat, error) { return mem.VirtualMemory() }
func (realMachine) traffic() ([]net.IOCountersStat, error)  { return net.IOCounters(true) }
