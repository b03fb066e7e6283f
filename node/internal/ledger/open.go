package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "settle.db"
	// storeFormat changes when an older agent would misread the file.
	storeFormat = 1
	// lockWait lets an agent that is just exiting release the file.
	lockWait = time.Second
)

// The reasons for which a store does not open, beside those of the system.
var (
	ErrLocked  = errors.New("the store is in use")
	ErrDamaged = errors.New("the store is damaged")
	ErrNewer   = errors.New("the store is of a newer format")
)

// Options are for simulations and tests.
type Options struct {
	// NoSync leaves writes to the page cache: they survive the process, not the machine.
	NoSync bool
	// BeforeWrite, if set, is asked before each write, and its error fails the write.
	BeforeWrite func() error
}

// Open opens or creates the store in dir, and checks all of it.
func Open(dir string, opts Options) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data directory: %w", err)
	}
	path := filepath.Join(dir, fileName)
	s := &Store{options: opts}
	err := s.open(path)
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s: %w by another agent; give each its own data directory", path, ErrLocked)
	case errors.Is(err, ErrNewer):
		return nil, fmt.Errorf("%s: %w; run the newer settle that wrote it", path, err)
	case isSystemFault(err):
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	case !errors.Is(err, ErrDamaged):
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil, fmt.Errorf("%s: %w; move it away and the agent will fetch the queries from its peers, or restore it if it has none", path, err)
}

func isSystemFault(err error) bool {
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofCall := errors.AsType[syscall.Errno](err)
	return ofPath || ofCall
}

func (s *Store) open(path string) error {
	var file *os.File
	err := guard(func() (err error) {
		s.db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: lockWait, NoSync: s.options.NoSync, NoGrowSync: s.options.NoSync,
			OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
				if file, err = os.OpenFile(name, flag, mode); err != nil {
					return nil, err
				}
				return file, clearUnfinished(file)
			},
		})
		if err != nil {
			return err
		}
		return s.load(file)
	})
	switch {
	case err == nil:
	case s.db != nil:
		_ = guard(s.db.Close) // The first fault is the one to report.
	case file != nil:
		// After a panic bbolt leaves the file open and locked.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}
	return err
}

// load checks the file and reads its records, or lays out a new one.
func (s *Store) load(file *os.File) error {
	fresh := false
	err := s.db.View(func(tx *bolt.Tx) error {
		// bbolt makes a file with transactions 0 and 1.
		if fresh = tx.ID() <= 1; fresh {
			return nil
		}
		if err := checkNewest(file, uint64(tx.ID()), s.db.Info().PageSize); err != nil {
			return err
		}
		return s.check(tx)
	})
	if err != nil || !fresh {
		return err
	}
	if err := s.db.Update(layOut); err != nil || s.options.NoSync {
		return err
	}
	// Without this, a power cut could take the new file's name with it.
	dir, err := os.Open(filepath.Dir(s.db.Path()))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func layOut(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, recordsBucket, localsBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, number(storeFormat))
}

func (s *Store) check(tx *bolt.Tx) error {
	if err := checkExtents(tx); err != nil {
		return err
	}
	meta, records, locals := tx.Bucket(metaBucket), tx.Bucket(recordsBucket), tx.Bucket(localsBucket)
	if meta != nil {
		if format := leadingNumber(meta.Get(formatKey)); format > storeFormat {
			return fmt.Errorf("%w (%d, and this settle reads %d)", ErrNewer, format, storeFormat)
		}
	}
	if meta == nil || records == nil || locals == nil || leadingNumber(meta.Get(formatKey)) != storeFormat {
		return errors.New("a part of it is missing")
	}
	sum := leadingNumber(meta.Get(sumKey))
	for _, bucket := range []*bolt.Bucket{records, locals} {
		err := bucket.ForEach(func(key, sealed []byte) error {
			sum ^= leadingNumber(sealed)
			value, err := unseal(key, sealed)
			if err != nil || bucket == locals {
				return err
			}
			record, err := decodeRecord(value)
			s.loaded = append(s.loaded, record)
			return err
		})
		if err != nil {
			return err
		}
	}
	if sum != 0 {
		return errors.New("a value is missing")
	}
	// A wrong list of free pages would have later writes destroy good data.
	var first error
	for err := range tx.Check() {
		if first == nil {
			first = err
		}
	}
	return first
}

// checkExtents makes sure that every page lies within the file. bbolt's own check
// would fault on one that does not, or count through billions of pages.
func checkExtents(tx *bolt.Tx) error {
	file, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if file.Size() < tx.Size() {
		return errors.New("it is cut short")
	}
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 0; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			id += page.OverflowCount
		}
		if id >= pages {
			return errors.New("a page runs past its end")
		}
	}
	return nil
}
