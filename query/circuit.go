package query

import (
	"fmt"
	"slices"
	"strings"
)

// Circuit is the graph that a plan places: a query with its per-input copies
// spelled out and, after [Circuit.Rewrite], its steps and its order of filters.
type Circuit struct {
	// Vertices lists producers before their readers.
	Vertices []Vertex
	index    map[string]int
	timeline timeline
}

// Vertex is an operator, a step of one or a per-input copy of one.
type Vertex struct {
	Name string
	// Operator is what the query declares, and holds the rules.
	Operator *Operator
	// StepOf, CopyOf and Covers are as in [PlacedOperator].
	StepOf, CopyOf string
	Covers         []string
	// Pin is the node that it must run on, if any.
	Pin    string
	Inputs []Feed
	// Rate is the output in bytes per second, and State is in bytes.
	Rate, State float64
	Demand      Usage
	// Fingerprint is as in [Query.Fingerprints], and empty where there is none.
	Fingerprint string
}

// Feed is a stream into a vertex.
type Feed struct {
	From string
	// Rate is in bytes per second. Where RateByPeriod is set, Rate is its peak, or its
	// mean in a circuit that is [Circuit.Averaged].
	Rate         float64
	RateByPeriod map[string]float64
	// input is the name under which a step covers the stream.
	input     string
	substream bool
}

// Splits reports whether the vertex may run on several nodes.
func (v *Vertex) Splits() bool { return v.Pin == "" && v.Operator.distribution() != Single }

// Keyed reports whether the vertex has key slots.
func (v *Vertex) Keyed() bool { return v.Operator.Distribution == Keyed }

// Shuffles reports whether the stream from sender into the vertex is a shuffle.
func (v *Vertex) Shuffles(sender *Vertex) bool {
	return v.Keyed() && (!sender.Keyed() || sender.Operator.Key != v.Operator.Key)
}

// InputRate returns the bytes per second that enter the vertex.
func (v *Vertex) InputRate() float64 { return totalRate(v.Inputs) }

func totalRate(feeds []Feed) float64 {
	var sum float64
	for _, feed := range feeds {
		sum += feed.Rate
	}
	return sum
}

// Index returns the position of a vertex in Vertices, or -1.
func (c Circuit) Index(name string) int {
	if i, found := c.index[name]; found {
		return i
	}
	return -1
}

// Vertex returns the vertex of that name, or nil.
func (c Circuit) Vertex(name string) *Vertex {
	if i, found := c.index[name]; found {
		return &c.Vertices[i]
	}
	return nil
}

func circuitOf(vertices []Vertex) Circuit {
	index := make(map[string]int, len(vertices))
	for i := range vertices {
		index[vertices[i].Name] = i
	}
	return Circuit{Vertices: vertices, index: index}
}

// maxCopies stops per_input operators that read one another, whose copies
// multiply, from exhausting memory.
const maxCopies = 20_000

// Circuit returns the query's circuit as written, with no rewrite.
func (q Query) Circuit() (Circuit, error) {
	c, err := q.circuit()
	if err != nil || !q.ratesVary() {
		return c, err
	}
	return timeline{periods: q.Periods}.mapped(c, func(k int) (Circuit, error) { return q.in(k).circuit() })
}

func (q Query) circuit() (Circuit, error) {
	fingerprints := q.Fingerprints()
	vertices := make([]Vertex, 0, len(q.Operators))
	parts := make(map[string][]Vertex, len(q.Operators))
	for _, op := range q.producersFirst() {
		v := Vertex{Name: op.Name, Operator: op, Pin: op.Node, State: op.State, Demand: q.demandOf(op), Fingerprint: fingerprints[op.Name]}
		var senders []string // the fingerprint of each input
		for _, in := range op.Inputs {
			if parts[in.From] == nil {
				return Circuit{}, fmt.Errorf("query %s: input %s of %s is unknown or closes a cycle", q.Name, in.From, op.Name)
			}
			v.Inputs = append(v.Inputs, in.feeds(parts[in.From], op.Kind)...)
			for _, part := range parts[in.From] {
				senders = append(senders, part.Fingerprint)
			}
		}
		v.Rate = op.rateFrom(v.InputRate())
		parts[op.Name] = []Vertex{v}
		if op.Distribution == PerInput && len(v.Inputs) > 0 {
			parts[op.Name] = v.copies(senders)
		}
		if vertices = append(vertices, parts[op.Name]...); len(vertices) > len(q.Operators)+maxCopies {
			return Circuit{}, fmt.Errorf("query %s: per_input makes over %d copies by %s; make it or one of its inputs free instead",
				q.Name, maxCopies, op.Name)
		}
	}
	return circuitOf(vertices), nil
}

// feeds returns the input's streams: one from each part of its producer.
func (in Input) feeds(parts []Vertex, reader Kind) []Feed {
	var output float64
	for i := range parts {
		output += parts[i].Rate
	}
	feeds := make([]Feed, len(parts))
	for i, part := range parts {
		feeds[i] = Feed{From: part.Name, Rate: part.Rate, input: part.Name, substream: in.Rate != nil}
		if in.Rate != nil {
			feeds[i].Rate = in.RateOf(output) * proportion(part.Rate, output, 1, len(parts))
		}
		if reader == Join {
			// A step that joined only some copies would miss matches.
			feeds[i].input = in.From
		}
	}
	return feeds
}

// copies returns a copy of the vertex for each of its inputs.
func (v *Vertex) copies(senders []string) []Vertex {
	copies := make([]Vertex, len(v.Inputs))
	entering := v.InputRate()
	for i, feed := range v.Inputs {
		part := proportion(feed.Rate, entering, 1, len(v.Inputs))
		covers := []string{feed.From}
		copies[i] = Vertex{
			Name: partName(v.Name, covers), Operator: v.Operator, CopyOf: v.Name, Covers: covers, Pin: v.Pin,
			Inputs: []Feed{feed}, Rate: v.Rate * part, State: v.State * part, Demand: scaledDemand(v.Demand, part),
			Fingerprint: fingerprintOf(v.Fingerprint, senders[i:i+1]),
		}
	}
	return copies
}

// proportion returns rate over total or, where nothing flows, streams over all.
func proportion(rate, total float64, streams, all int) float64 {
	if total > 0 {
		return rate / total
	}
	return float64(streams) / float64(all)
}

func scaledDemand(demand Usage, factor float64) Usage {
	if demand == nil {
		return nil
	}
	return Usage{}.Plus(factor, demand)
}

// longestPartName keeps the name of a step over many inputs fit for a table.
const longestPartName = 48

// partName names the step or the copy of an operator that covers some inputs. No
// declared name holds "~" or "+", and both are safe in a URL's path.
func partName(operator string, covers []string) string {
	inputs := strings.Join(slices.Sorted(slices.Values(covers)), "+")
	if name := operator + "~" + inputs; len(name) <= longestPartName {
		return name
	}
	return operator + "~~" + digestOf(inputs)
}
