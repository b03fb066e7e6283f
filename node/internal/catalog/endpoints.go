package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/settle/settle/query"
)

// Endpoint is the register of a place that runs no agent. Without an address it is removed.
type Endpoint struct {
	Address string `json:"address,omitempty"`
	Site    string `json:"site,omitempty"`
}

// Endpoints returns the endpoints by name, which the caller must not change.
func (c *Catalog) Endpoints() map[string]Endpoint {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.endpoints
}

// setEndpoint replaces the map, since readers hold on to it. The lock is held.
func (c *Catalog) setEndpoint(name string, e Endpoint) {
	c.endpoints = maps.Clone(c.endpoints)
	if c.endpoints[name] = e; e.Address == "" {
		delete(c.endpoints, name)
	}
}

// SetEndpoint commits an endpoint or, with the zero value, its removal.
func (w Writer) SetEndpoint(ctx context.Context, name string, e Endpoint) (Written, error) {
	return commit(ctx, w, key(endpointKind, name), e)
}

// IsEndpoint reports whether a name in the deployment's shares is that of an endpoint.
func (d *Deployment) IsEndpoint(name string) bool {
	return d != nil && slices.Contains(d.Endpoints, name)
}

// EndpointsReachedFrom returns those with which a node exchanges a stream.
func (d *Deployment) EndpointsReachedFrom(node string) []string {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Endpoints), func(endpoint string) bool {
		return !slices.ContainsFunc(d.Placed().Streams, func(s query.Stream) bool {
			return slices.ContainsFunc(s.Flows, func(f query.Flow) bool {
				return (f.From == node && f.To == endpoint) || (f.From == endpoint && f.To == node)
			})
		})
	})
}
