package highs_test

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/highstest"
)

func TestOtherSolversReadTheExportedModel(t *testing.T) {
	lib := highstest.Library(t)
	solver := newSolver(t, lib)
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Join(filepath.Dir(lib.Path), "..", "bin"))
	for program, c := range map[string]struct {
		args    []string
		optimum string
	}{
		"highs":  {[]string{"model.mps"}, `(?s)Status\s+Optimal.*Primal bound\s+(\S+)`},
		"glpsol": {[]string{"--freemps", "model.mps", "--write", "/dev/stdout"}, `(?m)^s mip \d+ \d+ o (\S+)`},
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("%s is not installed", program)
			}
			for seed := range uint64(alloctest.Seeds(25)) {
				p := alloctest.Random(seed)
				p.Operators[0].Name = "a name\nENDATA"
				cmd := exec.CommandContext(t.Context(), program, c.args...)
				cmd.Dir = t.TempDir()
				relaxed := export(t, p, filepath.Join(cmd.Dir, "model.mps"))
				out, _ := cmd.Output() // Its exit status tells of warnings and infeasibility too.
				got := math.Inf(1)
				if match := regexp.MustCompile(c.optimum).FindSubmatch(out); match != nil {
					got, _ = strconv.ParseFloat(string(match[1]), 64)
				}
				want, err := solver.Solve(t.Context(), p, allocate.Options{})
				if err != nil {
					want.Cost = math.Inf(1)
				}
				// The programs stop at a gap of 1e-4.
				if got > want.Cost*(1+1e-4)+1e-6 || !relaxed && got < want.Cost*(1-1e-4)-1e-6 {
					t.Errorf("seed %d: got %v, want %v; relaxed: %v\n%s", seed, got, want.Cost, relaxed, out)
				}
			}
		})
	}
}

func export(t *testing.T, p *allocate.Problem, path string) (relaxed bool) {
	t.Helper()
	var text bytes.Buffer
	relaxed, err := highs.WriteMPS(&text, p)
	if err == nil {
		err = os.WriteFile(path, text.Bytes(), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return relaxed
}

func TestOnlyAShuffleSplitAtBothEndsMakesARelaxation(t *testing.T) {
	for _, split := range []bool{false, true} {
		p := &allocate.Problem{
			Nodes:     make([]allocate.Node, 2),
			RTT:       [][]float64{{1}},
			Operators: []allocate.Operator{{Split: split}, {Split: true, Keyed: true}},
			Streams:   []allocate.Stream{{From: 0, To: 1, Weight: 1, Routing: allocate.Shuffle}},
		}
		var text strings.Builder
		relaxed, err := highs.WriteMPS(&text, p)
		if err != nil || relaxed != split || strings.Contains(text.String(), "relaxation") != split {
			t.Errorf("with a split sender: %v; got %v, %v\n%s", split, relaxed, err, &text)
		}
	}
}
