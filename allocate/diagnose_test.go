package allocate_test

import (
	"errors"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/allocate"
)

func TestDiagnose(t *testing.T) {
	const gib = 1 << 30
	type operators = []allocate.Operator
	twoResources := func(p *allocate.Problem, free ...[]float64) {
		p.Dimensions = append(p.Dimensions, allocate.Dimension{Resource: "memory", Period: "weekend"})
		for n := range free {
			p.Nodes[n].Free = free[n]
		}
	}
	for name, c := range map[string]struct {
		change func(p *allocate.Problem)
		want   []string
	}{
		"fits": {func(p *allocate.Problem) { p.Operators = operators{split("a", 8)} }, nil},
		"every cause": {func(p *allocate.Problem) {
			twoResources(p, []float64{4, 8 * gib}, []float64{4, 2 * gib})
			p.Operators = operators{pinned("pin", 1, 4.5, 0), whole("big", 0, 9.5*gib), {Name: "choosy", Candidates: []int{}}}
		}, []string{
			"pin must stay on n1 and needs 4.5 cores of cpu, but it has 4 cores free: short by 0.5 cores",
			"big, which cannot be split, needs 9.5 GiB of memory in period weekend, but the best node that it may use has 8 GiB free: short by 1.5 GiB",
			"choosy has no node that it may run on",
		}},
		"resources together": {func(p *allocate.Problem) {
			twoResources(p, []float64{4, gib}, []float64{1, 4 * gib})
			p.Operators = operators{split("a", 4, 4*gib)}
		}, []string{"a needs several resources together, and n0 and n1 together have room for 50% of it: short by 50%"}},
		"what rounding leaves of a full node": {func(p *allocate.Problem) {
			twoResources(p, []float64{8.882e-16, 2e-6}, []float64{0, 0})
			p.Operators = operators{split("a", 1, gib)}
		}, []string{
			"a needs 1 core of cpu, but n0 and n1 together have 0 cores free: short by 1 core",
			"a needs 1 GiB of memory in period weekend, but n0 and n1 together have 0 B free: short by 1 GiB",
		}},
		"and of several resources": {func(p *allocate.Problem) {
			twoResources(p, []float64{4, 2e-6}, []float64{8.882e-16, 4 * gib})
			p.Operators = operators{split("a", 1, gib)}
		}, []string{"a needs several resources together, and n0 and n1 together have room for 0% of it: short by 100%"}},
		"max nodes": {func(p *allocate.Problem) {
			*p = *site(4, 3, 2)
			p.Operators = operators{{Name: "a", Demand: []float64{8}, Split: true, MaxNodes: 2}}
		}, []string{"a, with max_nodes 2, needs 8 cores of cpu, but the 2 best nodes that it may use have 7 cores free: short by 1 core"}},
		"total": {func(p *allocate.Problem) { p.Operators = operators{split("a", 5), split("b", 5)} }, []string{"a and b together need 10 cores of cpu, but n0 and n1 together have 8 cores free: short by 2 cores"}},
		"crowded": {func(p *allocate.Problem) {
			p.Operators = operators{whole("a", 2.5), whole("b", 2.5), whole("c", 2.25)}
		}, []string{"a, b and c cannot be split and each need at least 2.25 cores of cpu, but n0 and n1 together have room for 2 of that size: short by 1"}},
		"apart": {func(p *allocate.Problem) {
			p.Operators = operators{whole("a", 1), whole("b", 1), whole("c", 1)}
			p.Apart = []allocate.Apart{{A: 0, B: 1}, {A: 1, B: 2}, {A: 0, B: 2}}
		}, []string{"a, b and c must be apart, which takes 3 nodes, but they can use only 2 (n0 and n1): short by 1"}},
		"apart from a pin": {func(p *allocate.Problem) {
			p.Operators, p.Apart = operators{pinned("pin", 0, 0), split("a", 5)}, []allocate.Apart{{A: 0, B: 1}}
		}, []string{"a must be apart from pin, which leaves room for 80% of it"}},
		"pins not apart": {func(p *allocate.Problem) {
			p.Operators, p.Apart = operators{pinned("a", 0, 0), pinned("b", 1, 0)}, []allocate.Apart{{A: 0, B: 1, Domain: []int{3, 3}}}
		}, []string{"a and b must be apart, but both must stay in the domain of n0"}},
		"unreachable": {func(p *allocate.Problem) {
			p.RTT[0][0] = math.Inf(1)
			p.Operators, p.Streams = operators{pinned("a", 0, 0), pinned("b", 1, 0)}, []allocate.Stream{{From: 0, To: 1}}
		}, []string{"a (on n0) cannot send to b (on n1): those nodes cannot reach each other"}},
		"only by search": {func(p *allocate.Problem) {
			p.Operators = operators{whole("a", 3), whole("b", 3), whole("tiny", 0.1), split("c", 1.5)}
			p.Apart = []allocate.Apart{{A: 0, B: 3}}
		}, []string{"a, b and c cannot all be placed together: there would be a placement with 13% more cpu free on each node, or if a and b could be split, or without the apart rules"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := site(4, 4)
			c.change(p)
			if got := p.Diagnose(); !cmp.Equal(got, c.want) {
				t.Errorf("got %#v", got)
			}
			if _, err := (allocate.Builtin{}).Solve(t.Context(), p, allocate.Options{}); errors.Is(err, allocate.ErrInfeasible) != (c.want != nil) {
				t.Errorf("solving gives %v", err)
			}
		})
	}
}
