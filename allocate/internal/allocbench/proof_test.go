package allocbench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/query"
)

// textbookLimit is what the textbook model counts as where it has no proof.
const textbookLimit = 10 * time.Second

// BenchmarkProof times the whole command on pools that are generated from a seed,
// against HiGHS on the textbook model. Only the command has spare servers to rule out.
func BenchmarkProof(b *testing.B) {
	const seed, spare = 1, 150
	for _, operators := range []int{20, 30, 35, 40, 50} {
		b.Run(fmt.Sprint("operators-", operators), func(b *testing.B) {
			folder := writeCase(b, alloctest.Scenario3(seed, operators, spare))
			if status := plan(b, folder).plan.Status; status != query.Optimal {
				b.Fatalf("the plan is only %s", status)
			}
			seconds := medianSeconds(b, folder)
			b.Run("settle", func(b *testing.B) { report(b, map[string]float64{"ms": seconds * 1e3}) })
			b.Run("textbook", func(b *testing.B) {
				slow, proven := timeTextbook(b, alloctest.Scenario3(seed, operators, 0))
				report(b, map[string]float64{"s": slow, "proven": count(proven), "speedup": slow / seconds})
			})
		})
	}
}

func timeTextbook(b *testing.B, p *allocate.Problem) (seconds float64, proven bool) {
	b.Helper()
	searcher := search.Searcher{API: highstest.API(b), Method: search.PlainMIP, Presolve: true}
	ctx, cancel := context.WithTimeout(b.Context(), textbookLimit)
	defer cancel()
	record, start := search.NewRecord(p, func([][]allocate.Share, float64) {}), time.Now()
	if err := searcher.Run(ctx, record); err != nil {
		b.Fatal(err)
	}
	return min(time.Since(start), textbookLimit).Seconds(), record.Closed()
}

type object = map[string]any

// writeCase saves a pool's problem as a cluster file and a query file.
func writeCase(b *testing.B, p *allocate.Problem) (folder string) {
	b.Helper()
	resources := func(amounts []float64) object { return object{"cpu": amounts[0], "memory": int64(amounts[1])} }
	inputs := make([][]string, len(p.Operators))
	rates := make([]float64, len(p.Operators))
	for _, s := range p.Streams {
		inputs[s.To], rates[s.From] = append(inputs[s.To], p.Operators[s.From].Name), s.Weight*1e6
	}
	var operators []object
	for i, op := range p.Operators {
		operator := object{"name": op.Name, "rate": rates[i], "demand": resources(op.Demand), "inputs": append([]string{}, inputs[i]...)}
		if op.Split {
			operator["distribution"] = "free"
		}
		operators = append(operators, operator)
	}
	servers := object{"name": "server", "count": len(p.Nodes), "capacity": resources(p.Nodes[0].Free)}
	return writeFiles(b, object{"nodes": servers}, object{"name": "generated", "operators": operators})
}

// writeFiles saves a cluster and its queries, as JSON.
func writeFiles(b *testing.B, cluster, queries any) (folder string) {
	b.Helper()
	folder = b.TempDir()
	for name, content := range map[string]any{"cluster.json": cluster, "queries.json": queries} {
		text, err := json.Marshal(content)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o600)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	return folder
}
