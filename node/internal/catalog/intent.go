package catalog

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// intent is the register that only a submit or a delete writes.
type intent struct {
	Spec *query.Query `json:"spec,omitempty"`
	// Deleted is the latest delete before this write, so that a submit which follows
	// it at once does not bring the old placement back.
	Deleted ledger.Version `json:"deleted,omitzero"`
	Team    string         `json:"team,omitempty"`
	// Via is the node that took the request, where an arbiter made the write.
	Via string `json:"via,omitempty"`
	// Earlier is the last spec that differed. Only a rollback decodes it.
	Earlier json.RawMessage `json:"earlier,omitempty"`
}

// Tag returns the version of a query's intent, as the API shows it.
func (e Entry) Tag() string {
	return fmt.Sprintf("%d-%08x", e.Intent.Counter, uint32(xxhash.Sum64String(e.Intent.Writer)))
}

// Submit commits a query's spec, for the team that e has, or with nil its removal.
func (w Writer) Submit(ctx context.Context, e Entry, spec *query.Query) (Written, error) {
	return commit(ctx, w, key(intentKind, e.Name), w.nextIntent(e, spec))
}

// SubmitIfUnchanged is Submit, but fails with [ledger.ErrStale] if e is not the latest.
// Of the nodes that name the same arbiter, only one succeeds.
func (w Writer) SubmitIfUnchanged(ctx context.Context, node, arbiter string, e Entry, spec *query.Query) (Written, error) {
	next := w.nextIntent(e, spec)
	next.Via = node
	value, err := encode(next)
	if err != nil {
		return Written{}, err
	}
	record, copies, err := w.Ledger.CommitIf(ctx, arbiter, key(intentKind, e.Name), e.Intent, value)
	return Written{Version: record.Version, Copies: copies}, err
}

func (w Writer) nextIntent(e Entry, spec *query.Query) intent {
	next := intent{Spec: spec, Deleted: e.deleted}
	if spec == nil {
		return next
	}
	if next.Team, next.Earlier = e.Team, w.intent(e.Name).Earlier; e.Spec != nil && Digest(spec) != e.Digest {
		next.Earlier, _ = encode(e.Spec) // a spec that has been read can be written
	}
	// A rollback is not worth a refused submit.
	if value, _ := encode(next); len(value) > ledger.MaxValue {
		next.Earlier = nil
	}
	return next
}

func (w Writer) intent(name string) (v intent) {
	held, _ := w.Ledger.Get(key(intentKind, name))
	_ = json.Unmarshal(held.Value, &v) // Apply has reported a register that is unreadable
	return v
}

// EarlierSpec returns the spec that a query had before its present one, if that is kept.
func (w Writer) EarlierSpec(name string) (spec query.Query, kept bool) {
	err := json.Unmarshal(w.intent(name).Earlier, &spec)
	return spec, err == nil
}
