// Package whatif changes a cluster and its queries as a question asks, and counts the
// servers that the answer needs.
package whatif

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/query"
)

// Without returns the cluster without the places that some selectors match. A selector is
// LABEL=VALUE, or the name of a node, an endpoint, a pool or a site. Each must match something.
func Without(c query.Cluster, selectors []string) (query.Cluster, error) {
	known := slices.Concat(c.Places(), c.EmptyPools)
	for _, selector := range selectors {
		if !slices.ContainsFunc(known, func(n query.Node) bool { return matches(selector, n) }) {
			return c, fmt.Errorf("--without %s matches no node; %s", selector, fault.Hint(selector, choices(selector, known)))
		}
	}
	gone := func(n query.Node) bool {
		return slices.ContainsFunc(selectors, func(selector string) bool { return matches(selector, n) })
	}
	c.Nodes, c.EmptyPools = slices.DeleteFunc(slices.Clone(c.Nodes), gone), slices.DeleteFunc(slices.Clone(c.EmptyPools), gone)
	c.Endpoints = slices.DeleteFunc(slices.Clone(c.Endpoints), func(e query.Endpoint) bool { return gone(query.Node{Name: e.Name, Site: e.Site}) })
	return c, nil
}

func matches(selector string, n query.Node) bool {
	key, value, isLabel := strings.Cut(selector, "=")
	if !isLabel {
		return selector == n.Name || selector == n.Site || (n.Site != n.Name && selector == stem(n.Name))
	}
	if own, has := n.Labels[key]; has {
		return own == value
	}
	return key == "site" && n.Site == value
}

// choices returns the selectors of the same kind as one that would match something.
func choices(selector string, nodes []query.Node) []string {
	var all []string
	for _, n := range nodes {
		if !strings.Contains(selector, "=") {
			all = append(all, n.Name, n.Site)
			continue
		}
		all = append(all, "site="+n.Site)
		for key, value := range n.Labels {
			all = append(all, key+"="+value)
		}
	}
	return lists.SortedSet(all)
}

// Scaled returns the queries with every rate and cpu demand a number of times as large.
func Scaled(queries []query.Query, times float64) []query.Query {
	scale := func(rate *float64) *float64 {
		if rate == nil {
			return nil
		}
		return new(times * *rate) // rates by period follow their peak
	}
	queries = slices.Clone(queries)
	for k := range queries {
		operators := slices.Clone(queries[k].Operators)
		for i := range operators {
			op := &operators[i]
			op.Rate, op.Inputs, op.Demand = scale(op.Rate), slices.Clone(op.Inputs), maps.Clone(op.Demand)
			for j := range op.Inputs {
				op.Inputs[j].Rate = scale(op.Inputs[j].Rate)
			}
			if cpu, needed := op.Demand[query.CPU]; needed {
				op.Demand[query.CPU] = make(query.Amount, len(cpu))
				lists.AddScaled(op.Demand[query.CPU], cpu, times)
			}
		}
		queries[k].Operators = operators
	}
	return queries
}
