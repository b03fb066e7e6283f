// Package charset turns text as editors and spreadsheets save it into UTF-8
// with Unix line ends.
package charset

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Decode returns data as UTF-8 without a byte-order mark. Where the encoding is
// unknown it returns the first line that shows it: guessing at a legacy code
// page would change names and configs silently.
func Decode(data string) (text string, badLine int, err error) {
	if wide := wideEncoding(data); wide != nil {
		if data, err = wide.NewDecoder().String(data); err != nil {
			return "", 0, fmt.Errorf("%w; save the file as UTF-8", err)
		}
	}
	if strings.Contains(data, "\x00") {
		return "", 0, errors.New("this is not a text file; unpack it, or export it as text")
	}
	// Files that were joined end to end have a mark at the start of each part.
	data = strings.TrimLeft(data, "\ufeff")
	data = strings.TrimRight(data, "\x1a")
	for _, end := range []string{"\r\r\n", "\r\n", "\r", "\n\ufeff"} {
		data = strings.ReplaceAll(data, end, "\n")
	}
	if utf8.ValidString(data) {
		return data, 0, nil
	}
	for line := range strings.Lines(data) {
		if badLine++; !utf8.ValidString(line) {
			break
		}
	}
	return "", badLine, errors.New("the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
}

// wideEncoding knows UTF-16 and UTF-32 by their mark, or UTF-16 by the zero
// bytes of its first two letters.
func wideEncoding(data string) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	start := data[:4]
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
