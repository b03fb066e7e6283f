// Package grants is a host's account of what it has promised. It does no I/O, and
// its caller serialises access.
package grants

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/query"
)

// Claims holds demand on one node, by operator ID.
type Claims map[string]query.Usage

// Sum returns the demand of all the claims.
func (c Claims) Sum() query.Usage {
	sum := query.Usage{query.OtherPeriods: {}}
	for _, usage := range c {
		for period := range usage {
			if sum[period] == nil {
				sum[period] = query.Resources{}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c)) { // a fixed order keeps the sum from jittering
		for period, total := range sum {
			for resource, amount := range c[id].In(period) {
				total[resource] += amount
			}
		}
	}
	return sum
}

// Cover widens c to hold other too. An operator counts once, at its larger demand.
func (c Claims) Cover(other Claims) {
	for id, usage := range other {
		if held, ok := c[id]; ok {
			usage = held.Combine(usage, func(a, b float64) float64 { return max(a, b) })
		}
		c[id] = usage
	}
}

// Reservation identifies room that is set aside for a placement yet to be written.
type Reservation struct {
	Query, Owner string
	// Epoch is the one that the placement will have.
	Epoch uint64
	// Arrives and Leaves say that its move brings work to the node, and takes work from it.
	Arrives, Leaves bool
}

// ReservationLife frees what an owner reserved before it crashed.
const ReservationLife = 15 * time.Second

type reserved struct {
	claims  Claims
	expires time.Time
}

// Table holds the grants and the reservations.
type Table struct {
	granted  map[string]Claims // by query
	reserved map[Reservation]reserved
	all      *tally // of both
}

// NewTable returns a table with the given grants, by query.
func NewTable(granted map[string]Claims) *Table {
	t := &Table{granted: map[string]Claims{}, reserved: map[Reservation]reserved{}, all: newTally()}
	for name, claims := range granted {
		t.Grant(name, claims)
	}
	return t
}

// Granted returns the grants by query, which the caller must not change.
func (t *Table) Granted() map[string]Claims { return t.granted }

// Reservations returns those that stand.
func (t *Table) Reservations() iter.Seq[Reservation] { return maps.Keys(t.reserved) }

// Total returns all that is granted or reserved.
func (t *Table) Total() query.Usage { return t.all.sum() }

// Claim returns what is granted or reserved for an operator.
func (t *Table) Claim(id string) (query.Usage, bool) { return t.all.claim(id) }

// Tenants counts the queries that have a grant or a reservation, other than these.
func (t *Table) Tenants(except []string) int {
	arriving := map[string]bool{}
	for r := range t.reserved {
		if t.granted[r.Query] == nil && !slices.Contains(except, r.Query) {
			arriving[r.Query] = true
		}
	}
	n := len(t.granted) + len(arriving)
	for _, name := range except {
		if t.granted[name] != nil {
			n--
		}
	}
	return n
}

// Reserve sets room aside if what grows stays within free.
func (t *Table) Reserve(r Reservation, claims Claims, free query.Resources, now time.Time) error {
	before := t.Total()
	held := Claims{}
	for id := range claims {
		held[id], _ = t.Claim(id)
	}
	widened := maps.Clone(held)
	widened.Cover(claims)
	after := before.Plus(1, widened.Sum()).Plus(-1, held.Sum())
	if err := Fits(before, after, query.Usage{query.OtherPeriods: free}); err != nil {
		return err
	}
	t.setAside(r, claims, now)
	return nil
}

func (t *Table) setAside(r Reservation, claims Claims, now time.Time) {
	t.all.replace(holder{Reservation: r}, t.reserved[r].claims, claims)
	t.reserved[r] = reserved{claims, now.Add(ReservationLife)}
}

// Release gives up a reservation.
func (t *Table) Release(r Reservation) {
	t.drop(func(other Reservation, _ reserved) bool { return other == r })
}

// ReleaseUpTo gives up a query's reservations that a placement at epoch has overtaken.
func (t *Table) ReleaseUpTo(name string, epoch uint64) {
	t.drop(func(r Reservation, _ reserved) bool { return r.Query == name && r.Epoch <= epoch })
}

// Expire gives up the reservations that no placement followed.
func (t *Table) Expire(now time.Time) {
	t.drop(func(_ Reservation, r reserved) bool { return now.After(r.expires) })
}

func (t *Table) drop(matches func(Reservation, reserved) bool) {
	for r, held := range t.reserved {
		if matches(r, held) {
			t.all.replace(holder{Reservation: r}, held.claims, nil)
			delete(t.reserved, r)
		}
	}
}

// Admit reserves as much of wanted as it can: all of it if that fits, else the
// operators that do not grow. It returns that part, and why it is not the whole.
func (t *Table) Admit(r Reservation, wanted Claims, free query.Resources, now time.Time) (Claims, error) {
	refusal := t.Reserve(r, wanted, free, now)
	if refusal == nil {
		return wanted, nil
	}
	admitted := Claims{}
	for id, usage := range wanted {
		if held, _ := t.Claim(id); Fits(held, usage, nil) == nil {
			admitted[id] = usage
		}
	}
	t.setAside(r, admitted, now)
	return admitted, refusal
}

// Grant replaces a query's grants with claims that [Table.Admit] returned.
func (t *Table) Grant(name string, claims Claims) {
	t.all.replace(holder{Reservation{Query: name}, true}, t.granted[name], claims)
	if t.granted[name] = claims; len(claims) == 0 {
		delete(t.granted, name)
	}
}

// Fits returns an error if going from before to after makes any resource grow
// beyond room. What does not grow always fits.
func Fits(before, after, room query.Usage) error {
	allowed := before.Combine(room, func(a, b float64) float64 { return max(a, b) })
	periods := after.Plus(0, allowed).Periods()
	slices.Sort(periods)
	for _, period := range periods {
		for _, resource := range slices.Sorted(maps.Keys(after.In(period))) {
			need, have := after.In(period)[resource], allowed.In(period)[resource]
			if query.Exceeds(need, have) {
				return fmt.Errorf("is short of %s by %s", resource, amount(resource, need-have))
			}
		}
	}
	return nil
}

func amount(resource string, v float64) string {
	switch resource {
	case query.CPU:
		return fmt.Sprintf("%.3g cores", v)
	case query.Memory:
		return fmt.Sprintf("%.3g GiB", v/(1<<30))
	}
	return fmt.Sprintf("%.3g", v)
}
