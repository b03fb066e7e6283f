package allocbench

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/query"
)

func setting(b *testing.B, variable string) string {
	b.Helper()
	value := os.Getenv(variable)
	if value == "" {
		b.Skipf("%s is not set; run make bench-allocation", variable)
	}
	return value
}

// cases returns the folders that match the patterns, such as "thesis/large-*".
func cases(b *testing.B, patterns ...string) []string {
	b.Helper()
	var folders []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(benchdir.Path(b, "cases"), pattern))
		if err != nil || matches == nil {
			b.Fatalf("no case matches %s (%v)", pattern, err)
		}
		folders = append(folders, matches...)
	}
	return folders
}

// run is one whole `settle plan` command.
type run struct {
	plan    query.Plan
	seconds float64
	process *os.ProcessState
}

func plan(b *testing.B, folder string, flags ...string) run {
	b.Helper()
	args := []string{"plan", "--json", "--cluster", filepath.Join(folder, "cluster.json"), filepath.Join(folder, "queries.json")}
	cmd := exec.CommandContext(b.Context(), setting(b, "SETTLE_BINARY"), append(args, flags...)...)
	start := time.Now()
	out, err := cmd.Output()
	r := run{seconds: time.Since(start).Seconds(), process: cmd.ProcessState}
	if err == nil {
		err = json.Unmarshal(out, &r.plan)
	}
	if err != nil {
		b.Fatalf("%s: %v", folder, err)
	}
	return r
}

// medianSeconds times the command five times, since one run of 20 ms is mostly noise.
func medianSeconds(b *testing.B, folder string) float64 {
	b.Helper()
	var seconds [5]float64
	for k := range seconds {
		seconds[k] = plan(b, folder).seconds
	}
	slices.Sort(seconds[:])
	return seconds[len(seconds)/2]
}

// verdict is what the independent scorer says of a valid plan.
type verdict struct {
	ratio, seconds float64
	proven         bool
}

var scoreLine = regexp.MustCompile(`ratio (\S+) worst \S+ (\S+) +in (\S+) +(\S+) s`)

func score(b *testing.B, folder string, flags ...string) verdict {
	b.Helper()
	args := append([]string{setting(b, "SETTLE_BINARY"), folder, "--"}, flags...)
	out, err := exec.CommandContext(b.Context(), benchdir.Path(b, "tools", "score"), args...).CombinedOutput()
	match := scoreLine.FindStringSubmatch(string(out))
	if err != nil || match == nil {
		b.Fatalf("%v: %s", err, out)
	}
	return verdict{ratio: number(b, match[1]), seconds: number(b, match[4]), proven: match[2] == "optimal" && match[3] == "cluster"}
}

func number(b *testing.B, text string) float64 {
	b.Helper()
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// baselineLimit is what a baseline with no proof counts as, in seconds.
const baselineLimit = 120

// baseline returns the seconds that the faster solver took on a case's textbook model.
func baseline(b *testing.B, name string) float64 {
	b.Helper()
	path := setting(b, "SETTLE_BASELINE")
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+` \w+: (proven|no proof), (\S+) s`).FindAllStringSubmatch(string(text), -1)
	if len(lines) != 2 {
		b.Fatalf("%s lacks a result of HiGHS or GLPK for %s; delete it to run the baseline again", path, name)
	}
	seconds := float64(baselineLimit)
	for _, line := range lines {
		if line[1] == "proven" {
			seconds = min(seconds, number(b, line[2]))
		}
	}
	return seconds
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// report gives a benchmark its figures, in place of the time that it took.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

func count(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
