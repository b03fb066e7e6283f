// Package render turns plans and an agent's answers into text for a terminal,
// DOT and SVG. Everything that a user or a peer named is escaped on the way.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe spells out what could drive a terminal or disguise text: control
// characters, direction overrides and bytes that are not UTF-8.
func Safe(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// SafeLines is [Safe] for a message that may span lines.
func SafeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// page collects lines and tables. It escapes all that it is given, so no
// renderer has to.
type page struct{ text strings.Builder }

func (p *page) String() string { return p.text.String() }

func (p *page) linef(format string, args ...any) {
	p.text.WriteString(Safe(fmt.Sprintf(format, args...)) + "\n")
}

// list writes each item on a line of its own, after prefix.
func (p *page) list(prefix string, items []string) {
	for _, item := range items {
		p.linef("%s%s", prefix, item)
	}
}

// gap separates what follows from what came before, if anything did.
func (p *page) gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

// table holds a header and then rows, all of one length.
type table [][]string

func newTable(header ...string) *table { return &table{header} }

func (t *table) row(cells ...string) { *t = append(*t, cells) }

// table aligns the columns, and leaves out those with nothing below the header.
func (p *page) table(indent string, t *table) {
	rows := *t
	widths := make([]int, len(rows[0]))
	filled := make([]bool, len(widths))
	for i, row := range rows {
		for column := range row {
			row[column] = Safe(row[column])
			widths[column] = max(widths[column], utf8.RuneCountInString(row[column]))
			filled[column] = filled[column] || i > 0 && row[column] != ""
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for column, cell := range row {
			if filled[column] {
				fmt.Fprintf(&line, "%-*s  ", widths[column], cell)
			}
		}
		if text := strings.TrimRight(line.String(), " "); text != "" {
			p.text.WriteString(indent + text + "\n")
		}
	}
}
