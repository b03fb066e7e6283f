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
	// bbolt takes a damaged first or second page for a torn write, and falls back.
	for at := 2 * page; at < len(good); at += page {
		files = append(files, good[:at])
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
