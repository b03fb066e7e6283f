package query_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/query"
)

const everyField = `
x-small: &small {CPU: 500m, Memory: 1Gi}
Name: Straße 1
space: DEFAULT
periods: [day, night]
onPartition: Replace
operators:
  - name: pair
    inputs: [007, {from: b.eu, rate: 8Mbit/s}]
    KIND: Join
    predicates: [{between: [007, b.eu], selectivity: 50%}]
    distribution: KEYED
    key: road
    demand: {<<: *small, CPU: [2, 1]}
    adapt: yes
    state: 2kB
    requires: {ssd: true}
    apart: b.eu
    apart-by: zone
    max_nodes: 3
    signature: v1
    config: {Z: "<", a: 1}
  - {name: 007, node: Host.example.org, rate: 0}
  - {name: b.eu, rate: 2MB/s, demand: *small}
`

func TestParseQueriesReadsEveryField(t *testing.T) {
	want := []query.Query{{
		Name: "Straße 1", Space: "default", Periods: []string{"day", "night"}, OnPartition: query.Replace,
		Operators: []query.Operator{
			{Name: "007", Node: "Host.example.org", Rate: new(0.0)},
			{Name: "b.eu", Rate: new(2e6), Demand: map[string]query.Amount{"cpu": {0.5}, "memory": {1 << 30}}},
			{
				Name: "pair", Inputs: []query.Input{{From: "007"}, {From: "b.eu", Rate: new(1e6)}},
				Kind: query.Join, Predicates: []query.Predicate{{Between: [2]string{"007", "b.eu"}, Selectivity: 0.5}},
				Distribution: query.Keyed, Key: "road", Demand: map[string]query.Amount{"cpu": {2, 1}, "memory": {1 << 30}},
				Adapt: true, State: 2000, Requires: map[string]string{"ssd": "true"}, Apart: []string{"b.eu"}, ApartBy: "zone",
				MaxNodes: 3, Signature: "v1", Config: json.RawMessage(`{"Z":"\u003c","a":1}`),
			},
		},
	}}
	got, err := query.ParseQueries("q.yaml", []byte(everyField))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// queryOf returns a query file with the given operators, one a line from line 3.
func queryOf(operators ...string) string {
	return "name: q\noperators:\n- {" + strings.Join(operators, "}\n- {") + "}\n"
}

func TestParseQueriesReadsTheEngine(t *testing.T) {
	for fields, want := range map[string]query.Query{
		"":                                    {},
		"on_move: hand_over\n":                {OnMove: query.HandOver},
		"engine: flink\n":                     {Engine: "flink"},
		"Engine: Flink-2\nonMove: Restart\n":  {Engine: "Flink-2", OnMove: query.Restart},
		"engine: flink\non-move: hand-over\n": {Engine: "flink", OnMove: query.HandOver},
		"engine: ~\non_move:\n":               {},
	} {
		want.Name, want.Operators = "q", []query.Operator{{Name: "x"}}
		got, err := query.ParseQuery("q", []byte(fields+queryOf("name: x")))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", fields, err, diff)
		}
	}
}

func TestEngineFaults(t *testing.T) {
	for file, want := range map[string]string{
		"on_move: restart\n" + queryOf("name: x"):                "q:1: on_move: only a coordinator can restart",
		"engine: flink\non_move: restrat\n" + queryOf("name: x"): `did you mean "restart"`,
		"engine: a/b\non_move: restart\n" + queryOf("name: x"):   "q:1: engine:",
		"engine: [flink]\n" + queryOf("name: x"):                 "q:1: engine:",
		"engine: flink\n" + queryOf("name: x, signature: v1"):    "q:4: operators[x].signature: a query with an engine of its own shares no operator",
	} {
		_, err := query.ParseQueries("q", []byte(file))
		wantOneFault(t, file, err, want)
	}
}

func TestParseQueriesTakesListsAndDocuments(t *testing.T) {
	const a, b = `{"name": "a", "operators": [{"name": "x"}]}`, `{"name": "b", "operators": [{"name": "x"}]}`
	for _, file := range []string{"[" + a + ",\t" + b + "]", "[" + a + "," + b + ",]", a + "\n" + b, "---\n" + a + "\n---\n- " + b + "\n---\n"} {
		if got, err := query.ParseQueries("q", []byte(file)); err != nil || len(got) != 2 || got[1].Name != "b" {
			t.Errorf("%s: got %v, %v", file, got, err)
		}
	}
}

func TestConfigIsUntouched(t *testing.T) {
	for file, want := range map[string]string{
		queryOf("name: a, config: {b: 2024-01-02, A: no, c: 123456789012345678901234567890, d: 1.10, e: 0755, f: ~, 1: [0x1f, .5, True, '1']}"): `{"b":"2024-01-02","A":"no","c":123456789012345678901234567890,"d":1.10,"e":"0755","f":null,"1":[31,0.5,true,"1"]}`,
		queryOf(`name: a, config: " padded "`):                                                       `" padded "`,
		`{"name": "q", "operators": [{"name": "a", "config": {"z": 1E400, "Z": "\ud83d\ude00\/"}}]}`: `{"z":1E400,"Z":"\ud83d\ude00\/"}`,
	} {
		got, err := query.ParseQueries("q", []byte(file))
		if err != nil {
			t.Fatal(err)
		}
		if config := string(got[0].Operators[0].Config); config != want {
			t.Errorf("got  %s\nwant %s", config, want)
		}
	}
}

