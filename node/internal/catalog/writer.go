package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// Writer writes the registers that a [Catalog] reads.
type Writer struct {
	Ledger *ledger.Ledger
}

// Written is a write that enough nodes have on disk.
type Written struct {
	Version ledger.Version
	Copies  int
}

// Pause commits whether a query, or with an empty name the cluster, makes
// optional moves.
func (w Writer) Pause(ctx context.Context, name string, paused bool) (Written, error) {
	return commit(ctx, w, key(pauseKind, name), paused)
}

// Mark commits a node's mark.
func (w Writer) Mark(ctx context.Context, node string, mark Mark) (Written, error) {
	return commit(ctx, w, key(markKind, node), mark)
}

// Unmark clears a node's mark, without waiting for other nodes.
func (w Writer) Unmark(node string) error {
	held, _ := w.Ledger.Get(key(markKind, node))
	return put(w, key(markKind, node), held.Version, Mark{})
}

func commit[V any](ctx context.Context, w Writer, key string, v V) (Written, error) {
	value, err := encode(v)
	if err != nil {
		return Written{}, err
	}
	record, copies, err := w.Ledger.Commit(ctx, key, value)
	return Written{Version: record.Version, Copies: copies}, err
}

// Place replaces the placement that e holds, and fails if it is no longer the latest.
// The register's counter keeps up with the epoch, so an epoch above it is a new one.
func (w Writer) Place(e Entry, p Placement) error {
	value, err := encode(p)
	if err == nil {
		_, err = w.Ledger.PutAt(key(placementKind, e.Name), e.Version, p.Epoch, value)
	}
	return err
}

// Offer states the cost spaces that a node defines, unless it already does.
func (w Writer) Offer(node string, spaces map[string]query.Objective) error {
	return restate(w, key(spacesKind, node), spaces, len(spaces) == 0)
}

// restate writes a register that one node owns, unless that says nothing new.
func restate[V any](w Writer, key string, v V, empty bool) error {
	held, exists := w.Ledger.Get(key)
	value, err := encode(v)
	if err != nil || bytes.Equal(value, held.Value) || (!exists && empty) {
		return err
	}
	return put(w, key, held.Version, v)
}

// NoteLoss records, if the two are intents, that loser gave way to winner.
func (w Writer) NoteLoss(c *Catalog, by string, at time.Time, winner, loser ledger.Record) error {
	name, isIntent := strings.CutPrefix(loser.Key, key(intentKind, ""))
	if !isIntent {
		return nil
	}
	reason := fmt.Sprintf("%s lost to %s, since neither had seen the other", describeWrite(loser), describeWrite(winner))
	held, _ := w.Ledger.Get(key(supersededKind, name))
	e := c.Entry(name)
	if slices.ContainsFunc(e.superseded, func(d api.Decision) bool { return d.Reason == reason }) {
		return nil
	}
	loss := api.Decision{At: at, Query: name, Epoch: e.Stored.Epoch, By: by, Action: api.ActionSupersede, Reason: reason}
	return put(w, key(supersededKind, name), held.Version, latest(e.superseded, loss))
}

func describeWrite(r ledger.Record) string {
	what := "submit"
	if v := (intent{}); json.Unmarshal(r.Value, &v) == nil && v.Spec == nil {
		what = "delete"
	}
	return fmt.Sprintf("the %s at %s (version %d)", what, r.Version.Writer, r.Version.Counter)
}

func put[V any](w Writer, key string, after ledger.Version, v V) error {
	value, err := encode(v)
	if err == nil {
		_, err = w.Ledger.Put(key, after, value)
	}
	return err
}

// encode leaves <, > and & alone, so that operators' config stays as it came.
func encode[V any](v V) ([]byte, error) {
	var value bytes.Buffer
	encoder := json.NewEncoder(&value)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(value.Bytes()), err
}

// Replicas returns those of the living nodes that a query's intent is written to first.
func Replicas(name string, living []string) []string {
	const copies = 3
	return ledger.Rank(key(intentKind, name), living)[:min(copies, len(living))]
}

// Records returns a query's intent, placement and confirmation, for sending to a peer directly.
func (w Writer) Records(name string) []ledger.Record {
	return w.records(name, intentKind, placementKind, confirmedKind)
}

// EndpointRecords is Records for endpoints.
func (w Writer) EndpointRecords(names ...string) (records []ledger.Record) {
	for _, name := range names {
		records = append(records, w.records(name, endpointKind)...)
	}
	return records
}

func (w Writer) records(name string, kinds ...string) (records []ledger.Record) {
	for _, kind := range kinds {
		if record, ok := w.Ledger.Get(key(kind, name)); ok {
			records = append(records, record)
		}
	}
	return records
}
