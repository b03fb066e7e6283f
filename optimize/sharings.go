package optimize

import "slices"

// approach is a way to draft a request.
type approach struct {
	// jobs are in the order in which they are drafted; each reuses from those before it.
	jobs    []*job
	rewrite rewriting
}

// sharingApproaches returns the approaches under which to try reuse. Beyond the first,
// they find savings that the order in which the queries are listed would hide.
func (r *Region) sharingApproaches() []approach {
	tempted := filter(r.jobs, func(j *job) bool { return j.tempted })
	if len(tempted) == 0 {
		return nil
	}
	approaches := []approach{{r.jobs, anyShape}}
	// Filters that change order no longer offer the streams between them.
	if len(tempted) > 1 && slices.ContainsFunc(tempted, func(j *job) bool { return len(j.chains(j.frozen)) > 0 }) {
		approaches = append(approaches, approach{r.jobs, asGiven})
	}
	if len(r.request.Running) > 0 {
		return approaches // what runs is priced in the order listed
	}
	// A provider pays at its own space's rates, so each space gets a turn to provide.
	spaces := []string{tempted[0].space}
	for _, leader := range tempted {
		if !slices.Contains(spaces, leader.space) {
			first := filter(r.jobs, func(j *job) bool { return j.space == leader.space })
			rest := filter(r.jobs, func(j *job) bool { return j.space != leader.space })
			spaces, approaches = append(spaces, leader.space), append(approaches, approach{slices.Concat(first, rest), anyShape})
		}
	}
	return approaches
}

// fewJobs is the most jobs whose sharings or neighbouring shapes are tried one by
// one. With more, that would only take time from the solver.
const fewJobs = 8

// sharings returns a draft for each way in which the jobs can share, or nil if
// there are many. A sketch judges a service where its provider alone would put it,
// so only the solver can tell which jobs gain once it has moved between them.
func (s *search) sharings(a approach) []draft {
	if n := len(a.jobs); n < 2 || n > fewJobs {
		return nil
	}
	drafts := []draft{nil}
	for _, j := range a.jobs {
		var longer []draft
		for _, d := range drafts {
			st := style{rewrite: a.rewrite, ledger: s.newLedger(), moves: s.region.request.Moves}
			var earlier catalog
			for _, design := range d {
				st.ledger.add(design)
				earlier.add(newLender(design))
			}
			room := fewShapes - len(longer)
			seeds := s.borrowings(j, &earlier, room+1)
			if len(seeds) > room || s.hurry() {
				return nil
			}
			for _, seed := range seeds {
				longer = append(longer, append(slices.Clip(d), s.sketch(seed, st).design))
			}
		}
		drafts = longer
	}
	return filter(drafts, draft.sharesWithin)
}

// borrowings returns a design for each set of services that a job can take, the
// empty one first. It stops once it has enough.
func (v *view) borrowings(j *job, earlier *catalog, enough int) []*design {
	seeds := []*design{v.seed(j, earlier)}
	for _, w := range j.wants {
		services := v.services(w, w.limit, earlier)
		for _, seed := range seeds {
			if _, borrowed := seed.borrowed[w.vertex.Name]; borrowed || len(seeds) >= enough {
				continue
			}
			for _, service := range services {
				if next := v.borrow(seed, w.vertex.Name, service.lender); next != nil {
					seeds = append(seeds, next)
				}
			}
		}
	}
	return seeds
}
