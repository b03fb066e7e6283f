package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// The causes of jobs that plan nothing.
const (
	removal catalog.Cause = "removal" // a deleted query's placement is still stored
	moving  catalog.Cause = "moving"  // a move is under way
	cured   catalog.Cause = "cured"   // a stored obstacle is gone
)

// urgency orders the causes, most urgent first.
var urgency = []catalog.Cause{
	catalog.Room, catalog.Submit, catalog.Return, catalog.Sharing, catalog.Failure, catalog.Refusal, catalog.Breach,
	catalog.Calendar, catalog.Profile, catalog.Overload, catalog.Drain, catalog.Rebalance, catalog.Joint, cured,
}

func byUrgency(a, b catalog.Cause) int { return slices.Index(urgency, a) - slices.Index(urgency, b) }

// need is something that a query's owner has to do.
type need struct {
	cause  catalog.Cause
	reason string
	// spec is what to place.
	spec query.Query
	// nodes lists the hosts that work has to leave.
	nodes []string
	// saturated holds those whose overload the query itself may cause, and since when.
	saturated map[string]time.Time
	// limits holds the overloaded limits on bandwidth that it has to relieve.
	limits []query.Limit
	// late says that a breach is one of max_delay.
	late bool
	// order is the move that a schedule asks for.
	order *peer.Order
	// remaining holds the obstacles that are not cured.
	remaining []catalog.Obstacle
}

// uncleared reports whether a removed query has yet to be cleared away.
func uncleared(e catalog.Entry) bool {
	history := e.Stored.History
	return len(history) > 0 && history[len(history)-1].Action != api.ActionRemove
}

// needs returns what a query needs, most urgent first. The lock is held.
func (c *Controller) needs(e catalog.Entry, t *task, r roster.Roster, marks map[string]catalog.Mark) []need {
	if t.intent != e.Intent {
		t.intent, t.room = e.Intent, roomLook{}
		clear(t.backoffs)
	}
	t.alarms.expire(e.Stored.Epoch)
	current := e.Stored.Current
	switch {
	case e.Removed() || e.Void():
		return []need{{cause: removal}}
	case e.Moving():
		return []need{{cause: moving}}
	case e.Spec == nil || (current != nil && current.Intent.Compare(e.Intent) > 0):
		return nil // the placement has arrived ahead of its intent
	}

	var needs []need
	switch displaced := e.Displaced(); {
	case displaced != nil && displaced.Digest == e.Digest: // with the corrections that it had
		needs = append(needs, need{cause: catalog.Submit, reason: "returns after it was displaced", spec: displaced.Spec})
	case displaced != nil:
		needs = append(needs, need{cause: catalog.Return, reason: "the spec from before its update was displaced", spec: displaced.Spec})
		fallthrough
	case !e.Realised():
		needs = append(needs, need{cause: catalog.Submit, reason: "submitted at " + e.Submitter, spec: *e.Spec})
	}
	if current != nil {
		needs = slices.Concat(needs, c.upkeep(e, t, r, marks), t.order.needs(e))
	}
	remaining := slices.DeleteFunc(e.Stored.Obstacles(), func(o catalog.Obstacle) bool {
		return !slices.ContainsFunc(needs, func(n need) bool { return n.cause == o.Cause })
	})
	if len(remaining) < len(e.Stored.Obstacles()) {
		needs = append(needs, need{cause: cured, remaining: remaining})
	}
	slices.SortFunc(needs, func(a, b need) int { return byUrgency(a.cause, b.cause) })
	return needs
}

// upkeep returns what the deployed spec needs, which goes on even while a later
// one is pending.
func (c *Controller) upkeep(e catalog.Entry, t *task, r roster.Roster, marks map[string]catalog.Mark) []need {
	d := e.Stored.Current
	var needs []need
	add := func(cause catalog.Cause, reason string, nodes ...string) {
		if reason != "" {
			needs = append(needs, need{cause: cause, reason: reason, spec: d.Spec, nodes: nodes})
		}
	}
	_, sharing := c.running(e)
	add(catalog.Sharing, sharing)
	add(catalog.Breach, t.breach)
	add(catalog.Calendar, c.whyScale(d))
	lacking := d.MovableOn(func(node string) bool { return c.Catalog.Lacks(node, d.Engine()) })
	dead := d.Now().MovableOn(r.Dead) // a node may well be switched off in the periods that do not need it
	add(catalog.Failure, cmp.Or(nodesAre(dead, "dead"), nodesAre(lacking, "without "+d.Engine())), slices.Concat(dead, lacking)...)
	draining := d.MovableOn(func(node string) bool { return marks[node].Draining })
	add(catalog.Drain, nodesAre(draining, "draining"), draining...)
	return withOverloads(append(needs, t.alarms.needs(e)...), c.shed[e.Name], d)
}

func nodesAre(nodes []string, state string) string {
	switch len(nodes) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("node %s is %s", nodes[0], state)
	}
	return fmt.Sprintf("nodes %s are %s", strings.Join(nodes, ", "), state)
}
