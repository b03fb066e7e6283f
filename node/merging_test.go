package node

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAnAggregateOfHundredsGetsAMergeTree(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 5, "c": 100, "d": 105, "hub": 50})
		var sources, names []string
		for i := range 300 {
			names = append(names, fmt.Sprint("s", i))
			sources = append(sources, fmt.Sprintf("{name: s%d, node: %c, rate: 100kB/s}", i, 'a'+i%4))
		}
		s.place(parse(`{name: q, operators: [%s, {name: sum, kind: aggregate, inputs: [%s], rate: 100kB/s, demand: {cpu: 6}, node: hub}]}`,
			strings.Join(sources, ", "), strings.Join(names, ", ")))
		// A step on each node sends 0.1 MB/s over at most 56 ms; without steps it would be 7.5 MB/s.
		if cost := s.query("q").Plan.Breakdown.Traffic; cost > 4*0.1*56 {
			s.Fatalf("the traffic costs %v", cost)
		}
		s.staysStill(2*time.Minute, "q")

		must(s.client("a").Drain(s.ctx, "d"))
		s.within(time.Minute, "the steps leave d", func() bool { return s.atRest("q") && s.committed("d") == 0 })
	})
}
