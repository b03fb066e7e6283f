// Package charset turns text as editors and spreadsheets save it into UTF-8
// with Unix line ends.
package charset

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary reports a file that is not text.
var ErrBinary = errors.New("this is not a text file; unpack it, or export it as text")

// Decode returns data as UTF-8 without a byte-order mark. Where the encoding is
// unknown it returns the first line that shows it: guessing at a legacy code
// page would change names and configs silently.
func Decode(data []byte) (text []byte, badLine int, err error) {
	if wide := wideEncoding(data); wide != nil {
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, 0, fmt.Errorf("%w; save the file as UTF-8", err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, 0, ErrBinary
	}
	// Files that were joined end to end have a mark at the start of each part.
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimRight(data, "\x1a")
	for _, end := range []string{"\r\r\n", "\r\n", "\r", "\n\ufeff"} {
		if bytes.Contains(data, []byte(end)) {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	if utf8.Valid(data) {
		return data, 0, nil
	}
	for line := range bytes.Lines(data) {
		if badLine++; !utf8.Valid(line) {
			break
		}
	}
	return nil, badLine, errors.New("the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
}

// wideEncoding knows UTF-16 and UTF-32 by their mark, or UTF-16 by the zero
// bytes of its first two letters.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	start := string(data[:4])
	switch {
	case start == "\xff\xfe\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case start == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case start[:2] == "\xff\xfe", start[1] == 0 && start[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case start[:2] == "\xfe\xff", start[0] == 0 && start[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
