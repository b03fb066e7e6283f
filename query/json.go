package query

import (
	"bytes"
	"encoding/json"
	"maps"
)

// MarshalJSON writes an input that reads a whole stream as its bare name.
func (in Input) MarshalJSON() ([]byte, error) {
	type fields Input
	if in.Rate == nil {
		return json.Marshal(in.From)
	}
	return json.Marshal(fields(in))
}

// UnmarshalJSON reads what [Input.MarshalJSON] writes.
func (in *Input) UnmarshalJSON(data []byte) error {
	type fields Input
	*in = Input{}
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &in.From)
	}
	return json.Unmarshal(data, (*fields)(in))
}

// MarshalJSON writes a demand that is the same in every period as a bare number.
func (a Amount) MarshalJSON() ([]byte, error) {
	if len(a) == 1 {
		return json.Marshal(a[0])
	}
	return json.Marshal([]float64(a))
}

// UnmarshalJSON reads what [Amount.MarshalJSON] writes.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) || string(data) == "null" {
		return json.Unmarshal(data, (*[]float64)(a))
	}
	*a = Amount{0}
	return json.Unmarshal(data, &(*a)[0])
}

// MarshalJSON writes a cluster file that holds its own latency table.
func (c Cluster) MarshalJSON() ([]byte, error) {
	file := struct {
		Objective *Objective           `json:"objective,omitempty"`
		Spaces    map[string]Objective `json:"spaces,omitempty"`
		Nodes     []Node               `json:"nodes"`
		Latency   json.RawMessage      `json:"latency"`
	}{Spaces: maps.Clone(c.Spaces), Nodes: c.Nodes}
	for name, objective := range file.Spaces {
		// Null would bring the default weights back.
		if objective.Load == nil {
			objective.Load = map[string]float64{}
		}
		if file.Spaces[name] = objective; name == DefaultSpace {
			file.Objective = &objective
			delete(file.Spaces, name)
		}
	}
	var err error
	if file.Latency, err = c.Latency.marshal(); err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// UnmarshalJSON reads and checks a cluster file that names no other file.
func (c *Cluster) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	cluster, err := new(clusterReader).parse(data)
	if err == nil {
		*c = cluster
	}
	return err
}

func (l Latency) marshal() ([]byte, error) {
	if l.Sites == nil {
		return json.Marshal(l.UniformMs)
	}
	sites := l.siteNames()
	rtt := make([][]float64, len(sites))
	for i, from := range sites {
		rtt[i] = make([]float64, len(sites))
		for j, to := range sites {
			rtt[i][j] = l.Ms[l.Sites[from]][l.Sites[to]]
		}
	}
	return json.Marshal(struct {
		Sites []string    `json:"sites"`
		RTT   [][]float64 `json:"rtt"`
	}{sites, rtt})
}
