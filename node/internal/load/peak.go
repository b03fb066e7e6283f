package load

import (
	"time"

	"github.com/settle/settle/query"
)

// fall is the drop in load that counts as a new level, and not as a dip.
const fall = 0.15

// Peak remembers how high the load has lately been. The room on a well-filled node
// is a small difference, which a slight dip can double.
type Peak struct {
	// A load counts for between once and twice Memory.
	Memory time.Duration

	// newer is the highest load from since on, and older that of the Memory before.
	older, newer query.Resources
	since        time.Time
}

// Observe takes in the present load, and returns the highest that still counts.
func (p *Peak) Observe(load query.Resources, now time.Time) query.Resources {
	if now.Sub(p.since) >= p.Memory {
		p.older, p.newer, p.since = p.newer, query.Resources{}, now
	}
	peak := query.Resources{}
	for resource, part := range load {
		if part <= max(p.older[resource], p.newer[resource])-fall {
			delete(p.older, resource)
			delete(p.newer, resource)
		}
		p.newer[resource] = max(p.newer[resource], part)
		peak[resource] = max(p.older[resource], p.newer[resource])
	}
	return peak
}
