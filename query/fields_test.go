package query_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/internal/fields"
	"github.com/settle/settle/query"
)

// These tests fail when a new field is left out of a sum, a copy, a comparison or a file.

func TestEveryTermOfACostCounts(t *testing.T) {
	for name, term := range fields.Each[query.Breakdown]() {
		if term.Total() != 1 || (query.Breakdown{}).Plus(1, term) != term {
			t.Errorf("Total or Plus misses %s", name)
		}
	}
}

func TestComparisonsSeeEveryField(t *testing.T) {
	for name, n := range fields.Each[query.Node]() {
		if n.Alike(query.Node{}) != (name == "Name" || name == "Site") {
			t.Errorf("Node.Alike misses %s", name)
		}
	}
	for name, o := range fields.Each[query.Objective]() {
		if o.Equal(query.Objective{}) {
			t.Errorf("Objective.Equal misses %s", name)
		}
	}
	for name, c := range fields.Each[query.Calendar]() {
		if c.Equal(query.Calendar{}) {
			t.Errorf("Calendar.Equal misses %s", name)
		}
	}
	for name, h := range fields.Each[query.Hours]() {
		if (query.Calendar{Hours: []query.Hours{h}}).Equal(query.Calendar{Hours: []query.Hours{{}}}) {
			t.Errorf("Calendar.Equal misses %s", name)
		}
	}
	for name, topology := range fields.Each[query.Topology]() {
		if topology.IsZero() != (name == "Calendar") {
			t.Errorf("Topology.IsZero misses %s", name)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	for name, n := range fields.Each[query.Node]() {
		clone := n.Clone()
		a, b := reflect.ValueOf(n).FieldByName(name), reflect.ValueOf(clone).FieldByName(name)
		refers := slices.Contains([]reflect.Kind{reflect.Map, reflect.Slice, reflect.Pointer}, a.Kind())
		if !cmp.Equal(n, clone) || refers && a.Pointer() == b.Pointer() {
			t.Errorf("Node.Clone misses %s", name)
		}
	}
}

const snapshotFields = `
nodes: [{name: a}, {name: spare, count: 0}]
jitter: 2
x-settle-running: {name: q, nodes: {a: {cpu: 1}}, links: {kind: bandwidth, from: a, to: b, rate: 1MB/s}}`

// Between them the samples must set every field, so a field that no reader fills, or
// that is lost on the way to an agent or into a snapshot, fails here.
func TestEveryFieldIsReadAndWrittenBack(t *testing.T) {
	isSet := map[string]bool{"Node.Endpoint": true, "Topology.Room": true, "Calendar.Even": true} // no file has these
	for _, text := range []string{everyClusterField, everyNetworkField, officeHours, snapshotFields} {
		cluster, err := readClusterText(text)
		data, _ := json.Marshal(cluster)
		reread, rereadErr := readClusterText(string(data))
		if diff := cmp.Diff(cluster, reread); err != nil || rereadErr != nil || diff != "" {
			t.Error(err, rereadErr, diff)
		}
		noteFields(reflect.ValueOf(cluster), isSet)
	}
	for _, text := range []string{everyField, dayAndNight, "engine: e\non_move: restart\nmax_delay: 1s\npriority: -2\n" + queryOf("name: x, selectivity: 2")} {
		q := parsedQuery(t, text)
		data, _ := json.Marshal(q)
		if diff := cmp.Diff(q, parsedQuery(t, string(data))); diff != "" {
			t.Error(diff)
		}
		noteFields(reflect.ValueOf(q), isSet)
	}
	for name, set := range isSet {
		if !set {
			t.Errorf("no sample sets %s", name)
		}
	}
}

// noteFields records, for each field of each struct in v, whether it is ever other than zero.
func noteFields(v reflect.Value, isSet map[string]bool) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			name := v.Type().Name() + "." + field.Name
			isSet[name] = isSet[name] || !value.IsZero()
			noteFields(value, isSet)
		}
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			noteFields(item, isSet)
		}
	}
}
