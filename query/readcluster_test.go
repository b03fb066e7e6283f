package query_test

import (
	"encoding/json"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/query"
)

func readClusterText(text string) (query.Cluster, error) {
	return query.ReadClusterFS(fstest.MapFS{
		"site/cluster.yaml": {Data: []byte(text)},
		"site/1.csv":        {Data: []byte(",East US,b\nEast US,0.002,0.01\nb,0.03,\n")},
		"site/seconds.csv":  {Data: []byte("from,to,rtt (s)\na,b,1\n")},
		"site/probes.csv":   {Data: []byte("from,to,rtt,jitter\nother,b,9,1\neast us,b,20,4\n")},
		"broken.csv":        {Data: []byte(",a,b\na,0,x\nb,1,0\n")},
	}, "site/cluster.yaml")
}

const everyClusterField = `
latency: {file: 1.csv, unit: S}
version: 3
objective: {traffic: 0.5}
spaces:
  calm: {load: {Disk: 5 ms}, weighting: {disk: Linear}, version: 4}
  blind: {load: {}}
nodes:
  - {name: a, site: east us, capacity: {cpu: 500m}, load: {cpu: 30%}, headroom: 0.1, price: 0, labels: {Zone: 1}}
  - {name: b, count: 2}
`

func TestReadClusterReadsEveryField(t *testing.T) {
	want := query.Cluster{
		Latency: query.Latency{Sites: map[string]int{"East US": 0, "b": 1}, Ms: [][]float64{{2, 20}, {20, 0}}},
		Spaces: map[string]query.Objective{
			"default": {Version: 3, Traffic: 0.5, Load: map[string]float64{"cpu": 20}},
			"calm":    {Version: 4, Traffic: 1, Load: map[string]float64{"disk": 5}, Weighting: map[string]query.Weighting{"disk": query.Linear}},
			"blind":   {Version: 3, Traffic: 1, Load: map[string]float64{}},
		},
		Nodes: []query.Node{
			{
				Name: "a", Site: "East US", Capacity: query.Resources{"cpu": 0.5}, Load: query.Resources{"cpu": 0.3},
				Headroom: 0.1, Labels: map[string]string{"Zone": "1"},
			},
			{Name: "b-1", Site: "b", Price: 1},
			{Name: "b-2", Site: "b", Price: 1},
		},
	}
	got, err := readClusterText(everyClusterField)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestUniformLatency(t *testing.T) {
	for written, want := range map[string]float64{"": 1, "0": 0, "2.5": 2.5, "12 ms": 12, "0.5s": 500} {
		got, err := readClusterText("nodes: [{name: a}]\nlatency: " + written)
		if ms, _ := got.Latency.Between("a", "b"); err != nil || ms != want {
			t.Errorf("%q: got %v, %v; want %v", written, ms, err, want)
		}
	}
}

func TestLargePool(t *testing.T) {
	got, err := readClusterText("nodes: [{name: n, count: 100000}]")
	if err != nil || len(got.Nodes) != 100_000 || got.Nodes[99_999].Name != "n-100000" {
		t.Errorf("got %d nodes, %v", len(got.Nodes), err)
	}
}

func TestClusterFaults(t *testing.T) {
	const node = "nodes: [{name: a}]\n"
	for file, want := range map[string]string{
		"":           "the file is empty",
		"latency: 1": "at least one node",
		"nodes: [{name: a, count: 2}, {name: a-2}]":                   `duplicate node name "a-2"`,
		"nodes: [{name: a, count: 1e12}]":                             "limit of 200000",
		"nodes: [{name: a}, {name: b, count: 200000}]":                "limit of 200000 nodes",
		"nodes: [{name: a, load: {cpu: 30}}]":                         "30%",
		"latency: 1.csv\nnodes: [{name: a, site: East UK, count: 9}]": `did you mean "East US"`,
		node + "latency: -1":                                          "negative",
		node + "latency: gone.csv":                                    "cluster.yaml:2: latency: cannot read the table site/gone.csv",
		node + "latency: ../broken.csv":                               "broken.csv:2: a to b",
		node + "latency: {file: seconds.csv, unit: ms}":               "make them agree",
		node + "latency: {file: seconds.csv, unit: days}":             "unknown unit",
		node + "latency: {sites: [a, b], rtt: [[0, 1], [1]]}":         "1 values for 2 sites",
		node + "objective: {weighting: {disk: linear}}":               "unknown dimension",
		node + "objective: {}\nspaces: {Default: {}}":                 "keep one",
		node + "version: 1.5":                                         "whole number",
		node + "---\n" + node:                                         "second document",
	} {
		_, err := readClusterText(file)
		wantOneFault(t, file, err, want)
	}
}

func TestParseSpacesGivesOnlyWhatIsStated(t *testing.T) {
	for file, want := range map[string]map[string]query.Objective{
		"":                    {},
		"name: a\nversion: 2": {},
		"bind: x\nversion: 2\nspaces: {s: {load: {}}}": {"s": {Version: 2, Traffic: 1, Load: map[string]float64{}}},
	} {
		got, err := query.ParseSpaces("agent.yaml", []byte(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(file, err, diff)
		}
	}
}

func TestParseResources(t *testing.T) {
	got, err := query.ParseResources("CPU=2,5, memory = 8GiB,net-out=8Mbit/s,")
	if diff := cmp.Diff(query.Resources{"cpu": 2.5, "memory": 8 << 30, "net_out": 1e6}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for text, want := range map[string]string{"cpu": "resource=amount", "cpu=1,cpu=2": "twice", "memory=1,024": "1.024 or 1024"} {
		_, err := query.ParseResources(text)
		wantOneFault(t, text, err, want)
	}
}

func FuzzReadCluster(f *testing.F) {
	f.Add(everyClusterField)
	f.Add(everyNetworkField)
	f.Add(`{"latency": {"sites": ["a", "A"], "rtt": [[0, 1], [null, 2]]}, "nodes": [{"name": "A"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		cluster, err := readClusterText(text)
		if err != nil {
			wantPrintable(t, err)
			return
		}
		if len(cluster.Nodes) > 1000 {
			t.Skip("too slow to compare")
		}
		file, err := json.Marshal(cluster)
		if err != nil {
			t.Fatal(err)
		}
		var reread query.Cluster
		err = json.Unmarshal(file, &reread)
		if diff := cmp.Diff(cluster, reread); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}
