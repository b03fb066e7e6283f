package catalog

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
)

// clusterRequests bounds what an agent keeps of the requests that concern no one query.
const clusterRequests = 100

// NoteRequest adds what a user asked of the agent d.By to the history. Each agent has
// registers of its own, so that requests at two agents do not overwrite each other.
func (w Writer) NoteRequest(d api.Decision) error {
	name, keep := d.By+"/"+d.Query, historyLength
	if d.Query == "" {
		keep = clusterRequests
	}
	for {
		held, _ := w.Ledger.Get(key(requestsKind, name))
		var earlier []api.Decision
		_ = json.Unmarshal(held.Value, &earlier) // there may be none
		err := put(w, key(requestsKind, name), held.Version, slices.Concat(earlier[max(0, len(earlier)+1-keep):], []api.Decision{d}))
		if !errors.Is(err, ledger.ErrStale) {
			return err
		}
	}
}
