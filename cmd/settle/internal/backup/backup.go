// Package backup is the file that holds all that users told a cluster.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/charset"
	"github.com/settle/settle/query"
)

// format rises when a reader of the last one would misread something.
const format = 1

// Backup holds no placement, since the cluster that it is put into has other nodes and RTTs.
type Backup struct {
	Cluster   string         `json:"cluster"`
	Taken     time.Time      `json:"taken"`
	Paused    bool           `json:"paused,omitempty"`
	Draining  []string       `json:"draining,omitempty"`
	Endpoints []api.Endpoint `json:"endpoints,omitempty"`
	Queries   []Query        `json:"queries,omitempty"`
}

// Query is a spec, with what is said about it.
type Query struct {
	Team   string      `json:"team,omitempty"`
	Paused bool        `json:"paused,omitempty"`
	Spec   query.Query `json:"spec"`
}

type file struct {
	Format  int             `json:"settle_backup"`
	SHA256  string          `json:"sha256"`
	Content json.RawMessage `json:"content"`
}

// checksum is that of the values in a JSON text, so that a program which saves it again with
// other white space, escapes or order of keys does no harm.
func checksum(text []byte) string {
	var values any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()                 // a config may hold integers that a float would round
	_ = decoder.Decode(&values)         // callers have checked the text
	canonical, _ := marshal(values, "") // they have just been decoded
	return fmt.Sprintf("%x", sha256.Sum256(canonical))
}

func marshal(v any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // operators' config stays as it came
	encoder.SetIndent("", indent)
	err := encoder.Encode(v)
	return text.Bytes(), err
}

// Encode returns the text of the file.
func (b Backup) Encode() ([]byte, error) {
	content, err := marshal(b, "")
	if err != nil {
		return nil, err
	}
	return marshal(file{format, checksum(content), content}, " ")
}

// Decode reads a whole backup, or nothing.
func Decode(data []byte) (b Backup, err error) {
	var f file
	text, _, err := charset.Decode(string(data))
	if err == nil {
		err = json.Unmarshal([]byte(text), &f)
	}
	var content bytes.Buffer
	switch {
	case err != nil:
		return b, fmt.Errorf("it is damaged, or no backup (%w); give a file that 'settle backup' wrote", err)
	case f.Format < 1:
		return b, errors.New("it is no backup; give a file that 'settle backup' wrote")
	case f.Format > format:
		return b, fmt.Errorf("it has format %d, and this settle reads %d; restore it with the version that wrote it", f.Format, format)
	case json.Compact(&content, f.Content) != nil || checksum(f.Content) != f.SHA256:
		return b, errors.New("it is damaged or was edited, since its checksum does not match; use another copy")
	}
	decoder := json.NewDecoder(&content)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&b); err != nil {
		return Backup{}, fmt.Errorf("it holds what this settle does not know (%w); restore it with the version that wrote it", err)
	}
	return b, nil
}
