package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// stepped returns a vertex's steps, smallest first, and then the vertex as their last. It takes
// time in proportion to the inputs that they cover.
func (c Circuit) stepped(v *Vertex, steps []Step) ([]Vertex, error) {
	if len(steps) == 0 {
		return []Vertex{*v}, nil
	}
	m := v.inputsToMerge()
	if m == nil {
		return nil, fmt.Errorf("%s may not have steps: it is no join or aggregate of 3 inputs or more", v.Name)
	}
	covered, err := m.positions(steps)
	if err != nil {
		return nil, err
	}
	// The circuit as written names the inputs whatever the order of filters.
	t := stepTree{Merge: m, written: c, fingerprinted: c.Vertex(v.Name).inputsToMerge(), entering: v.InputRate(), open: slices.Clone(m.Feeds), top: slices.Repeat([]int{-1}, len(m.Inputs))}
	for _, inputs := range covered {
		if err := t.add(inputs); err != nil {
			return nil, err
		}
	}
	last := *v
	last.Inputs = slices.Concat(t.open...)
	last.Demand = scaledDemand(v.Demand, 1)
	for _, resources := range last.Demand {
		if _, needed := resources[CPU]; needed {
			resources[CPU] *= t.partOfInput(last.Inputs)
		}
	}
	return append(t.steps, last), nil
}

// positions returns those of each step's inputs, ascending, with the smallest step first.
func (m *Merge) positions(steps []Step) ([][]int, error) {
	position := make(map[string]int, len(m.Inputs))
	for i, name := range m.Inputs {
		position[name] = i
	}
	covered := make([][]int, len(steps))
	for k, step := range steps {
		for _, name := range step.Covers {
			if i, known := position[name]; known {
				covered[k] = append(covered[k], i)
			}
		}
		slices.Sort(covered[k])
		switch covered[k] = slices.Compact(covered[k]); {
		case len(covered[k]) != len(step.Covers):
			return nil, fmt.Errorf("step %s covers what is no input of %s, or an input twice", step.Name(), step.Of)
		case len(step.Covers) < 2 || len(step.Covers) == len(m.Inputs):
			return nil, fmt.Errorf("step %s must cover at least two inputs of %s, and not all", step.Name(), step.Of)
		case m.vertex.Operator.Kind == Join && !m.Connected(maskOf(covered[k])):
			return nil, fmt.Errorf("step %s is a cross product", step.Name())
		}
	}
	slices.SortFunc(covered, func(a, b []int) int { return cmp.Or(len(a)-len(b), a[len(a)-1]-b[len(b)-1]) })
	return covered, nil
}

func maskOf(inputs []int) (set uint64) {
	for _, i := range inputs {
		set |= 1 << i
	}
	return set
}

// stepTree is a merge with the steps that it has so far.
type stepTree struct {
	*Merge
	written       Circuit
	fingerprinted *Merge
	entering      float64
	steps         []Vertex
	// open holds the streams not merged yet, under their lowest input. Top holds the latest
	// step over each input, or -1.
	open [][]Feed
	top  []int
}

// add adds the step over some inputs, which must take in each earlier step that it touches.
func (t *stepTree) add(inputs []int) error {
	v := t.vertex
	step := Vertex{Operator: v.Operator, StepOf: v.Name, Covers: make([]string, len(inputs))}
	var fingerprints []string
	taken := map[int]int{} // how many inputs of each earlier step
	for k, i := range inputs {
		step.Covers[k], step.Inputs, step.Rate = t.Inputs[i], append(step.Inputs, t.open[i]...), step.Rate+t.rates[i]
		if t.top[i] >= 0 {
			taken[t.top[i]]++
		}
		t.open[i], t.top[i] = nil, len(t.steps)
		for f := 0; v.Fingerprint != "" && f < len(t.Feeds[i]); f++ {
			fingerprints = append(fingerprints, t.written.Vertex(t.fingerprinted.Feeds[i][f].From).Fingerprint)
		}
	}
	step.Name = partName(v.Name, step.Covers)
	for _, earlier := range slices.Sorted(maps.Keys(taken)) {
		if count := taken[earlier]; count < len(t.steps[earlier].Covers) || count == len(inputs) {
			return fmt.Errorf("steps %s and %s read an input twice", t.steps[earlier].Name, step.Name)
		}
	}
	if step.Rate = min(step.Rate, v.Rate); v.Operator.Kind == Join {
		step.Rate = t.Rate(maskOf(inputs))
	}
	part := t.partOfInput(step.Inputs)
	step.State, step.Demand, step.Fingerprint = v.State*part, scaledDemand(v.Demand, part), fingerprintOf(v.Fingerprint, fingerprints)
	t.open[inputs[0]], t.steps = []Feed{{From: step.Name, Rate: step.Rate}}, append(t.steps, step)
	return nil
}

func (t *stepTree) partOfInput(feeds []Feed) float64 {
	return proportion(totalRate(feeds), t.entering, len(feeds), len(t.vertex.Inputs))
}
