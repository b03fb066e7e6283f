package costspace

import (
	"math"
	"math/rand/v2"
)

const (
	// longestRTT, in ms, keeps an infinite or absurd cell from overflowing the fit.
	longestRTT = 1e12
	// visitsPerSite is how often each site is moved. With far fewer, continents
	// freeze before they have found their places.
	visitsPerSite = 3000
	// minRounds lets the step shrink gradually however many RTTs a site has.
	minRounds = 8
	// firstStep and lastStep bound one move, as parts of the mean RTT. The first
	// lets a site cross the space; the last keeps it from jittering at the end.
	firstStep, lastStep = 1.0, 0.002
)

// Fit returns coordinates for n sites whose distances follow rtt, which it asks
// only for i < j. Equal input gives equal output. A site with no known RTT is put
// in the middle, at a typical distance from all others.
//
// It runs Vivaldi's update with a shrinking limit on each move. That minimises
// absolute and not squared error, so a spike in the table moves little.
func Fit(n int, rtt func(i, j int) (ms float64, known bool)) []Coordinate {
	random := rand.New(rand.NewPCG(1, 2))
	measurements := sample(n, rtt, random)
	sites := make([]Coordinate, n)
	if len(measurements) == 0 {
		return sites
	}
	nearest, mean := summarise(n, measurements)
	scatter(sites, nearest, mean, random)

	rounds := max(minRounds, visitsPerSite*n/(2*max(len(measurements), n)))
	for round := range rounds {
		limit := mean * firstStep * math.Pow(lastStep/firstStep, float64(round)/float64(rounds-1))
		for _, m := range measurements {
			pull(&sites[m.i], &sites[m.j], m.ms, limit)
		}
	}
	centre(sites, nearest, mean)
	return sites
}

// summarise returns each site's shortest RTT, +Inf where it has none, and the
// mean of all.
func summarise(n int, measurements []measurement) (nearest []float64, mean float64) {
	nearest = make([]float64, n)
	for i := range nearest {
		nearest[i] = math.Inf(1)
	}
	for _, m := range measurements {
		nearest[m.i] = min(nearest[m.i], m.ms)
		nearest[m.j] = min(nearest[m.j], m.ms)
		mean += m.ms
	}
	return nearest, mean / float64(len(measurements))
}

// scatter gives each site a random start. Height takes the part of the RTT that
// all its paths share, so a table of one value is exact from the outset.
func scatter(sites []Coordinate, nearest []float64, mean float64, random *rand.Rand) {
	for i := range sites {
		sites[i].Height = min(nearest[i], mean) / 2
		spread := math.Abs(mean - min(nearest[i], 2*mean))
		for d := range Dimensions {
			sites[i].Vec[d] = spread * (random.Float64() - 0.5) / 2
		}
	}
}

// pull brings the estimate between a and b towards ms, by at most limit.
func pull(a, b *Coordinate, ms, limit float64) {
	apart := separation(&a.Vec, &b.Vec)
	// Two vectors and two heights each take a quarter.
	step := max(-limit, min(limit, ms-apart-a.Height-b.Height)) / 4
	a.Height = max(0, a.Height+step)
	b.Height = max(0, b.Height+step)
	if apart == 0 {
		a.Vec[0] += max(0, step)
		return
	}
	stretch := max(-0.5, step/apart)
	for d := range Dimensions {
		move := stretch * (a.Vec[d] - b.Vec[d])
		a.Vec[d] += move
		b.Vec[d] -= move
	}
}

// centre moves the measured sites' centroid to the origin, and puts the others there.
func centre(sites []Coordinate, nearest []float64, mean float64) {
	var sum [Dimensions]float64
	var measured float64
	for i, site := range sites {
		if !math.IsInf(nearest[i], 1) {
			measured++
			for d, x := range site.Vec {
				sum[d] += x
			}
		}
	}
	for i := range sites {
		if math.IsInf(nearest[i], 1) {
			sites[i] = Coordinate{Height: mean / 2}
			continue
		}
		for d := range sum {
			sites[i].Vec[d] -= sum[d] / measured
		}
	}
}
