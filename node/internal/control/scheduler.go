package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/costspace"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// scheduler makes one attempt at planning some queries. It starts from what gossip
// knows, and asks the nodes that matter for better.
type scheduler struct {
	*Controller
	members   roster.Roster
	view      network.View
	marks     map[string]catalog.Mark
	spaces    map[string]query.Objective
	providers map[string]catalog.Entry
	request   optimize.Request
	// held is what the running queries use, by each node that they have an operator on.
	held map[string]query.Usage
	// started holds their deployments, by name, and operatorCost the mean cost of their operators.
	started      map[string]*catalog.Deployment
	operatorCost float64

	solver       allocate.Solver
	solveTime    time.Duration
	unresponsive map[string]time.Time
	// optional marks a look for a move that can wait. It has the queries on a node
	// share its price, and counts on no room that is free only in a dip of load.
	optional bool
	// barred holds the nodes that get no work back yet.
	barred map[string]bool
	// maxArrivals, if set, closes the nodes that have that many slow moves into them.
	maxArrivals int
	// overuseFactor, if above 1, is how many times its declared CPU work needs on a new node.
	overuseFactor float64
	// only, if set, is the one host that work has to leave, whatever ails the others.
	only string
	// vacating lists the hosts that every operator has to leave which is not held.
	vacating []string
	// shedding holds the overloaded limits that the query has to relieve.
	shedding []query.Limit
	// meetsDelay keeps the first query's max_delay in force at every relaxation.
	// Drains lets a query that is over it leave a draining node all the same.
	meetsDelay, drains bool
	// withheld is room, by node, that a move cannot use until it is over.
	withheld map[string]query.Usage
	pending  pending
	// alone plans as if no other query held any room.
	alone bool

	// room, if set, takes the place of what hosts offer, and makes this a joint solve.
	room   sequence.Room
	booked network.Use // see bookings
	// newcomer names the query that it makes room for, and deadlocked those that it had to leave in place.
	newcomer   string
	deadlocked []string
	// askedJointly counts the nodes that a joint solve has asked on this scheduler's behalf.
	askedJointly int

	// pinged, if above maxSurveyed, is how many nodes may be asked to measure each other.
	pinged  int
	asked   []string
	replies map[string]peer.SurveyReply
	rtts    map[[2]string]float64
	// jitters is filled only if a cost space weighs jitter.
	jitters      map[[2]string]float64
	weighsJitter bool
	// endpoints names those that the queries are pinned to, and located has their coordinates.
	endpoints []string
	located   map[string]costspace.Coordinate
}

// newScheduler prepares to plan specs, from where they run now.
func (c *Controller) newScheduler(specs ...query.Query) *scheduler {
	s := &scheduler{
		Controller: c, members: c.roster(), marks: c.Catalog.Marks(), providers: c.providers(specs),
		request: optimize.Request{Queries: specs, MaxNodes: maxSurveyed},
		held:    map[string]query.Usage{}, started: map[string]*catalog.Deployment{},
		solver: c.Solver, solveTime: c.SolveTime,
		replies: map[string]peer.SurveyReply{}, rtts: map[[2]string]float64{},
		jitters: map[[2]string]float64{}, located: map[string]costspace.Coordinate{},
	}
	s.spaces, _ = c.Catalog.Spaces()
	s.view = network.Of(s.members, c.Catalog)
	if s.endpoints = s.pinnedEndpoints(specs); s.view.Topology.Calendar.IsZero() {
		s.request.Queries = fixed(specs)
	}
	for _, objective := range s.spaces {
		s.weighsJitter = s.weighsJitter || objective.Jitter > 0
	}
	for _, spec := range specs {
		e := c.Catalog.Entry(spec.Name)
		if e.Live().Current == nil {
			continue
		}
		running, _ := c.running(e)
		s.request.Running = append(s.request.Running, running)
		s.request.Readers = append(s.request.Readers, c.readers(e, spec, s.members)...)
		s.started[e.Name] = e.Stored.Current
		s.operatorCost += e.Stored.Current.Plan.Cost / float64(len(running.Operators)*len(specs))
		for _, op := range running.Operators {
			counts := 1.0
			if op.Reuses != "" {
				counts = 0 // it counts for its keeper
			}
			for _, node := range op.Nodes() {
				if !e.Stored.Current.IsEndpoint(node) {
					s.held[node] = s.held[node].Plus(counts, op.UsageOn(node))
				}
			}
		}
	}
	s.request.Moves = s.moveCost(stickiness)
	return s
}

// moveCost prices a move at the user's figures, and a part of an operator's mean cost.
func (s *scheduler) moveCost(part float64) optimize.MoveCost {
	cost := optimize.MoveCost{PerStart: s.MoveCost + part*s.operatorCost, PerShare: part * s.operatorCost, PerGB: s.MoveCostPerGB}
	if specs := s.request.Queries; len(specs) == 1 && specs[0].OnMove == query.Restart {
		cost.PerGB = 0 // all state is carried whichever shares move, and restartCost counts it
	}
	return cost
}

