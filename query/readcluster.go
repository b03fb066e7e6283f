package query

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var (
	clusterFields = slices.Concat([]string{"nodes", "latency"}, spacesFields, topologyFields, []string{"jitter", "endpoints", "x-settle-running"})
	nodeFields    = []string{"name", "capacity", "site", "count", "load", "headroom", "price", "labels"}
)

// ReadCluster reads and checks a cluster file and its latency table. The error
// is an [*InputError].
func ReadCluster(path string) (Cluster, error) {
	r := clusterReader{open: openOnHost, locate: func(table string) string {
		if filepath.IsAbs(table) {
			return table
		}
		// Cleaning the path would misread ".." after a symbolic link.
		folder, _ := filepath.Split(path)
		return folder + table
	}}
	return r.read(path)
}

// ReadClusterFS is [ReadCluster] for the files of fsys.
func ReadClusterFS(fsys fs.FS, name string) (Cluster, error) {
	r := clusterReader{open: fsys.Open, locate: func(table string) string { return path.Join(path.Dir(name), table) }}
	return r.read(name)
}

type clusterReader struct {
	// open is nil where the cluster may name no other file.
	open opener
	// locate gives the path of a table that the cluster file names.
	locate func(table string) string

	faults      fault.List
	tableFaults []*fault.List
}

func (r *clusterReader) read(name string) (Cluster, error) {
	r.faults.File = name
	data, err := r.open.read(name, maxClusterFileBytes)
	if err != nil {
		r.faults.Addf(0, "", "%v; give the path of a cluster file", err)
		return Cluster{}, inputError(&r.faults)
	}
	return r.parse(data)
}

func (r *clusterReader) parse(data string) (Cluster, error) {
	var c Cluster
	if document, ok := parseOneDocument(data, &r.faults); ok && !document.Present() {
		r.faults.Addf(0, "", "the file is empty; list the cluster's nodes")
	} else if ok {
		if file, ok := document.Record(clusterFields); ok {
			c = r.readCluster(file)
		}
	}
	if err := inputError(slices.Insert(r.tableFaults, 0, &r.faults)...); err != nil {
		return Cluster{}, err
	}
	return c, nil
}

func (r *clusterReader) readCluster(file tree.Record) Cluster {
	c := Cluster{Latency: r.readTimes(file.Field("latency"), "latency", defaultRTTMs), Spaces: readSpaces(file)}
	if _, stated := c.Spaces[DefaultSpace]; !stated {
		c.Spaces[DefaultSpace] = DefaultObjective()
	}
	sites := newSiteFinder("site of the latency table", c.Latency.siteNames())
	lines := map[string]int{} // of each name of a node or an endpoint
	c.Nodes, c.EmptyPools = readNodes(file.Field("nodes"), sites, lines)
	c.Endpoints = readEndpoints(file.Field("endpoints"), sites, lines)
	c.Running = readRunning(file.Field("x-settle-running"))

	inUse := c.sitesInUse()
	if c.Latency.Sites == nil && r.tableFaults == nil {
		sites = newSiteFinder("site", inUse)
	}
	c.Topology = readTopology(file, sites)
	c.Topology.Jitter = r.readJitter(file.Field("jitter"), inUse)
	return c
}

// sitesInUse returns each site of a node, a pool or an endpoint once.
func (c Cluster) sitesInUse() []string {
	inUse := map[string]bool{}
	for _, place := range slices.Concat(c.Places(), c.EmptyPools) {
		inUse[place.Site] = true
	}
	delete(inUse, "") // of a node whose site is unknown
	return sortedKeys(inUse)
}

// parseOneDocument returns an absent value for an empty file, and false for a
// broken one.
func parseOneDocument(data string, faults *fault.List) (tree.Value, bool) {
	if !withinSize(data, maxClusterFileBytes, faults) {
		return tree.Value{}, false
	}
	documents, ok := tree.Parse(data, faults)
	if len(documents) == 0 {
		return tree.Value{}, ok
	}
	if len(documents) > 1 {
		documents[1].Failf("a second document starts here; merge it into the first")
	}
	return documents[0], ok
}

func readNodes(v tree.Value, sites siteFinder, lines map[string]int) (nodes, emptyPools []Node) {
	if v.Len() == 0 {
		v.Failf("missing; list at least one node")
	}
	if !v.AtMost(maxNodes, "nodes") {
		return nil, nil
	}
	nodes = make([]Node, 0, v.Len())
	for _, item := range v.List() {
		r, ok := item.Labelled().Record(nodeFields)
		if !ok {
			continue
		}
		count, pooled := r.Field("count").Number(quantity.Count)
		if float64(len(nodes))+max(1, count) > maxNodes {
			r.Failf("with these the cluster is above the limit of %d nodes; use fewer", maxNodes)
			break
		}
		members := expandPool(readNode(r), int(count), r.Field("name"))
		sites.assign(members, r.Field("site"))
		if pooled && count == 0 {
			emptyPools = append(emptyPools, members...)
			continue
		}
		for _, member := range members {
			if !claimName(member.Name, lines, r.Field("name")) {
				break
			}
		}
		nodes = append(nodes, members...)
	}
	return nodes, emptyPools
}

func readNode(r tree.Record) Node {
	node := Node{
		Name:     readName(r.Field("name")),
		Site:     r.Field("site").Text(),
		Capacity: readByResource(r.Field("capacity"), readAmount),
		Load: readByResource(r.Field("load"), func(_ string, v tree.Value) float64 {
			return v.RequiredNumber(quantity.Fraction)
		}),
		Headroom: r.Field("headroom").NumberOr(0, quantity.Fraction),
		Price:    r.Field("price").NumberOr(1, quantity.Number),
		Labels:   readLabels(r.Field("labels")),
	}
	if node.Site == "" {
		node.Site = node.Name
	}
	return node
}

// expandPool returns the members of a pool, or with count 0 the node itself.
func expandPool(node Node, count int, nameAt tree.Value) []Node {
	if count == 0 || ValidName(node.Name) != nil {
		return []Node{node}
	}
	if err := ValidName(node.Name + "-" + strconv.Itoa(count)); err != nil {
		nameAt.Failf("%v", err)
	}
	members := make([]Node, count)
	for i := range members {
		members[i] = node.Clone()
		members[i].Name += "-" + strconv.Itoa(i+1)
	}
	return members
}

// claimName notes the line of a name, or reports that it is taken.
func claimName(name string, lines map[string]int, at tree.Value) bool {
	if line, taken := lines[name]; taken && name != "" {
		at.Failf("duplicate node name %s, first used on line %d; rename one", fault.Quote(name), line)
		return false
	}
	lines[name] = at.Line()
	return true
}
