package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
)

var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	localsBucket  = []byte("locals")

	formatKey = []byte("format")
	// sumKey holds the XOR of all checksums, which shows up a value that has gone
	// missing.
	sumKey = []byte("sum")
)

const checksumSize = 8

// Store is a node's file: the ledger's records, and local values that are not
// replicated. It is safe for concurrent use.
type Store struct {
	db      *bolt.DB
	options Options
	// loaded holds the records found by Open, until a ledger takes them.
	loaded []Record
}

// Close releases the file. Close the ledger first.
func (s *Store) Close() error { return s.db.Close() }

// Local returns a local value, or nil if there is none.
func (s *Store) Local(key string) (value []byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if sealed := tx.Bucket(localsBucket).Get([]byte(key)); sealed != nil {
			value, err = unseal([]byte(key), sealed)
			value = bytes.Clone(value)
		}
		return err
	})
	return value, err
}

// Locals returns the local values whose keys start with prefix, by their whole keys.
func (s *Store) Locals(prefix string) (map[string][]byte, error) {
	values := map[string][]byte{}
	err := s.view(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(localsBucket).Cursor()
		for key, sealed := cursor.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, sealed = cursor.Next() {
			value, err := unseal(key, sealed)
			if err != nil {
				return err
			}
			values[string(key)] = bytes.Clone(value)
		}
		return nil
	})
	return values, err
}

// SetLocal puts a local value on disk. A nil value deletes the key.
func (s *Store) SetLocal(key string, value []byte) error {
	return s.write(localsBucket, map[string][]byte{key: value})
}

// write sets or, for nil, deletes values: all of them or none.
func (s *Store) write(bucket []byte, values map[string][]byte) error {
	err := guard(func() error {
		if s.options.BeforeWrite != nil {
			if err := s.options.BeforeWrite(); err != nil {
				return err
			}
		}
		return s.db.Update(func(tx *bolt.Tx) error { return writeSealed(tx, tx.Bucket(bucket), values) })
	})
	if err != nil {
		return fmt.Errorf("cannot write to %s; check the disk and its free space: %w", s.db.Path(), err)
	}
	return nil
}

func writeSealed(tx *bolt.Tx, bucket *bolt.Bucket, values map[string][]byte) error {
	meta := tx.Bucket(metaBucket)
	sum := leadingNumber(meta.Get(sumKey))
	for name, value := range values {
		key := []byte(name)
		sum ^= leadingNumber(bucket.Get(key))
		var err error
		if value == nil {
			err = bucket.Delete(key)
		} else {
			check := checksum(key, value)
			sum ^= check
			err = bucket.Put(key, append(number(check), value...))
		}
		if err != nil {
			return err
		}
	}
	return meta.Put(sumKey, number(sum))
}

func (s *Store) view(read func(*bolt.Tx) error) error {
	if err := guard(func() error { return s.db.View(read) }); err != nil {
		return fmt.Errorf("cannot read %s: %w", s.db.Path(), err)
	}
	return nil
}

// guard turns bbolt's panics and memory faults, on a damaged file, into errors.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, fault)
		}
	}()
	return use()
}

var errChecksum = errors.New("a checksum does not match")

// unseal returns the value behind a checksum. bbolt checks only its own header.
func unseal(key, sealed []byte) ([]byte, error) {
	if len(sealed) < checksumSize || leadingNumber(sealed) != checksum(key, sealed[checksumSize:]) {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, errChecksum)
	}
	return sealed[checksumSize:], nil
}

func checksum(key, value []byte) uint64 {
	digest := xxhash.NewWithSeed(xxhash.Sum64(key))
	_, _ = digest.Write(value) // It never fails.
	return digest.Sum64()
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// leadingNumber returns 0 where there is none.
func leadingNumber(b []byte) uint64 {
	if len(b) < checksumSize {
		return 0
	}
	return binary.BigEndian.Uint64(b)
}
