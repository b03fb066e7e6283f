package mapping

import (
	"math"
	"slices"

	"github.com/settle/settle/costspace"
)

// Hit is a point that a search found. Searches list hits nearest first, and by
// id where they tie. They skip the ids for which eligible is false; it may be nil.
type Hit struct {
	ID int
	// Distance is the point's [costspace.Point.Distance], in ms.
	Distance float64
}

func (h Hit) before(other Hit) bool {
	return h.Distance < other.Distance || h.Distance == other.Distance && h.ID < other.ID
}

// Nearest returns the k eligible points nearest to ideal, or all if there are fewer.
func (x *Index) Nearest(ideal [costspace.Dimensions]float64, k int, eligible func(id int) bool) []Hit {
	if k <= 0 {
		return nil
	}
	s := search{ideal: ideal, eligible: eligible, k: k, limit: Hit{math.MaxInt, math.Inf(1)}}
	s.hits = make([]Hit, 0, min(k, len(x.keys)))
	return s.from(&x.root)
}

// Within returns the eligible points that are at most radius ms from ideal.
func (x *Index) Within(ideal [costspace.Dimensions]float64, radius float64, eligible func(id int) bool) []Hit {
	s := search{ideal: ideal, eligible: eligible, k: math.MaxInt, limit: Hit{math.MaxInt, radius}}
	return s.from(&x.root)
}

// Region offers eligible points to enough, once each and nearest first, until it
// returns true or none are left. It returns those that it offered.
func (x *Index) Region(ideal [costspace.Dimensions]float64, eligible func(id int) bool, enough func(Hit) bool) []Hit {
	var region []Hit
	// Searching again for four times as many costs a third more than knowing the
	// number beforehand, and less than keeping a queue of every point seen.
	for k := firstBatch; ; k *= 4 {
		hits := x.Nearest(ideal, k, eligible)
		for _, hit := range hits[min(len(region), len(hits)):] {
			region = append(region, hit)
			if enough(hit) {
				return region
			}
		}
		if len(hits) < k {
			return region
		}
	}
}

// firstBatch covers the usual region in one search.
const firstBatch = 32

// search collects the first k hits that come before limit.
type search struct {
	ideal    vector
	eligible func(id int) bool
	k        int
	limit    Hit
	// hits becomes a heap, farthest first, once it holds k.
	hits []Hit
}

func (s *search) from(root *run) []Hit {
	s.visit(root)
	slices.SortFunc(s.hits, func(a, b Hit) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	return s.hits
}

func (s *search) visit(r *run) {
	if r.halves == nil {
		for i := range r.entries {
			if hit := r.entries[i].hit(&s.ideal); hit.before(s.limit) && (s.eligible == nil || s.eligible(hit.ID)) {
				s.keep(hit)
			}
		}
		return
	}
	near, far := &r.halves[0], &r.halves[1]
	nearBound, farBound := near.bound(&s.ideal), far.bound(&s.ideal)
	if farBound.before(nearBound) {
		near, far, nearBound, farBound = far, near, farBound, nearBound
	}
	if nearBound.before(s.limit) {
		s.visit(near)
	}
	if farBound.before(s.limit) {
		s.visit(far)
	}
}

func (s *search) keep(hit Hit) {
	if len(s.hits) == s.k {
		s.hits[0] = hit
		s.sink(0)
	} else {
		s.hits = append(s.hits, hit)
		if len(s.hits) < s.k {
			return
		}
		for i := s.k/2 - 1; i >= 0; i-- {
			s.sink(i)
		}
	}
	s.limit = s.hits[0]
}

// sink restores the heap below i. container/heap would box every hit.
func (s *search) sink(i int) {
	hits := s.hits
	for child := 2*i + 1; child < len(hits); i, child = child, 2*child+1 {
		if child+1 < len(hits) && hits[child].before(hits[child+1]) {
			child++
		}
		if !hits[i].before(hits[child]) {
			return
		}
		hits[i], hits[child] = hits[child], hits[i]
	}
}
