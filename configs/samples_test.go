package configs_test

import (
	"io/fs"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/configs"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func embeddedSamples() (query.Cluster, []query.Query) {
	var queries []query.Query
	for _, name := range must(fs.Glob(configs.Samples, "queries/*.yaml")) {
		queries = append(queries, must(query.ParseQueries(name, must(configs.Samples.ReadFile(name))))...)
	}
	return must(query.ReadClusterFS(configs.Samples, "cluster.yaml")), queries
}

func plan(t *testing.T, cluster query.Cluster, queries []query.Query) query.Plan {
	t.Helper()
	region, err := optimize.FromCluster(cluster).FindRegion(optimize.Request{Queries: queries})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := region.Solve(t.Context(), allocate.Builtin{}, optimize.Measurements{}, allocate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestSamplesShowWhatTheyClaim(t *testing.T) {
	cluster, queries := embeddedSamples()
	var operators []query.PlacedOperator
	all := plan(t, cluster, queries)
	if len(all.Links) < 3 || all.Links[0].Utilisation < 0.999 || all.Breakdown.Egress == 0 {
		t.Errorf("no limit binds, or nothing is paid: %+v, %+v", all.Links, all.Breakdown)
	}
	for _, placement := range all.Queries {
		operators = append(operators, placement.Operators...)
	}
	for feature, shows := range map[string]func(query.PlacedOperator) bool{
		"a split":   func(op query.PlacedOperator) bool { return op.Name == "slow" && len(op.Shares) > 1 },
		"key slots": func(op query.PlacedOperator) bool { return len(op.Slots) > 0 },
		"a step":    func(op query.PlacedOperator) bool { return op.StepOf != "" },
		"a copy":    func(op query.PlacedOperator) bool { return op.CopyOf != "" },
		"reuse":     func(op query.PlacedOperator) bool { return op.Name == "candles" && op.Reuses != "" },
	} {
		if !slices.ContainsFunc(operators, shows) {
			t.Errorf("the samples' plan lacks %s", feature)
		}
	}
}

func TestSamplesFitWithAnyNodeFull(t *testing.T) {
	cluster, queries := embeddedSamples()
	for i, node := range cluster.Nodes {
		t.Run(node.Name, func(t *testing.T) {
			loaded := cluster
			loaded.Nodes = slices.Clone(cluster.Nodes)
			loaded.Nodes[i].Load = query.Resources{query.CPU: 1}
			for _, use := range plan(t, loaded, queries).Nodes {
				if use.Name == node.Name && use.Demand[query.CPU] > 0 {
					t.Errorf("the full node still has %v", use.Demand)
				}
			}
		})
	}
}

func TestPoolUsesTheFewestServers(t *testing.T) {
	cluster := must(query.ReadCluster("pool/cluster.yaml"))
	// The queries need 25.1 cores, and a server has 4.
	if got := len(plan(t, cluster, must(cluster.ReadQueries("pool/queries.yaml"))).Nodes); got != 7 {
		t.Errorf("got %d servers, want 7", got)
	}
}
