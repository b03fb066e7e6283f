package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func fail(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func sendError(w http.ResponseWriter, err error) {
	// What is left is the cluster's trouble, such as a write that too few nodes stored.
	status := http.StatusServiceUnavailable
	if known, ok := errors.AsType[*api.Error](err); ok {
		status = known.Status
	} else if _, ok := errors.AsType[*query.InputError](err); ok {
		status = http.StatusBadRequest
	} else if _, ok := errors.AsType[*optimize.NoPlacementError](err); ok {
		status = http.StatusConflict
	} else if errors.Is(err, ledger.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	_ = send(w, status, api.Error{Message: err.Error()}) // an Error always encodes
}

func encode[T any](w io.Writer, body T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // operators' config reaches the engine untouched
	return encoder.Encode(body)
}

func send[T any](w http.ResponseWriter, status int, body T) error {
	var encoded bytes.Buffer
	if err := encode(&encoded, body); err != nil {
		return fail(http.StatusInternalServerError, "cannot encode the answer: %v", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(encoded.Bytes()) // a client that has left cannot be told
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := fail(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", query.MaxQueryFileBytes>>20)
	if r.ContentLength > query.MaxQueryFileBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, query.MaxQueryFileBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	} else if err != nil {
		return nil, fail(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body, nil
}

// readJSON refuses unknown fields, since a misspelt one would silently say nothing.
func readJSON[T any](w http.ResponseWriter, r *http.Request, example string) (value T, err error) {
	body, err := readBody(w, r)
	if err != nil {
		return value, err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil && decoder.More() {
		err = errors.New("more follows the first value")
	}
	if err != nil {
		return value, fail(http.StatusBadRequest, "the body must be JSON such as %s: %v", example, err)
	}
	return value, nil
}

// duration reads a parameter such as ?wait=30s.
func duration(r *http.Request, name string, otherwise time.Duration) (time.Duration, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fail(http.StatusBadRequest, "%s=%q is not a duration; write one such as 30s or 5m", name, text)
	}
	return d, nil
}