func TestFaultsNeverQuoteConfig(t *testing.T) {
	for _, config := range []string{"*secret", "select a, secret from b", "a, 1secret", "{secret: .inf}", "{secret: 1, secret: 2}", "{[secret]: 1}", "[secret", "!secret! x"} {
		_, err := query.ParseQueries("q", []byte(queryOf("name: a, config: "+config)))
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", config, err)
		}
	}
}

func TestAllFaultsAtOnce(t *testing.T) {
	_, err := query.ParseQueries("q.yaml", []byte(queryOf(
		"name: cars, rate: 5mb/s",
		"name: slow, inputs: [car, jams], selectivty: 0.1",
		"name: jams, inputs: [slow], demand: {cpu: -1}",
		"name: cars",
	)))
	want := `q.yaml:3: operators[cars].rate: "5mb/s": mb/s may mean bits or bytes; write MB/s or Mbit/s
q.yaml:4: operators[slow].selectivty: unknown field; did you mean "selectivity"?
q.yaml:4: operators[slow].inputs[0]: unknown input "car"; did you mean "cars"?
q.yaml:5: operators[jams].demand.cpu: "-1" is negative; give 0 or more
q.yaml:5: operators[jams].inputs[0]: the inputs form a cycle, slow -> jams -> slow; remove one of them
q.yaml:6: operators[cars].name: duplicate operator name "cars", first used on line 3; rename one`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

// wantOneFault also shows that one mistake is not blamed twice.
func wantOneFault(t *testing.T, input string, err error, want string) {
	t.Helper()
	if faults, ok := errors.AsType[*query.InputError](err); !ok || len(faults.Faults) != 1 || !strings.Contains(err.Error(), want) {
		t.Errorf("%.150q:\ngot  %.400v\nwant one fault with %q", input, err, want)
	}
}

func TestOperatorFaults(t *testing.T) {
	const join = "kind: join, inputs: [a, b], "
	for fields, want := range map[string]string{
		"inputs: a, rate: 1, selectivity: 1": "keep one",
		"distribution: keyed":                "key: missing",
		"key: k":                             "add distribution: keyed",
		"distribution: keyd, key: k":         `did you mean "keyed"`,
		"distribution: per_input":            "there is none",
		"inputs: a, distribution: per-input, kind: aggregate": "merges them",
		"kind: filter":                         "needs inputs",
		"inputs: [a, a]":                       "duplicate input",
		"inputs: [x]":                          "x -> x",
		"inputs: [{from: a, rate: 11}]":        "larger than all",
		"inputs: a, selectivity: 1e18":         "above the limit",
		"inputs: a, selectivity: 0,5":          "without a comma",
		"demand: {cpu:1}":                      "space after the colon",
		"demand: {cpu: [1, 2]}":                "needs periods",
		"demand: {net-out: [1]}":               "reserved",
		"demand: {net_in: 1}":                  "reserved",
		"demand: {cpu: 1, CPU: 2}":             "given twice",
		"demand: {cpu: }":                      "missing",
		"demand: {memory: 1, cpu: }":           "cpu: missing",
		"demand: 4":                            "give a mapping",
		"rate: 1, Rate: 2":                     "given twice",
		"selectivity: [1]":                     "found a list",
		"adapt: maybe":                         "neither true nor false",
		"apart: [x]":                           "itself",
		"apart: [zz]":                          "unknown operator",
		"apart: [xx]":                          "choose from a, b",
		"inputs: [xx]":                         "choose from a, b",
		"apart_by: zone":                       "list them in apart",
		"max_nodes: 0":                         "out of range",
		`node: "a\e[2J"`:                       `\x1b`,
		"node: a~b":                            "holds '~'",
		"predicates: [{}]":                     "add kind: join",
		"kind: join, inputs: a":                "at least two",
		join:                                   `connect "a" with "b"`,
		join + "predicates: {between: [a, b]}": "selectivity: missing",
		join + "predicates: {between: [a, a], selectivity: 1}":          "two different",
		join + "predicates: {between: [a, x], selectivity: 1}":          "unknown input of the join",
		join + "predicates: {between: [x, b], selectivity: 1}":          `did you mean "a"`,
		join + "predicates: {between: [x, a], selectivity: 1}":          `did you mean "b"`,
		join + "predicates: {between: [a], selectivity: 1}":             "exactly two",
		join + "rate: 1, predicates: {between: [a, b], selectivity: 1}": "remove rate",
	} {
		_, err := query.ParseQueries("q", []byte(queryOf("name: a, rate: 10", "name: b", "name: x, "+fields)))
		wantOneFault(t, fields, err, want)
	}
}

func TestFileFaultsAndLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	deep := strings.Repeat("[", 60) + "%s" + strings.Repeat("]", 60)
	for file, want := range map[string]string{
		"# nothing":                                                  "there is no query",
		"name: q":                                                    "at least one operator",
		"name: a.b\noperators: {name: x}":                            "holds a dot",
		"name: q\noperators:\n\t- name: x":                           "q:3: not valid YAML",
		"{\"name\": \"q\"\n\"operators\": []}":                       "q:2: not valid JSON",
		"{\"name\": \"q\",\n\"operators\": [":                        "ends inside a value",
		"periods: [a, a]\n" + queryOf("name: x"):                     "duplicate period",
		"periods: [a, b]\n" + queryOf("name: x, demand: {cpu: [1]}"): "1 values for 2 periods",
		queryOf("name: x") + "---\n" + queryOf("name: x"):            "first used at q:1",
		laughs:       "aliases repeat",
		"a: &a [*a]": "its own anchor",
		fmt.Sprintf("a: &a "+deep+"\nb: "+deep, "x", "*a"):                      "nested",
		strings.Repeat("[", 200) + strings.Repeat("]", 200):                     "nested",
		strings.Repeat("[", 20_000):                                             "nested",
		strings.Repeat(" ", query.MaxQueryFileBytes+1):                          "limit of 8 MiB",
		strings.Repeat("a,", 1_000_001):                                         "lines and commas",
		"[" + strings.Repeat("{},", 10_000) + "{}]":                             "10001 queries",
		`{"name": "q", "operators": [` + strings.Repeat("{},", 10_000) + "{}]}": "10001 operators",
	} {
		_, err := query.ParseQueries("q", []byte(file))
		wantOneFault(t, file, err, want)
	}
}

