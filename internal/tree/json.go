package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// quotedCharacter is left out of messages, since it may be part of a config.
var quotedCharacter = regexp.MustCompile(` '.+?'`)

// checkJSONStream says what keeps data from being a series of JSON values.
func checkJSONStream(data []byte) (line int, problem string) {
	for rest := data; ; {
		decoder := json.NewDecoder(bytes.NewReader(rest))
		err := decoder.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			return 0, ""
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			end := len(data) - len(rest) + max(0, int(syntax.Offset)-1)
			return lineAt(data, end), quotedCharacter.ReplaceAllString(err.Error(), "") + "; check the commas, quotes and brackets"
		}
		if err != nil {
			return lineAt(data, len(data)-1), "the file ends inside a value; close its brackets, or check that it was saved whole"
		}
		rest = rest[decoder.InputOffset():]
	}
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// jsonScanner walks JSON that is known to be valid. The standard decoder's
// tokens give neither lines nor source text.
type jsonScanner struct {
	source    string
	pos, line int
}

func parseJSON(source string, faults *fault.List) []*node {
	s := jsonScanner{source: source, line: 1}
	var roots []*node
	for s.skip(); s.pos < len(source); s.skip() {
		root := s.value(0)
		if root == nil {
			addTooDeep(faults, s.line)
			return nil
		}
		roots = append(roots, root)
	}
	return roots
}

// skip moves past white space and separators.
func (s *jsonScanner) skip() {
	for ; s.pos < len(s.source); s.pos++ {
		switch s.source[s.pos] {
		case '\n':
			s.line++
		case ' ', '\t', ',', ':':
		default:
			return
		}
	}
}

// value returns the next value, or nil if it is nested too deeply.
func (s *jsonScanner) value(depth int) *node {
	if depth > MaxDepth {
		return nil
	}
	n, start := &node{line: s.line}, s.pos
	switch first := s.source[start]; first {
	case '{', '[':
		n.kind = list
		if first == '{' {
			n.kind = mapping
		}
		s.pos++
		for s.skip(); s.source[s.pos] != '}' && s.source[s.pos] != ']'; s.skip() {
			item := s.value(depth + 1)
			if item == nil {
				return nil
			}
			n.items = append(n.items, item)
		}
		s.pos++
	case '"':
		n.kind, n.text = text, s.quoted()
	default:
		for s.pos++; s.pos < len(s.source) && strings.IndexByte(" \t\n,[]{}\"", s.source[s.pos]) < 0; {
			s.pos++
		}
		if n.text = s.source[start:s.pos]; first != 'n' {
			n.kind = literal
		}
	}
	n.source = s.source[start:s.pos]
	return n
}

func (s *jsonScanner) quoted() string {
	start, escaped := s.pos, false
	for s.pos++; s.source[s.pos] != '"'; s.pos++ {
		if s.source[s.pos] == '\\' {
			escaped = true
			s.pos++
		}
	}
	s.pos++
	if !escaped {
		return s.source[start+1 : s.pos-1]
	}
	var unescaped string
	_ = json.Unmarshal([]byte(s.source[start:s.pos]), &unescaped) // valid, so it cannot fail
	return unescaped
}
