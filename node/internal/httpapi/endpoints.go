package httpapi

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/query"
)

// maxEndpoints bounds what agents connect to, and the names in their gossip.
const maxEndpoints = 256

// endpoints describes all endpoints, by name.
func (s *Server) endpoints() map[string]api.Endpoint {
	all := map[string]api.Endpoint{}
	for name, e := range s.Catalog.Endpoints() {
		all[name] = api.Endpoint{Name: name, Address: e.Address, Site: cmp.Or(e.Site, name)}
	}
	for _, q := range s.Catalog.Entries() {
		for _, name := range q.Pins() {
			if e, defined := all[name]; defined {
				e.Queries = append(e.Queries, q.Name)
				all[name] = e
			}
		}
	}
	for _, m := range s.roster() {
		if m.Name == s.Name {
			m.Metadata = s.Host.Metadata()
		}
		for _, name := range m.Metadata.Unreached {
			if e, defined := all[name]; defined && m.State == gossip.Alive {
				e.UnreachableFrom = append(e.UnreachableFrom, m.Name)
				all[name] = e
			}
		}
	}
	return all
}

func (s *Server) listEndpoints(w http.ResponseWriter, _ *http.Request) error {
	list := slices.AppendSeq([]api.Endpoint{}, maps.Values(s.endpoints()))
	slices.SortFunc(list, func(a, b api.Endpoint) int { return cmp.Compare(a.Name, b.Name) })
	return send(w, http.StatusOK, api.Endpoints{Endpoints: list})
}

func (s *Server) endpoint(r *http.Request) (api.Endpoint, error) {
	e, defined := s.endpoints()[r.PathValue("name")]
	if !defined {
		return e, fail(http.StatusNotFound, "there is no endpoint %q", r.PathValue("name"))
	}
	return e, nil
}

func (s *Server) getEndpoint(w http.ResponseWriter, r *http.Request) error {
	e, err := s.endpoint(r)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, e)
}

func (s *Server) putEndpoint(w http.ResponseWriter, r *http.Request) error {
	given, err := readJSON[api.Endpoint](w, r, `{"address": "broker.example:9092", "site": "frankfurt"}`)
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	if err := query.ValidName(cmp.Or(given.Site, name)); err != nil {
		return fail(http.StatusBadRequest, "%v", err)
	}
	switch {
	case cmp.Or(given.Name, name) != name:
		return fail(http.StatusBadRequest, "the body names endpoint %q, and the path %q; leave the name out of the body", given.Name, name)
	case !isEndpointAddress(given.Address):
		return fail(http.StatusBadRequest, "address %q must be one host and its port, such as broker.example:9092, and not link-local", given.Address)
	}
	if err := s.admitEndpoints(name); err != nil {
		return err
	}
	written, err := s.Writer.SetEndpoint(r.Context(), name, catalog.Endpoint{Address: given.Address, Site: given.Site})
	if err != nil {
		return err
	}
	s.note(r, api.Decision{Action: api.ActionConfigure, Reason: "set endpoint " + name + " to " + given.Address})
	// One connect now shows a mistyped address in the answer.
	ctx, cancel := context.WithTimeout(r.Context(), host.PingTime)
	defer cancel()
	s.Host.Prober.Measure(ctx, given.Address)
	s.Control.DeliverEndpoint(r.Context(), name, s.audience(nil))
	answer := s.endpoints()[name]
	answer.Copies = written.Copies
	return send(w, http.StatusOK, answer)
}

// admitEndpoints checks that the cluster can take endpoints of these names.
func (s *Server) admitEndpoints(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	known, members := s.Catalog.Endpoints(), s.roster()
	count := len(known)
	for _, name := range names {
		if err := query.ValidName(name); err != nil {
			return fail(http.StatusBadRequest, "%v", err)
		}
		if _, isNode := members.Get(name); isNode {
			return fail(http.StatusConflict, "%s is the name of a node, so an endpoint cannot have it; rename one of them", name)
		}
		if known[name].Address == "" {
			if count++; count > maxEndpoints {
				return fail(http.StatusConflict, "endpoint %s would pass the cluster's limit of %d endpoints; remove one first", name, maxEndpoints)
			}
		}
	}
	return s.requireLevel(gossip.LevelNetwork, "endpoints")
}

var hostName = regexp.MustCompile(`^[\w][\w.-]{0,252}$`)

func isEndpointAddress(address string) bool {
	name, portText, err := net.SplitHostPort(address)
	if port, portErr := strconv.ParseUint(portText, 10, 16); err != nil || portErr != nil || port == 0 {
		return false
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Zone() == "" && (ip.IsGlobalUnicast() || ip.IsLoopback())
	}
	return hostName.MatchString(name)
}

func (s *Server) deleteEndpoint(w http.ResponseWriter, r *http.Request) error {
	e, err := s.endpoint(r)
	if err != nil {
		return err
	}
	if _, hidden := s.roster().Get(e.Name); len(e.Queries) > 0 && !hidden {
		return fail(http.StatusConflict, "endpoint %s is named by %s; change or remove those queries first", e.Name, strings.Join(e.Queries, ", "))
	}
	written, err := s.Writer.SetEndpoint(r.Context(), e.Name, catalog.Endpoint{})
	if err != nil {
		return err
	}
	s.note(r, api.Decision{Action: api.ActionConfigure, Reason: "removed endpoint " + e.Name})
	s.Control.DeliverEndpoint(r.Context(), e.Name, s.audience(nil))
	return send(w, http.StatusOK, api.Written{Copies: written.Copies})
}
