package node

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Users' stores outlive releases, so never replace the file: add one for each new
// format. testdata/README.md says what it holds.
func TestOpensAStoreOfFormat1(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		unpackStore(s, "testdata/format-1/settle.db.gz", s.define("east").DataDir)
		s.start("east")

		q := s.query("totals")
		if q.State != api.Placed || q.Epoch != 2 || s.decisions("totals", api.ActionPlace) != 1 || s.decisions("totals", api.ActionMove) != 1 {
			s.Fatalf("the query or its history has changed\n%s", s.describe())
		}
		if sum := q.Spec.Operators[1]; sum.Distribution != query.Keyed || sum.State != 1<<20 {
			s.Errorf("the spec has %+v", sum)
		}
		all := query.SlotRange{0, query.Slots - 1}
		a := s.assignment("east", "totals.sum")
		want := api.Assignment{
			ID: "totals.sum", Query: "totals", Operator: "sum", Share: 1, Key: "symbol", Epoch: 2, Phase: api.Run,
			Slots: []query.SlotRange{all}, SlotEpochs: []api.SlotEpoch{{Slots: all, Epoch: 2}},
			Config: []byte(`{"window":"60s"}`), Inputs: a.Inputs, Outputs: a.Outputs,
		}
		if diff := cmp.Diff(want, a); diff != "" || len(a.Inputs) != 1 || len(a.Outputs) != 1 {
			s.Errorf("the assignment is %+v\n%s", a, diff)
		}
		nodes := must(s.client("east").Nodes(s.ctx)).Nodes
		if len(nodes) != 2 || nodes[0].Committed[query.CPU] != 1.5 || nodes[0].Draining || !nodes[1].Draining {
			s.Errorf("east should have 1.5 cores committed and west be draining, not %+v", nodes)
		}
		s.staysStill(time.Minute, "totals")

		if state := s.query("gone").State; state != api.Removed || len(s.assignments("east")) != 3 {
			s.Errorf("the deleted query is %s, and east runs %+v", state, s.assignments("east"))
		}
		if again := s.place(pipeline("gone", "east", "east", "demand: {cpu: 1}")); again.Epoch < 2 {
			s.Errorf("the deleted query's epochs start again, at %d", again.Epoch)
		}
	})
}

func unpackStore(s *sim, packed, dir string) {
	file := must(os.Open(packed))
	defer file.Close()
	s.check(os.WriteFile(filepath.Join(dir, "settle.db"), must(io.ReadAll(must(gzip.NewReader(file)))), 0o600))
}
