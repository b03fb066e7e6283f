package query

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Fingerprints returns a short id for each operator that may be shared. Two
// operators compute the same stream where their ids are equal. An operator has
// none if it, or anything upstream of it, lacks a signature or is elastic.
func (q Query) Fingerprints() map[string]string {
	fingerprints := map[string]string{}
	for _, op := range q.producersFirst() {
		if op.Signature == "" || op.Elastic {
			continue
		}
		inputs := make([]string, len(op.Inputs))
		for i, in := range op.Inputs {
			if inputs[i] = fingerprints[in.From]; inputs[i] != "" && in.Rate != nil {
				inputs[i] += "@" + strconv.FormatFloat(*in.Rate, 'g', -1, 64)
				if in.Rates != nil {
					inputs[i] += fmt.Sprint(q.Periods, in.Rates)
				}
			}
		}
		identity := fmt.Sprintf("%q %q %q %q %q %q",
			op.Signature, op.Node, canonicalConfig(op.Config), op.Requires, op.distribution(), op.Key)
		if id := fingerprintOf(identity, inputs); id != "" {
			fingerprints[op.Name] = id
		}
	}
	return fingerprints
}

// distribution returns the operator's distribution, with the default filled in.
func (op *Operator) distribution() Distribution {
	if op.Distribution == "" {
		return Single
	}
	return op.Distribution
}

// fingerprintOf identifies a computation over inputs in any order. It is empty
// if the computation or any input has no identity.
func fingerprintOf(identity string, inputs []string) string {
	if identity == "" || slices.Contains(inputs, "") {
		return ""
	}
	return digestOf(fmt.Sprintf("%q %q", identity, slices.Sorted(slices.Values(inputs))))
}

// digestOf returns 64 bits of a text's hash, in hex.
func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// canonicalConfig removes what does not change a config's meaning: spaces and
// the order of keys.
func canonicalConfig(config json.RawMessage) string {
	if len(config) == 0 {
		return "null"
	}
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.UseNumber() // large integers must not round to the same float
	var value any
	if decoder.Decode(&value) != nil {
		return string(config)
	}
	canonical, err := json.Marshal(value)
	if err != nil {
		return string(config)
	}
	return string(canonical)
}
