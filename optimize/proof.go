package optimize

import (
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/diagnose"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// annotate adds to a plan all that is known about how good it is.
func (r *Region) annotate(plan *query.Plan, in search.Request, found search.Result) {
	plan.Status, plan.Scope = query.Feasible, query.ScopeRegion
	if bound, everywhere := r.proof(plan.Cost, in, found); bound > 0 || plan.Cost == 0 {
		plan.Bound = new(min(bound, plan.Cost))
		if cost.Meets(plan.Cost, bound) {
			plan.Status = query.Optimal
		}
		if everywhere {
			plan.Scope = query.ScopeCluster
		}
	}
	if found.Offered == nil {
		plan.Region = r.Nodes()
	} else {
		plan.Region = lists.SortedSet(in.View.Names(found.Offered))
	}
	note := func(applies bool, text string) {
		if applies {
			plan.Notes = append(plan.Notes, text)
		}
	}
	estimated, inexact := estimatedPairs(in.View, plan.Queries), r.inexactQueries()
	someLeftOut := logical.MayShare(r.queries) || (!found.Exhaustive && !in.Moving() && !cost.Meets(plan.Cost, found.DPBound))
	note(estimated != nil, "these RTTs are estimated from coordinates: "+diagnose.Brief(estimated))
	note(inexact != nil, "the search for rewrites is bounded, not exact, for "+diagnose.Brief(inexact))
	note(plan.Bound != nil && plan.Scope == query.ScopeRegion && someLeftOut, "the bound leaves out some rewrites or reuse, which may cost less")
	note(found.Late, "the time limit cut the search short; a longer one may give a cheaper plan")
}

// proof returns the best bound on a plan's cost, and whether it holds over all
// nodes, all rewrites and all reuse.
func (r *Region) proof(planCost float64, in search.Request, found search.Result) (bound float64, everywhere bool) {
	switch {
	case planCost == 0:
		return 0, true
	case logical.AnyWide(r.queries) || query.Exceeds(found.DPBound, planCost):
		return 0, false // a merge tree is not among the shapes that the bounds are about
	case in.Moving() || cost.Meets(planCost, found.DPBound):
		// A solver's bound counts the cost of moving, and so is none on the plan's.
		return found.DPBound, r.coversCluster(in) && r.inexactQueries() == nil
	}
	return max(found.SolverBound, found.DPBound), r.coversCluster(in) && found.Exhaustive && !found.Narrowed
}

// coversCluster reports whether the search had every node to choose from, and no
// choice of reuse to make.
func (r *Region) coversCluster(in search.Request) bool {
	return r.candidates.Whole && in.View.PoolsHold() && !logical.MayShare(r.queries) && len(r.request.Hold) == 0
}

// inexactQueries names those that have more rewrites than the dynamic programme considers.
func (r *Region) inexactQueries() []string {
	var names []string
	for _, q := range r.queries {
		if !q.Rewrites.Exact {
			names = append(names, q.Name)
		}
	}
	return names
}

// estimatedPairs names the pairs that carry a stream although their RTT is not known.
func estimatedPairs(v *snapshot.View, placements []query.Placement) []string {
	var pairs []string
	for _, p := range placements {
		for _, s := range p.Streams {
			for _, f := range s.Flows {
				a, hasA := v.ID(f.From)
				b, hasB := v.ID(f.To)
				if _, estimated := v.RTT(a, b); estimated && hasA && hasB {
					pairs = append(pairs, min(f.From, f.To)+" to "+max(f.From, f.To))
				}
			}
		}
	}
	return lists.SortedSet(pairs)
}
