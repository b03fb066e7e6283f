package hostload

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"

	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/query"
)

// fakeMachine has 1000 bytes of memory, and CPUs that are each steadily busy.
type fakeMachine struct {
	start     time.Time
	busy      []float64
	available uint64
	err       error
}

func (m *fakeMachine) cpuTimes() ([]cpu.TimesStat, error) {
	seconds := time.Since(m.start).Seconds()
	var times []cpu.TimesStat
	for i, busy := range m.busy {
		work, rest := busy*seconds, (1-busy)*seconds
		times = append(times, cpu.TimesStat{
			CPU: fmt.Sprint("cpu", i), User: work / 2, Guest: work / 4, Steal: work / 2, Idle: rest / 2, Iowait: rest / 2,
		})
	}
	return times, m.err
}

func (m *fakeMachine) memory() (*mem.VirtualMemoryStat, error) {
	return &mem.VirtualMemoryStat{Total: 1000, Available: m.available}, m.err
}

// traffic has a bond that sends 100 bytes a second over two ports, beside a busier loopback.
func (m *fakeMachine) traffic() (all []net.IOCountersStat, _ error) {
	seconds := uint64(time.Since(m.start).Seconds())
	for name, rate := range map[string]uint64{"lo": 900, "bond0": 100, "eth0": 60, "eth1": 40} {
		all = append(all, net.IOCountersStat{Name: name, BytesSent: 5000 + rate*seconds, BytesRecv: 7000})
	}
	return all, m.err
}

func TestMeasuresThePortsThatAreStated(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		h := newHost(fstest.MapFS{}, &fakeMachine{start: time.Now(), busy: []float64{0}}).Stating(query.Resources{query.NetOut: 400})
		var used query.Resources
		for range 2 {
			time.Sleep(10 * time.Second)
			used, _, _ = h.Sample()
		}
		if _, measured := used[query.NetIn]; measured || used[query.NetOut] != 0.25 {
			t.Errorf("got %v, want a quarter of net_out", used)
		}
	})
}

// files holds contents by path; "cg/" is short for the usual mount point.
type files map[string]string

