package query

import (
	"cmp"
	"slices"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var (
	topologyFields = []string{"sites", "links", "calendar"}
	siteFields     = []string{"uplink", "downlink", "egress"}
	linkFields     = []string{"from", "to", "bandwidth", "egress"}
	endpointFields = []string{"name", "site"}
)

// ParseTopology returns the sites, links and calendar that an agent's config file states, and
// its version. It ignores all other keys, and takes any name for a site. The error
// is an [*InputError].
func ParseTopology(filename string, data []byte) (t Topology, version uint64, err error) {
	err = readConfig(filename, data, append([]string{"version"}, topologyFields...), func(file tree.Record) {
		t, version = readTopology(file, siteFinder{}), readVersion(file.Field("version"), 0)
	})
	return t, version, err
}

func readTopology(file tree.Record, sites siteFinder) Topology {
	return Topology{
		Sites: readSites(file.Field("sites"), sites), Links: readLinks(file.Field("links"), sites),
		Calendar: readCalendar(file.Field("calendar")),
	}
}

func readSites(v tree.Value, known siteFinder) map[string]Site {
	entries := v.Entries(func(site string) string { return cmp.Or(known.find(site), site) })
	if len(entries) == 0 {
		return nil
	}
	sites := make(map[string]Site, len(entries))
	for _, entry := range entries {
		r, _ := entry.Record(siteFields)
		sites[known.require(entry.Key, entry.Value)] = Site{
			Uplink:   optional(r.Field("uplink").Number(quantity.Rate)),
			Downlink: optional(r.Field("downlink").Number(quantity.Rate)),
			Egress:   r.Field("egress").NumberOr(0, quantity.Price),
		}
	}
	return sites
}

func readLinks(v tree.Value, known siteFinder) Links {
	if v.Len() == 0 {
		return nil
	}
	links, lines := Links{}, map[[2]string]int{}
	for _, item := range v.List() {
		r, ok := item.Record(linkFields)
		if !ok {
			continue
		}
		from := known.require(r.Field("from").Required("name the site that the link leaves"), r.Field("from"))
		to := known.require(r.Field("to").Required("name the site that the link enters"), r.Field("to"))
		pair := [2]string{from, to}
		switch {
		case from == "" || to == "":
		case from == to:
			r.Field("to").Failf("both ends are %s; a link joins two sites, and net_in and net_out limit a node", fault.Quote(to))
		case lines[pair] > 0:
			r.Failf("duplicate link from %s to %s, first on line %d; merge them", fault.Quote(from), fault.Quote(to), lines[pair])
		}
		lines[pair] = r.Line()
		links[pair] = Link{
			Bandwidth: optional(r.Field("bandwidth").Number(quantity.Rate)),
			Egress:    optional(r.Field("egress").Number(quantity.Price)),
		}
	}
	return links
}

// readEndpoints adds their names to those of the nodes, in lines.
func readEndpoints(v tree.Value, sites siteFinder, lines map[string]int) []Endpoint {
	if !v.AtMost(maxNodes, "endpoints") {
		return nil
	}
	var endpoints []Endpoint
	for _, item := range v.List() {
		r, ok := item.Labelled().Record(endpointFields)
		if !ok {
			continue
		}
		name := readName(r.Field("name"))
		claimName(name, lines, r.Field("name"))
		endpoints = append(endpoints, Endpoint{name, sites.require(cmp.Or(r.Field("site").Text(), name), r.Field("site"))})
	}
	return endpoints
}

// readJitter returns the table's rows for the sites in use, in their spelling.
func (r *clusterReader) readJitter(v tree.Value, inUse []string) Latency {
	jitter := r.readTimes(v, "jitter", 0)
	if jitter.Sites == nil {
		return jitter
	}
	listed := newSiteFinder("", jitter.siteNames())
	sites := slices.DeleteFunc(slices.Clone(inUse), func(site string) bool { return listed.find(site) == "" })
	if len(sites) == 0 && len(inUse) > 0 {
		v.Failf("the table has no site of the cluster, such as %s; name its rows as the nodes name their sites", fault.Quote(inUse[0]))
	}
	return newLatency(sites, jitter.matrix(sites, listed.find))
}
