// Package linear holds a mixed-integer linear program as plain arrays.
package linear

import (
	"math"
	"slices"
	"strconv"
)

// Inf is the bound of a side that has none.
var Inf = math.Inf(1)

// Program minimises Offset plus the cost of its columns, subject to its rows.
type Program struct {
	Offset             float64
	Cost, Lower, Upper []float64
	Integer            []bool
	Rows               Rows
	labels             []Label
}

// Rows are constraints in compressed sparse form.
type Rows struct {
	Lower, Upper []float64
	// Start holds the position in Column and Value at which each row begins.
	Start, Column []int32
	Value         []float64
}

// Term is a column with its coefficient.
type Term struct {
	Column int
	Value  float64
}

// Label names a column. It becomes text only on export, which keeps a solve from
// formatting thousands of names that nobody reads.
type Label struct {
	kind    string
	indices [3]int32
	count   int
}

// Name returns the label that reads kind_i_j, for up to three indices.
func Name(kind string, indices ...int) Label {
	l := Label{kind: kind, count: len(indices)}
	for k, i := range indices {
		l.indices[k] = int32(i)
	}
	return l
}

func (l Label) String() string {
	s := l.kind
	for _, i := range l.indices[:l.count] {
		s += "_" + strconv.Itoa(int(i))
	}
	return s
}

// Continuous adds a column between 0 and upper, and returns its index.
func (p *Program) Continuous(label Label, cost, upper float64) int {
	p.Cost = append(p.Cost, cost)
	p.Lower = append(p.Lower, 0)
	p.Upper = append(p.Upper, upper)
	p.Integer = append(p.Integer, false)
	p.labels = append(p.labels, label)
	return len(p.Cost) - 1
}

// Whole adds an integer column between 0 and upper, and returns its index.
func (p *Program) Whole(label Label, cost, upper float64) int {
	column := p.Continuous(label, cost, upper)
	p.Integer[column] = true
	return column
}

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Start) }

// Add adds the row lower <= sum of terms <= upper. The coefficients of a column
// that repeats are added up.
func (r *Rows) Add(lower, upper float64, terms ...Term) {
	start := len(r.Column)
	r.Lower, r.Upper = append(r.Lower, lower), append(r.Upper, upper)
	r.Start = append(r.Start, int32(start))
	for _, t := range slices.SortedStableFunc(slices.Values(terms), func(a, b Term) int { return a.Column - b.Column }) {
		switch last := len(r.Column) - 1; {
		case last >= start && int(r.Column[last]) == t.Column:
			r.Value[last] += t.Value
		case t.Value != 0:
			r.Column, r.Value = append(r.Column, int32(t.Column)), append(r.Value, t.Value)
		}
	}
}

// AtMost adds the row sum of terms <= limit.
func (r *Rows) AtMost(limit float64, terms ...Term) { r.Add(-Inf, limit, terms...) }

// Equal adds the row sum of terms = total.
func (r *Rows) Equal(total float64, terms ...Term) { r.Add(total, total, terms...) }
