// Package fault collects what is wrong with a file, in words that are safe to
// print on a terminal.
package fault

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	// Max keeps a file that is wrong throughout from flooding the terminal.
	Max = 100
	// maxComparisons keeps many typos among many names from taking seconds.
	maxComparisons = 1_000_000
	// quotedRunes keeps one huge value from burying the rest of its message.
	quotedRunes = 60
)

// Fault is one mistake and its place.
type Fault struct {
	File    string
	Line    int
	Field   string
	Message string
}

// List holds the first [Max] faults of a file and counts the others.
type List struct {
	File    string
	Faults  []Fault
	Omitted int
	// comparisons counts the names that hints have looked at.
	comparisons int
}

// Addf records a fault. Line 0 and an empty field stand for the whole file.
func (l *List) Addf(line int, field, format string, args ...any) {
	if len(l.Faults) >= Max {
		l.Omitted++
		return
	}
	l.Faults = append(l.Faults, Fault{escape(l.File), line, escape(field), escape(fmt.Sprintf(format, args...))})
}

// Count returns the number of faults so far.
func (l *List) Count() int { return len(l.Faults) + l.Omitted }

// Hint proposes the known name that is most like name, or else lists a few. It
// skips the search once the message would be omitted anyway.
func (l *List) Hint(name string, known iter.Seq[string]) string {
	if len(l.Faults) >= Max || l.comparisons > maxComparisons {
		return "check its spelling"
	}
	if best, found := l.nearest(name, known); found {
		return "did you mean " + Quote(best) + "?"
	}
	const shown = 20
	var names []string
	for candidate := range known {
		if len(names) == shown {
			return "choose from " + strings.Join(names[:5], ", ") + " and the others"
		}
		names = append(names, Clip(candidate))
	}
	if len(names) == 0 {
		return "there is none to choose from"
	}
	return "choose from " + strings.Join(names, ", ")
}

// Hint is [List.Hint] for a mistake that is in no file.
func Hint(name string, known []string) string { return new(List).Hint(name, slices.Values(known)) }

// nearest returns the first of the known names that are most like name, if it
// is close enough to be what was meant.
func (l *List) nearest(name string, known iter.Seq[string]) (best string, found bool) {
	name = strings.ToLower(Clip(name))
	limit := min(3, (utf8.RuneCountInString(name)+2)/3)
	for candidate := range known {
		l.comparisons++
		if distance := distance(name, strings.ToLower(Clip(candidate))); distance <= limit {
			best, found, limit = candidate, true, distance-1
		}
	}
	return best, found
}

// distance counts the edits between two names. An abbreviation counts as one.
func distance(name, candidate string) int {
	edits := levenshtein.ComputeDistance(name, candidate)
	if len(name) >= 3 && strings.HasPrefix(candidate, name) {
		return min(edits, 1)
	}
	return edits
}

// Quote returns the start of s in quotes.
func Quote(s string) string { return strconv.Quote(Clip(s)) }

// Clip returns as much of s as belongs in a message.
func Clip(s string) string {
	runes := 0
	for i := range s {
		if runes++; runes > quotedRunes {
			return s[:i] + "..."
		}
	}
	return s
}

func escape(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
