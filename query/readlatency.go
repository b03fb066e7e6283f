package query

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
	"github.com/settle/settle/query/internal/table"
)

// defaultRTTMs holds between all nodes of a cluster that states no latency.
const defaultRTTMs = 1

var (
	latencyFields = []string{"file", "unit", "sites", "rtt"}
	// looksLikeTime tells "-1" and "12 ms" from "1.tsv" and "2024/rtt".
	looksLikeTime = regexp.MustCompile(`(?i)^[-+]?(?:[\d.,_]+(?:e[-+]?\d+)?\s*\pL*|\.?inf(?:inity)?|\.?nan)$`)
	fileExtension = regexp.MustCompile(`\.\pL{2,}$`)
)

// readTimes reads the field latency or jitter. It returns no table where the table
// has faults, so that its sites are not blamed on the nodes as well.
func (r *clusterReader) readTimes(v tree.Value, field string, defaultMs float64) Latency {
	if !v.IsMapping() {
		written := v.Text()
		switch {
		case written == "":
			return Latency{UniformMs: defaultMs}
		case looksLikeTime.MatchString(written) && (!fileExtension.MatchString(written) || written[0] == '.'):
			return Latency{UniformMs: v.NumberOr(0, timeIn(1))}
		}
		return r.readTable(written, v, table.Options{Field: field})
	}
	record, _ := v.Record(latencyFields)
	unitMs := readTimeUnit(record.Field("unit"))
	file := record.Field("file")
	switch inline := record.Field("sites").Present() || record.Field("rtt").Present(); {
	case inline && file.Present():
		file.Failf("the table is given both as a file and as sites and rtt; keep one")
	case inline:
		return readInlineTable(record, cmp.Or(unitMs, 1))
	default:
		if name := file.Required("name the " + field + " table"); name != "" {
			return r.readTable(name, file, table.Options{Field: field, UnitMs: unitMs})
		}
	}
	return Latency{}
}

// readTimeUnit returns the ms in the unit, or 0 if none is stated.
func readTimeUnit(v tree.Value) float64 {
	unit := v.Text()
	ms, known := quantity.TimeUnit(unit)
	if !known && unit != "" {
		v.Unknown("unit", unit, []string{"ms", "s", "us", "ns"})
	}
	return ms
}

func (r *clusterReader) readTable(name string, at tree.Value, options table.Options) Latency {
	if r.open == nil {
		at.Failf("no file can be read from here; give the table as sites and rtt")
		return Latency{}
	}
	path := r.locate(strings.ReplaceAll(name, `\`, "/"))
	data, err := r.open.read(path, maxTableBytes)
	if err != nil {
		at.Failf("cannot read the table %s: %v; give its path from this file's folder, or one time in ms", path, err)
		return Latency{}
	}
	faults := &fault.List{File: path}
	r.tableFaults = append(r.tableFaults, faults)
	if !withinSize(data, maxTableBytes, faults) {
		return Latency{}
	}
	sites, ms := table.Parse(data, options, faults)
	return newLatency(sites, ms)
}

func readInlineTable(r tree.Record, unitMs float64) Latency {
	n, rows := r.Field("sites").Len(), r.Field("rtt")
	if !r.Field("sites").AtMost(table.MaxSites, "sites") {
		return Latency{}
	}
	if n == 0 || rows.Len() != n {
		rows.Failf("there are %d rows for %d sites; list the sites, and one row for each", rows.Len(), n)
		return Latency{}
	}
	sites := make([]string, n)
	for i, item := range r.Field("sites").List() {
		if sites[i] = item.Required("name the site"); slices.Contains(sites[:i], sites[i]) {
			item.Failf("duplicate site %s; rename one", fault.Quote(sites[i]))
		}
	}
	ms := make([][]float64, n)
	for i, row := range rows.List() {
		if row.Len() != n {
			row.Failf("there are %d values for %d sites; give one for each, with 0 where it is unknown", row.Len(), n)
			return Latency{}
		}
		ms[i] = make([]float64, n)
		for j, cell := range row.List() {
			ms[i][j] = cell.NumberOr(0, timeIn(unitMs))
		}
	}
	return newLatency(sites, ms)
}

// newLatency gives each pair the mean of the directions that were measured.
func newLatency(sites []string, ms [][]float64) Latency {
	if sites == nil {
		return Latency{}
	}
	l := Latency{Sites: make(map[string]int, len(sites)), Ms: ms}
	for i, site := range sites {
		l.Sites[site] = i
		for j := range i {
			rtt := ms[i][j] + ms[j][i]
			if ms[i][j] > 0 && ms[j][i] > 0 {
				rtt /= 2
			}
			ms[i][j], ms[j][i] = rtt, rtt
		}
	}
	return l
}
