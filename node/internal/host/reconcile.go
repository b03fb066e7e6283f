package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/query"
)

// grantsKey, followed by a query's name, holds its grants in the store.
const grantsKey = "grants/"

func (h *Host) restoreGrants() error {
	stored, err := h.Store.Locals(grantsKey)
	if err != nil {
		return err
	}
	granted := map[string]grants.Claims{}
	for key, value := range stored {
		var claims grants.Claims
		if err := json.Unmarshal(value, &claims); err != nil {
			return damaged(key, err)
		}
		name := strings.TrimPrefix(key, grantsKey)
		granted[name] = claims
		h.stale.Add(name)
	}
	h.table = grants.NewTable(granted)
	return nil
}

// claims returns what a query's deployment needs here, for the operators that it keeps.
func (h *Host) claims(c *catalog.Catalog, name string, d *catalog.Deployment) grants.Claims {
	return d.Claims(h.Node.Name, func(op query.PlacedOperator) bool { return c.Keeps(name, d.IDs[op.Name]) })
}

// outgoing returns as much of what a move leaves as was granted, or may have been
// under a store that is lost. The lock is held.
func (h *Host) outgoing(c *catalog.Catalog, e catalog.Entry) grants.Claims {
	claims := h.claims(c, e.Name, e.Live().Previous)
	h.inherit(e.Live().Previous, claims)
	maps.DeleteFunc(claims, func(id string, usage query.Usage) bool {
		held, ok := h.table.Claim(id)
		return !h.catchingUp() && (!ok || grants.Fits(held, usage, nil) != nil)
	})
	return claims
}

// inherit keeps each operator that d has yet to take over within the grant that it
// runs under. Its heir may declare more than fits, and a refusal would stop it.
// The lock is held.
func (h *Host) inherit(d *catalog.Deployment, wanted grants.Claims) {
	for id, usage := range wanted {
		op, _ := d.Find(id)
		if held, runs := h.table.Claim(id); runs && op.Reuses != "" {
			wanted[id] = usage.Combine(held, func(a, b float64) float64 { return min(a, b) })
		}
	}
}

// admission is the grants that a query is about to have.
type admission struct {
	entry   catalog.Entry
	claims  grants.Claims
	refusal error
}

// reconcile brings the grants of some queries in line with their placements. A
// grant takes effect only once it is on disk. All are judged on one state of the
// catalog and take effect together, so that a shared operator passes from one
// keeper to the next without a gap. The error is the store's.
func (h *Host) reconcile(names ...string) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	var changes []admission
	h.mu.Lock()
	h.Catalog.Read(func(still *catalog.Catalog) { changes = h.admit(still, names) })
	h.mu.Unlock()

	failures := make([]error, len(changes))
	for i, a := range changes {
		if failures[i] = h.storeGrants(a); failures[i] != nil {
			h.StoreFailed(failures[i])
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	for i, a := range changes {
		h.grant(a, failures[i])
	}
	return errors.Join(failures...)
}

func (h *Host) storeGrants(a admission) (err error) {
	var value []byte
	if len(a.claims) > 0 {
		if value, err = json.Marshal(a.claims); err != nil {
			return err
		}
	}
	return h.Store.SetLocal(grantsKey+a.entry.Name, value)
}

// admit reserves what each query may have, and returns those whose grants change.
// It adds the queries that inherit an operator from these. The lock is held.
func (h *Host) admit(c *catalog.Catalog, names []string) []admission {
	for _, name := range names {
		for id := range h.table.Granted()[name] {
			if keeper, ok := c.Keeper(id); ok && !slices.Contains(names, keeper.Name) {
				names = append(names, keeper.Name)
			}
		}
	}
	now := time.Now()
	var changes []admission
	for _, name := range names {
		e := c.Entry(name)
		wanted, granted := h.claims(c, name, e.Live().Current), h.table.Granted()[name]
		h.inherit(e.Live().Current, wanted)
		outgoing := h.outgoing(c, e)
		wanted.Cover(outgoing)
		a := admission{entry: e, claims: wanted}
		if !sameClaims(wanted, granted) {
			a.claims, a.refusal = h.table.Admit(grants.Reservation{Query: name, Epoch: e.Stored.Epoch}, wanted, h.admissible(now), now)
		}
		if a.refusal != nil && e.Stored.Phase == api.Prepare {
			a.claims.Cover(outgoing) // the move will be undone, and must not stop what runs
		}
		if sameClaims(a.claims, granted) {
			h.settle(a)
		} else {
			changes = append(changes, a)
		}
	}
	return changes
}

func sameClaims(a, b grants.Claims) bool {
	return (len(a) == 0 && len(b) == 0) || reflect.DeepEqual(a, b)
}

// grant puts an admission into effect, if it was stored. The lock is held.
func (h *Host) grant(a admission, storeErr error) {
	name := a.entry.Name
	if storeErr != nil {
		a.refusal = fmt.Errorf("cannot store its grants: %w", storeErr)
	} else {
		if grants.Fits(a.claims.Sum(), h.table.Granted()[name].Sum(), nil) != nil {
			h.meter.Relieve(time.Now())
		}
		h.table.Grant(name, a.claims)
		h.Changed.Raise()
	}
	h.settle(a)
}

// settle ends an admission. The lock is held.
func (h *Host) settle(a admission) {
	h.table.ReleaseUpTo(a.entry.Name, a.entry.Stored.Epoch)
	if delete(h.refusals, a.entry.Name); a.refusal != nil {
		h.refusals[a.entry.Name] = fmt.Sprintf("node %s %v", h.Node.Name, a.refusal)
	}
}
