//go:build unix

package allocbench

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/settle/settle/allocate/internal/alloctest"
)

// BenchmarkThousand plans 1,000 operators of the thesis's scenario 3 within 10 s.
func BenchmarkThousand(b *testing.B) {
	for _, spare := range []int{200, 2000} {
		b.Run(fmt.Sprint("spare-", spare), func(b *testing.B) {
			p := alloctest.Scenario3(1, 1000, spare)
			folder := writeCase(b, p)
			resetOwnPeak(b)
			r := plan(b, folder, "--time-limit", "10s")
			servers, shares := footprint(r)
			if r.plan.Bound == nil {
				b.Fatal("the plan has no bound")
			}
			report(b, map[string]float64{
				"s": r.seconds, "MB": peakBytes(r.process) / 1e6, "servers": float64(servers), "fewest": float64(len(p.Nodes) - spare),
				"gap-%": 100 * (r.plan.Cost / *r.plan.Bound - 1), "shares/operator": shares,
			})
		})
	}
}

// resetOwnPeak keeps earlier benchmarks out of the figure: Linux starts a child's
// peak memory at its parent's.
func resetOwnPeak(b *testing.B) {
	b.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
}

func peakBytes(process *os.ProcessState) float64 {
	usage, _ := process.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss)
	}
	return float64(usage.Maxrss) * 1024
}
