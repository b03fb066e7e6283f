package linear

import (
	"bufio"
	"fmt"
	"io"
	"math"
)

// WriteMPS writes the program in free MPS format, below the comments. Each row
// must be an equation or have one open side.
func (p *Program) WriteMPS(w io.Writer, comments []string) error {
	out := mpsWriter{bufio.NewWriter(w)}
	for _, comment := range comments {
		out.line("* %s", comment)
	}
	out.line("NAME settle\nROWS\n N cost")
	for i := range p.Rows.Len() {
		sense, _ := p.Rows.side(i)
		out.line(" %c r%d", sense, i)
	}
	out.line("COLUMNS")
	out.columns(p)
	// Solvers disagree on the sign of an objective's constant, but not on a fixed column.
	out.line(" constant cost %v\nRHS", p.Offset)
	for i := range p.Rows.Len() {
		if _, value := p.Rows.side(i); value != 0 {
			out.line(" rhs r%d %v", i, value)
		}
	}
	out.line("BOUNDS\n FX bound constant 1")
	out.bounds(p)
	out.line("ENDATA")
	return out.Flush()
}

// side returns the MPS type of row i, and its right-hand side.
func (r *Rows) side(i int) (sense byte, value float64) {
	switch {
	case math.IsInf(r.Lower[i], -1):
		return 'L', r.Upper[i]
	case math.IsInf(r.Upper[i], 1):
		return 'G', r.Lower[i]
	default:
		return 'E', r.Upper[i]
	}
}

type mpsWriter struct{ *bufio.Writer }

func (w mpsWriter) line(format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...) // Flush reports the first error.
}

func (w mpsWriter) columns(p *Program) {
	type entry struct {
		row   int
		value float64
	}
	columns, row := make([][]entry, len(p.Cost)), -1
	for k, j := range p.Rows.Column {
		for row+1 < p.Rows.Len() && int(p.Rows.Start[row+1]) <= k {
			row++
		}
		columns[j] = append(columns[j], entry{row, p.Rows.Value[k]})
	}
	for j, entries := range columns {
		if p.Integer[j] && (j == 0 || !p.Integer[j-1]) {
			w.line(" marker 'MARKER' 'INTORG'")
		}
		name := p.labels[j].String()
		w.line(" %s cost %v", name, p.Cost[j])
		for _, e := range entries {
			w.line(" %s r%d %v", name, e.row, e.value)
		}
		if p.Integer[j] && (j+1 == len(p.Cost) || !p.Integer[j+1]) {
			w.line(" marker 'MARKER' 'INTEND'")
		}
	}
}

func (w mpsWriter) bounds(p *Program) {
	for j, label := range p.labels {
		if p.Lower[j] == p.Upper[j] {
			w.line(" FX bound %s %v", label, p.Lower[j])
			continue
		}
		if p.Lower[j] != 0 {
			w.line(" LO bound %s %v", label, p.Lower[j])
		}
		if !math.IsInf(p.Upper[j], 1) {
			w.line(" UP bound %s %v", label, p.Upper[j])
		}
	}
}
