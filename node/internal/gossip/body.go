package gossip

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/settle/settle/node/internal/gossip/wire"
)

// maxBody bounds a request or response, before and after compression.
const maxBody = maxMessage - maxPacket

// The first byte of a body.
const (
	bodyPlain byte = iota
	bodyDeflated
	bodyError
)

var (
	// MessagePack carries infinities and raw bytes, which JSON does not.
	msgpack = &codec.MsgpackHandle{WriteExt: true}

	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.BestSpeed) // Fails only for a bad level.
		return w
	}}
	inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

// mapOfStructs returns such a map within the types, or nil. The codec decodes all
// its values into one struct, so they would share their pointers, maps and slices.
func mapOfStructs(seen map[reflect.Type]bool, types ...reflect.Type) reflect.Type {
	for _, t := range types {
		if seen[t] {
			continue
		}
		seen[t] = true
		var inner []reflect.Type
		switch t.Kind() {
		case reflect.Map, reflect.Pointer, reflect.Slice, reflect.Array:
			if t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct {
				return t
			}
			inner = append(inner, t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if field.IsExported() || field.Anonymous {
					inner = append(inner, field.Type)
				}
			}
		}
		if found := mapOfStructs(seen, inner...); found != nil {
			return found
		}
	}
	return nil
}

// encodeBody encodes a value, and compresses it if that may save a packet.
func encodeBody[T any](value T) ([]byte, error) {
	var plain []byte
	if err := codec.NewEncoderBytes(&plain, msgpack).Encode(&value); err != nil {
		return nil, err
	}
	if len(plain) > maxBody {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", len(plain), maxBody)
	}
	if len(plain) > fragmentSize {
		if packed, err := deflate(plain); err == nil && len(packed) < len(plain) {
			return packed, nil
		}
	}
	return append([]byte{bodyPlain}, plain...), nil
}

func errorBody(err error) []byte { return append([]byte{bodyError}, err.Error()...) }

// decodeBody returns the value in a body, or the error that it holds.
func decodeBody[T any](body []byte) (value T, err error) {
	r := wire.NewReader(body)
	form, data := r.Byte(), r.Rest()
	switch {
	case r.Err() != nil || form > bodyError:
		return value, wire.ErrMalformed
	case form == bodyError:
		return value, &RemoteError{Message: string(data)}
	case form == bodyDeflated:
		if data, err = inflate(data); err != nil {
			return value, err
		}
	}
	err = codec.NewDecoderBytes(data, msgpack).Decode(&value)
	return value, err
}

func deflate(plain []byte) ([]byte, error) {
	packed := bytes.NewBuffer([]byte{bodyDeflated})
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(packed)
	_, err := w.Write(plain)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func inflate(packed []byte) ([]byte, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(packed), nil); err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(r, maxBody+1))
	if len(plain) > maxBody {
		return nil, wire.ErrMalformed
	}
	return plain, err
}
