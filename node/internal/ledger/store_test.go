package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/settle/settle/internal/bubble"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLockedAndNewerStoresAreRefused(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s, err := Open(dir, Options{})
		must(t, err)
		if _, err := Open(dir, Options{}); !errors.Is(err, ErrLocked) {
			t.Errorf("second Open = %v", err)
		}
		must(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, number(storeFormat+1)) }))
		must(t, s.Close())
		if _, err := Open(dir, Options{}); !errors.Is(err, ErrNewer) {
			t.Errorf("Open of a newer store = %v", err)
		}
	})
}

// Damage to any page is either reported or harmless.
func TestDamageIsNeverSilent(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, Options{NoSync: true})
	must(t, err)
	want := map[string][]byte{}
	for i := range 40 {
		key := fmt.Sprint("grant/", i)
		want[key] = bytes.Repeat([]byte(key), 40)
		must(t, s.SetLocal(key, want[key]))
	}
	must(t, errors.Join(s.SetLocal("grant/0", nil), s.SetLocal("other", []byte("x")), s.Close()))
	delete(want, "grant/0")
	path := filepath.Join(dir, fileName)
	good, err := os.ReadFile(path)
	must(t, err)

	files, page, reported := [][]byte{good, []byte("not a store")}, os.Getpagesize(), 0
	for at := 0; at < len(good); at += page {
		files = append(files, good[:max(at, 100)])
		for _, offset := range []int{0, 8, 10, 15, 16, 20, 27, 300} {
			bad := bytes.Clone(good)
			bad[at+offset] ^= 0x55
			files = append(files, bad)
		}
	}
	for i, file := range files {
		must(t, os.WriteFile(path, file, 0o600))
		s, err := Open(dir, Options{NoSync: true})
		if i > 0 && errors.Is(err, ErrDamaged) {
			reported++
			continue
		}
		must(t, err)
		if got, err := s.Locals("grant/"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("file %d opens with other contents: %v", i, err)
		}
		must(t, s.Close())
	}
	if reported == 0 {
		t.Error("no damage was reported")
	}
}

func TestFlippedBitInAMetaPageNeverRollsBack(t *testing.T) {
	// Four lengths of history put the newest transaction on either page, with a number
	// that one flipped bit can, and cannot, turn into that of the older.
	for writes := range byte(4) {
		dir := t.TempDir()
		s, err := Open(dir, Options{NoSync: true})
		must(t, err)
		for i := range writes + 1 {
			must(t, s.SetLocal("last", []byte{i}))
		}
		must(t, s.Close())
		path := filepath.Join(dir, fileName)
		good, err := os.ReadFile(path)
		must(t, err)
		opened := 0
		for page := range 2 {
			for at := metaStart; at < metaStart+metaSize; at++ {
				bad := bytes.Clone(good)
				bad[page*os.Getpagesize()+at] ^= 2
				must(t, os.WriteFile(path, bad, 0o600))
				s, err := Open(dir, Options{NoSync: true})
				if errors.Is(err, ErrDamaged) {
					continue
				}
				must(t, err)
				if got, _ := s.Local("last"); !bytes.Equal(got, []byte{writes}) {
					t.Errorf("with byte %d of page %d damaged the store holds write %v, not %d", at, page, got, writes)
				}
				must(t, s.Close())
				opened++
			}
		}
		if want := metaSize - 8; opened != want {
			t.Errorf("%d files opened, want the %d with a damaged older page whose number is whole", opened, want)
		}
	}
}

func TestStoreOpensAfterAFailedFirstWrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, fileName)
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	must(t, err)
	must(t, db.Close())
	whole, err := os.ReadFile(path)
	must(t, err)
	for size := 0; size <= len(whole); size += 512 {
		for _, left := range [][]byte{whole[:size], make([]byte, size)} {
			must(t, os.WriteFile(path, left, 0o600))
			s, err := Open(dir, Options{NoSync: true})
			if err != nil {
				t.Fatalf("after %d bytes: %v", size, err)
			}
			must(t, errors.Join(s.SetLocal("key", []byte("value")), s.Close()))
		}
	}
}
