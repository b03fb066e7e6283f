package table

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// row is a line that holds something.
type row struct {
	line  int
	cells []string
	// afterEmpty says that the line before held delimiters and nothing else.
	afterEmpty bool
}

// cell returns "" past the end of the row.
func (r row) cell(i int) string {
	if i >= 0 && i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// width leaves out the empty cells at the end.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func widest(rows []row) int {
	width := 0
	for _, row := range rows {
		width = max(width, row.width())
	}
	return width
}

var (
	// comment leaves a header alone whose first cell is "#".
	comment    = regexp.MustCompile(`^#(?:$|[^,;\t|])`)
	excelHint  = regexp.MustCompile(`(?i)^"?sep=.`)
	quotedText = regexp.MustCompile(`"[^"]*"`)
)

// split cuts the text into rows of trimmed cells.
func (r *reader) split(text string) []row {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if isDecoration(line) {
			r.comments = append(r.comments, row{line: i + 1, cells: []string{line}})
			lines[i] = ""
		}
	}
	r.delimiter = findDelimiter(lines)
	records := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	records.Comma, records.FieldsPerRecord, records.LazyQuotes = r.delimiter, -1, true
	records.TrimLeadingSpace = r.delimiter != '\t'
	var rows []row
	for afterEmpty := false; ; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return rows
		} else if err != nil {
			r.faults.Addf(0, "", "%v; check the quotes", err)
			return nil
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		next := row{cells: cells, afterEmpty: afterEmpty}
		next.line, _ = records.FieldPos(0)
		if r.delimiter == ' ' {
			next.cells = joinUnits(cells[:next.width()])
		}
		if next.width() > 0 {
			rows = append(rows, next)
		}
		afterEmpty = next.width() == 0 && len(cells) > 1
	}
}

func isDecoration(line string) bool {
	return strings.HasPrefix(line, "#") && comment.MatchString(line) ||
		strings.Contains(line, "=") && excelHint.MatchString(line) ||
		strings.Trim(line, "-=+|: ") == "" && (strings.Contains(line, "---") || strings.Contains(line, "==="))
}

// findDelimiter prefers the characters that are least likely to be part of a name
// or a number, among those that most lines hold.
func findDelimiter(lines []string) rune {
	const candidates, sample = "\t;|,", 200
	var holding [len(candidates)]int
	filled := 0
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

// joinUnits mends "12 ms" in a table that spaces separate.
func joinUnits(cells []string) []string {
	joined := cells[:0]
	for _, cell := range cells {
		if last := len(joined) - 1; last >= 0 && cell == "ms" && isNumber(joined[last]) {
			joined[last] += cell
		} else {
			joined = append(joined, cell)
		}
	}
	return joined
}

// withoutMargin drops the empty columns to the left of a table.
func withoutMargin(rows []row) []row {
	margin := widest(rows)
	for _, row := range rows {
		if row.width() > 1 {
			margin = min(margin, slices.IndexFunc(row.cells, func(cell string) bool { return cell != "" }))
		}
	}
	if margin == 0 || widest(rows) == 1 {
		return rows
	}
	var flush []row
	for _, row := range rows {
		if row.width() > margin {
			row.cells = row.cells[margin:]
			flush = append(flush, row)
		}
	}
	return flush
}

// belowHeader returns the rows after a header, without its repeats, as in files
// that were joined, and without a row that only says "ms".
func belowHeader(rows []row, header int) []row {
	return slices.DeleteFunc(slices.Clone(rows[header+1:]), func(r row) bool {
		return slices.Equal(r.cells, rows[header].cells) ||
			r.cell(0) == "" && !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && strings.Trim(cell, "()[]") != "ms" })
	})
}

// mostlyWords reports whether a column holds more words than numbers, in the rows
// that hold any number.
func mostlyWords(rows []row, column int) bool {
	balance := 0
	for _, row := range rows {
		switch cell := row.cell(column); {
		case !slices.ContainsFunc(row.cells, isNumber):
		case isNumber(cell):
			balance--
		case isWord(cell):
			balance++
		}
	}
	return balance > 0
}
