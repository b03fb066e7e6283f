package demo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/query"
)

const (
	// beat is how often the show looks for news.
	beat = 250 * time.Millisecond
	// firstSurge lets a visitor read the placements before they change.
	firstSurge = 5 * time.Second
	// A surge is followed by a calm that is long enough for the work to come back.
	surgeLength, calmLength = 15 * time.Second, 15 * time.Second
	// surgeLoad overloads any node that hosts real work.
	surgeLoad = 0.95
)

// show submits queries, moves load about and tells what the agents decide.
type show struct {
	*Demo
	client *api.Client
	out    io.Writer
	told   map[decisionID]bool

	// surging is the node under a surge, if any, and surges counts each node's.
	surging  *member
	surges   map[string]int
	nextTurn time.Time
}

type decisionID struct {
	query  string
	epoch  uint64
	action api.Action
	at     int64
}

// Perform submits queries and narrates the cluster's decisions until ctx ends. If
// there are queries, it also sends surges of load to the nodes that host them.
func (d *Demo) Perform(ctx context.Context, queries []query.Query, out io.Writer) {
	s := show{Demo: d, client: clientOf(d), out: out, surges: map[string]int{}}
	for _, q := range queries {
		if _, err := s.client.Submit(ctx, q); err != nil && ctx.Err() == nil {
			s.say("could not submit %s: %v", q.Name, err)
		}
		s.narrate(ctx)
	}
	s.nextTurn = time.Now().Add(firstSurge)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(beat):
		}
		s.narrate(ctx)
		if len(queries) > 0 && time.Now().After(s.nextTurn) {
			s.turn(ctx)
		}
	}
}

func (s *show) say(format string, args ...any) {
	fmt.Fprintf(s.out, "\n%s  %s\n", time.Now().Format(time.TimeOnly), render.Safe(fmt.Sprintf(format, args...)))
}

// narrate tells the decisions that are new. A read fails only while a visitor
// kills the agent that answers, and the next beat asks another.
func (s *show) narrate(ctx context.Context) {
	history, err := s.client.History(ctx, "")
	if err != nil {
		return
	}
	told := make(map[decisionID]bool, len(history.Decisions))
	for _, d := range slices.Backward(history.Decisions) {
		id := decisionID{d.Query, d.Epoch, d.Action, d.At.UnixNano()}
		if told[id] = true; !s.told[id] {
			q, _ := s.client.Query(ctx, d.Query) // a removed query has no shares to tell
			fmt.Fprint(s.out, render.Decision(d, q))
		}
	}
	s.told = told
}

// turn ends the surge that is on, or starts the next.
func (s *show) turn(ctx context.Context) {
	if m := s.surging; m != nil {
		s.surging, s.nextTurn = nil, time.Now().Add(calmLength)
		if !m.manual.Load() && m.report(ctx, withCPU(m.Load, m.Load[query.CPU])) == nil {
			s.say("The other work on %s has ended.", m.Name)
		}
		return
	}
	s.nextTurn = time.Now().Add(surgeLength)
	if m := s.nextTarget(ctx); m != nil && m.report(ctx, withCPU(m.Load, surgeLoad)) == nil {
		s.surging = m
		s.surges[m.Name]++
		s.say("Other work takes %.0f%% of the CPU on %s.", 100*surgeLoad, m.Name)
	}
}

// nextTarget picks a busy node, and prefers one that has had fewer surges.
func (s *show) nextTarget(ctx context.Context) (target *member) {
	list, _ := s.client.Nodes(ctx) // with no list there is no target this turn
	var best float64
	for _, n := range list.Nodes {
		m, turns := s.member(n.Name), float64(1+s.surges[n.Name])
		if appeal := n.Committed[query.CPU] / turns / turns; appeal > best && m.running() && !m.manual.Load() {
			target, best = m, appeal
		}
	}
	return target
}

func withCPU(load query.Resources, cpu float64) query.Resources {
	changed := query.Resources{}
	maps.Copy(changed, load)
	changed[query.CPU] = cpu
	return changed
}
