package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// DefaultAddr is where an agent serves its API unless told otherwise.
const DefaultAddr = "127.0.0.1:7950"

// maxErrorBytes keeps a proxy's error page from flooding a message.
const maxErrorBytes = 1 << 20

// Client talks to one agent, and is safe for concurrent use. A refusal by the
// agent is an [*Error]; any other error means that no usable answer arrived.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// Option configures a [Client].
type Option func(*Client)

// WithToken sends token with every request.
func WithToken(token string) Option { return func(c *Client) { c.token = token } }

// WithHTTPClient sends requests through h, for instance to trust a private CA.
// A Timeout on h cuts blocking reads short, so prefer deadlines on contexts.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.http = h } }

// NewClient returns a client of the agent at addr: HOST:PORT, or an http or
// https URL. An empty addr means [DefaultAddr].
func NewClient(addr string, opts ...Option) (*Client, error) {
	base, err := baseURL(addr)
	if err != nil {
		return nil, err
	}
	c := &Client{base: base, http: &http.Client{CheckRedirect: stayPut}}
	for _, opt := range opts {
		opt(c)
	}
	return c, nil
}

// stayPut refuses redirects, which would turn a write into a GET that succeeds.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func baseURL(addr string) (string, error) {
	if strings.Contains(addr, "@") { // checked first, so that no message repeats a password
		return "", errors.New("agent address: leave out the user and password, and give a token instead")
	}
	full := addr
	if addr == "" {
		full = DefaultAddr
	}
	if !strings.Contains(full, "://") {
		full = "http://" + full
	}
	u, err := url.Parse(full)
	if err != nil || u.Host == "" || u.RawQuery != "" || u.Fragment != "" || (u.Scheme != "http" && u.Scheme != "https") {
		return "", fmt.Errorf("agent address %q: write HOST:PORT or an http(s) URL, such as %s", addr, DefaultAddr)
	}
	if u.Hostname() == "" {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// URL returns the address that the client's paths are appended to.
func (c *Client) URL() string { return c.base }

// request is one call of a route. A nil body sends none.
type request struct {
	method, path string
	params       url.Values
	body         any
	// ifVersion makes a write conditional; see [SubmitOptions].
	ifVersion string
}

// call sends req and decodes the answer.
func call[T any](ctx context.Context, c *Client, req request) (T, error) {
	var answer T
	data, err := c.send(ctx, req)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like a settle agent: %s %s: %w", c.base, req.method, req.path, err)
	}
	return answer, nil
}

// send returns the body of a successful answer to req.
func (c *Client) send(ctx context.Context, req request) ([]byte, error) {
	httpReq, err := c.newRequest(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", req.method, req.path, err)
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return nil, fmt.Errorf("no answer from the agent at %s: %w", c.base, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, readError(resp)
	}
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("the answer from the agent at %s broke off: %w", c.base, err)
	}
	return data, nil
}

func (c *Client) newRequest(ctx context.Context, req request) (*http.Request, error) {
	// Only an empty name leaves a gap in a path, which would lead to another route or none.
	if strings.Contains(req.path+"/", "//") {
		return nil, errors.New("the name is empty; give that of a query, a node or an assignment")
	}
	var body bytes.Buffer
	if req.body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // an operator's config travels untouched
		if err := encoder.Encode(req.body); err != nil {
			return nil, err
		}
	}
	target := c.base + req.path
	if len(req.params) > 0 {
		target += "?" + req.params.Encode()
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.method, target, &body)
	if err != nil {
		return nil, err
	}
	if req.body != nil {
		httpReq.Header.Set("Content-Type", "application/json")
	}
	if req.ifVersion == Absent {
		httpReq.Header.Set("If-None-Match", "*")
	} else if req.ifVersion != "" {
		httpReq.Header.Set("If-Match", strconv.Quote(req.ifVersion))
	}
	if c.token != "" {
		httpReq.Header.Set("Authorization", "Bearer "+c.token)
	}
	return httpReq, nil
}

// readError returns the agent's refusal, or words for that of a proxy.
func readError(resp *http.Response) *Error {
	refusal := &Error{Status: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status alone will do
	if json.Unmarshal(body, refusal) == nil && refusal.Message != "" {
		return refusal
	}
	refusal.Message = fmt.Sprintf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
	if line, _, _ := strings.Cut(strings.TrimSpace(string(body)), "\n"); line != "" {
		refusal.Message += fmt.Sprintf(": %.200q", line)
	}
	return refusal
}
