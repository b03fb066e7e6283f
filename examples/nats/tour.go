package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/examples/nats/worker"
	"github.com/settle/settle/query"
)

//go:embed query.yaml
var queryFile []byte

const (
	queryName = "congestion"
	// sensorRate is the source's true output, in bytes per second.
	sensorRate = carsPerMs * 1000 * worker.EventBytes
	// patience ends a step that will not finish.
	patience = 2 * time.Minute
)

// tour takes the query through a correction, a load-driven move and a drain,
// with cars flowing throughout. It calls show at rest after each step.
func (c *cluster) tour(ctx context.Context, show func(step string, p query.Placement)) error {
	var p query.Placement
	for _, step := range []func(context.Context, query.Placement) (string, goal, error){c.submit, awaitProfile, c.overload, c.drain} {
		title, reached, err := step(ctx, p)
		if err == nil {
			p, err = c.settled(ctx, reached)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		show(title, p)
	}
	return nil
}

// goal reports whether a placement is the one that a step waits for.
type goal func(query.Placement) bool

func (c *cluster) submit(ctx context.Context, _ query.Placement) (string, goal, error) {
	const title = "Submit query.yaml"
	queries, err := query.ParseQueries("query.yaml", queryFile)
	if err != nil {
		return title, nil, err
	}
	return title, func(query.Placement) bool { return true }, c.submitWhenMet(ctx, queries[0])
}

func (c *cluster) submitWhenMet(ctx context.Context, q query.Query) error {
	err := until(ctx, func() (bool, error) {
		status, err := c.client().Status(ctx)
		return status.Members[api.Alive] == len(c.sites), err
	})
	if err == nil {
		_, err = c.client().Submit(ctx, q)
	}
	return err
}

func awaitProfile(context.Context, query.Placement) (string, goal, error) {
	return "Let the workers' profile correct the declared rate", func(p query.Placement) bool {
		return math.Abs(p.Streams[0].Rate/sensorRate-1) < 0.05
	}, nil
}

// overload leaves the count's main host too little CPU for its share.
func (c *cluster) overload(ctx context.Context, p query.Placement) (string, goal, error) {
	host := mainHost(p, "jams")
	_, err := c.sites[host].client.ReportLoad(ctx, query.Resources{query.CPU: 0.9}, time.Hour)
	return "Load " + host + " to 90%", func(p query.Placement) bool { return shares(p, "jams")[host] < 0.1 }, err
}

// drain lifts the load, and empties the filter's main host.
func (c *cluster) drain(ctx context.Context, p query.Placement) (string, goal, error) {
	host := mainHost(p, "slow")
	title := "Lift the load and drain " + host
	for _, s := range c.sites {
		if _, err := s.client.ReportLoad(ctx, query.Resources{query.CPU: 0}, time.Hour); err != nil {
			return title, nil, err
		}
	}
	_, err := c.client().Drain(ctx, host)
	return title, func(p query.Placement) bool { return shares(p, "slow")[host]+shares(p, "jams")[host] == 0 }, err
}

// settled waits until the query is at rest in a placement that meets the goal.
func (c *cluster) settled(ctx context.Context, reached goal) (query.Placement, error) {
	var q api.Query
	err := until(ctx, func() (done bool, err error) {
		q, err = c.client().Query(ctx, queryName)
		return q.State == api.Placed && q.Phase == api.Run && reached(q.Plan.Queries[0]), err
	})
	if err != nil {
		return query.Placement{}, fmt.Errorf("%w; the query is %s, in %s at epoch %d %v", err, q.State, q.Phase, q.Epoch, q.Reasons)
	}
	return q.Plan.Queries[0], nil
}

// finish stops the cars and waits for the last windows to close.
func (c *cluster) finish(ctx context.Context) (books, error) {
	c.roads.close()
	ctx, cancel := context.WithTimeout(ctx, patience/4)
	defer cancel()
	_ = until(ctx, func() (bool, error) { return c.roads.audit().unbalanced == 0, nil }) // the books will show it
	time.Sleep(2 * time.Second)                                                          // for a late duplicate to show
	b := c.roads.audit()
	if b.unbalanced > 0 || b.repeats > 0 {
		return b, fmt.Errorf("of %d slow cars %d were counted: %d roads are off, and %d windows came twice", b.slow, b.counted, b.unbalanced, b.repeats)
	}
	return b, nil
}

func (c *cluster) client() *api.Client { return c.sites["frankfurt"].client }

func until(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func shares(p query.Placement, operator string) map[string]float64 {
	return p.Operators[slices.IndexFunc(p.Operators, func(o query.PlacedOperator) bool { return o.Name == operator })].Shares
}

func mainHost(p query.Placement, operator string) string {
	on := shares(p, operator)
	return slices.MaxFunc(slices.Sorted(maps.Keys(on)), func(a, b string) int { return cmp.Compare(on[a], on[b]) })
}
