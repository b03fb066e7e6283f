package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// MaxKey bytes let a notice fit a packet.
	MaxKey = 700
	// MaxValue bytes let a record fit a message.
	MaxValue = 8 << 20

	maxWriter = 255
	// maxCounter leaves room to write above any version that a peer sends.
	maxCounter = 1 << 62
	// maxSeen keeps a record small however many nodes have written its key.
	maxSeen = 8
)

// Version orders the writes of a key, without a clock. The zero Version stands
// for a key that was never written.
type Version struct {
	Counter uint64
	// Writer is the name of the node that wrote.
	Writer string
}

// Compare returns -1, 0 or +1 as v is before, equal to or after w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Counter, w.Counter), cmp.Compare(v.Writer, w.Writer))
}

// Record is one version of a register. Its slices are shared: do not change them.
type Record struct {
	Key     string
	Version Version
	Value   []byte
	// Seen is set by Commit alone. It holds the latest version from each writer that
	// the write knew of, newest first and so starting with its own.
	Seen []Version
}

// saw reports whether the write of r knew of other, or cannot tell.
func (r Record) saw(other Record) bool {
	if len(r.Seen) == 0 || len(other.Seen) == 0 {
		return true
	}
	if r.Version.Counter <= other.Version.Counter {
		return false
	}
	for _, v := range r.Seen {
		if v.Writer == other.Version.Writer {
			return v.Counter >= other.Version.Counter
		}
	}
	return len(r.Seen) == maxSeen && other.Version.Counter <= r.Seen[maxSeen-1].Counter
}

// mergeSeen returns the latest version from each writer, newest first.
func mergeSeen(lists ...[]Version) []Version {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Version) int { return b.Compare(a) })
	var seen []Version
	for _, v := range all {
		if len(seen) < maxSeen && !slices.ContainsFunc(seen, func(w Version) bool { return w.Writer == v.Writer }) {
			seen = append(seen, v)
		}
	}
	return seen
}

func (r Record) validate() error {
	switch {
	case r.Key == "" || len(r.Key) > MaxKey:
		return fmt.Errorf("a ledger key has 1 to %d bytes, not %d", MaxKey, len(r.Key))
	case len(r.Value) > MaxValue:
		return fmt.Errorf("%w: %s takes %d bytes, over the limit of %d", ErrTooLarge, r.Key, len(r.Value), MaxValue)
	case r.Version.Counter == 0 || r.Version.Counter > maxCounter || len(r.Seen) > maxSeen,
		len(r.Version.Writer) > maxWriter,
		slices.ContainsFunc(r.Seen, func(v Version) bool { return len(v.Writer) > maxWriter }):
		return fmt.Errorf("%s has an impossible version", r.Key)
	}
	return nil
}

func (r Record) encode() []byte {
	w := make(wire.Writer, 0, len(r.Key)+len(r.Value)+64)
	w.Text(r.Key)
	r.Version.write(&w)
	w.Count(len(r.Seen))
	for _, v := range r.Seen {
		v.write(&w)
	}
	w.Raw(r.Value)
	return w
}

func decodeRecord(data []byte) (Record, error) {
	r := wire.NewReader(data)
	record := Record{Key: r.Text(MaxKey), Version: readVersion(r)}
	for range r.Count(maxSeen) {
		record.Seen = append(record.Seen, readVersion(r))
	}
	record.Value = bytes.Clone(r.Rest())
	return record, cmp.Or(r.Err(), record.validate())
}

func (v Version) write(w *wire.Writer) {
	w.Uint(v.Counter)
	w.Text(v.Writer)
}

func readVersion(r *wire.Reader) Version { return Version{r.Uint(), r.Text(maxWriter)} }

// stamp stands for a record, without its value.
type stamp struct {
	key     string
	version Version
	// hash covers the whole record. It orders those of equal version, which a node
	// that lost its disk can write.
	hash uint64
}

func (r Record) stamp() stamp { return stamp{r.Key, r.Version, xxhash.Sum64(r.encode())} }

func (s stamp) after(t stamp) bool {
	return cmp.Or(s.version.Compare(t.version), cmp.Compare(s.hash, t.hash)) > 0
}

func (s stamp) encode() []byte {
	var w wire.Writer
	w.Text(s.key)
	s.version.write(&w)
	w.Fixed64(s.hash)
	return w
}

func readStamp(r *wire.Reader) stamp { return stamp{r.Text(MaxKey), readVersion(r), r.Fixed64()} }
