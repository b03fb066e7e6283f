package table

import (
	"slices"
	"strings"
)

// square returns the rows of a bare matrix with every cell in its column, or nil
// if they form neither a square nor a triangle.
func (r *reader) square(rows []row) []row {
	n := len(rows)
	lower := every(rows, func(i int, row row) bool { return row.width() == i+1 })
	upper := every(rows, func(i int, row row) bool { return row.len() == n-i })
	switch {
	case n == 1 && lower:
		return rows
	// An empty diagonal leaves the first or the last row of a triangle empty.
	case lower && rows[0].afterEmpty && rows[0].len() == n+1 && !isZero(rows[0].cell(0)):
		return slices.Concat([]row{{}}, rows)
	case every(rows, func(i int, row row) bool { return row.width() == n+1 && row.margin() > i }):
		return slices.Concat(rows, []row{{}})
	case lower && every(rows, func(i int, row row) bool { return isZero(row.cell(i)) }):
		return rows
	case upper && every(rows, func(_ int, row row) bool { return isZero(row.cell(0)) }):
		padded := slices.Clone(rows)
		for i, row := range rows {
			padded[i].text = strings.Repeat(string(row.separator), i) + row.text
		}
		return padded
	case upper, lower && rows[0].len() == 1:
		r.faults.Addf(rows[0].line, "", "cannot tell whether this triangle includes the diagonal; add zeros for it, or name the rows and columns")
		return nil
	}
	return r.checkWidths(rows)
}

func (r *reader) checkWidths(rows []row) []row {
	n, before := len(rows), r.faults.Count()
	lostDiagonal := func(i int, row row) bool { return i == n-1 && row.len() == i && rows[0].cell(0) == "" }
	misfit := func(i int, row row) bool {
		return row.width() > n || row.len() < n && !lostDiagonal(i, row)
	}
	if every(rows, misfit) {
		r.faults.Addf(rows[0].line, "", "the matrix has %d rows and %d columns; make it square, or name its rows and columns", n, widest(rows))
		return nil
	}
	for i, row := range rows {
		if misfit(i, row) {
			r.faults.Addf(row.line, "", "the row has %d values for %d sites; give one for each, with - where it is missing", row.width(), n)
		}
	}
	if r.faults.Count() > before {
		return nil
	}
	return rows
}

func every(rows []row, holds func(i int, row row) bool) bool {
	for i, row := range rows {
		if !holds(i, row) {
			return false
		}
	}
	return true
}
