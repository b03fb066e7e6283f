package host

import (
	"encoding/json"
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
func (h *Host) claims(name string, d *catalog.Deployment) grants.Claims {
	return d.Claims(h.Node.Name, func(op query.PlacedOperator) bool { return h.Catalog.Keeps(name, d.IDs[op.Name]) })
}

// outgoing returns as much of what a move leaves as was granted. The lock is held.
func (h *Host) outgoing(e catalog.Entry) grants.Claims {
	claims := h.claims(e.Name, e.Live().Previous)
	maps.DeleteFunc(claims, func(id string, usage query.Usage) bool {
		held, ok := h.table.Claim(id)
		return !ok || grants.Fits(held, usage, nil) != nil
	})
	return claims
}

// admission is the grants that a query is about to have.
type admission struct {
	entry   catalog.Entry
	claims  grants.Claims
	refusal error
}

// reconcile brings the grants of some queries in line with their placements. A
// grant takes effect only once it is on disk.
func (h *Host) reconcile(names ...string) {
	h.writing.Lock()
	defer h.writing.Unlock()
	for _, a := range h.admit(names) {
		var value []byte
		var err error
		if len(a.claims) > 0 {
			value, err = json.Marshal(a.claims)
		}
		if err == nil {
			err = h.Store.SetLocal(grantsKey+a.entry.Name, value)
		}
		if err != nil {
			h.StoreFailed(err)
		}
		h.grant(a, err)
	}
}

// admit reserves what each query may have, and returns those whose grants change.
// All are reserved before any is given up, so that a shared operator passes from
// one keeper to the next without a gap.
func (h *Host) admit(names []string) []admission {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range names {
		for id := range h.table.Granted()[name] {
			if keeper, ok := h.Catalog.Keeper(id); ok && !slices.Contains(names, keeper.Name) {
				names = append(names, keeper.Name)
			}
		}
	}
	now := time.Now()
	var changes []admission
	for _, name := range names {
		e := h.Catalog.Entry(name)
		wanted, granted := h.claims(name, e.Live().Current), h.table.Granted()[name]
		outgoing := h.outgoing(e)
		wanted.Cover(outgoing)
		a := admission{entry: e, claims: wanted}
		if !sameClaims(wanted, granted) {
			n, _ := h.node(now)
			a.claims, a.refusal = h.table.Admit(grants.Reservation{Query: name, Epoch: e.Stored.Epoch}, wanted, n.Free(), now)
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

func (h *Host) grant(a admission, storeErr error) {
	h.mu.Lock()
	defer h.mu.Unlock()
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
