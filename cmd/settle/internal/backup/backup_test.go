package backup

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func sample(t *testing.T) (Backup, []byte) {
	b := Backup{
		Cluster: "settle", Taken: time.Unix(1e9, 0).UTC(), Paused: true, Draining: []string{"a"},
		Endpoints: []api.Endpoint{{Name: "kafka", Address: "kafka.example:9092"}},
		Queries: []Query{{Team: "roads", Spec: query.Query{Name: "q", Operators: []query.Operator{
			{Name: "w", Config: []byte("{\"epl\":\"a <\u00a0b  & c\"}")},
		}}}},
	}
	data, err := b.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return b, data
}

func TestABackupSurvivesWindows(t *testing.T) {
	want, data := sample(t)
	for _, text := range []string{string(data), "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")} {
		if got, err := Decode([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestABackupSurvivesOtherEscapesAndOrderOfKeys(t *testing.T) {
	want, data := sample(t)
	var values any
	if err := json.Unmarshal(data, &values); err != nil {
		t.Fatal(err)
	}
	resaved, _ := json.Marshal(values)
	want.Queries[0].Spec.Operators[0].Config = []byte("{\"epl\":\"a \\u003c\u00a0b  \\u0026 c\"}")
	if got, err := Decode(resaved); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoDamageIsMisread(t *testing.T) {
	want, data := sample(t)
	for i := range len(data) - 1 { // the last byte is a line end
		if _, err := Decode(data[:i]); err == nil {
			t.Fatalf("the first %d of %d bytes pass for a backup", i, len(data))
		}
		for bit := range 8 {
			damaged := bytes.Clone(data)
			damaged[i] ^= 1 << bit
			if got, err := Decode(damaged); err == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("read %+v from:\n%s", got, damaged)
			}
		}
	}
}

func TestANewerBackupIsRefused(t *testing.T) {
	const content = `{"quotas":1}`
	for _, f := range []file{{format + 1, checksum([]byte("{}")), []byte("{}")}, {format, checksum([]byte(content)), []byte(content)}} {
		data, _ := marshal(f, "")
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), "the version that wrote it") {
			t.Errorf("%s: got %v", data, err)
		}
	}
}
