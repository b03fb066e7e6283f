package table

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

var (
	// comment leaves a header alone whose first cell is "#".
	comment    = regexp.MustCompile(`^#(?:$|[^,;\t|])`)
	excelHint  = regexp.MustCompile(`(?i)^"?sep=.`)
	quotedText = regexp.MustCompile(`"[^"]*"`)
)

// split cuts the text into rows.
func (r *reader) split(text string) []row {
	text, lines := r.withoutComments(text)
	r.delimiter = findDelimiter(text)
	records := r.plainRecords
	if r.delimiter == ' ' || strings.Contains(text, `"`) {
		records = r.csvRecords
	}
	rows, afterEmpty := make([]row, 0, lines), false
	for next := range records(text) {
		next.afterEmpty = afterEmpty
		empty := next.width() == 0
		if afterEmpty = empty && next.len() > 1; !empty {
			rows = append(rows, next)
		}
	}
	return rows
}

// withoutComments empties the lines of comments and rules, and counts the others
// that hold anything.
func (r *reader) withoutComments(text string) (rest string, lines int) {
	var kept []string
	number, start, offset := 0, 0, 0
	for line := range strings.SplitSeq(text, "\n") {
		if number++; isDecoration(line) {
			r.comments = append(r.comments, row{line: number, text: line})
			kept, start = append(kept, text[start:offset]), offset+len(line)
		} else if line != "" {
			lines++
		}
		offset += len(line) + 1
	}
	return strings.Join(append(kept, text[start:]), ""), lines
}

// plainRecords yields the lines of a text without quotes, which need no copy.
func (r *reader) plainRecords(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		number := 0
		for line := range strings.SplitSeq(text, "\n") {
			if number++; line != "" && !yield(row{text: line, line: number, separator: byte(r.delimiter)}) {
				return
			}
		}
	}
}

func (r *reader) csvRecords(text string) iter.Seq[row] {
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.FieldsPerRecord, records.LazyQuotes, records.ReuseRecord = r.delimiter, -1, true, true
	records.TrimLeadingSpace = r.delimiter != '\t'
	return func(yield func(row) bool) {
		for {
			cells, err := records.Read()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					r.faults.Addf(0, "", "%v; check the quotes", err)
				}
				return
			}
			if r.delimiter == ' ' {
				cells = joinUnits(cells)
			}
			if line, _ := records.FieldPos(0); !yield(row{line: line}.with(cells)) {
				return
			}
		}
	}
}

func isDecoration(line string) bool {
	return strings.HasPrefix(line, "#") && comment.MatchString(line) ||
		strings.Contains(line, "=") && excelHint.MatchString(line) ||
		strings.Trim(line, "-=+|: ") == "" && (strings.Contains(line, "---") || strings.Contains(line, "==="))
}

// findDelimiter prefers the characters that are least likely to be part of a name
// or a number, among those that most lines hold.
func findDelimiter(text string) rune {
	const candidates, sample = "\t;|,", 200
	var holding [len(candidates)]int
	filled := 0
	lines := strings.SplitN(text, "\n", sample+1)
	for _, line := range lines[:min(len(lines), sample)] {
		if strings.Contains(line, `"`) {
			line = quotedText.ReplaceAllString(line, "x")
		}
		if strings.ContainsAny(strings.TrimSpace(line), "0123456789") {
			filled++
		}
		for i, candidate := range candidates {
			if strings.ContainsRune(line, candidate) {
				holding[i]++
			}
		}
	}
	most := slices.Max(holding[:])
	for i, candidate := range candidates {
		if 2*holding[i] > most && 3*holding[i] >= filled {
			return candidate
		}
	}
	return ' '
}

// joinUnits mends "12 ms" in a table that spaces separate, and drops the empty cells
// that spaces at the end of a line give.
func joinUnits(cells []string) []string {
	joined := cells[:0]
	for _, cell := range cells {
		cell = strings.TrimSpace(cell)
		if last := len(joined) - 1; last >= 0 && cell == "ms" && isNumber(joined[last]) {
			joined[last] += cell
		} else {
			joined = append(joined, cell)
		}
	}
	for len(joined) > 0 && joined[len(joined)-1] == "" {
		joined = joined[:len(joined)-1]
	}
	return joined
}
