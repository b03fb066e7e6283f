package fieldtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ticksPerSecond is the unit of the times in /proc, on every Linux that Go supports.
const ticksPerSecond = 100

// usage is what a process and its children have used.
type usage struct {
	cpuSeconds, residentMB float64
	processes              int
}

func (a *agent) usage() usage { return usageOf(strconv.Itoa(a.process.Process.Pid)) }

func usageOf(pid string) usage {
	fields := stat(pid)
	if fields == nil {
		return usage{}
	}
	u := usage{processes: 1, residentMB: number(fields[21]) * float64(os.Getpagesize()) / 1e6}
	for _, ticks := range fields[11:15] { // user and system, its own and its ended children's
		u.cpuSeconds += number(ticks) / ticksPerSecond
	}
	for _, path := range must(filepath.Glob("/proc/[0-9]*")) {
		if other := stat(filepath.Base(path)); other != nil && other[1] == pid {
			child := usageOf(filepath.Base(path))
			u = usage{u.cpuSeconds + child.cpuSeconds, u.residentMB + child.residentMB, u.processes + child.processes}
		}
	}
	return u
}

// stat returns the fields of a process's stat file from its state on, or nil once it is gone.
func stat(pid string) []string {
	text, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return nil
	}
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
}

func number(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

// metric returns the sum of a metric's series.
func (a *agent) metric(name string) (sum float64) {
	found := false
	for line := range strings.Lines(string(must(a.Metrics(a.t.Context())))) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			sum, found = sum+number(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):])), true
		}
	}
	if !found {
		panic(fmt.Sprintf("%s has no metric %s", a.name, name))
	}
	return sum
}

// busyPart returns the part of the last CPU that all processes use while f runs.
func busyPart(f func()) float64 {
	idleSeconds := func() float64 {
		_, line, _ := strings.Cut(string(must(os.ReadFile("/proc/stat"))), fmt.Sprintf("\ncpu%d ", lastCPU()))
		fields := strings.Fields(line)
		return (number(fields[3]) + number(fields[4])) / ticksPerSecond // idle and iowait
	}
	started, before := time.Now(), idleSeconds()
	f()
	return 1 - (idleSeconds()-before)/time.Since(started).Seconds()
}
