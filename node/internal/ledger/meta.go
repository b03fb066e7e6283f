package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"syscall"
)

// The layout of bbolt's two meta pages, with which a file starts. Transactions
// take turns to write them, and bbolt does not export them.
const (
	metaStart    = 16 // after the page's header
	metaTxID     = 48
	metaChecksum = 56
	metaSize     = 64
	// initialPages is the size of a file before its first transaction.
	initialPages = 4
)

// meta names the root of one transaction.
type meta [metaSize]byte

func readMeta(file io.ReaderAt, page, pageSize int) (m meta, err error) {
	_, err = file.ReadAt(m[:], int64(page*pageSize+metaStart))
	return m, err
}

func (m meta) txID() uint64 { return binary.NativeEndian.Uint64(m[metaTxID:]) }

// validAs reports whether m is whole, if its transaction is taken to be txID.
func (m meta) validAs(txID uint64) bool {
	binary.NativeEndian.PutUint64(m[metaTxID:], txID)
	sum := fnv.New64a()
	_, _ = sum.Write(m[:metaChecksum]) // It never fails.
	return sum.Sum64() == binary.NativeEndian.Uint64(m[metaChecksum:])
}

// checkNewest makes sure that the transaction which bbolt opened is the last one.
// bbolt takes a damaged meta page for a torn write, and falls back to the other.
// But a meta lies within one sector, which disks write whole, so the write that
// it drops may well have been acknowledged.
func checkNewest(file io.ReaderAt, opened uint64, pageSize int) error {
	other, err := readMeta(file, int((opened+1)%2), pageSize)
	if err != nil {
		return err
	}
	// Damage to the older page is harmless, but the number itself may be what is damaged.
	if older := other.txID() == opened-1 && !other.validAs(opened+1); older || other.validAs(other.txID()) {
		return nil
	}
	return errors.New("its latest write is unreadable")
}

// clearUnfinished empties a file whose very first write did not finish, so that
// bbolt lays it out again. Such a file has never held anything.
func clearUnfinished(file *os.File) error {
	if locked := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil; !locked {
		return nil // Another agent may be writing it just now; bbolt waits for the lock.
	}
	limit := initialPages * os.Getpagesize()
	data, err := io.ReadAll(io.NewSectionReader(file, 0, int64(limit)+1))
	if err != nil || len(data) > limit {
		return err
	}
	// The first transaction overwrites the first page, so a used file that was cut
	// short does not pass. A power cut can leave zeros.
	first, _ := readMeta(bytes.NewReader(data), 0, 0)
	blank := !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
	if blank || first.txID() == 0 && first.validAs(0) {
		return file.Truncate(0)
	}
	return nil
}