// stickiness is the part of an operator's mean cost that moving it has to save,
// whatever the units. Without it a forced move would reshuffle everything for crumbs.
const stickiness = 0.05

func (s *scheduler) names() []string {
	names := make([]string, len(s.request.Queries))
	for i, q := range s.request.Queries {
		names[i] = q.Name
	}
	return names
}

// region finds the nodes worth considering, and surveys them.
func (s *scheduler) region(ctx context.Context, req optimize.Request, l relaxation) (*optimize.Region, error) {
	s.locateEndpoints(ctx)
	if err := s.checkPins(req, l); err != nil {
		return nil, err
	}
	req = s.withDelayLimits(ctx, req, l)
	region, err := s.world(l).FindRegion(req)
	// Gossip may not have heard yet of room that has come free.
	if isNoPlacement(err) && s.survey(ctx, append(s.hosts(), s.members.Living()...), maxSurveyed) {
		region, err = s.world(l).FindRegion(req)
	}
	if err != nil {
		return nil, err
	}
	s.survey(ctx, append(s.hosts(), region.Nodes()...), maxSurveyed)
	return region, nil
}

func (s *scheduler) hosts() []string { return slices.Sorted(maps.Keys(s.held)) }

// plan returns the best plan that it finds for req.
func (s *scheduler) plan(ctx context.Context, req optimize.Request, l relaxation) (query.Plan, error) {
	for last := false; ; last = true {
		region, err := s.region(ctx, req, l)
		if err != nil {
			return query.Plan{}, err
		}
		plan, err := s.solve(ctx, region, l)
		// The region may have grown onto nodes that nobody has asked.
		unasked := s.members.Living()
		if err == nil {
			unasked = usedBy(plan)
		}
		if last || (err != nil && !isNoPlacement(err)) || !s.survey(ctx, unasked, maxSurveyed) {
			return plan, err
		}
	}
}

func (s *scheduler) solve(ctx context.Context, region *optimize.Region, l relaxation) (query.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, s.solveTime)
	defer cancel()
	plan, err := region.Solve(ctx, s.solver, s.measurements(l), allocate.Options{Work: s.solveTime.Microseconds()})
	if err == nil {
		s.Metrics.Solved(plan)
	}
	return plan, err
}

func usedBy(plan query.Plan) []string {
	var nodes []string
	for _, p := range plan.Queries {
		for _, op := range p.Operators {
			nodes = append(nodes, op.Nodes()...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func isNoPlacement(err error) bool {
	_, is := errors.AsType[*optimize.NoPlacementError](err)
	return is
}

// checkPins refuses to start anything on a node that cannot be told, or work on one
// that takes none. A pin that ran there before stays in the plan, so that the rest
// of the query can still move. A refusal adds what would be wrong without those pins.
func (s *scheduler) checkPins(req optimize.Request, l relaxation) error {
	var reasons []string
	req.Queries = slices.Clone(req.Queries)
	for i := range req.Queries {
		q := &req.Queries[i]
		if _, defined := s.spaces[q.Space]; q.Space != "" && !defined {
			reasons = append(reasons, fmt.Sprintf("no agent's config defines cost space %q", q.Space))
			q.Space = ""
		}
		q.Operators = slices.Clone(q.Operators)
		for j, op := range q.Operators {
			before := len(reasons)
			member, known := s.members.Get(op.Node)
			_, ran := s.held[op.Node]
			switch {
			case op.Node == "":
			case slices.Contains(s.endpoints, op.Node):
				if _, located := s.located[op.Node]; !located {
					reasons = append(reasons, fmt.Sprintf("operator %s is pinned to endpoint %s, %s", op.Name, op.Node, s.whyUnlocated(op.Node)))
				}
			case known && !ran && s.Catalog.Lacks(op.Node, q.Engine):
				reasons = append(reasons, fmt.Sprintf("operator %s is pinned to %s, which is without %s", op.Name, op.Node, q.Engine))
			case s.members.Alive(op.Node):
				// One with a signature may be reused, and then needs no room.
				if why := s.state(member).Closed; why != "" && !ran && len(op.Demand) > 0 && op.Signature == "" {
					reasons = append(reasons, fmt.Sprintf("operator %s is pinned to %s, which takes no new work: %s", op.Name, op.Node, why))
				}
			case !known:
				reasons = append(reasons, fmt.Sprintf("operator %s is pinned to %s, which is not in the cluster", op.Name, op.Node))
			case !ran:
				reasons = append(reasons, fmt.Sprintf("operator %s is pinned to %s, which is down", op.Name, op.Node))
			}
			if len(reasons) > before {
				q.Operators[j].Node = ""
			}
		}
	}
	if len(reasons) > 0 {
		return &optimize.NoPlacementError{Reasons: append(reasons, s.world(l).Diagnose(req)...), Proven: true}
	}
	return nil
}