func TestParseQueryTakesItsName(t *testing.T) {
	if q, err := query.ParseQuery("given", []byte("operators: [{name: x}]")); err != nil || q.Name != "given" {
		t.Errorf("got %v, %v", q, err)
	}
	_, err := query.ParseQuery("given", []byte(queryOf("name: x")))
	wantOneFault(t, "another name", err, "make them the same")
	_, err = query.ParseQuery("a/b", []byte("operators: [{name: x}]"))
	wantOneFault(t, "a bad name", err, "holds '/'")
}

func TestReadQueriesAcrossFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "q.yaml")
	if err := os.WriteFile(path, []byte("space: fats\n"+queryOf("name: x, node: pari")), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := query.ReadQueries(path, path)
	wantOneFault(t, "twice", err, "duplicate query name")
	_, err = query.ReadQueries(path, path+".gone")
	wantOneFault(t, "gone", err, "no such file")

	cluster := query.Cluster{Nodes: []query.Node{{Name: "paris"}}, Spaces: map[string]query.Objective{"fast": {}}}
	queries, _ := query.ReadQueries(path)
	_, err = cluster.ReadQueries(path)
	for want, err := range map[string]error{`q.yaml:4: operators[x].node`: err, `[q].operators[x].node`: cluster.Admit(queries)} {
		if got := fmt.Sprint(err); !strings.Contains(got, want+`: unknown node "pari"; did you mean "paris"?`) || !strings.Contains(got, `unknown space "fats"`) {
			t.Errorf("got %s", got)
		}
	}
}

// wantPrintable holds for the error of any input.
func wantPrintable(t *testing.T, err error) {
	t.Helper()
	faults, ok := errors.AsType[*query.InputError](err)
	if !ok {
		t.Fatalf("got a %T: %v", err, err)
	}
	for _, fault := range faults.Faults {
		if strings.ContainsFunc(fault.String(), unicode.IsControl) {
			t.Fatalf("control character in %q", fault)
		}
	}
}

func FuzzParseQueries(f *testing.F) {
	f.Add([]byte(everyField))
	f.Add([]byte(`[{"name":"q","operators":[{"name":"a","rate":1e3,"config":{"a":[null,"\n"]}},{"name":"b","inputs":["a"]}]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		queries, err := query.ParseQueries("q", data)
		if err != nil {
			wantPrintable(t, err)
			return
		}
		for _, q := range queries {
			file, err := json.Marshal(q)
			if err != nil {
				t.Fatal(err)
			}
			var decoded query.Query
			reread, err := query.ParseQuery(q.Name, file)
			if err := errors.Join(err, json.Unmarshal(file, &decoded)); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(q, reread) + cmp.Diff(q, decoded); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func ExampleParseQueries() {
	_, err := query.ParseQueries("speed.yaml", []byte(`name: speed
operators:
  - {name: cars, node: frankfurt, rate: 5MB/s}
  - {name: slow, inputs: [car], demand: {memory: 500m}}
`))
	fmt.Println(err)
	// Output:
	// speed.yaml:4: operators[slow].demand.memory: "500m": m means thousandths of a byte to Kubernetes and megabytes to others; write MB or MiB
	// speed.yaml:4: operators[slow].inputs[0]: unknown input "car"; did you mean "cars"?
}
