package costspace

import "math/rand/v2"

const (
	// allPairsUpTo is the number of sites beyond which reading every pair would
	// take longer than the plan that the coordinates serve.
	allPairsUpTo = 512
	// partners is how many RTTs each site then contributes. Far fewer would leave
	// a site without a partner on its own continent.
	partners = 64
)

// measurement is the RTT between sites i and j.
type measurement struct {
	i, j int32
	ms   float64
}

// sample reads the RTTs to fit, in random order.
func sample(n int, rtt func(i, j int) (float64, bool), random *rand.Rand) []measurement {
	var taken []measurement
	take := func(i, j int) bool {
		ms, known := rtt(min(i, j), max(i, j))
		usable := known && ms >= 0 && ms <= longestRTT
		if usable {
			taken = append(taken, measurement{int32(i), int32(j), ms})
		}
		return usable
	}
	if n <= allPairsUpTo {
		taken = make([]measurement, 0, n*(n-1)/2)
		for i := range n {
			for j := range i {
				take(i, j)
			}
		}
	} else {
		taken = make([]measurement, 0, n*partners)
		order := random.Perm(n)
		for i := range n {
			// Going on past missing cells finds the few that a sparse table has.
			for start, tried, found := random.IntN(n), 0, 0; tried < n && found < partners; tried++ {
				if j := order[(start+tried)%n]; j != i && take(i, j) {
					found++
				}
			}
		}
	}
	random.Shuffle(len(taken), func(a, b int) { taken[a], taken[b] = taken[b], taken[a] })
	return taken
}
