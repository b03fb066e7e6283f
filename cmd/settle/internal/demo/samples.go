package demo

import (
	"io/fs"
	"slices"

	"github.com/settle/settle/configs"
	"github.com/settle/settle/query"
)

// fill is the part of a cluster's free room that the samples may take, which
// leaves somewhere to move to.
const fill = 0.4

// SampleCluster returns the cluster that a demo runs unless it is given another.
func SampleCluster() (query.Cluster, error) {
	return query.ReadClusterFS(configs.Samples, "cluster.yaml")
}

// SampleQueries returns the sample queries, made to suit cluster: pinned to its
// nodes, free of labels that it lacks, and small enough.
func SampleQueries(cluster query.Cluster) ([]query.Query, error) {
	paths, err := fs.Glob(configs.Samples, "queries/*.yaml")
	if err != nil {
		return nil, err
	}
	var queries []query.Query
	for _, path := range paths {
		data, err := fs.ReadFile(configs.Samples, path)
		if err != nil {
			return nil, err
		}
		more, err := query.ParseQueries(path, data)
		if err != nil {
			return nil, err
		}
		queries = append(queries, more...)
	}
	if cluster.Admit(queries) != nil {
		repin(queries, cluster.Nodes)
	}
	shrink(queries, cluster.Nodes)
	return queries, nil
}

// repin spreads the samples' pins evenly over nodes.
func repin(queries []query.Query, nodes []query.Node) {
	var pins []string
	for _, q := range queries {
		for _, op := range q.Operators {
			if op.Node != "" && !slices.Contains(pins, op.Node) {
				pins = append(pins, op.Node)
			}
		}
	}
	for _, q := range queries {
		for i := range q.Operators {
			op := &q.Operators[i]
			op.Requires = nil
			if op.Node != "" {
				op.Node = nodes[slices.Index(pins, op.Node)*len(nodes)/len(pins)].Name
			}
		}
	}
}

// shrink scales each resource's demands until they all fit with room to spare,
// and each operator fits on the roomiest node.
func shrink(queries []query.Query, nodes []query.Node) {
	room, roomiest := query.Resources{}, query.Resources{}
	for _, n := range nodes {
		for resource, free := range n.Free() {
			room[resource] += free
			roomiest[resource] = max(roomiest[resource], free)
		}
	}
	var demands []map[string]query.Amount
	total, largest := query.Resources{}, query.Resources{}
	for _, q := range queries {
		for _, op := range q.Operators {
			demands = append(demands, op.Demand)
			for resource, amount := range op.Demand {
				total[resource] += slices.Max(amount)
				largest[resource] = max(largest[resource], slices.Max(amount))
			}
		}
	}
	for _, demand := range demands {
		for resource, amount := range demand {
			factor := min(1, fill*room[resource]/total[resource], 0.6*roomiest[resource]/largest[resource])
			for period := range amount {
				amount[period] *= factor
			}
		}
	}
}
