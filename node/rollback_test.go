package node

import (
	"testing"
	"time"

	"github.com/settle/settle/api"
)

// rollbacks counts those of q in two hours. The history keeps too few to count them at the end.
func (s *sim) rollbacks() int {
	epochs := map[uint64]bool{}
	for range 12 {
		time.Sleep(10 * time.Minute)
		for _, d := range s.agent("a").catalog.History("q", 100) {
			if d.Action == api.ActionRollBack {
				epochs[d.Epoch] = true
			}
		}
	}
	return len(epochs)
}

func TestPinThatCannotStartIsTriedEverLessOften(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		const spec = `{name: q, operators: [{name: src, node: a, rate: 1MB/s}, {name: out, inputs: [src], node: %s}]}`
		s.place(parse(spec, "a"))
		s.every(5*time.Second, func() { _, _ = s.client("b").Assignments(s.ctx, api.Confirming()) }) // and never confirms
		time.Sleep(6 * time.Second)
		must(s.client("a").Submit(s.ctx, parse(spec, "b")))
		if n := s.rollbacks(); n < 2 || n > 6 {
			s.Errorf("%d rollbacks", n)
		}
		s.says(time.Minute, "q", "rolled back")
	})
}

func TestGainThatACoordinatorRefusesWaitsForThePenalty(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(s.job(pipeline("q", "a", "a", "demand: {cpu: 3}"), "a", "c"))
		must(s.client("a").Drain(s.ctx, "a"))
		for _, phase := range []api.Phase{api.Prepare, api.Switch, api.Stop} {
			s.answer(phase, "")
		}
		must(s.client("a").Undrain(s.ctx, "a"))
		for range 3 {
			s.answer(api.Prepare, "no")
			s.settlesOn(5*time.Second, "q", "work", "c")
		}
		s.staysStill(15*time.Minute, "q")
	})
}
