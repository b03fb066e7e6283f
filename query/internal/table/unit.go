package table

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/query/internal/quantity"
)

// unit is a unit of time under its name in a cluster file. One that no table may
// count in has no ms, and its name as written.
type unit struct {
	name string
	ms   float64
}

const measures = `rtts?|latency|latencies|jitter|pings?|delays?|times?|values?|units?|avg|mean|median`

var (
	spellings = map[string]*regexp.Regexp{
		"s":  regexp.MustCompile(`^(?:s|secs?|seconds?)$`),
		"ms": regexp.MustCompile(`^(?:milli|m(?:illi)?(?:s|secs?|seconds?))$`),
		"us": regexp.MustCompile(`^(?:micro|(?:[uµμ]|micro)(?:s|secs?|seconds?))$`),
		"ns": regexp.MustCompile(`^(?:nano|n(?:ano)?(?:s|secs?|seconds?))$`),
	}
	otherUnit = regexp.MustCompile(`^(?:(?:deci|centi|pico)(?:secs?|seconds?)|minutes|hours|ticks|jiffies)$`)
	// everyday matches the spellings that are also words, or parts of names.
	everyday = regexp.MustCompile(`(?i)^(?:[un]?s|second|milli|micro|nano|minutes|hours|ticks)$`)

	word        = regexp.MustCompile(`\pL+(?:['’]s\b)?`)
	hump        = regexp.MustCompile(`(\p{Ll}{2}|\d)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	gluedUnit   = regexp.MustCompile(`(?i)(rtt|latency|jitter|ping|delay|time|avg|mean)([mnuµμ]s|[mnuµμ]?secs?|seconds?|(?:milli|micro|nano)\pL*)(\PL|$)`)
	splitPrefix = regexp.MustCompile(`(?i)(milli|micro|nano|deci|centi|pico|(?:^|\PL)[mnuµμ])[-_ ](sec)`)
	// leadsToUnit and endsUnit surround an everyday word that is meant as a unit.
	leadsToUnit = regexp.MustCompile(`(?i)(?:(?:^|\PL)[(\[]|\pL_|(?:^|\PL)(?:in|are|` + measures + `)\PL+|^\PL*)$`)
	endsUnit    = regexp.MustCompile(`^(?:$|[^-\pL\d])`)
	// leadsToDuration tells "every 5 seconds" from the unit of the values.
	leadsToDuration = regexp.MustCompile(`(?i)\b(?:every|each|per|over|for|after|last|(?:timeout|interval)(?: of)?)\PL*$`)
	afterMeasure    = regexp.MustCompile(`(?i)(?:(?:` + measures + `) ?[(\[]|_)$`)
	unitTitle       = regexp.MustCompile(`(?i)^(?:(?:` + measures + `)\PL*)?(?:units?|uom)$`)
)

func parseUnit(written string) (u unit, known bool) {
	lower := strings.ToLower(written)
	for name, spelling := range spellings {
		if spelling.MatchString(lower) {
			ms, _ := quantity.TimeUnit(name)
			return unit{name, ms}, true
		}
	}
	return unit{name: written}, otherUnit.MatchString(lower)
}

// spaced parts the words of rttSeconds and RTTus, and joins those of "micro seconds".
func spaced(text string) string {
	text = gluedUnit.ReplaceAllString(text, "${1}_${2}${3}")
	text = hump.ReplaceAllString(text, "${1}${3}_${2}${4}")
	return splitPrefix.ReplaceAllString(text, "${1}${2}")
}

// unitsIn returns the units that a text names, each once. In prose, unlike the
// title of the RTTs' column, "us" and "second" count only where a unit would stand.
func unitsIn(text string, prose bool) (units []unit) {
	const reach = 40 // bounds the work for each word of a long line
	text = spaced(text)
	for _, at := range word.FindAllStringIndex(text, -1) {
		before, written, after := text[max(0, at[0]-reach):at[0]], text[at[0]:at[1]], text[at[1]:]
		u, known := parseUnit(written)
		switch {
		case !known, slices.Contains(units, u), leadsToDuration.MatchString(before):
		case written == "US" && !afterMeasure.MatchString(before):
		case prose && everyday.MatchString(written) && (!leadsToUnit.MatchString(before) || !endsUnit.MatchString(after)):
		case prose && strings.EqualFold(written, "second") && after != "" && after[0] == ' ':
		default:
			units = append(units, u)
		}
	}
	return units
}

// noteUnit takes the unit from a cell of the header, such as "rtt (s)".
func (r *reader) noteUnit(header row, column int, prose bool) {
	title := header.cell(column)
	switch units := unitsIn(title, prose); {
	case len(units) == 0:
	case len(units) > 1 || units[0].ms == 0 || scaledUnit(title):
		r.faults.Addf(header.line, "", "cannot tell the unit from %s; give the values in s, ms, us or ns, and name only that, as in rtt (ms)", fault.Quote(title))
	case r.unitMs != 0 && r.unitMs != units[0].ms:
		r.faults.Addf(header.line, "", "the header gives the unit %s, and the cluster file another; make them agree", units[0].name)
	default:
		r.unitMs = units[0].ms
	}
}

var numberAndWord = regexp.MustCompile(`(?:^|[^\pL\d])[x×]?\d+ ?(\pL+)`)

// scaledUnit reports whether a title has a number before its unit, as in "rtt (10 us)"
// and "avg_60s": that may be a scale or a window.
func scaledUnit(title string) bool {
	return slices.ContainsFunc(numberAndWord.FindAllStringSubmatch(title, -1), func(parts []string) bool {
		u, known := parseUnit(parts[1])
		return known && slices.Contains(unitsIn(title, false), u)
	})
}

// rowUnit returns the ms in the unit that a pair states in a column of its own, or
// the table's where it states none.
func (r *reader) rowUnit(row row, columns pairColumns) float64 {
	if columns.unit < 0 {
		return r.unitMs
	}
	written, cell := row.cell(columns.unit), row.cell(columns.rtt)
	if isMissing(written) || isZero(cell) {
		return r.unitMs
	}
	u, _ := parseUnit(strings.Trim(written, "()[]."))
	own, hasOwn := parseUnit(cell[len(strings.TrimRightFunc(cell, unicode.IsLetter)):])
	switch {
	case u.ms == 0:
		r.faults.Addf(row.line, "", "unknown unit %s; use s, ms, us or ns", fault.Quote(written))
	case hasOwn && own != u:
		r.faults.Addf(row.line, "", "the row gives the unit %s, and its RTT %s; make them agree", u.name, own.name)
	case r.unitMs != 0 && r.unitMs != u.ms:
		r.faults.Addf(row.line, "", "the row gives the unit %s, and the header or the cluster file another; make them agree", u.name)
	}
	return u.ms
}

// checkRemarks refuses a table that was read as ms for want of a unit, if any text
// that was skipped speaks of another. Titles, notes and comments are too loose to be
// trusted, but too telling to be ignored.
func (r *reader) checkRemarks(rows []row) {
	seen := map[string]bool{}
	for _, part := range [][]row{rows, r.comments} {
		for _, row := range part {
			for _, text := range r.remarksIn(row) {
				if seen[text] {
					continue
				}
				seen[text] = true
				units := unitsIn(text, true)
				if i := slices.IndexFunc(units, func(u unit) bool { return u.ms != 1 }); i >= 0 {
					r.refuseRemark(row.line, text, units[i])
					return
				}
			}
		}
	}
}

// remarksIn returns the text of a row that is neither a site nor a value.
func (r *reader) remarksIn(row row) []string {
	// Most rows of a matrix are a site and numbers, and need no second look at each cell.
	if _, rest, _ := strings.Cut(row.text, string(row.separator)); strings.TrimLeft(rest, "0123456789.-,;|\t \x00") == "" {
		row.text = row.cell(0)
	}
	var remarks []string
	for _, cell := range row.all() {
		if _, isSite := r.spelt[cell]; isSite || !isWord(cell) || slices.Contains(r.otherTitles, cell) {
			continue
		}
		_, isSite := r.index[Fold(cell)]
		if _, err := quantity.Milliseconds(cell, 1); !isSite && err != nil {
			remarks = append(remarks, cell)
		}
	}
	if remarks == nil {
		return nil
	}
	// A delimiter may have cut a sentence, or a cell may hold a unit alone.
	sentence := strings.Join(remarks, " ")
	if r.delimiter == ' ' {
		return []string{sentence}
	}
	return slices.Insert(remarks, 0, sentence)
}

func (r *reader) refuseRemark(line int, text string, u unit) {
	fix := "convert them to ms, and state that in the cluster file, as " + r.field + ": {file: ..., unit: ms}"
	if u.ms != 0 {
		fix = "state it in the cluster file, as " + r.field + ": {file: ..., unit: " + u.name + "}, or unit: ms if they are ms"
	}
	r.faults.Addf(line, "", "%s speaks of the unit %s, and some values have no unit; %s", fault.Quote(text), u.name, fix)
}

// bareUnit returns the ms in which a cell counts if it names no unit itself.
func (r *reader) bareUnit(cell string, statedMs float64) float64 {
	if last := cell[len(cell)-1]; statedMs == 0 && !r.assumedMs && last <= '9' && !isZero(cell) {
		r.assumedMs = true
	}
	return cmp.Or(statedMs, 1)
}
