package query

import (
	"io/fs"

	"path"
	"path/filepath"
	"strconv"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var (
	clusterFields = append([]string{"nodes", "latency"}, spacesFields...)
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

	faults, tableFaults fault.List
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

func (r *clusterReader) parse(data []byte) (Cluster, error) {
	var c Cluster
	if document, ok := parseOneDocument(data, &r.faults); ok && !document.Present() {
		r.faults.Addf(0, "", "the file is empty; list the cluster's nodes")
	} else if ok {
		if file, ok := document.Record(clusterFields); ok {
			c.Latency = r.readLatency(file.Field("latency"))
			c.Nodes = readNodes(file.Field("nodes"), newSiteFinder(c.Latency))
			c.Spaces = readSpaces(file)
		}
	}
	if err := inputError(&r.faults, &r.tableFaults); err != nil {
		return Cluster{}, err
	}
	if _, stated := c.Spaces[DefaultSpace]; !stated {
		c.Spaces[DefaultSpace] = DefaultObjective()
	}
	return c, nil
}

// parseOneDocument returns an absent value for an empty file, and false for a
// broken one.
func parseOneDocument(data []byte, faults *fault.List) (tree.Value, bool) {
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

func readNodes(v tree.Value, sites siteFinder) []Node {
	if v.Len() == 0 {
		v.Failf("missing; list at least one node")
	}
	if !v.AtMost(maxNodes, "nodes") {
		return nil
	}
	nodes := make([]Node, 0, v.Len())
	lines := make(map[string]int, v.Len())
	for _, item := range v.List() {
		r, ok := item.Labelled().Record(nodeFields)
		if !ok {
			continue
		}
		count := readPositiveCount(r.Field("count"), maxNodes)
		if len(nodes)+max(1, count) > maxNodes {
			r.Failf("with these the cluster is above the limit of %d nodes; use fewer", maxNodes)
			break
		}
		members := expandPool(readNode(r), count, r.Field("name"))
		sites.assign(members, r)
		claimNames(members, lines, r.Field("name"))
		nodes = append(nodes, members...)
	}
	return nodes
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

// claimNames notes the line of each name, and reports the first that is taken.
func claimNames(nodes []Node, lines map[string]int, at tree.Value) {
	for _, node := range nodes {
		if line, taken := lines[node.Name]; taken && node.Name != "" {
			at.Failf("duplicate node name %s, first used on line %d; rename one", fault.Quote(node.Name), line)
			return
		}
		lines[node.Name] = at.Line()
	}
}
