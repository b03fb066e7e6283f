package query

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// compileSchema takes "query", or a part such as "query#/$defs/input".
func compileSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	file, part, _ := strings.Cut(name, "#")
	schema, err := jsonschema.NewCompiler().Compile("../configs/schema/" + file + ".schema.json#" + part)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// validateDocuments checks each document of a YAML or JSON file.
func validateDocuments(t *testing.T, schema *jsonschema.Schema, data []byte) error {
	t.Helper()
	for document := range bytes.SplitSeq(data, []byte("\n---\n")) {
		var value any
		if err := yaml.Unmarshal(document, &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); err != nil {
			return err
		}
	}
	return nil
}

func readTestFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSchemasAndManualNameEveryField(t *testing.T) {
	manual := string(readTestFile(t, "../docs/files.md"))
	for name, fields := range map[string][]string{
		"query#/$defs/query": queryFields, "query#/$defs/operator": operatorFields,
		"query#/$defs/input": inputFields, "query#/$defs/predicate": predicateFields,
		"cluster": clusterFields, "cluster#/$defs/node": nodeFields,
		"cluster#/$defs/table": latencyFields, "cluster#/$defs/objective": objectiveFields,
		"cluster#/$defs/site": siteFields, "cluster#/$defs/link": linkFields, "cluster#/$defs/endpoint": endpointFields,
		"cluster#/$defs/running": runningFields, "cluster#/$defs/link_rate": linkRateFields,
		"cluster#/$defs/calendar": calendarFields, "cluster#/$defs/hours": hoursFields,
	} {
		got, want := slices.Sorted(maps.Keys(compileSchema(t, name).Properties)), slices.Sorted(slices.Values(fields))
		if !slices.Equal(got, want) {
			t.Errorf("%s has %v, and the reader %v", name, got, want)
		}
		for _, field := range fields {
			if !strings.Contains(manual, "`"+field+"`") && !strings.Contains(manual, field+": ") {
				t.Errorf("the manual lacks %s of %s", field, name)
			}
		}
	}
}

// checkFile holds a file, and the JSON that it is written back as, to its schema.
func checkFile(t *testing.T, path string) {
	t.Helper()
	data := readTestFile(t, path)
	var value any
	var err error
	schema := "query"
	if bytes.Contains(data, []byte("\nnodes:")) {
		schema = "cluster"
		value, err = ReadCluster(path)
	} else {
		value, err = ReadQueries(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	written, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range [][]byte{data, written} {
		if err := validateDocuments(t, compileSchema(t, schema), file); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSamplesReadAndMatchTheSchemas(t *testing.T) {
	for _, pattern := range []string{"cluster.yaml", "queries/*.yaml", "pool/*.yaml"} {
		paths, _ := filepath.Glob("../configs/" + pattern)
		if len(paths) == 0 {
			t.Errorf("found no %s", pattern)
		}
		for _, path := range paths {
			checkFile(t, path)
		}
	}
}

func TestFilesOfTheManualReadAndMatchTheSchemas(t *testing.T) {
	folder := t.TempDir()
	for _, block := range regexp.MustCompile("(?s)```\\w+ file=(\\S+)\n(.*?)```").FindAllSubmatch(readTestFile(t, "../docs/files.md"), -1) {
		if err := os.WriteFile(filepath.Join(folder, string(block[1])), block[2], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if len(paths) == 0 {
		t.Error("the manual shows no file")
	}
	for _, path := range paths {
		checkFile(t, path)
	}
}

func TestSchemasRefuseWhatTheReadersDo(t *testing.T) {
	const plain = ", operators: [{name: a}]"
	queries := []string{"on_move: restart" + plain, "on_move: fly" + plain, "engine: a/b" + plain, "engine: e, operators: [{name: a, signature: s}]"}
	for _, fields := range []string{
		"colour: red", "rate: -1", "rate: fast", "rate: 1, selectivity: 1", "distribution: keyed", "key: k", "kind: join",
		"demand: {net_in: 1}", "max_nodes: 0", "apart_by: zone", "node: a/b",
	} {
		queries = append(queries, "operators: [{name: a, "+fields+"}]")
	}
	for _, fields := range queries {
		file := []byte("{name: q, " + fields + "}")
		if _, err := ParseQueries("q", file); err == nil || validateDocuments(t, compileSchema(t, "query"), file) == nil {
			t.Errorf("%s passes the reader (%v) or the schema", fields, err)
		}
	}
	for _, file := range []string{"nodes: []", "nodes: [{name: a, headroom: 15}]", "nodes: [{name: a}]\nlatency: {unit: s}"} {
		if _, err := new(clusterReader).parse(file); err == nil || validateDocuments(t, compileSchema(t, "cluster"), []byte(file)) == nil {
			t.Errorf("%s passes the reader (%v) or the schema", file, err)
		}
	}
}
