package host

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/load"
	"github.com/settle/settle/node/internal/profile"
	"github.com/settle/settle/query"
)

// smallestMeasuredShare keeps the fixed overhead of a sliver from being scaled up
// to the whole operator.
const smallestMeasuredShare = 0.02

// series is an operator's profile under the spec that has digest.
type series struct {
	profile.Series
	digest uint64
}

// CheckProfile says what is wrong with the first measurement that no engine could have made.
func CheckProfile(measurements []api.Measurement) error {
	for i, m := range measurements {
		amounts := []float64{*cmp.Or(m.Rate, new(0.0)), *cmp.Or(m.State, new(0.0))}
		amounts = slices.AppendSeq(slices.AppendSeq(amounts, maps.Values(m.Use)), maps.Values(m.Inputs))
		if m.ID == "" || slices.Min(amounts) < 0 || slices.Max(amounts) > math.MaxInt64 {
			return fmt.Errorf("assignments[%d] needs an id, and figures between 0 and 2^63", i)
		}
	}
	return nil
}

// Profile takes in the engine's measurements. It passes over those that race with
// a move, since it cannot tell what share they were taken under.
func (h *Host) Profile(p api.Profile) error {
	if err := CheckProfile(p.Assignments); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	for _, m := range p.Assignments {
		keeper, _ := h.Catalog.Keeper(m.ID)
		op, _ := keeper.Live().Current.Now().Find(m.ID)
		share := op.Shares[h.Node.Name]
		if keeper.Moving() || share < smallestMeasuredShare {
			continue
		}
		// A demand for what the node does not have would evict the operator.
		use := query.Resources{}
		for resource, amount := range m.Use {
			if resource = strings.ToLower(resource); h.Node.Capacity[resource] > 0 {
				use[resource] = amount
			}
		}
		inputs := map[string]float64{}
		for _, in := range keeper.Stored.Current.Declared(op).Inputs {
			if rate, measured := m.Inputs[in.From]; measured {
				inputs[in.From] = rate
			}
		}
		if digest := keeper.Stored.Current.Digest; h.series[m.ID] == nil || h.series[m.ID].digest != digest {
			h.series[m.ID] = &series{digest: digest}
		}
		h.series[m.ID].Add(m.Rate, use, share, now)
		h.series[m.ID].AddSizes(inputs, m.State, share, now)
	}
	h.noteThrottling(now)
	return nil
}

// noteThrottling marks the profiles when the node is so busy, by measurement or by
// reports, that operators may be getting less than they need. The lock is held.
func (h *Host) noteThrottling(now time.Time) {
	n, _ := h.node(now)
	cores := n.Capacity[query.CPU]
	used := n.Load[query.CPU] * cores
	for id, series := range h.series {
		if _, granted := h.table.Claim(id); granted {
			used += series.Latest()[query.CPU]
		}
	}
	if h.meter.Full() || (cores > 0 && used >= load.Ceiling*cores) {
		for _, series := range h.series {
			series.Throttle(now)
		}
	}
}
