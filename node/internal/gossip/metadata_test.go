package gossip

import (
	"reflect"
	"testing"

	"github.com/settle/settle/internal/fields"
)

func TestEveryFieldOfMetadataTravels(t *testing.T) {
	for name, sent := range fields.Each[Metadata]() {
		got, err := decodeMetadata(sent.encode())
		got.lineage = nil
		if staysBehind := name == "Name" || name == "Endpoint"; err != nil || reflect.DeepEqual(got, sent) == staysBehind {
			t.Errorf("%s: sent %+v, got %+v, %v", name, sent, got, err)
		}
	}
}
