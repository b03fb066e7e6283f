package api

import (
	"context"
	"net/http"
	"net/url"
)

// Endpoint is a place that runs no agent and no work, such as a broker. Its Address and
// Site are the body of PUT /v1/endpoints/{name}; the other fields are for answers.
type Endpoint struct {
	Name string `json:"name,omitempty"`
	// Address is the HOST:PORT to which agents time a connect, and which engines are told.
	Address string `json:"address"`
	// Site defaults to the name.
	Site string `json:"site,omitempty"`
	// Queries names those that pin an operator to it.
	Queries []string `json:"queries,omitempty"`
	// UnreachableFrom names the nodes whose latest connect, within five minutes, failed.
	UnreachableFrom []string `json:"unreachable_from,omitempty"`
	// Copies, in the answer to a write, is the number of nodes that have it on disk.
	Copies int `json:"copies,omitempty"`
}

// Endpoints answers GET /v1/endpoints.
type Endpoints struct {
	Endpoints []Endpoint `json:"endpoints"`
}

func endpointPath(name string) string { return "/v1/endpoints/" + url.PathEscape(name) }

// Endpoints lists the endpoints, by name.
func (c *Client) Endpoints(ctx context.Context) (Endpoints, error) {
	return call[Endpoints](ctx, c, read("/v1/endpoints"))
}

// Endpoint describes one endpoint.
func (c *Client) Endpoint(ctx context.Context, name string) (Endpoint, error) {
	return call[Endpoint](ctx, c, read(endpointPath(name)))
}

// PutEndpoint adds an endpoint, or changes its address and site.
func (c *Client) PutEndpoint(ctx context.Context, e Endpoint) (Endpoint, error) {
	return call[Endpoint](ctx, c, request{method: http.MethodPut, path: endpointPath(e.Name), body: e})
}

// RemoveEndpoint removes an endpoint. While a query names it, the error's status is 409.
func (c *Client) RemoveEndpoint(ctx context.Context, name string) (Written, error) {
	return call[Written](ctx, c, request{method: http.MethodDelete, path: endpointPath(name)})
}
