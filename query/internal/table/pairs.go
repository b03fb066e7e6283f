package table

import (
	"regexp"
	"slices"

	"github.com/settle/settle/internal/fault"
)

// pairColumns says where the rows of a list of pairs hold what.
type pairColumns struct {
	from, to, rtt int
	// unit is -1 where no column gives each row its unit.
	unit int
	// width is that of the header; a longer row has a stray delimiter.
	width int
}

var (
	fromTitle   = regexp.MustCompile(`(?i)^(?:from|src|source|origin)(?:$|[^\pL])`)
	toTitle     = regexp.MustCompile(`(?i)^(?:to|dst|dest|destination|target)(?:$|[^\pL])`)
	rttTitle    = regexp.MustCompile(`(?i)(?:^|[^\pL])(?:rtt|latency|ping|avg|mean|ms)(?:$|[^\pL])`)
	jitterTitle = regexp.MustCompile(`(?i)(?:^|[^\pL])(?:jitter|mdev|sd|st(?:d|andard)?[ _.]*dev(?:iation)?|std)(?:$|[^\pL])`)
	exactRTT    = regexp.MustCompile(`(?i)^rtt(?:[ _(\[]+\pL?s[)\]]?)?$`)
)

// findPairHeader finds a header that names the columns, in any order and among
// others. Where several may hold the RTT, the column is -1. For jitter, a column
// of that name takes the place of the RTT's, so that one file can hold both.
func findPairHeader(rows []row, jitter bool) (header int, columns pairColumns, found bool) {
	for i, row := range rows[:min(len(rows), maxTitleRows)] {
		from := row.index(func(cell string) bool { return !isNumber(cell) && fromTitle.MatchString(cell) })
		if from < 0 {
			continue
		}
		columns = pairColumns{
			from:  from,
			to:    row.index(toTitle.MatchString),
			rtt:   row.index(exactRTT.MatchString),
			unit:  row.index(unitTitle.MatchString),
			width: row.width(),
		}
		likely := row.index(mayHoldRTT)
		if own := row.index(holdsJitter); jitter && own >= 0 {
			columns.rtt, likely = own, own
		}
		// Numbers below tell a header from a title such as "from A to B in ms".
		if columns.to < 0 || likely < 0 || i+1 < len(rows) && !tallyOf(rows[i+1:], likely).mostlyNumbers() {
			continue
		}
		if columns.rtt < 0 && !slices.ContainsFunc(row.cells()[likely+1:], mayHoldRTT) {
			columns.rtt = likely
		}
		return i, columns, true
	}
	return 0, pairColumns{}, false
}

func holdsJitter(title string) bool { return jitterTitle.MatchString(spaced(title)) }

func mayHoldRTT(title string) bool {
	return rttTitle.MatchString(spaced(title)) && !unitTitle.MatchString(title)
}

// readUntitledPairs reads pairs that have no header, or one in unknown words.
func (r *reader) readUntitledPairs(rows []row) [][]float64 {
	first := slices.IndexFunc(rows, func(row row) bool { return row.cell(1) != "" && row.len() >= 3 && !isWord(row.cell(2)) })
	if first < 0 || rows[first].width() > 3 && r.delimiter != ',' {
		r.faults.Addf(rows[0].line, "", "cannot tell which column holds the RTT; add a header that names from, to and rtt")
		return nil
	}
	// A row that starts with a site is a pair with a bad RTT, and no header.
	if first > 0 && namesSite(rows[first:], rows[first-1].cell(0)) {
		first--
	}
	body := rows[first:]
	if first > 0 {
		r.noteUnit(rows[first-1], 2, false)
		body = belowHeader(rows, first-1)
	}
	return r.readPairs(body, pairColumns{from: 0, to: 1, rtt: 2, unit: -1, width: 3})
}

func namesSite(pairs []row, name string) bool {
	return name != "" && slices.ContainsFunc(pairs, func(r row) bool { return (r.cell(0) == name || r.cell(1) == name) && isNumber(r.cell(2)) })
}

func (r *reader) readPairs(rows []row, columns pairColumns) [][]float64 {
	if columns.rtt < 0 {
		r.faults.Addf(0, "", "several columns may hold the RTT; name the right one rtt")
		return nil
	}
	rows = without(withoutNotes(rows, nil), func(row row) bool { return !r.placePair(row, columns) })
	ms := r.newMatrix()
	if ms == nil {
		return nil
	}
	r.learnComma(rows, columns.rtt, columns.rtt)
	for _, row := range rows {
		from, to := r.site(row.cell(columns.from)), r.site(row.cell(columns.to))
		rtt := r.rtt(row.cell(columns.rtt), r.rowUnit(row, columns), row.line, from, to)
		if before := ms[from][to]; before == 0 {
			ms[from][to] = rtt
		} else if rtt != 0 && rtt != before {
			r.faults.Addf(row.line, "", "the RTT from %s to %s is given again, as %g ms after %g ms; keep one",
				fault.Quote(r.sites[from]), fault.Quote(r.sites[to]), rtt, before)
		}
	}
	return ms
}

// placePair gives a pair's ends their sites, and reports whether the row is one.
func (r *reader) placePair(row row, columns pairColumns) bool {
	switch from, to := row.cell(columns.from), row.cell(columns.to); {
	case to == "" && summary.MatchString(row.cell(0)):
	case from == "" || to == "":
		r.faults.Addf(row.line, "", "the row lacks a site; write from, to and rtt")
	case row.width() > columns.width:
		r.faults.Addf(row.line, "", "the row has %d cells in place of %d; name more columns in a header with from, to and rtt, and put a decimal comma in quotes",
			row.width(), columns.width)
	default:
		r.site(from)
		r.site(to)
		return true
	}
	return false
}

// withoutNotes drops the lines of text below a table. A site's name is no note.
func withoutNotes(rows []row, sites map[string]int) []row {
	for len(rows) > 0 {
		last := rows[len(rows)-1]
		if _, isSite := sites[Fold(last.cell(0))]; isSite || last.width() > 1 || !isWord(last.cell(0)) {
			break
		}
		rows = rows[:len(rows)-1]
	}
	return rows
}