func (f files) writeTo(tree fstest.MapFS) {
	for name, text := range f {
		if rest, found := strings.CutPrefix(name, "cg/"); found {
			name = "sys/fs/cgroup/" + rest
		}
		tree[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
}

type figures struct{ Cores, Bytes, CPU, Memory, Pressure float64 }

var (
	systemd = files{
		"proc/self/cgroup":    "0::/cep.slice/settle.service",
		"proc/self/mountinfo": "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",

		"cg/cep.slice/settle.service/cpu.max":        "max 100000",
		"cg/cep.slice/settle.service/memory.max":     "max",
		"cg/cep.slice/settle.service/memory.current": "7",
	}
	dockerV1 = files{
		"proc/self/cgroup": "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n0::/",
		"proc/self/mountinfo": "40 30 0:35 /docker/ab /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n" +
			"41 30 0:36 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n" +
			"42 30 0:37 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw",
		"cg/cpu,cpuacct/cpu.cfs_period_us": "100000",
	}
	wholeHost = figures{Cores: 4, Bytes: 1000, CPU: 0.25, Memory: 0.2}
)

func TestMeasures(t *testing.T) {
	for name, c := range map[string]struct {
		// later is written ten seconds after the others.
		system, limits, later files
		busy                  []float64
		available             uint64
		stated, passed        query.Resources
		want                  figures
	}{
		"no proc, as on macOS": {want: wholeHost},
		"no limit measures the host and not the agent's unit": {
			system: systemd,
			later:  files{"proc/pressure/cpu": "some avg10=0.00 total=2000000\nfull avg10=0.00 total=9000000"},
			want:   figures{4, 1000, 0.25, 0.2, 0.2},
		},
		"a queue at a CPU outside the affinity": {
			limits: files{"proc/self/status": "Cpus_allowed_list:\t1"},
			later:  files{"proc/pressure/cpu": "some total=9000000"},
			busy:   []float64{1, 0.1},
			want:   figures{1, 1000, 0.1, 0.2, 0.1},
		},
		"a slice that holds agent and engine": {
			system: systemd,
			limits: files{
				"cg/cep.slice/cpu.max": "100000 50000", "cg/cep.slice/memory.max": "600", "cg/cep.slice/memory.high": "500",
				"cg/cep.slice/memory.current": "450", "cg/cep.slice/memory.stat": "file 320\nshmem 20\nactive_file 100\ninactive_file 200",
				"cg/cep.slice/cpu.stat": "usage_usec 1000000",
			},
			later: files{"cg/cep.slice/cpu.stat": "usage_usec 9000000", "cg/cep.slice/cpu.pressure": "some total=1000000"},
			want:  figures{2, 500, 0.4, 0.3, 0.1},
		},
		"a tighter limit further up": {
			system: systemd,
			limits: files{"cg/cep.slice/settle.service/memory.max": "800", "cg/cep.slice/memory.max": "400", "cg/cep.slice/memory.current": "100"},
			want:   figures{4, 400, 0.25, 0.25, 0},
		},
		"a limit above the host is none": {
			system: systemd,
			limits: files{"cg/cep.slice/cpu.max": "900000 100000", "cg/cep.slice/memory.max": "5000"},
			want:   wholeHost,
		},
		"neighbours leave less than the limit": {
			system:    systemd,
			limits:    files{"cg/cep.slice/cpu.max": "200000 100000", "cg/cep.slice/memory.max": "500"},
			busy:      []float64{1, 1, 1, 0.5},
			available: 50,
			want:      figures{2, 500, 0.75, 0.9, 0},
		},
		"a quota set while running starts its counters afresh": {
			system: systemd,
			later:  files{"cg/cep.slice/cpu.max": "100000 100000", "cg/cep.slice/cpu.stat": "usage_usec 77000000000\nthrottled_usec 5000000"},
			want:   figures{1, 1000, 0, 0.2, 0},
		},
		"a container with its own cgroup namespace": {
			system: systemd,
			limits: files{"proc/self/cgroup": "0::/", "cg/cpu.max": "50000 100000"},
			later:  files{"cg/cpu.stat": "usage_usec 5100000\nthrottled_usec 6000000"},
			want:   figures{0.5, 1000, 1, 0.2, 0.15},
		},
		"sixteen CPUs, each throttled 4% of the time": {
			system: systemd,
			limits: files{"cg/cep.slice/cpu.max": "800000 100000"},
			later:  files{"cg/cep.slice/cpu.stat": "usage_usec 40000000\nthrottled_usec 6400000"},
			busy:   make([]float64, 16),
			want:   figures{8, 1000, 0.5, 0.2, 0.04},
		},
		"use under an earlier quota is not held against a lower one": {
			system: systemd,
			limits: files{"cg/cep.slice/cpu.max": "300000 100000"},
			later:  files{"cg/cep.slice/cpu.max": "100000 100000", "cg/cep.slice/cpu.stat": "usage_usec 20000000"},
			want:   figures{1, 1000, 0, 0.2, 0},
		},
		"the agent's own small group under a stated capacity": {
			system: systemd,
			limits: files{"cg/cep.slice/settle.service/cpu.max": "10000 100000", "cg/cep.slice/settle.service/memory.max": "10"},
			later:  files{"cg/cep.slice/settle.service/cpu.stat": "usage_usec 1000000\nthrottled_usec 30000000"},
			stated: query.Resources{"cpu": 2, "memory": 2000},
			passed: query.Resources{"cpu": 0.1, "memory": 10},
			want:   wholeHost,
		},
		"a slice of the stated capacity around the agent's own group": {
			system: systemd,
			limits: files{"cg/cep.slice/settle.service/memory.max": "10", "cg/cep.slice/memory.max": "500", "cg/cep.slice/memory.current": "300"},
			stated: query.Resources{"cpu": 64, "memory": 500},
			passed: query.Resources{"memory": 10},
			want:   figures{4, 500, 0.25, 0.6, 0},
		},
		"a cgroup outside the namespace": {
			system: systemd,
			limits: files{"proc/self/cgroup": "0::/../other", "cg/cpu.max": "50000 100000"},
			want:   wholeHost,
		},
		"version 1": {
			system: dockerV1,
			limits: files{
				"cg/cpu,cpuacct/cpu.cfs_quota_us": "150000", "cg/memory/memory.limit_in_bytes": "200",
				"cg/memory/memory.usage_in_bytes": "190", "cg/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 60\ntotal_active_file 30",
			},
			later: files{"cg/cpu,cpuacct/cpuacct.usage": "9000000000", "cg/cpu,cpuacct/cpu.stat": "throttled_time 2000000000"},
			want:  figures{1.5, 200, 0.6, 0.5, 0.05},
		},
		"version 1 without limits": {
			system: dockerV1,
			limits: files{"cg/cpu,cpuacct/cpu.cfs_quota_us": "-1", "cg/memory/memory.limit_in_bytes": "9223372036854771712"},
			want:   wholeHost,
		},
		"affinity": {
			limits: files{"proc/self/status": "Name:\tsettle\nCpus_allowed_list:\t0,2-3\nMems_allowed:\t1"},
			busy:   []float64{0.3, 1, 0.6, 0},
			want:   figures{3, 1000, 0.3, 0.2, 0},
		},
		"affinity of renumbered CPUs": {limits: files{"proc/self/status": "Cpus_allowed_list:\t8-11"}, want: wholeHost},
	} {
		t.Run(name, func(t *testing.T) {
			bubble.Test(t, func(t *testing.T) {
				m := &fakeMachine{start: time.Now().Add(-time.Hour), busy: []float64{1, 0, 0, 0}, available: 800}
				if c.busy != nil {
					m.busy = c.busy
				}
				if c.available != 0 {
					m.available = c.available
				}
				tree := fstest.MapFS{}
				c.system.writeTo(tree)
				c.limits.writeTo(tree)
				host := newHost(tree, m).Stating(c.stated)
				if passed := host.PassedOver(); !maps.Equal(passed, c.passed) {
					t.Errorf("passed over %v, want %v", passed, c.passed)
				}
				time.Sleep(10 * time.Second)
				c.later.writeTo(tree)
				// The second sample follows at once, and has to repeat the first.
				for range 2 {
					if diff := cmp.Diff(c.want, measure(t, host), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
						t.Error(diff)
					}
				}
			})
		})
	}
}

func measure(t *testing.T, host *Host) figures {
	t.Helper()
	capacity, err := host.Capacity()
	if err != nil {
		t.Fatal(err)
	}
	used, pressure, err := host.Sample()
	if err != nil {
		t.Fatal(err)
	}
	return figures{capacity["cpu"], capacity["memory"], used["cpu"], used["memory"], pressure}
}

func TestReportsFailure(t *testing.T) {
	cause := errors.New("denied")
	if _, _, err := newHost(fstest.MapFS{}, &fakeMachine{err: cause}).Sample(); !errors.Is(err, cause) {
		t.Errorf("got %v, want %v", err, cause)
	}
}

func TestThisMachine(t *testing.T) {
	got := measure(t, New())
	t.Logf("%+v", got)
	if got.Cores <= 0 || got.Cores > float64(runtime.NumCPU()) || got.Bytes < 1<<20 || got.Memory <= 0 {
		t.Errorf("implausible figures %+v", got)
	}
}
