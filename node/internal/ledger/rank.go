package ledger

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Rank returns the names in the key's rendezvous order (Thaler and Ravishankar,
// 1998). Any two names keep their order whatever others come and go.
func Rank(key string, names []string) []string {
	type scored struct {
		name  string
		score uint64
	}
	scores := make([]scored, len(names))
	text := append([]byte(key), 0)
	for i, name := range names {
		text = append(text[:len(key)+1], name...)
		scores[i] = scored{name, xxhash.Sum64(text)}
	}
	slices.SortFunc(scores, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Compare(a.name, b.name)
	})
	ranked := make([]string, len(names))
	for i, s := range scores {
		ranked[i] = s.name
	}
	return ranked
}
