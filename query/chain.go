package query

import (
	"fmt"
	"slices"
	"strings"
)

// Chains returns the runs of filters that may change order, each in its present one.
func (c Circuit) Chains() [][]string {
	readers := make([]int, len(c.Vertices))
	for i := range c.Vertices {
		for _, feed := range c.Vertices[i].Inputs {
			readers[c.index[feed.From]]++
		}
	}
	var chains [][]string
	endingIn := map[string]int{}
	for i := range c.Vertices {
		v := &c.Vertices[i]
		if v.Operator.Kind != Filter || v.Pin != "" || c.everIdle(i) {
			continue
		}
		first := v.Inputs[0]
		k, follows := endingIn[first.From]
		if !follows || len(v.Inputs) > 1 || first.substream || readers[c.index[first.From]] > 1 {
			k, chains = len(chains), append(chains, nil)
		}
		chains[k], endingIn[v.Name] = append(chains[k], v.Name), k
	}
	return slices.DeleteFunc(chains, func(chain []string) bool { return len(chain) < 2 })
}

// everIdle reports whether nothing enters vertex i in some period, which leaves its
// selectivity unknown.
func (c Circuit) everIdle(i int) bool {
	return c.Vertices[i].InputRate() == 0 || slices.ContainsFunc(c.timeline.circuits, func(in Circuit) bool { return in.everIdle(i) })
}

// Selectivity returns the vertex's output over its input, which must not be 0.
func (v *Vertex) Selectivity() float64 { return v.Rate / v.InputRate() }

// reorder returns the vertices with runs of filters in new orders.
func (c Circuit) reorder(orders [][]string) ([]Vertex, error) {
	runs, err := c.runsOf(orders)
	if err != nil {
		return nil, err
	}
	outlet := map[string]string{}
	for k, run := range runs {
		outlet[run[len(run)-1]] = orders[k][len(run)-1]
	}
	vertices := slices.Clone(c.Vertices)
	for i := range vertices {
		vertices[i].Inputs = slices.Clone(vertices[i].Inputs)
		for j, feed := range vertices[i].Inputs {
			if name, moved := outlet[feed.From]; moved {
				vertices[i].Inputs[j].From = name
			}
		}
	}
	for k, run := range runs {
		inputs := vertices[c.index[run[0]]].Inputs
		for i, name := range orders[k] {
			v := *c.Vertex(name)
			scale := totalRate(inputs) / v.InputRate()
			v.Inputs, v.Rate, v.Demand = inputs, v.Rate*scale, scaledDemand(v.Demand, scale)
			vertices[c.index[run[i]]] = v
			inputs = []Feed{{From: name, Rate: v.Rate}}
		}
	}
	return vertices, nil
}

// runsOf returns the run of a chain that each order permutes.
func (c Circuit) runsOf(orders [][]string) ([][]string, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	chains := c.Chains()
	taken := map[string]bool{}
	runs := make([][]string, len(orders))
	for k, order := range orders {
		listed := func(name string) bool { return slices.Contains(order, name) }
		for _, chain := range chains {
			if start := slices.IndexFunc(chain, listed); start >= 0 && start+len(order) <= len(chain) {
				runs[k] = chain[start : start+len(order)]
			}
		}
		if runs[k] == nil || slices.ContainsFunc(runs[k], func(name string) bool { return !listed(name) || taken[name] }) {
			return nil, fmt.Errorf("%s may not change order: they are not unpinned filters that follow one another", strings.Join(order, ", "))
		}
		for _, name := range order {
			taken[name] = true
		}
	}
	return runs, nil
}

// orderIn returns the order in which streams pass through a chain's filters, or
// the chain itself if they do not form a path.
func orderIn(streams []Stream, chain []string) []string {
	next, led := map[string]string{}, map[string]bool{}
	for _, s := range streams {
		if slices.Contains(chain, s.From) && slices.Contains(chain, s.To) {
			next[s.From], led[s.To] = s.To, true
		}
	}
	head := slices.IndexFunc(chain, func(name string) bool { return !led[name] })
	if head < 0 {
		return chain
	}
	var order []string
	for name := chain[head]; name != "" && !slices.Contains(order, name); name = next[name] {
		order = append(order, name)
	}
	if len(order) < len(chain) {
		return chain
	}
	return order
}

// changedRuns splits a chain's new order into the shortest runs that changed.
func changedRuns(chain, order []string) [][]string {
	var runs [][]string
	start, reach := 0, 0
	for i, name := range order {
		if reach = max(reach, slices.Index(chain, name)); reach == i {
			if i > start {
				runs = append(runs, order[start:i+1])
			}
			start = i + 1
		}
	}
	return runs
}

// Reorder returns the shape that puts one of the circuit's chains in a new order.
func Reorder(chain, order []string) Shape { return Shape{Orders: changedRuns(chain, order)} }
