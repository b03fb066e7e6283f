// Package wire is the compact binary encoding of gossip's messages and the
// ledger's records: varints, fixed-width numbers and length-prefixed bytes.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrMalformed means that data is cut short or breaks a limit.
var ErrMalformed = errors.New("malformed data")

// Writer appends values to itself.
type Writer []byte

// Uint writes v in as few bytes as it needs.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Count writes a length or another number that is never negative.
func (w *Writer) Count(n int) { w.Uint(uint64(max(n, 0))) }

// Byte writes one byte.
func (w *Writer) Byte(v byte) { *w = append(*w, v) }

// Bool writes one byte.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Fixed32 writes four bytes.
func (w *Writer) Fixed32(v uint32) { *w = binary.LittleEndian.AppendUint32(*w, v) }

// Fixed64 writes eight bytes.
func (w *Writer) Fixed64(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Float32 writes v rounded to four bytes.
func (w *Writer) Float32(v float64) { w.Fixed32(math.Float32bits(float32(v))) }

// Float64 writes v exactly.
func (w *Writer) Float64(v float64) { w.Fixed64(math.Float64bits(v)) }

// Bytes writes b after its length.
func (w *Writer) Bytes(b []byte) {
	w.Count(len(b))
	w.Raw(b)
}

// Text writes s after its length.
func (w *Writer) Text(s string) {
	w.Count(len(s))
	*w = append(*w, s...)
}

// Raw writes b alone.
func (w *Writer) Raw(b []byte) { *w = append(*w, b...) }

// Reader reads what a [Writer] wrote. After a fault it returns zeros, so callers
// check [Reader.Err] once, at the end. Slices that it returns share its data.
type Reader struct {
	data   []byte
	failed bool
}

// NewReader reads from data.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Err returns [ErrMalformed] if any read or requirement failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Require fails the reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.data, r.failed = nil, true
	}
}

// More reports whether data is left.
func (r *Reader) More() bool { return len(r.data) > 0 }

// Skip reads the next byte if it is b, and reports whether it was.
func (r *Reader) Skip(b byte) bool {
	next := r.More() && r.data[0] == b
	if next {
		r.data = r.data[1:]
	}
	return next
}

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.data)
	if r.Require(n > 0); r.failed {
		return 0
	}
	r.data = r.data[n:]
	return v
}

// Count reads a number from 0 to limit.
func (r *Reader) Count(limit int) int {
	v := r.Uint()
	if r.Require(v <= math.MaxInt32 && int(v) <= limit); r.failed {
		return 0
	}
	return int(v)
}

// fixed reads up to eight bytes.
func (r *Reader) fixed(n int) uint64 {
	if r.Require(len(r.data) >= n); r.failed {
		return 0
	}
	var b [8]byte
	copy(b[:], r.data[:n])
	r.data = r.data[n:]
	return binary.LittleEndian.Uint64(b[:])
}

// Byte reads one byte.
func (r *Reader) Byte() byte { return byte(r.fixed(1) & math.MaxUint8) }

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Fixed32 reads four bytes.
func (r *Reader) Fixed32() uint32 { return uint32(r.fixed(4) & math.MaxUint32) }

// Fixed64 reads eight bytes.
func (r *Reader) Fixed64() uint64 { return r.fixed(8) }

// Float32 reads four bytes.
func (r *Reader) Float32() float64 { return float64(math.Float32frombits(r.Fixed32())) }

// Float64 reads eight bytes.
func (r *Reader) Float64() float64 { return math.Float64frombits(r.Fixed64()) }

// Bytes reads up to limit bytes, after their length.
func (r *Reader) Bytes(limit int) []byte {
	n := r.Count(limit)
	if r.Require(n <= len(r.data)); r.failed {
		return nil
	}
	b := r.data[:n:n]
	r.data = r.data[n:]
	return b
}

// Text reads a string of up to limit bytes.
func (r *Reader) Text(limit int) string { return string(r.Bytes(limit)) }

// Rest reads all that is left.
func (r *Reader) Rest() []byte {
	rest := r.data
	r.data = nil
	return rest
}
