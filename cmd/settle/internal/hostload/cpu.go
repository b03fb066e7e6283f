package hostload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/settle/settle/query"
)

// cpuReading holds the CPU's counters at one moment. All times are in seconds.
type cpuReading struct {
	at time.Time
	// cores is the capacity, and cpus the number of CPUs that the process may use.
	cores, cpus float64
	// busy and idle are summed over those CPUs.
	busy, idle float64
	// group names the cgroup whose quota binds, if any, and groupBusy is its use.
	group     string
	groupBusy float64
	// waiting is the time in which some task could run but had no CPU.
	waiting float64
	// throttled stands in for waiting where a group does not report that. The kernel
	// sums it over the CPUs.
	throttled float64
}

// since returns the load and the pressure between two readings.
func (r cpuReading) since(last cpuReading) (busy, pressure float64) {
	seconds := r.at.Sub(last.at).Seconds()
	busy = fraction(r.busy-last.busy, r.busy-last.busy+r.idle-last.idle)
	// A quota is of use only as far as the host has idle CPUs to honour it.
	busy = fraction(r.cores-(1-busy)*r.cpus, r.cores)
	if r.group != last.group || r.cores != last.cores {
		return busy, 0
	}
	pressure = fraction(r.waiting-last.waiting+(r.throttled-last.throttled)/r.cpus, seconds)
	if r.group == "" {
		// The machine's figure counts queues at any CPU, even while ours are idle.
		return busy, min(pressure, busy)
	}
	return max(busy, fraction(r.groupBusy-last.groupBusy, seconds*r.cores)), pressure
}

func (h *Host) readCPU(groups cgroups) (cpuReading, error) {
	times, err := h.machine.cpuTimes()
	if err == nil && len(times) == 0 {
		err = errors.New("the system lists no CPU")
	}
	if err != nil {
		return cpuReading{}, fmt.Errorf("measure the CPU: %w; state the capacity and report the load instead", err)
	}
	r := cpuReading{at: time.Now(), waiting: stalled(readText(h.files, "proc/pressure/cpu"))}
	for _, t := range allowed(times, readText(h.files, "proc/self/status")) {
		r.cpus++
		// User holds the time of guests already. Stolen time is not ours to use.
		r.busy += t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
		r.idle += t.Idle + t.Iowait
	}
	if own, found := groups["cpu"]; found {
		r.readQuotaV1(own, groups["cpuacct"], h.stated[query.CPU])
	} else {
		r.readQuotaV2(groups[unified], h.stated[query.CPU])
	}
	return r, nil
}

func (r *cpuReading) readQuotaV2(own cgroup, stated float64) {
	group, cores, found := own.limited(stated, r.cpus, func(g cgroup) float64 {
		quota, period, _ := strings.Cut(g.text("cpu.max"), " ")
		return toNumber(quota) / max(1, toNumber(period))
	})
	if r.cores = cores; !found {
		return
	}
	r.group, r.groupBusy = group.name, group.sum("cpu.stat", "usage_usec")/1e6
	if pressure := group.text("cpu.pressure"); pressure != "" {
		r.waiting = stalled(pressure)
	} else {
		r.waiting, r.throttled = 0, group.sum("cpu.stat", "throttled_usec")/1e6
	}
}

func (r *cpuReading) readQuotaV1(own, account cgroup, stated float64) {
	group, cores, found := own.limited(stated, r.cpus, func(g cgroup) float64 {
		return g.number("cpu.cfs_quota_us") / max(1, g.number("cpu.cfs_period_us"))
	})
	if r.cores = cores; !found {
		return
	}
	account.name = group.name
	r.group, r.groupBusy = group.name, account.number("cpuacct.usage")/1e9
	r.waiting, r.throttled = 0, group.sum("cpu.stat", "throttled_time")/1e9
}

// stalled returns the total of a pressure file's first line, which is for "some".
func stalled(pressure string) float64 {
	some, _, _ := strings.Cut(pressure, "\n")
	_, microseconds, _ := strings.Cut(some, "total=")
	return toNumber(microseconds) / 1e6
}

// allowed returns the CPUs of the process's affinity, which holds its cpuset too.
// It returns all where the affinity is unknown or names none of them, as in
// containers that renumber their CPUs.
func allowed(times []cpu.TimesStat, status string) []cpu.TimesStat {
	_, list, _ := strings.Cut(status, "Cpus_allowed_list:")
	list, _, _ = strings.Cut(list, "\n")
	if list == "" {
		return times
	}
	spans := strings.Split(list, ",")
	kept := slices.DeleteFunc(slices.Clone(times), func(t cpu.TimesStat) bool {
		id := toNumber(strings.TrimPrefix(t.CPU, "cpu"))
		return !slices.ContainsFunc(spans, func(span string) bool {
			first, last, _ := strings.Cut(span, "-")
			return toNumber(first) <= id && id <= max(toNumber(first), toNumber(last))
		})
	})
	if len(kept) == 0 {
		return times
	}
	return kept
}
