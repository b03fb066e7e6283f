package optimize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func TestARefusalIsProvenWhereNoRewriteOrReuseCouldHelp(t *testing.T) {
	const sources = "{name: a, node: n0, rate: 1MB/s}, {name: b, node: n0, rate: 1MB/s}, {name: c, node: n0, rate: 1MB/s}"
	const many = sources + ", {name: d, node: n0, rate: 1MB/s}, {name: e, node: n0, rate: 1MB/s}"
	for name, c := range map[string]struct {
		queries, cause string
		proven         bool
	}{
		"a shared operator is too large even once": {`
- {name: p, operators: [{name: x, signature: x, demand: {cpu: 5}}]}
- {name: q, operators: [{name: x, signature: x, demand: {cpu: 6}}]}`, "p/x needs 5 cores", true},
		"the last step keeps all the memory": {`
{name: q, operators: [` + many + `, {name: x, kind: aggregate, inputs: [a, b, c, d, e], rate: 1kB/s, demand: {cpu: 9, memory: 1}}]}`,
			"q/x needs 1 B of memory", true},
		"every shape was tried": {`
{name: q, operators: [` + sources + `, {name: x, kind: aggregate, inputs: [a, b, c], demand: {cpu: 9}}]}`,
			"with no rewrite or reuse, q/x needs 9 cores", true},
		"there are too many shapes to try": {`
{name: q, operators: [` + many + `, {name: x, kind: aggregate, inputs: [a, b, c, d, e], demand: {cpu: 9}}]}`,
			"more time would not help", false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := attempt(t, optimize.NewWorld(row(1, nil), nil), optimize.Request{Queries: parse(t, c.queries)}, unmeasured)
			if refusal(t, err).Proven != c.proven || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "in time") {
				t.Errorf("got %q, want %q with proven %v, and no blame on time", err, c.cause, c.proven)
			}
		})
	}
}

func TestAWideAggregateThatNoNodeHoldsIsSplit(t *testing.T) {
	sum := query.Operator{Name: "sum", Kind: query.Aggregate, Rate: new(1e3), Demand: map[string]query.Amount{query.CPU: {6}}}
	q := query.Query{Name: "q"}
	for i := range 65 {
		q.Operators = append(q.Operators, query.Operator{Name: fmt.Sprint("in", i), Node: "n0", Rate: new(1e6)})
		sum.Inputs = append(sum.Inputs, query.Input{From: q.Operators[i].Name})
	}
	q.Operators = append(q.Operators, sum)
	if plan := solve(t, optimize.NewWorld(row(2, nil), nil), optimize.Request{Queries: []query.Query{q}}); len(steps(plan.Queries[0])) != 1 {
		t.Errorf("the steps are %v, want one", steps(plan.Queries[0]))
	}
}

func TestARefusalGivesEachCauseOnce(t *testing.T) {
	const lack = ", but n0 has 4 cores free: short by "
	for operators, want := range map[string][]string{
		"{name: x, demand: {cpu: 5}}":                              {"q/x needs 5 cores of cpu" + lack + "1 core"},
		"{name: x, demand: {cpu: [5, 7]}}":                         {"q/x needs 7 cores of cpu in period night" + lack + "3 cores"},
		"{name: x, node: n0, demand: {cpu: [5, 1]}}":               {"q/x must stay on n0 and needs 5 cores of cpu in period day, but it has 4 cores free: short by 1 core"},
		"{name: x, demand: {cpu: 3}}, {name: y, demand: {cpu: 3}}": {"q/x and q/y together need 6 cores of cpu" + lack + "2 cores"},
		"{name: x, requires: {zone: north}, demand: {cpu: 5}}": {
			"q/x requires zone=north, which no node has", "q/x needs 5 cores of cpu" + lack + "1 core",
		},
		"{name: x, requires: {zone: north}, demand: {cpu: 3}}, {name: y, demand: {cpu: 3}}": {
			"q/x requires zone=north, which no node has", "q/x and q/y together need 6 cores of cpu" + lack + "2 cores",
		},
		"{name: x, node: n0, requires: {zone: north}, demand: {cpu: 5}}": {
			"q/x is pinned to n0, which lacks the label zone=north that it requires",
			"q/x must stay on n0 and needs 5 cores of cpu, but it has 4 cores free: short by 1 core",
		},
		"{name: x, node: gone, demand: {cpu: 5}}, {name: y, demand: {gpu: 1}}": {
			"q/x is pinned to gone, which is not in the cluster or not alive", "q/y needs 1 of gpu, but n0 has 0 free: short by 1",
		},
		"{name: a, rate: 1}, {name: b, rate: 1}, {name: c, rate: 1}, {name: x, kind: aggregate, inputs: [a, b, c], requires: {zone: north}, demand: {cpu: 9}}": {
			"q/x requires zone=north, which no node has", "with no rewrite or reuse, q/x needs 9 cores of cpu" + lack + "5 cores",
		},
		"{name: x, node: n0}, {name: y, apart: [x], apart_by: rak}": {
			"q/y must be apart from q/x, which leaves room for 0% of it",
			"no node has the label rak that apart_by names, so all count as having one value",
		},
	} {
		queries := parse(t, "{name: q, periods: [day, night], operators: ["+operators+"]}")
		_, err := attempt(t, optimize.NewWorld(row(1, nil), nil), optimize.Request{Queries: queries}, unmeasured)
		if got := refusal(t, err).Reasons; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
