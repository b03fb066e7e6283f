package table

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// row is a line that holds something. It keeps its cells as one text and cuts them
// out on demand, since a string for each would take three times the file's size.
type row struct {
	text string
	line int
	// separator parts the cells of text. It is NUL, which no file holds, where the
	// cells were unquoted or rearranged.
	separator byte
	// afterEmpty says that the line before held delimiters and nothing else.
	afterEmpty bool
}

// with returns the row with other cells.
func (r row) with(cells []string) row {
	r.text, r.separator = strings.Join(cells, "\x00"), 0
	return r
}

// all yields each cell, without the space around it.
func (r row) all() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		column, start := 0, 0
		for end := range len(r.text) + 1 {
			if end < len(r.text) && r.text[end] != r.separator {
				continue
			}
			if !yield(column, strings.TrimSpace(r.text[start:end])) {
				return
			}
			column, start = column+1, end+1
		}
	}
}

func (r row) cells() []string {
	cells := make([]string, r.len())
	for i, cell := range r.all() {
		cells[i] = cell
	}
	return cells
}

// cell returns "" past the end of the row.
func (r row) cell(column int) string {
	for i, cell := range r.all() {
		if i == column {
			return cell
		}
	}
	return ""
}

// index returns the first column whose cell matches, or -1.
func (r row) index(matches func(cell string) bool) int {
	for i, cell := range r.all() {
		if matches(cell) {
			return i
		}
	}
	return -1
}

func (r row) len() int { return strings.Count(r.text, string(r.separator)) + 1 }

// width leaves out the empty cells at the end.
func (r row) width() int {
	r.text = strings.TrimRightFunc(r.text, func(c rune) bool { return c == rune(r.separator) || unicode.IsSpace(c) })
	if r.text == "" {
		return 0
	}
	return r.len()
}

// margin counts the empty cells at the start of a row that holds something.
func (r row) margin() int { return r.index(func(cell string) bool { return cell != "" }) }

func widest(rows []row) int {
	width := 0
	for _, row := range rows {
		width = max(width, row.width())
	}
	return width
}

// without leaves rows as they are, and copies them only if there is one to drop.
func without(rows []row, drop func(row) bool) []row {
	first := slices.IndexFunc(rows, drop)
	if first < 0 {
		return rows
	}
	kept := append(make([]row, 0, len(rows)), rows[:first]...)
	for _, row := range rows[first+1:] {
		if !drop(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

// withoutMargin drops the empty columns to the left of a table.
func withoutMargin(rows []row) []row {
	margin := widest(rows)
	for _, row := range rows {
		if row.width() > 1 {
			margin = min(margin, row.margin())
		}
	}
	if margin == 0 || widest(rows) == 1 {
		return rows
	}
	var flush []row
	for _, row := range rows {
		if row.width() > margin {
			row.text = strings.SplitN(row.text, string(row.separator), margin+1)[margin]
			flush = append(flush, row)
		}
	}
	return flush
}

// belowHeader returns the rows after a header, without its repeats, as in files
// that were joined, and without a row that only says "ms".
func belowHeader(rows []row, header int) []row {
	titles := rows[header].cells()
	isValue := func(cell string) bool { return cell != "" && strings.Trim(cell, "()[]") != "ms" }
	return without(rows[header+1:], func(r row) bool {
		first := r.cell(0)
		return first == titles[0] && slices.Equal(r.cells(), titles) || first == "" && r.index(isValue) < 0
	})
}

// tally counts what a column holds.
type tally struct {
	numbers, words int
	// labels counts the words in rows that hold any number.
	labels int
}

func (t tally) mostlyWords() bool   { return t.labels > t.numbers }
func (t tally) mostlyNumbers() bool { return t.numbers > 0 && !t.mostlyWords() }

// tallies counts the first columns in one pass.
func tallies(rows []row, columns int) []tally {
	counts := make([]tally, columns)
	for _, row := range rows {
		hasNumber := row.index(isNumber) >= 0
		for i, cell := range row.all() {
			if i == columns {
				break
			}
			if isNumber(cell) {
				counts[i].numbers++
			} else if !isMissing(cell) {
				if counts[i].words++; hasNumber {
					counts[i].labels++
				}
			}
		}
	}
	return counts
}

func tallyOf(rows []row, column int) tally { return tallies(rows, column+1)[column] }
