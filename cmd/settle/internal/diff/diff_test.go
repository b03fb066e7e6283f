package diff

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/query"
)

func TestFields(t *testing.T) {
	const before = "{name: q, operators: [{name: a, rate: 1MB/s, config: {id: 9007199254740993, key: secret}}, {name: b, demand: {cpu: 1}}]}"
	for after, want := range map[string][]Field{
		"{name: q, operators: [{name: b, demand: {cpu: 1000m}}, {name: a, rate: 8Mbit/s, config: {key: secret, id: 9007199254740993}}]}": nil,
		"{name: q, max_delay: 1s, operators: [{name: a, config: {id: 9007199254740992, key: secret}}, {name: c, config: secret}]}": {
			{"max_delay", "", "1000"}, {"operators[a].config", "(a config)", "(another config)"}, {"operators[a].rate", "1000000", ""},
			{"operators[b]", "(an operator)", ""}, {"operators[c]", "", "(an operator)"},
		},
	} {
		old, oldErr := query.ParseQuery("q", []byte(before))
		next, err := query.ParseQuery("q", []byte(after))
		if diff := cmp.Diff(want, Fields(old, next)); diff != "" || err != nil || oldErr != nil {
			t.Error(oldErr, err, diff)
		}
	}
}
