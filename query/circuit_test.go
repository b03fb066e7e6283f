package query_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/settle/settle/query"
)

func parsedQuery(t *testing.T, text string) query.Query {
	t.Helper()
	queries, err := query.ParseQueries("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return queries[0]
}

// rewritten returns a query of three sources and more operators, in a shape.
func rewritten(t *testing.T, operators string, shape query.Shape) (query.Circuit, error) {
	t.Helper()
	c, err := parsedQuery(t, `{name: q, operators: [{name: a, rate: 10}, {name: b, rate: 30}, {name: c, rate: 60}, `+operators+`]}`).Circuit()
	if err != nil {
		t.Fatal(err)
	}
	return c.Rewrite(shape)
}

// spelled lists what follows the sources as "inputs > name rate cpu/memory".
func spelled(c query.Circuit) string {
	var lines []string
	for _, v := range c.Vertices[3:] {
		var line string
		for _, feed := range v.Inputs {
			line += fmt.Sprintf("%s:%.4g ", feed.From, feed.Rate)
		}
		peak := v.Demand.Peak()
		lines = append(lines, fmt.Sprintf("%s> %s%s %.4g %.4g/%.4g", line, v.Name, strings.TrimSuffix("@"+v.Pin, "@"), v.Rate, peak[query.CPU], peak[query.Memory]))
	}
	return strings.Join(lines, "; ")
}

const (
	threeWayJoin = `{name: j, kind: join, inputs: [a, b, c], node: n, demand: {cpu: 10, memory: 100},
  predicates: [{between: [a, b], selectivity: 0.5}, {between: [b, c], selectivity: 0.1}]}`
	twoFilters = `{name: f, kind: filter, inputs: [a, b], selectivity: 0.5, demand: {cpu: 4}},
  {name: g, kind: filter, inputs: [f], rate: 2, demand: {cpu: 1}}`
)

func stepOver(operator string, covers ...string) query.Shape {
	return query.Shape{Steps: []query.Step{{Of: operator, Covers: covers}}}
}

var swapped = query.Shape{Orders: [][]string{{"g", "f"}}}

func TestCircuitRatesAndDemands(t *testing.T) {
	for name, c := range map[string]struct {
		operators string
		shape     query.Shape
		want      string
	}{
		"substream": {`{name: x, inputs: [a, {from: c, rate: 6}], selectivity: 0.5}`, query.Shape{}, "a:10 c:6 > x 8 0/0"},
		"join step": {threeWayJoin, stepOver("j", "b", "a"), "a:10 b:30 > j~a+b 20 4/40; j~a+b:20 c:60 > j@n 5 8/100"},
		"aggregate step": {
			`{name: s, kind: aggregate, inputs: [a, b, c], rate: 25, demand: {cpu: 10}}`, stepOver("s", "b", "c"),
			"b:30 c:60 > s~b+c 25 9/0; a:10 s~b+c:25 > s 25 3.5/0",
		},
		"filters": {twoFilters + `, {name: x, inputs: [g]}`, swapped, "a:10 b:30 > g 4 2/0; g:4 > f 2 0.4/0; f:2 > x 2 0/0"},
		"copies": {
			`{name: p, distribution: per_input, inputs: [a, b], rate: 8, demand: {cpu: 4}}, {name: x, inputs: [{from: p, rate: 4}]}`, query.Shape{},
			"a:10 > p~a 2 1/0; b:30 > p~b 6 3/0; p~a:1 p~b:3 > x 4 0/0",
		},
		"a step over copies": {
			`{name: p, distribution: per_input, inputs: [a, b]}, {name: s, kind: aggregate, inputs: [p, c], rate: 1}`, stepOver("s", "p~a", "c"),
			"a:10 > p~a 10 0/0; b:30 > p~b 30 0/0; p~a:10 c:60 > s~c+p~a 1 0/0; s~c+p~a:1 p~b:30 > s 1 0/0",
		},
	} {
		if circuit, err := rewritten(t, c.operators, c.shape); err != nil || spelled(circuit) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
			if err == nil {
				t.Log(spelled(circuit))
			}
		}
	}
}

