package optimize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// Diagnose returns the causes, of those that need no search, for which a request's
// queries do not fit. It is for a caller that refuses them for a reason of its own.
func (w *World) Diagnose(req Request) []string {
	r := w.emptyRegion(req)
	if r.addJobs() != nil {
		return nil
	}
	v := r.view(Measurements{})
	r.findShared()
	r.anchor()
	return v.diagnose()
}

// diagnose returns every cause that it can prove for which the queries do not fit
// the whole cluster, whatever they rewrite or reuse.
func (v *view) diagnose() []string {
	obstacles := v.obstacles()
	var causes []string
	for _, path := range slices.Sorted(maps.Keys(obstacles)) {
		causes = append(causes, path+" "+obstacles[path])
	}
	if len(v.world.nodes) == 0 {
		return causes
	}
	m := v.wholeModel()
	if !v.region.hasChoices() {
		return append(causes, v.causesIn(m)...)
	}
	m.lighten()
	proven := v.causesIn(m)
	if len(causes) == 0 {
		return proven
	}
	// No search will follow that could find out whether a rewrite makes up for these.
	return slices.Concat(causes, proven, v.causesAsWritten(proven))
}

// causesAsWritten returns the causes that a rewrite or reuse might remove.
func (v *view) causesAsWritten(known []string) []string {
	var causes []string
	for _, cause := range v.causesIn(v.wholeModel()) {
		if !slices.Contains(known, cause) {
			causes = append(causes, "with no rewrite or reuse, "+cause)
		}
	}
	return causes
}

// hasChoices reports whether any rewrite or reuse is possible.
func (r *Region) hasChoices() bool {
	return r.mayReuse() || slices.ContainsFunc(r.jobs, func(j *job) bool {
		_, onlyOne := j.everyShape(1)
		return !onlyOne
	})
}

// wholeModel states the queries as written, with no reuse, over the whole cluster. An
// operator that its rules leave no node gets those that it would have without the rule,
// so that one cause does not hide the next.
func (v *view) wholeModel() *model {
	d, everywhere := v.region.asWritten(), v.region.everyLeader()
	m := v.modelOver(d, v.choose(d, func(j *job, x *query.Vertex) []int {
		if admitted := filter(everywhere, func(id int) bool { return j.admits(x, id, v.node(id)) }); len(admitted) > 0 {
			return admitted
		}
		if closed := filter(everywhere, func(id int) bool { return x.Operator.Accepts(v.node(id).Node) }); len(closed) > 0 {
			return closed
		}
		return everywhere
	}))
	m.eachVertex(func(_ *job, x *query.Vertex, op *allocate.Operator) {
		if x.Pin != "" && op.Fixed == nil {
			op.Candidates = nil
			clear(op.Demand) // nothing is known of its node's room
		}
	})
	return m
}

func (v *view) causesIn(m *model) []string {
	if len(m.Nodes) == 0 {
		return nil
	}
	m.connect()
	causes := m.Diagnose()
	if len(causes) == 0 {
		return nil
	}
	if closed := v.closedNodes(); len(closed) > 0 {
		causes = append(causes, "these nodes take no new work: "+brief(closed))
	}
	for _, label := range v.unknownDomains() {
		causes = append(causes, "no node has the label "+label+" that apart_by names, so all count as having one value")
	}
	return causes
}

// unknownDomains returns the apart_by labels that no node has, such as a misspelt one.
func (v *view) unknownDomains() []string {
	var labels []string
	for _, j := range v.region.jobs {
		for i := range j.query.Operators {
			labels = append(labels, j.query.Operators[i].ApartBy)
		}
	}
	return filter(sortedSet(labels), func(label string) bool {
		return label != "" && !slices.ContainsFunc(v.world.nodes, func(n Node) bool { return n.Labels[label] != "" })
	})
}

func (v *view) closedNodes() []string {
	var closed []string
	for id := range v.world.nodes {
		if n := v.node(id); n.Admission != Open {
			closed = append(closed, fmt.Sprintf("%s (%s)", n.Name, n.closedBecause()))
		}
	}
	return closed
}

func (m *model) eachVertex(visit func(*job, *query.Vertex, *allocate.Operator)) {
	for k, design := range m.draft {
		for i := range design.circuit.Vertices {
			visit(design.job, &design.circuit.Vertices[i], &m.Operators[m.operator[k][i]])
		}
	}
}

// lighten takes from a model as written all that a rewrite or reuse might spare
// it, so that where it does not fit, nothing does.
func (m *model) lighten() {
	m.Streams = nil // a step may relay between nodes that do not reach each other
	for k, design := range m.draft {
		for _, chain := range design.job.written.Chains() {
			for _, name := range chain {
				if !design.frozen[name] {
					clear(m.Operators[m.operator[k][design.circuit.Index(name)]].Demand)
				}
			}
		}
	}
	first := map[string]*allocate.Operator{} // by fingerprint
	m.eachVertex(func(j *job, x *query.Vertex, op *allocate.Operator) {
		tooWide := x.Operator.Kind == query.Aggregate && len(x.Inputs) > widestSet // for the planner, not for the rules
		if !j.frozen[writtenName(x)] && (x.Merge() != nil || tooWide) {
			for d, dimension := range m.Dimensions {
				if dimension.Resource == query.CPU {
					op.Demand[d] = 0 // the last step scales nothing else
				}
			}
		}
		switch twin := first[x.Fingerprint]; {
		case m.view.world.offered.shelves[j.written.Vertex(writtenName(x)).Fingerprint] != nil:
			op.Candidates = nil
			clear(op.Demand)
		case twin != nil:
			for d := range op.Demand {
				twin.Demand[d], op.Demand[d] = min(twin.Demand[d], op.Demand[d]), 0
			}
		case x.Fingerprint != "":
			first[x.Fingerprint] = op
		}
	})
}
