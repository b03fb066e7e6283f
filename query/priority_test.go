package query_test

import (
	"strings"
	"testing"

	"github.com/settle/settle/query"
)

func TestPriorityIsAWholeNumber(t *testing.T) {
	read := func(priority string) ([]query.Query, error) {
		return query.ParseQueries("q.yaml", []byte("{name: q, priority: "+priority+", operators: [{name: a}]}"))
	}
	for text, want := range map[string]int{"7": 7, "-3": -3, "0": 0, `"10"`: 10, "2.0": 2} {
		if queries, err := read(text); err != nil || queries[0].Priority != want {
			t.Errorf("%s gives %v, %v", text, queries, err)
		}
	}
	for text, want := range map[string]string{"1.5": "whole number", "high": "priority", "1e12": "out of range", "--1": "priority"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
