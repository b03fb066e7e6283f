package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var queryFields = []string{"name", "operators", "space", "periods", "on_partition", "engine", "on_move", "max_delay", "priority"}

// ParseQueries reads and checks a query file; filename is for messages. In each
// query, producers come before their readers, and otherwise the file's order
// holds. The error is an [*InputError].
func ParseQueries(filename string, data []byte) ([]Query, error) {
	r := queryReader{limits: requestLimits}
	r.parse(filename, string(data))
	return r.result()
}

// ParseQuery reads the one query of a request to store it under name. The query
// may leave its own name out.
func ParseQuery(name string, data []byte) (Query, error) {
	r := queryReader{limits: requestLimits, onlyName: name}
	r.parse("", string(data))
	if len(r.queries) > 1 {
		r.files[0].Addf(0, "", "there are %d queries; send one at a time", len(r.queries))
	}
	queries, err := r.result()
	if err != nil {
		return Query{}, err
	}
	return queries[0], nil
}

// ReadQueries is [ParseQueries] for files, which may be larger, and whose queries must all
// differ in name.
func ReadQueries(paths ...string) ([]Query, error) {
	var r queryReader
	return r.read(paths)
}

// ReadQueries is [ReadQueries] and [Cluster.Admit] in one, so that an unknown node
// or space is reported with its line and beside all other faults.
func (c Cluster) ReadQueries(paths ...string) ([]Query, error) {
	r := queryReader{cluster: c.names()}
	return r.read(paths)
}

// queryReader gathers the queries and the faults of one file or several.
type queryReader struct {
	limits queryLimits
	// cluster, if set, holds the nodes and spaces that queries may name.
	cluster *clusterNames
	// onlyName, if set, is the name that a query has to have.
	onlyName string

	queries []Query
	files   []*fault.List
	// definedAt gives the file and line of each query's name.
	definedAt map[string]string
}

func (r *queryReader) result() ([]Query, error) {
	if err := inputError(r.files...); err != nil {
		return nil, err
	}
	return r.queries, nil
}

func (r *queryReader) read(paths []string) ([]Query, error) {
	r.limits = fileLimits
	for _, path := range paths {
		if data, err := opener(openOnHost).read(path, int64(r.limits.bytes)); err != nil {
			r.startFile(path).Addf(0, "", "%v; give the path of a query file", err)
		} else {
			r.parse(path, data)
		}
	}
	return r.result()
}

func (r *queryReader) startFile(name string) *fault.List {
	faults := &fault.List{File: name}
	r.files = append(r.files, faults)
	return faults
}

func (r *queryReader) parse(filename, data string) {
	faults := r.startFile(filename)
	if !withinSize(data, r.limits.bytes, faults) {
		return
	}
	if strings.Count(data, ",")+strings.Count(data, "\n") > r.limits.items {
		faults.Addf(0, "", "the file has more lines and commas than the limit of %d; shorten or split it", r.limits.items)
		return
	}
	documents, ok := tree.Parse(data, faults)
	if !ok {
		return
	}
	count := 0
	for _, document := range documents {
		count += document.Len()
	}
	if count == 0 {
		faults.Addf(0, "", "there is no query; give one, with a name and operators")
	} else if count > maxQueries {
		faults.Addf(0, "", "%d queries are more than the limit of %d; split the file", count, maxQueries)
		return
	}
	for _, document := range documents {
		for _, item := range document.List() {
			if record, ok := item.Labelled().Record(queryFields); ok {
				r.queries = append(r.queries, r.readQuery(record, faults))
			}
		}
	}
}

func (r *queryReader) readQuery(record tree.Record, faults *fault.List) Query {
	q := Query{
		Name:        r.readQueryName(record.Field("name"), faults.File),
		Space:       spaceName(readOptionalName(record.Field("space"))),
		Periods:     readPeriods(record.Field("periods")),
		OnPartition: tree.Keyword(record.Field("on_partition"), Hold, Replace),
		Engine:      readOptionalName(record.Field("engine")),
		OnMove:      tree.Keyword(record.Field("on_move"), HandOver, Restart),
		MaxDelayMs:  optional(record.Field("max_delay").Number(timeIn(1))),
		Priority:    int(record.Field("priority").NumberOr(0, quantity.Rank)),
	}
	if q.OnMove == Restart && q.Engine == "" {
		record.Field("on_move").Failf("only a coordinator can restart a whole query; name its engine, as in engine: flink")
	}
	operators := record.Field("operators")
	if operators.Len() == 0 {
		operators.Failf("missing; list at least one operator")
	}
	if operators.IsList() && !operators.AtMost(r.limits.operators, "operators") {
		return q
	}
	before := faults.Count()
	var parsed []*parsedOperator
	for _, item := range operators.List() {
		if operator, ok := item.Labelled().Record(operatorFields); ok {
			parsed = append(parsed, readOperator(operator, record.Field("periods").Len()))
		}
	}
	sorted := sortOperators(parsed)
	for _, d := range sorted {
		q.Operators = append(q.Operators, d.Operator)
		if q.Engine != "" && d.Signature != "" {
			d.record.Field("signature").Failf("a query with an engine of its own shares no operator; remove the signature")
		}
	}
	// Rates mean nothing while a number or an input is wrong.
	if faults.Count() == before {
		checkRates(sorted, q.Rates())
	}
	if r.cluster != nil {
		r.cluster.checkSpace(q.Space, faults, record.Field("space").Failf)
		r.cluster.checkPeriods(&q, faults, record.Field("periods").Failf)
		for _, d := range parsed {
			r.cluster.checkPin(&d.Operator, faults, d.record.Field("node").Failf)
			r.cluster.inventory.check(d, faults)
		}
	}
	return q
}

func (r *queryReader) readQueryName(v tree.Value, filename string) string {
	if r.onlyName != "" && !v.Present() {
		if err := ValidName(r.onlyName); err != nil {
			v.Failf("%v", err)
		}
		return r.define(r.onlyName, v, filename)
	}
	name := readName(v)
	if r.onlyName != "" && name != r.onlyName {
		v.Failf("the query is named %s, but is sent as %s; make them the same", fault.Quote(name), fault.Quote(r.onlyName))
	}
	return r.define(name, v, filename)
}

func (r *queryReader) define(name string, v tree.Value, filename string) string {
	if strings.Contains(name, ".") {
		v.Failf("the name %s holds a dot, which ends the query's name in an assignment's id; use - or _", fault.Quote(name))
	}
	if place, taken := r.definedAt[name]; taken && name != "" {
		v.Failf("duplicate query name %s, first used at %s; rename one", fault.Quote(name), place)
		return name
	}
	if r.definedAt == nil {
		r.definedAt = map[string]string{}
	}
	r.definedAt[name] = fmt.Sprintf("%s:%d", filename, v.Line())
	return name
}

func readPeriods(v tree.Value) []string {
	if !v.AtMost(maxPeriods, "periods") {
		return nil
	}
	var periods []string
	for _, item := range v.List() {
		period := item.Required("give the period a name")
		if period != "" && slices.Contains(periods, period) {
			item.Failf("duplicate period %s; remove one", fault.Quote(period))
		}
		periods = append(periods, period)
	}
	return periods
}
