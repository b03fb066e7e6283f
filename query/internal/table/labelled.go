package table

import (
	"regexp"
	"slices"
	"sync"

	"github.com/settle/settle/internal/fault"
)

// summary matches the name of a row or a column that a spreadsheet has added.
var summary = regexp.MustCompile(`(?i)^(?:(?:grand )?total|sum|average|avg|mean|median|min|max):?$`)

// withNamesFirst moves the column of names to the front, if another holds them.
func withNamesFirst(rows []row) ([]row, bool) {
	column := rows[len(rows)-1].index(isWord)
	if column < 1 || !tallyOf(rows, column).mostlyWords() {
		return nil, false
	}
	moved := slices.Clone(rows)
	for i, row := range moved {
		if cells := row.cells(); column < len(cells) {
			moved[i] = row.with(slices.Concat(cells[column:column+1], cells[:column], cells[column+1:]))
		}
	}
	_, found := findHeader(moved)
	return moved, found
}

// readLabelled reads a matrix whose rows start with the name of a site.
func (r *reader) readLabelled(rows []row) [][]float64 {
	header, found := findHeader(rows)
	if !found {
		r.faults.Addf(rows[0].line, "", "no row names the columns as the first column names the rows; add a header with the same sites")
		return nil
	}
	// Where a tool writes no corner, the first cell is a site, such as east_us.
	if corner := Fold(rows[header].cell(0)); !slices.ContainsFunc(rows[header+1:], func(r row) bool { return Fold(r.cell(0)) == corner }) {
		r.noteUnit(rows[header], 0, true)
	}
	return r.readMatrix(rows[header], belowHeader(rows, header))
}

// findHeader returns the row that repeats most names of the first column.
func findHeader(rows []row) (header int, found bool) {
	lastRow := make(map[string]int, len(rows))
	for i, row := range rows {
		if row.cell(0) != "" {
			lastRow[Fold(row.cell(0))] = i
		}
	}
	most := 0
	for i, row := range rows[:min(len(rows), maxTitleRows)] {
		named := 0
		for _, cell := range row.all() {
			if lastRow[Fold(cell)] > i {
				named++
			}
		}
		if named > most {
			header, most = i, named
		}
		if 2*named > len(rows) {
			break
		}
	}
	return header, most > 0
}

// readMatrix joins rows and columns by name.
func (r *reader) readMatrix(header row, body []row) [][]float64 {
	names := header.cells()[1:max(1, header.width())]
	// Some tools write no cell for the corner.
	if slices.ContainsFunc(body, func(row row) bool { return Fold(row.cell(0)) == Fold(header.cell(0)) }) &&
		header.cell(0) != "" && !slices.Contains(names, header.cell(0)) {
		names = header.cells()[:header.width()]
	}
	rowNames := make(map[string]bool, len(body))
	for _, row := range body {
		rowNames[Fold(row.cell(0))] = true
	}
	counts := sync.OnceValue(func() []tally { return tallies(body, len(names)+1)[1:] })
	columns := r.placeColumns(names, header.line, func(i int) bool {
		isRemarks := !rowNames[Fold(names[i])] && counts()[i].words > 0 && counts()[i].numbers == 0
		return isRemarks || summary.MatchString(names[i])
	})
	body = withoutNotes(body, r.index)
	lines := map[int]int{}
	body = without(body, func(row row) bool { return !r.placeRow(row, lines) })
	ms := r.newMatrix()
	if ms == nil {
		return nil
	}
	r.learnComma(body, 1, len(columns))
	upper := isRaggedUpper(body, len(columns))
	// Only a lower triangle, or a table that drops empty cells at the end, has short rows.
	mayStop := len(body) > 0 && (body[0].len() <= min(2, len(columns)) || body[0].cell(1) == "")
	for _, row := range body {
		from, targets := r.site(row.cell(0)), columns
		if upper {
			targets = columns[len(columns)-(row.len()-1):]
		}
		if !r.fits(row, from, targets, mayStop) {
			continue
		}
		for i, cell := range row.all() {
			if i == 0 || cell == "" {
				continue
			}
			if to := targets[i-1]; to >= 0 {
				ms[from][to] = r.rtt(cell, r.unitMs, row.line, from, to)
			} else if to == unnamed {
				r.faults.Addf(row.line, "", "column %d has a value but no name; name its site in the header", i+1)
			}
		}
	}
	return ms
}

// The columns that belong to no site.
const (
	unnamed = -1
	skipped = -2
)

// placeColumns returns the site of each column.
func (r *reader) placeColumns(names []string, line int, skip func(column int) bool) []int {
	columns := make([]int, len(names))
	for i, name := range names {
		if _, taken := r.index[Fold(name)]; taken {
			r.faults.Addf(line, "", "duplicate column %s; remove or rename one", fault.Quote(name))
		}
		switch {
		case name == "":
			columns[i] = unnamed
		case skip(i):
			columns[i] = skipped
		default:
			columns[i] = r.site(name)
		}
	}
	return columns
}

// placeRow gives the row a site, and notes its line there.
func (r *reader) placeRow(row row, lines map[int]int) bool {
	if row.cell(0) == "" {
		r.faults.Addf(row.line, "", "the row has no name; put its site in the first column")
		return false
	}
	if summary.MatchString(row.cell(0)) {
		return false
	}
	site := r.site(row.cell(0))
	if first, taken := lines[site]; taken {
		r.faults.Addf(row.line, "", "duplicate row %s, first on line %d; remove or rename one", fault.Quote(row.cell(0)), first)
		return false
	}
	lines[site] = row.line
	return true
}

// isRaggedUpper reports whether the rows are an upper triangle that has no empty
// cells to its left, with or without the diagonal.
func isRaggedUpper(body []row, columns int) bool {
	if len(body) < 2 {
		return false
	}
	first := body[0].len() - 1
	for i, row := range body {
		if row.len()-1 != first-i {
			return false
		}
	}
	// With two rows, the second may as well have lost an empty diagonal.
	return (first == columns || first == columns-1) && (len(body) > 2 || isZero(body[1].cell(1)))
}

// fits reports whether the row's cells line up with the columns. A row may stop
// at the diagonal; any other gap would shift its values to the wrong sites.
func (r *reader) fits(row row, from int, columns []int, mayStop bool) bool {
	given, diagonal := row.len()-1, slices.Index(columns, from)
	switch {
	case row.width()-1 > len(columns):
		r.faults.Addf(row.line, "", "the row has %d values for %d columns; remove the extra ones, and put a decimal comma in quotes", row.width()-1, len(columns))
	case given < len(columns) && (!mayStop || given != diagonal && given != diagonal+1):
		r.faults.Addf(row.line, "", "the row has %d values for %d columns; write - where an RTT is missing", given, len(columns))
	default:
		return true
	}
	return false
}
