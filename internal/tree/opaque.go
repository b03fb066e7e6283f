package tree

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
)

// JSON returns the value as it was written: with the case and order of its keys,
// every digit of its numbers, and dates as text. It has the spacing and escapes
// that [json.Marshal] gives, so a round trip leaves the same bytes. Faults never
// quote any of it.
func (v Value) JSON() json.RawMessage {
	if !v.Present() {
		return nil
	}
	source := []byte(v.node.source)
	if len(source) == 0 {
		source = v.appendJSON(nil, v.node)
	}
	compact, err := json.Marshal(json.RawMessage(source))
	if err != nil {
		v.Failf("cannot be written as JSON; use only text, numbers, lists and mappings")
	}
	return compact
}

func (v Value) appendJSON(out []byte, n *node) []byte {
	switch n.kind {
	case literal:
		return append(out, v.jsonLiteral(n)...)
	case text:
		return appendQuoted(out, n.text)
	case list:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = v.appendJSON(out, item)
		}
		return append(out, ']')
	case mapping:
		return v.appendObject(out, n)
	default:
		return append(out, "null"...)
	}
}

func (v Value) appendObject(out []byte, n *node) []byte {
	out = append(out, '{')
	seen := map[string]bool{}
	for i := 0; i < len(n.items); i += 2 {
		key := n.items[i]
		if v.line = key.line; key.kind >= list {
			v.Failf("a key is a list or a mapping, which JSON cannot hold; put it in quotes")
		} else if seen[key.text] {
			v.Failf("a key is given twice; remove one")
		}
		seen[key.text] = true
		if i > 0 {
			out = append(out, ',')
		}
		out = v.appendJSON(append(appendQuoted(out, key.text), ':'), n.items[i+1])
	}
	return append(out, '}')
}

func appendQuoted(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return append(out, quoted...)
}

var (
	yamlDecimal = regexp.MustCompile(`^(?:\+|(-))?(\d*)(?:\.(\d*))?([eE][-+]?\d+)?$`)
	leadingZero = regexp.MustCompile(`^[-+]?0\d+$`)
)

// jsonLiteral spells a YAML number or boolean as JSON, without rounding it.
func (v Value) jsonLiteral(n *node) string {
	s := strings.ReplaceAll(n.text, "_", "")
	if lower := strings.ToLower(s); lower == "true" || lower == "false" {
		return lower
	}
	// 0755 and 01234 are octal, decimal or a postcode, by who reads them. As text
	// they lose nothing.
	if leadingZero.MatchString(s) {
		return string(appendQuoted(nil, n.text))
	}
	if parts := yamlDecimal.FindStringSubmatch(s); parts != nil {
		sign, whole, fraction, exponent := parts[1], strings.TrimLeft(parts[2], "0"), parts[3], parts[4]
		if whole == "" {
			whole = "0"
		}
		if fraction == "" && strings.Contains(s, ".") {
			fraction = "0"
		}
		return sign + strings.TrimSuffix(whole+"."+fraction, ".") + exponent
	}
	if integer, ok := new(big.Int).SetString(s, 0); ok {
		return integer.String()
	}
	v.line = n.line
	v.Failf("a number is not finite, which JSON cannot hold; put it in quotes")
	return "null"
}
