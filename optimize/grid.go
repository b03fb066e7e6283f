package optimize

import "slices"

// grid holds the RTTs between a job's candidates. A seat is a position in it.
type grid struct {
	view *view
	ids  []int       // by seat, ascending
	rows [][]float64 // filled on first use
}

func (v *view) grid(j *job) *grid {
	if v.region.whole {
		j = v.region.jobs[0] // all jobs have the same candidates
	}
	if v.grids[j] == nil {
		clear(v.grids) // a thousand queries must not keep a thousand matrices
		v.grids[j] = &grid{view: v, ids: j.nodes, rows: make([][]float64, len(j.nodes))}
	}
	return v.grids[j]
}

func (g *grid) seat(id int) int {
	seat, _ := slices.BinarySearch(g.ids, id)
	return seat
}

// row returns the ms from a seat to every seat.
func (g *grid) row(seat int) []float64 {
	if g.rows[seat] == nil {
		row := make([]float64, len(g.ids))
		for other, id := range g.ids {
			if known := g.rows[other]; known != nil {
				row[other] = known[seat]
			} else {
				row[other] = g.view.rtt(g.ids[seat], id)
			}
		}
		g.rows[seat] = row
	}
	return g.rows[seat]
}
