package node

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

func TestFigureNoise(t *testing.T) {
	figure(t)
	w := readWorld(t, "wonder", 50)
	for seed := range seeds(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, seed, func(s *sim) { measureNoise(s, w, seed) })
		})
	}
}

// measureNoise counts the moves of 50 queries. The seed picks them, and the mean loads.
func measureNoise(s *sim, w world, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 2))
	s.inhabit(w, agentDefaults)
	base := map[string]float64{}
	for _, node := range w.names {
		base[node] = 0.1 + 0.5*r.Float64()
	}
	// Beside each packet's jitter, each load and each pair's RTT is drawn anew.
	shake := func() {
		noise := func() float64 { return 0.9 + 0.2*r.Float64() }
		factors := map[[2]string]float64{}
		for i, a := range w.names {
			s.load(a, base[a]*noise())
			for _, b := range w.names[:i+1] {
				factors[[2]string{min(a, b), max(a, b)}] = noise()
			}
		}
		s.net.SetRTT(func(a, b string) time.Duration { return ms(w.RTT(a, b) * factors[[2]string{min(a, b), max(a, b)}]) })
	}
	endure := func(d time.Duration) int {
		for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Second) {
			shake()
		}
		return s.moves()
	}
	endure(time.Minute)
	for i := range 50 {
		s.place(workload(fmt.Sprint("q", i), w.names, r))
	}
	settling := endure(15 * time.Minute)
	report("noise, seed %d: %d moves in 15 minutes of settling, %d in the hour after", seed, settling, endure(time.Hour)-settling)
	for _, d := range must(s.client(w.names[0]).History(s.ctx, "")).Decisions {
		if d.Action == api.ActionMove {
			s.Logf("%s %s: %s", d.At.Format(time.TimeOnly), d.Query, d.Reason)
		}
	}
}
