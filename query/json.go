package query

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// MarshalJSON writes an operator's rates by period in place of their peak.
func (op Operator) MarshalJSON() ([]byte, error) {
	type fields Operator
	var value any = fields(op)
	if op.Rate != nil && len(op.Rates) > 0 {
		value = struct {
			fields
			Rate Amount `json:"rate"`
		}{fields(op), op.Rates.scaledTo(*op.Rate)}
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // Whether a config is escaped is the caller's choice.
	err := encoder.Encode(value)
	return data.Bytes(), err
}

// UnmarshalJSON reads what [Operator.MarshalJSON] writes.
func (op *Operator) UnmarshalJSON(data []byte) error {
	type fields Operator
	var read struct {
		fields
		Rate Amount `json:"rate"`
	}
	err := json.Unmarshal(data, &read)
	*op = Operator(read.fields)
	op.Rate, op.Rates = read.Rate.asRate()
	return err
}

// asRate returns the peak of a rate that may be absent, and its values if there are several.
func (a Amount) asRate() (peak *float64, byPeriod Amount) {
	if len(a) > 0 {
		peak = new(slices.Max(a))
	}
	if len(a) > 1 {
		byPeriod = a
	}
	return peak, byPeriod
}

// substream is an input with a rate, as a query file has it.
type substream struct {
	From string `json:"from"`
	Rate Amount `json:"rate"`
}

// MarshalJSON writes an input that reads a whole stream as its bare name.
func (in Input) MarshalJSON() ([]byte, error) {
	switch {
	case in.Rate == nil:
		return json.Marshal(in.From)
	case len(in.Rates) == 0:
		return json.Marshal(substream{in.From, Amount{*in.Rate}})
	}
	return json.Marshal(substream{in.From, in.Rates.scaledTo(*in.Rate)})
}

// UnmarshalJSON reads what [Input.MarshalJSON] writes.
func (in *Input) UnmarshalJSON(data []byte) error {
	*in = Input{}
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &in.From)
	}
	var read substream
	err := json.Unmarshal(data, &read)
	in.From = read.From
	in.Rate, in.Rates = read.Rate.asRate()
	return err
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

// listedLink is a link as a cluster file has it.
type listedLink struct {
	From string `json:"from"`
	To   string `json:"to"`
	Link
}

// MarshalJSON writes the links as a list, in the order of their sites.
func (l Links) MarshalJSON() ([]byte, error) {
	var list []listedLink
	for _, pair := range slices.SortedFunc(maps.Keys(l), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		list = append(list, listedLink{pair[0], pair[1], l[pair]})
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads what [Links.MarshalJSON] writes.
func (l *Links) UnmarshalJSON(data []byte) error {
	var list []listedLink
	err := json.Unmarshal(data, &list)
	*l = make(Links, len(list))
	for _, link := range list {
		(*l)[[2]string{link.From, link.To}] = link.Link
	}
	return err
}

// MarshalJSON writes a cluster file that holds its own latency table.
func (c Cluster) MarshalJSON() ([]byte, error) {
	file := struct {
		Objective *Objective           `json:"objective,omitempty"`
		Spaces    map[string]Objective `json:"spaces,omitempty"`
		Nodes     []any                `json:"nodes"`
		Latency   json.RawMessage      `json:"latency"`
		Jitter    json.RawMessage      `json:"jitter,omitempty"`
		Endpoints []Endpoint           `json:"endpoints,omitempty"`
		Topology
		Running []RunningQuery `json:"x-settle-running,omitempty"` // the first release's reader passes over x- keys
	}{Spaces: maps.Clone(c.Spaces), Endpoints: c.Endpoints, Topology: c.Topology, Running: c.Running}
	for _, node := range c.Nodes {
		file.Nodes = append(file.Nodes, node)
	}
	for _, pool := range c.EmptyPools {
		file.Nodes = append(file.Nodes, struct {
			Node
			Count int `json:"count"`
		}{Node: pool})
	}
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
	if jitter := c.Topology.Jitter; len(jitter.Sites) > 0 || jitter.UniformMs > 0 {
		if file.Jitter, err = jitter.marshal(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(file)
}

// UnmarshalJSON reads and checks a cluster file that names no other file.
func (c *Cluster) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	cluster, err := new(clusterReader).parse(string(data))
	if err == nil {
		*c = cluster
	}
	return err
}

func (l Latency) marshal() ([]byte, error) {
	if len(l.Sites) == 0 { // A cluster of one node has no pair to measure.
		return json.Marshal(l.UniformMs)
	}
	sites := l.siteNames()
	rtt := l.matrix(sites, func(site string) string { return site })
	return json.Marshal(struct {
		Sites []string    `json:"sites"`
		RTT   [][]float64 `json:"rtt"`
	}{sites, rtt})
}
