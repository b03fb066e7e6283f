package table

import (
	"slices"
	"strconv"
)

// readNumeric reads a table whose rows start with a number, which is either an
// RTT or the name of a site.
func (r *reader) readNumeric(rows []row) [][]float64 {
	first := slices.IndexFunc(rows, isValues)
	if first < 0 {
		return nil
	}
	body := withoutNotes(rows[first:], nil)
	var header row
	if first > 0 {
		header = rows[first-1]
	}
	switch width := widest(body); {
	case isWord(header.cell(0)) && header.width() > 1 && namesRows(header, body):
		return r.readLabelled(rows)
	case body[0].cell(0) == "" && namesRows(body[0], body[1:]):
		return r.readBlankCorner(body)
	case width == 3 && startWithTwoIntegers(body) && !isPlainlySquare(body):
		if len(body) == 3 && header.width() != 3 {
			r.faults.Addf(body[0].line, "", "these rows may be a matrix or three pairs; add a header, such as from,to,rtt")
			return nil
		}
		return r.readUntitledPairs(rows)
	case header.width() == len(body) && width <= len(body) && len(body) > 1 && (r.delimiter != ' ' || first == 1) &&
		!slices.Contains(header.cells()[:len(body)], ""):
		return r.readBare(body, header)
	}
	return r.readBare(body, row{})
}

// isValues tells a row of RTTs, even with a typo, from a title or a header.
func isValues(r row) bool {
	words := 0
	for _, cell := range r.all() {
		if isWord(cell) {
			words++
		}
	}
	return !isWord(r.cell(0)) && 2*words < r.width()
}

// namesRows reports whether the header holds distinct whole numbers that the rows
// then start with.
func namesRows(header row, body []row) bool {
	labels := map[string]bool{}
	for _, cell := range header.cells()[1:max(1, header.width())] {
		if !isInteger(cell) || labels[cell] {
			return false
		}
		labels[cell] = true
	}
	return len(body) > 0 && !slices.ContainsFunc(body, func(r row) bool { return !labels[r.cell(0)] })
}

// readBlankCorner reads a matrix whose first row and column are alike: numbered
// sites, or the RTTs of site 0 beside an empty diagonal.
func (r *reader) readBlankCorner(rows []row) [][]float64 {
	emptyDiagonal, counts := true, true
	for i, row := range rows {
		emptyDiagonal = emptyDiagonal && row.cell(i) == ""
		counts = counts && (i == 0 || row.cell(0) == strconv.Itoa(i))
	}
	switch {
	case !emptyDiagonal || rows[0].cell(1) == "0":
		return r.readMatrix(rows[0], rows[1:])
	case counts:
		r.faults.Addf(rows[0].line, "", "the first row may hold sites or RTTs; start it with the word site, or with 0 for RTTs")
		return nil
	}
	return r.readBare(rows, row{})
}

func isInteger(cell string) bool {
	_, err := strconv.ParseUint(cell, 10, 64)
	return err == nil
}

func startWithTwoIntegers(rows []row) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return !isInteger(r.cell(0)) || !isInteger(r.cell(1)) })
}

// isPlainlySquare reports whether three rows have what a matrix has and a list of
// pairs lacks: in each row the diagonal is lowest.
func isPlainlySquare(rows []row) bool {
	if len(rows) != 3 {
		return false
	}
	for i, row := range rows {
		own, _ := strconv.ParseFloat(row.cell(i), 64) // 0 where missing
		for _, cell := range row.all() {
			if other, _ := strconv.ParseFloat(cell, 64); other > 0 && other < own {
				return false
			}
		}
	}
	return true
}

// readBare reads a matrix without row names. Without a header its sites are 0, 1
// and so on.
func (r *reader) readBare(rows []row, header row) [][]float64 {
	if len(rows) > MaxSites {
		r.faults.Addf(0, "", "%d rows are more than the limit of %d sites; if they are pairs, add the header from,to,rtt", len(rows), MaxSites)
		return nil
	}
	if rows = r.square(rows); rows == nil {
		return nil
	}
	r.placeColumns(header.cells()[:header.width()], header.line, func(int) bool { return false })
	for i := len(r.sites); i < len(rows); i++ {
		r.site(strconv.Itoa(i))
	}
	if len(r.sites) != len(rows) || r.faults.Count() > 0 {
		return nil
	}
	ms := r.newMatrix()
	if ms == nil {
		return nil
	}
	r.learnComma(rows, 0, len(rows))
	for from, row := range rows {
		for to, cell := range row.all() {
			if cell != "" { // a row may end in more empty cells than there are sites
				ms[from][to] = r.rtt(cell, r.unitMs, row.line, from, to)
			}
		}
	}
	return ms
}