func TestRewriteRefusesWhatChangesTheResult(t *testing.T) {
	overlap := query.Shape{Steps: append(stepOver("j", "a", "b").Steps, stepOver("j", "b", "c").Steps...)}
	for _, c := range []struct {
		operators string
		shape     query.Shape
		want      string
	}{
		{threeWayJoin, stepOver("j", "a", "c"), "cross product"},
		{threeWayJoin, stepOver("j", "a"), "at least two"},
		{threeWayJoin, stepOver("j", "a", "b", "c"), "not all"},
		{threeWayJoin, stepOver("j", "a", "z"), "no input"},
		{threeWayJoin, stepOver("z", "a", "b"), "unknown operator"},
		{threeWayJoin, overlap, "read an input twice"},
		{`{name: x, inputs: [a, b, c]}`, stepOver("x", "a", "b"), "may not have steps"},
		{twoFilters + `, {name: x, inputs: [f]}`, swapped, "may not change order"},
		{strings.Replace(twoFilters, "rate: 2", "rate: 2, node: n", 1), swapped, "may not change order"},
		{strings.Replace(twoFilters, "[f]", "[f, c]", 1), swapped, "may not change order"},
		{strings.Replace(twoFilters, "[f]", "[{from: f, rate: 5}]", 1), swapped, "may not change order"},
	} {
		if _, err := rewritten(t, c.operators, c.shape); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.shape, err, c.want)
		}
	}
}

func TestStepNamesAreStableAndShort(t *testing.T) {
	long := strings.Repeat("x", 60)
	name := func(covers ...string) string { return query.Step{Of: "j", Covers: covers}.Name() }
	if got := name(long, "a"); got != name("a", long) || got == name("b", long) || len(got) > 20 || query.ValidName(got) == nil {
		t.Errorf("the name is %q", got)
	}
}

func TestCopiesOfCopiesAreLimited(t *testing.T) {
	text := "{name: l0, rate: 1}, {name: r0, rate: 1}"
	for i := range 40 {
		for _, side := range []string{"l", "r"} {
			text += fmt.Sprintf(", {name: %s%d, distribution: per_input, inputs: [l%d, r%d]}", side, i+1, i, i)
		}
	}
	queries, err := query.ParseQueries("test.yaml", []byte("{name: q, operators: ["+text+"]}"))
	if err == nil {
		_, err = queries[0].Circuit()
	}
	if err == nil || !strings.Contains(err.Error(), "copies") {
		t.Errorf("got %v", err)
	}
}

func TestRatesInAnyOrderOfOperators(t *testing.T) {
	q := query.Query{Operators: []query.Operator{
		{Name: "half", Inputs: []query.Input{{From: "in"}, {From: "idle"}}, Selectivity: new(0.5)}, {Name: "in", Rate: new(8.0)}, {Name: "idle"},
	}}
	if got := q.Rates(); !maps.Equal(got, map[string]float64{"half": 4, "in": 8, "idle": 0}) {
		t.Errorf("got %v", got)
	}
}

func TestFingerprints(t *testing.T) {
	const original = `{name: q, operators: [{name: in, node: n, rate: 9, signature: s},
  {name: op, inputs: [in], signature: t, distribution: keyed, key: k, requires: {a: b}, config: {x: 1, y: 2}, demand: {cpu: 1}}]}`
	id := parsedQuery(t, original).Fingerprints()["op"]
	for _, c := range []struct{ old, new, want string }{
		{"{x: 1, y: 2}", "{y: 2, x: 1}", "equal"},
		{"cpu: 1", "cpu: 2", "equal"},
		{"name: q", "name: r", "equal"},
		{"signature: t", "signature: u", "other"},
		{"signature: s", "signature: u", "other"},
		{"node: n", "node: m", "other"},
		{"key: k", "key: l", "other"},
		{"keyed, key: k", "free", "other"},
		{"a: b", "a: c", "other"},
		{"x: 1", "x: 3", "other"},
		{"[in]", "[{from: in, rate: 3}]", "other"},
		{", signature: s", "", "none"},
		{" signature: t,", "", "none"},
	} {
		got := "other"
		switch parsedQuery(t, strings.Replace(original, c.old, c.new, 1)).Fingerprints()["op"] {
		case "":
			got = "none"
		case id:
			got = "equal"
		}
		if got != c.want {
			t.Errorf("%s for %s: the fingerprint is %s, want %s", c.new, c.old, got, c.want)
		}
	}
}
