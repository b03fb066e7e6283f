package httpapi

import (
	"context"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

var nodeStates = map[gossip.State]api.NodeState{gossip.Alive: api.Alive, gossip.Restarting: api.Restarting, gossip.Dead: api.Dead}

func coordinate(m gossip.Member) api.Coordinate {
	return api.Coordinate{VecMs: m.Coordinate.Vec[:], HeightMs: m.Coordinate.Height, Error: m.Error}
}

// spelledOut returns amounts with a 0 for each other resource of capacity.
func spelledOut(amounts, capacity query.Resources) query.Resources {
	all := query.Resources{}
	for resource := range capacity {
		all[resource] = 0
	}
	maps.Copy(all, amounts)
	return all
}

func (s *Server) nodes() api.Nodes {
	marks, engines := s.Catalog.Marks(), s.Catalog.Engines()
	var list api.Nodes
	for _, m := range s.roster() {
		metadata := m.Metadata
		switch {
		case m.Name == s.Name:
			metadata = s.Host.Metadata()
		case m.State == gossip.Dead: // its last metadata counts work that has moved since
			metadata.Committed, metadata.Overloaded, metadata.Engine = nil, false, ""
		}
		n := api.Node{
			Name: m.Name, Site: m.Node().Site, State: nodeStates[m.State], Addr: m.Addr, EngineAddr: metadata.EngineAddr,
			Capacity: spelledOut(metadata.Capacity, nil), Load: spelledOut(metadata.Load, metadata.Capacity),
			Committed: spelledOut(metadata.Committed.Peak(), metadata.Capacity),
			Headroom:  metadata.Headroom, Price: metadata.Price, Labels: metadata.Labels, Coordinate: coordinate(m),
			Draining: marks[m.Name].Draining, Overloaded: metadata.Overloaded, LoadStale: metadata.LoadStale,
			Engine: api.EngineState(metadata.Engine), Coordinators: coordinators(engines, m.Name),
		}
		if ms, known := s.Gossip.RTT(m.Name); known && !math.IsInf(ms, 0) && m.State == gossip.Alive {
			n.RTTMs = &ms
		}
		list.Nodes = append(list.Nodes, n)
	}
	return list
}

// coordinators returns the engines that offer a node, sorted.
func coordinators(engines map[string][]string, node string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(engines)), func(name string) bool {
		_, offered := slices.BinarySearch(engines[name], node)
		return !offered
	})
}

// steadyNodes leaves out what jitters, so that a blocking read waits for real news.
func steadyNodes(list api.Nodes) api.Nodes {
	list.Nodes = slices.Clone(list.Nodes)
	for i := range list.Nodes {
		n := &list.Nodes[i]
		n.Coordinate, n.RTTMs, n.Load = api.Coordinate{}, nil, maps.Clone(n.Load)
		for resource, part := range n.Load {
			n.Load[resource] = math.Round(part * 100)
		}
	}
	return list
}

func (s *Server) listNodes(w http.ResponseWriter, r *http.Request) error {
	list, index, err := s.nodesFeed.read(w, r)
	if list.Index = index; err != nil {
		return err
	}
	return send(w, http.StatusOK, list)
}

func (s *Server) member(name string) (gossip.Member, error) {
	m, known := s.roster().Get(name)
	if !known {
		return m, fail(http.StatusNotFound, "there is no node %q", name)
	}
	return m, nil
}

// drain serves POST and DELETE.
func (s *Server) drain(w http.ResponseWriter, r *http.Request) error {
	m, err := s.member(r.PathValue("name"))
	if err != nil {
		return err
	}
	answer := api.Drain{Node: m.Name, Draining: r.Method == http.MethodPost, Pins: []string{}, Moving: []string{}}
	for _, e := range s.Catalog.Entries() {
		for _, d := range e.Live().Deployments() {
			for _, op := range d.Placed().Operators {
				switch name := e.Name + "/" + op.Name; {
				case op.Shares[m.Name] == 0:
				case d.Declared(op).Node != "":
					answer.Pins = append(answer.Pins, name)
				case answer.Draining:
					answer.Moving = append(answer.Moving, name)
				}
			}
		}
	}
	slices.Sort(answer.Pins)
	slices.Sort(answer.Moving)
	answer.Pins, answer.Moving = slices.Compact(answer.Pins), slices.Compact(answer.Moving)
	wasDraining := s.Catalog.Marks()[m.Name].Draining
	written, err := s.Writer.Mark(r.Context(), m.Name, catalog.Mark{Draining: answer.Draining})
	if answer.Copies = written.Copies; err != nil {
		return err
	}
	switch {
	case answer.Draining == wasDraining: // as when a client polls
	case answer.Draining:
		s.note(r, api.Decision{Node: m.Name, Action: api.ActionDrain, Reason: "began to drain node " + m.Name})
	default:
		s.note(r, api.Decision{Node: m.Name, Action: api.ActionUndrain, Reason: "put node " + m.Name + " back in use"})
	}
	return send(w, http.StatusOK, answer)
}

func (s *Server) forget(w http.ResponseWriter, r *http.Request) error {
	m, err := s.member(r.PathValue("name"))
	if err != nil {
		return err
	}
	if m.State == gossip.Alive {
		return fail(http.StatusConflict, "node %s is alive; drain it and stop its agent first", m.Name)
	}
	written, err := s.Writer.Mark(r.Context(), m.Name, catalog.Mark{Forgotten: true})
	if err != nil {
		return err
	}
	s.Gossip.Forget(m.Name)
	s.note(r, api.Decision{Node: m.Name, Action: api.ActionForget, Reason: "forgot node " + m.Name})
	return send(w, http.StatusOK, api.Written{Copies: written.Copies})
}

func (s *Server) forgetEngine(w http.ResponseWriter, r *http.Request) error {
	m, err := s.member(r.PathValue("name"))
	if err != nil {
		return err
	}
	if m.Metadata.Engine == "" {
		return fail(http.StatusConflict, "the agent on %s is too old to remember a silent engine, so there is none to forget", m.Name)
	}
	ctx, cancel := context.WithTimeout(r.Context(), relayTime)
	defer cancel()
	switch refusal, err := peer.ForgetEngine.Call(ctx, s.Gossip, m.Name, peer.Empty{}); {
	case err != nil:
		return err
	case refusal != "":
		return fail(http.StatusConflict, "the engine on %s %s", m.Name, refusal)
	}
	s.note(r, api.Decision{Node: m.Name, Action: api.ActionForget, Reason: "forgot the engine on " + m.Name})
	w.WriteHeader(http.StatusNoContent)
	return nil
}
