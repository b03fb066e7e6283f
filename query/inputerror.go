package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// InputError lists what is wrong with the user's files.
type InputError struct {
	Faults []Fault
}

// Error returns one line for each fault.
func (e *InputError) Error() string {
	lines := make([]string, len(e.Faults))
	for i, f := range e.Faults {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Fault is one mistake. Its text holds no control character and nothing of an
// operator's config.
type Fault struct {
	File string `json:"file,omitempty"`
	// Line counts from 1; it is 0 where the fault has no line.
	Line int `json:"line,omitempty"`
	// Field is a path such as operators[slow].demand.cpu.
	Field string `json:"field,omitempty"`
	// Message gives the cause and the likely fix.
	Message string `json:"message"`
}

// String returns the fault as "file:line: field: message".
func (f Fault) String() string {
	place := f.File
	if f.Line > 0 && f.File == "" {
		place = fmt.Sprintf("line %d", f.Line)
	} else if f.Line > 0 {
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	parts := []string{place, f.Field, f.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// inputError returns the faults of each file in the order of its lines, or nil
// if there are none.
func inputError(files ...*fault.List) error {
	var faults []Fault
	for _, file := range files {
		slices.SortStableFunc(file.Faults, func(a, b fault.Fault) int { return cmp.Compare(a.Line, b.Line) })
		for _, f := range file.Faults {
			faults = append(faults, Fault(f))
		}
		if file.Omitted > 0 {
			faults = append(faults, Fault{File: file.Faults[0].File, Message: fmt.Sprintf("and %d more faults", file.Omitted)})
		}
	}
	if faults == nil {
		return nil
	}
	return &InputError{Faults: faults}
}
