package query

import (
	"cmp"
	"maps"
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

// readLatency returns a Latency without a table where the table has faults, so
// that its sites are not blamed on the nodes as well.
func (r *clusterReader) readLatency(v tree.Value) Latency {
	if !v.IsMapping() {
		written := v.Text()
		switch {
		case written == "":
			return Latency{UniformMs: defaultRTTMs}
		case looksLikeTime.MatchString(written) && (!fileExtension.MatchString(written) || written[0] == '.'):
			return Latency{UniformMs: v.NumberOr(0, timeIn(1))}
		}
		return r.readTable(written, v, 0)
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
		if name := file.Required("name the latency table"); name != "" {
			return r.readTable(name, file, unitMs)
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

func (r *clusterReader) readTable(name string, at tree.Value, unitMs float64) Latency {
	if r.open == nil {
		at.Failf("no file can be read from here; give the table as sites and rtt")
		return Latency{}
	}
	path := r.locate(strings.ReplaceAll(name, `\`, "/"))
	data, err := r.open.read(path, maxTableBytes)
	if err != nil {
		at.Failf("cannot read the table %s: %v; give its path from this file's folder, or one RTT in ms", path, err)
		return Latency{}
	}
	r.tableFaults.File = path
	if !withinSize(data, maxTableBytes, &r.tableFaults) {
		return Latency{}
	}
	sites, ms := table.Parse(data, unitMs, &r.tableFaults)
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

// siteNames returns the sites in the order of the table.
func (l Latency) siteNames() []string {
	return slices.SortedFunc(maps.Keys(l.Sites), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Sites[a], l.Sites[b]), cmp.Compare(a, b))
	})
}

// siteFinder finds the table's spelling of a node's site.
type siteFinder struct {
	names []string
	exact map[string]int
	// folded holds "" for a name that several sites fold to.
	folded map[string]string
}

func newSiteFinder(l Latency) siteFinder {
	f := siteFinder{names: l.siteNames(), exact: l.Sites, folded: map[string]string{}}
	for _, site := range f.names {
		key := table.Fold(site)
		if _, taken := f.folded[key]; taken {
			site = ""
		}
		f.folded[key] = site
	}
	return f
}

func (f siteFinder) find(site string) string {
	if _, known := f.exact[site]; known || f.exact == nil {
		return site
	}
	return f.folded[table.Fold(site)]
}

// assign settles the sites of a node or a pool. Where a pool states no site and
// has no row of its own, its members may each have theirs.
func (f siteFinder) assign(nodes []Node, r tree.Record) {
	written, at := nodes[0].Site, r.Field("site")
	shared := f.find(written)
	for i := range nodes {
		site := shared
		if site == "" && !at.Present() {
			site = f.find(nodes[i].Name)
		}
		if site == "" && written != "" {
			at.Unknown("site of the latency table", written, f.names)
			return
		}
		nodes[i].Site = site
	}
}
