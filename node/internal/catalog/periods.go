package catalog

import (
	"slices"

	"github.com/settle/settle/query"
)

// A deployment with elastic operators holds their shares for all periods, and hosts grant
// it room for all of them. Engines see only the period that it is in.

// Elastic reports whether the deployment's shares differ by period.
func (d *Deployment) Elastic() bool {
	return slices.ContainsFunc(d.Placed().Operators, func(op query.PlacedOperator) bool { return op.SharesByPeriod != nil })
}

// Now returns the deployment as engines run it. That says nothing of its claims or its cost.
func (d *Deployment) Now() *Deployment {
	if !d.Elastic() {
		return d
	}
	now := *d
	now.Plan.Queries = []query.Placement{d.Placed().In(d.Period)}
	return &now
}

// Now is [Deployment.Now] for both deployments.
func (p Placement) Now() Placement {
	p.Current, p.Previous = p.Current.Now(), p.Previous.Now()
	return p
}

// Profiled returns the placement that engines' figures are held against: the shares of now,
// at the peak rates.
func (d *Deployment) Profiled() query.Placement {
	placed := d.Placed()
	placed.Operators = d.Now().Placed().Operators
	return placed
}

// idle returns the hosts that hold no share in a period, each with that period.
func (d *Deployment) idle() (idle [][2]string) {
	if !d.Elastic() {
		return nil
	}
	for _, period := range d.Placed().Periods() {
		for _, node := range d.Hosts() {
			if !d.holds(node, period) {
				idle = append(idle, [2]string{node, period})
			}
		}
	}
	return idle
}

func (d *Deployment) holds(node, period string) bool {
	return slices.ContainsFunc(d.Placed().Operators, func(op query.PlacedOperator) bool { return op.SharesIn(period)[node] > 0 })
}

// TimeOn returns the part of the week in which a deployment holds a share of a host.
func (d *Deployment) TimeOn(node string, calendar query.Calendar) (part float64) {
	for _, w := range calendar.Weights(nil) {
		if d.holds(node, w.Period) {
			part += w.Weight
		}
	}
	return part
}

// PriceShare returns the part of a host's price that a deployment bears, were there that many
// more tenants: in each period in which it holds a share, as much as each other query that does.
func (c *Catalog) PriceShare(d *Deployment, node string, more int) (part float64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, w := range c.topology.Calendar.Weights(nil) {
		if d.holds(node, w.Period) {
			part += w.Weight / float64(max(1, c.tenants[node]-c.idle[[2]string{node, w.Period}]+more))
		}
	}
	return part
}
