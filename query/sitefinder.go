package query

import (
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/table"
)

// siteFinder finds the spelling that a list of sites has for a name. The zero value
// takes any name as it is.
type siteFinder struct {
	// what is a site of the list in a message.
	what  string
	names []string
	exact map[string]bool
	// folded holds "" for a name that several sites fold to.
	folded map[string]string
}

func newSiteFinder(what string, names []string) siteFinder {
	f := siteFinder{what: what, names: names, exact: map[string]bool{}, folded: map[string]string{}}
	for _, site := range names {
		f.exact[site] = true
		key := table.Fold(site)
		if _, taken := f.folded[key]; taken {
			site = ""
		}
		f.folded[key] = site
	}
	return f
}

// find returns "" for an unknown site.
func (f siteFinder) find(site string) string {
	if f.exact[site] || len(f.names) == 0 {
		return site
	}
	return f.folded[table.Fold(site)]
}

// require is find that reports an unknown site.
func (f siteFinder) require(site string, at tree.Value) string {
	found := f.find(site)
	if found == "" && site != "" {
		at.Unknown(f.what, site, f.names)
	}
	return found
}

// assign settles the sites of a node or a pool. Where a pool states no site and
// has no row of its own, its members may each have theirs.
func (f siteFinder) assign(nodes []Node, at tree.Value) {
	written := nodes[0].Site
	shared := f.find(written)
	for i := range nodes {
		if nodes[i].Site = shared; shared == "" && !at.Present() {
			nodes[i].Site = f.find(nodes[i].Name)
		}
		if nodes[i].Site == "" {
			f.require(written, at)
			return
		}
	}
}
