package table

import (
	"errors"
	"regexp"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/query/internal/quantity"
)

// missingMarks are the ways in which people and tools write "not measured".
var missingMarks = map[string]bool{
	"": true, "-": true, "--": true, "–": true, "—": true, "?": true, ".": true, "*": true,
	"n/a": true, "#n/a": true, "na": true, "n.a.": true, "nan": true, "null": true, "none": true, "nil": true, `\n`: true,
}

var (
	number       = regexp.MustCompile(`(?i)^[-+]?[.,]?\d[\d.,'\pZ]*(?:e[-+]?\d+)?\pZ*(?:[mµμun]?s(?:ec)?)?$`)
	decimalComma = regexp.MustCompile(`^(?:0?,\d|\d+,(?:\d{1,2}|\d{4,})(?:\D|$)|\d{3,},\d+(?:[^\d.,]|$))`)
	pointGroup   = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}(?:[^\d.,]|$)`)
)

func isMissing(cell string) bool { return len(cell) <= 4 && missingMarks[strings.ToLower(cell)] }
func isWord(cell string) bool    { return !isMissing(cell) && !isNumber(cell) }

func isNumber(cell string) bool {
	// With several points it is an IP address, which may name a site.
	if cell == "" || cell[0] > '9' || strings.Count(cell, ".") > 1 {
		return false
	}
	_, plain := quantity.Plain(cell)
	return plain || number.MatchString(cell)
}

// isZero reports whether a cell says that there is no RTT.
func isZero(cell string) bool {
	ms, err := quantity.Milliseconds(cell, 1)
	return isMissing(cell) || err == nil && ms == 0
}

// commaMeaning is what the other cells say about the comma in 1,234.
type commaMeaning int

const (
	commaUnknown commaMeaning = iota
	commaDecimal
	commaThousands
)

// learnComma looks at the cells from column first to column last.
func (r *reader) learnComma(rows []row, first, last int) {
	var commas, points, decimals bool
	for _, row := range rows {
		if points && (row.separator == ',' || !strings.Contains(row.text, ",")) {
			continue // it has nothing to add
		}
		for i, cell := range row.all() {
			switch {
			case i < first || i > last:
			case strings.IndexByte(cell, ',') >= 0:
				commas = true
				decimals = decimals || decimalComma.MatchString(cell)
			case !points:
				points = strings.IndexByte(cell, '.') >= 0 && isNumber(cell)
			}
		}
	}
	switch {
	case decimals, commas && !points && r.delimiter == ';':
		r.comma = commaDecimal
	case points:
		r.comma = commaThousands
	}
}

// rtt reads the cell for the way from one site to another. A bare number counts
// in statedMs, or in ms if that is 0.
func (r *reader) rtt(cell string, statedMs float64, line, from, to int) float64 {
	ms, err := r.milliseconds(cell, statedMs)
	if err != nil && !isMissing(cell) {
		field := fault.Clip(r.sites[from]) + " to " + fault.Clip(r.sites[to])
		r.faults.Addf(line, field, "%v (a cell that was not measured stays empty)", err)
	}
	return ms
}

func (r *reader) milliseconds(cell string, statedMs float64) (float64, error) {
	if cell == "" {
		return 0, nil
	}
	unitMs := r.bareUnit(cell, statedMs)
	if n, plain := quantity.Plain(cell); plain && r.comma != commaDecimal && n*unitMs <= quantity.MaxMs {
		return n * unitMs, nil
	}
	if r.comma == commaDecimal {
		if !strings.Contains(cell, ".") && strings.Count(cell, ",") == 1 {
			cell = strings.Replace(cell, ",", ".", 1)
		} else if pointGroup.MatchString(cell) {
			return 0, errors.New(fault.Quote(cell) + ": among decimal commas its point may mark thousands; write it like the other cells")
		}
	}
	ms, err := quantity.Milliseconds(cell, unitMs)
	if r.comma == commaThousands && errors.Is(err, quantity.ErrComma) {
		return quantity.Milliseconds(strings.Replace(cell, ",", "", 1), unitMs)
	}
	return ms, err
}
