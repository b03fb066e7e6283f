package catalog

import (
	"slices"

	"github.com/settle/settle/node/internal/ledger"
)

// Obstacle says why an owner could not do what was needed.
type Obstacle struct {
	// Intent is the version of the spec that it tried to place.
	Intent  ledger.Version `json:"intent"`
	Cause   Cause          `json:"cause"`
	Reasons []string       `json:"reasons"`
}

// Obstacles returns all that stand, one for each cause, the most urgent first.
func (p Placement) Obstacles() []Obstacle {
	if p.Obstacle == nil {
		return nil
	}
	return slices.Concat([]Obstacle{*p.Obstacle}, p.Lesser)
}

// WithObstacles returns p with these in place of its own.
func (p Placement) WithObstacles(obstacles []Obstacle) Placement {
	if p.Obstacle, p.Lesser = nil, nil; len(obstacles) > 0 {
		p.Obstacle, p.Lesser = &obstacles[0], obstacles[1:]
	}
	return p
}

// Obstacles returns those that an owner has met since the latest submit.
func (e Entry) Obstacles() []Obstacle {
	return slices.DeleteFunc(e.Live().Obstacles(), func(o Obstacle) bool { return o.Intent != e.Intent })
}

// Blocked reports whether an obstacle of that cause is among them.
func (e Entry) Blocked(cause Cause) bool {
	return slices.ContainsFunc(e.Obstacles(), func(o Obstacle) bool { return o.Cause == cause })
}

// Reasons returns why the latest spec is not placed as it should be, if an owner
// has tried and said so.
func (e Entry) Reasons() (reasons []string) {
	if d := e.Displaced(); d != nil {
		reasons = append(reasons, d.Reason())
	}
	for _, o := range e.Obstacles() {
		reasons = append(reasons, o.Reasons...)
	}
	return reasons
}
