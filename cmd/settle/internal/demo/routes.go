package demo

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// maxLoadBytes is far above any real report.
const maxLoadBytes = 64 << 10

// mount adds the routes by which a visitor loads, kills and revives nodes.
func (d *Demo) mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /demo", d.listNodes)
	mux.Handle("POST /demo/nodes/{name}/load", d.action(http.StatusBadRequest, loadByHand))
	mux.Handle("POST /demo/nodes/{name}/kill", d.action(http.StatusConflict, func(m *member, _ *http.Request) error {
		return d.kill(m)
	}))
	mux.Handle("POST /demo/nodes/{name}/revive", d.action(http.StatusInternalServerError, func(m *member, r *http.Request) error {
		m.manual.Store(false)
		return d.revive(r.Context(), m)
	}))
}

type nodeState struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
}

func (d *Demo) listNodes(w http.ResponseWriter, _ *http.Request) {
	nodes := make([]nodeState, len(d.members))
	for i, m := range d.members {
		nodes[i] = nodeState{m.Name, m.running()}
	}
	reply(w, http.StatusOK, map[string][]nodeState{"nodes": nodes})
}

// action serves a change to one node, and answers a failure with that status.
func (d *Demo) action(failure int, change func(*member, *http.Request) error) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := d.member(r.PathValue("name"))
		if m == nil {
			reply(w, http.StatusNotFound, api.Error{Message: fmt.Sprintf("there is no node %q", r.PathValue("name"))})
		} else if err := change(m, r); err != nil {
			reply(w, failure, api.Error{Message: err.Error()})
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}), maxLoadBytes)
}

// loadByHand keeps the file's load of each resource that the body leaves out.
func loadByHand(m *member, r *http.Request) error {
	var given query.Resources
	if err := json.NewDecoder(r.Body).Decode(&given); err != nil || len(given) == 0 {
		return fmt.Errorf("send the load of %s as JSON, such as {\"cpu\": 0.9}", m.Name)
	}
	load := query.Resources{}
	maps.Copy(load, m.Load)
	maps.Copy(load, given)
	if err := m.report(r.Context(), load); err != nil {
		return err
	}
	m.manual.Store(true)
	return nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
