package query_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/query"
)

func TestEveryCaseReads(t *testing.T) {
	var folders []string
	for _, family := range []string{"delay", "joins", "network", "packing", "packing-large", "regions", "rules", "thesis", "trees"} {
		cases, _ := filepath.Glob(filepath.Join(benchdir.Path(t, "cases", family), "*"))
		folders = append(folders, cases...)
	}
	if len(folders) == 0 {
		t.Fatal("found no case")
	}
	for _, folder := range folders {
		cluster, err := query.ReadCluster(filepath.Join(folder, "cluster.json"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := cluster.ReadQueries(filepath.Join(folder, "queries.json")); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryMeasuredTableReads(t *testing.T) {
	for pattern, sites := range map[string]int{
		"aws-33.csv": 33, "azure-50.csv": 51, "wonder-222*.csv": 222, "planetlab-490/*": 490, "seattle-99/*": 99,
	} {
		tables, _ := filepath.Glob(filepath.Join(benchdir.Path(t, "data", "latency"), pattern))
		if len(tables) == 0 {
			t.Errorf("found no %s", pattern)
		}
		site := map[int]string{33: "eu-west-1", 51: "West India", 222: "221", 490: "489", 99: "98"}[sites]
		for _, table := range tables {
			cluster, err := query.ReadCluster(clusterOn(t, table, site))
			if err != nil || len(cluster.Latency.Sites) != sites {
				t.Errorf("%s: got %d sites, want %d; error: %v", table, len(cluster.Latency.Sites), sites, err)
			}
		}
	}
}

// clusterOn writes a cluster file with one node at a site of the table.
func clusterOn(tb testing.TB, table, site string) string {
	tb.Helper()
	table, err := filepath.Abs(table)
	if err != nil {
		tb.Fatal(err)
	}
	path := filepath.Join(tb.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte("latency: "+table+"\nnodes: [{name: n, site: "+site+"}]"), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func BenchmarkReadTable490(b *testing.B) {
	path := clusterOn(b, benchdir.Path(b, "data", "latency", "planetlab-490", "1.tsv"), "0")
	for b.Loop() {
		if _, err := query.ReadCluster(path); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadCase(b *testing.B) {
	for _, name := range []string{"thesis/large-020", "regions/etl", "trees/wonder"} {
		folder := benchdir.Path(b, "cases", name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cluster, err := query.ReadCluster(filepath.Join(folder, "cluster.json"))
				if err != nil {
					b.Fatal(err)
				}
				if _, err := cluster.ReadQueries(filepath.Join(folder, "queries.json")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
