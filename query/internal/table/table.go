// Package table reads latency tables as measuring tools and spreadsheets save
// them: labelled matrices, bare matrices and rows of pairs.
package table

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/settle/settle/internal/charset"
	"github.com/settle/settle/internal/fault"
)

const (
	// MaxSites keeps the matrix, which grows with its square, within 200 MB.
	MaxSites = 5000
	// maxTitleRows ends the search for a header, which costs a pass for each row.
	maxTitleRows = 30
)

// Options say what the cluster file states of a table.
type Options struct {
	// Field is the one that names the table: latency or jitter.
	Field string
	// UnitMs is the unit of bare numbers. With 0 it is the one that the header or
	// their row names, or else ms.
	UnitMs float64
}

// reader holds what is known of a table while it is read.
type reader struct {
	faults    *fault.List
	field     string
	delimiter rune
	// unitMs is the unit of bare numbers; it is 0 until something states it.
	unitMs float64
	// assumedMs says that a number was read for which nothing states a unit.
	assumedMs bool
	comma     commaMeaning

	comments []row
	// otherTitles head the columns of other numbers, whose units are their own.
	otherTitles []string

	sites []string
	index map[string]int // by folded name
	spelt map[string]int // by each spelling so far, since folding is slow
}

// Parse returns a table's sites and the RTT in ms from each to each, with 0 where
// there is none. It returns nil if the table has faults.
func Parse(text string, options Options, faults *fault.List) (sites []string, ms [][]float64) {
	text, line, err := charset.Decode(text)
	if err != nil {
		faults.Addf(line, "", "%v", err)
		return nil, nil
	}
	r := reader{faults: faults, field: options.Field, unitMs: options.UnitMs, index: map[string]int{}, spelt: map[string]int{}}
	rows := r.split(text)
	if faults.Count() > 0 {
		return nil, nil
	}
	if len(rows) > 0 {
		ms = r.read(rows)
	}
	if faults.Count() == 0 && r.assumedMs {
		r.checkRemarks(rows)
	}
	if faults.Count() == 0 && ms == nil {
		faults.Addf(0, "", "the table holds no RTT; give a matrix, or rows of from,to,rtt")
	}
	if faults.Count() > 0 {
		return nil, nil
	}
	return r.sites, ms
}

// read tells the layouts apart.
func (r *reader) read(rows []row) [][]float64 {
	if header, columns, found := findPairHeader(rows, r.field == "jitter"); found {
		r.noteUnit(rows[header], columns.rtt, false)
		titles := rows[header].cells()
		for i, column := range tallies(rows[header+1:], len(titles)) {
			if i != columns.rtt && column.mostlyNumbers() {
				r.otherTitles = append(r.otherTitles, titles[i])
			}
		}
		return r.readPairs(belowHeader(rows, header), columns)
	}
	flush := withoutMargin(rows)
	switch first := tallies(flush, 2); {
	case first[0].mostlyWords() && first[1].mostlyWords():
		return r.readUntitledPairs(flush)
	case first[0].mostlyWords():
		return r.readLabelled(flush)
	}
	if moved, found := withNamesFirst(flush); found {
		return r.readLabelled(moved)
	}
	return r.readNumeric(rows)
}

// Fold returns the form in which two spellings of a site are equal: they may
// differ in letter case, spacing and the encoding of accents.
func Fold(site string) string {
	return strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(site), " ")))
}

// site returns the position of a site, which is new if it has none yet.
func (r *reader) site(name string) int {
	if i, known := r.spelt[name]; known {
		return i
	}
	name = strings.Clone(name) // or it would keep the whole file in memory
	key := Fold(name)
	if _, known := r.index[key]; !known {
		r.index[key], r.sites = len(r.sites), append(r.sites, name)
	}
	r.spelt[name] = r.index[key]
	return r.index[key]
}

// newMatrix returns a matrix for the sites so far, or nil if there are none or
// too many.
func (r *reader) newMatrix() [][]float64 {
	n := len(r.sites)
	if n > MaxSites {
		r.faults.Addf(0, "", "%d sites are more than the limit of %d; let nearby nodes share a site", n, MaxSites)
	}
	if n == 0 || n > MaxSites {
		return nil
	}
	cells, ms := make([]float64, n*n), make([][]float64, n)
	for i := range ms {
		ms[i] = cells[i*n : (i+1)*n : (i+1)*n]
	}
	return ms
}
