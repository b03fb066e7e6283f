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
		if fromMember := name == "Name" || name == "Site"; err != nil || reflect.DeepEqual(got, sent) == fromMember {
			t.Errorf("%s: sent %+v, got %+v, %v", name, sent, got, err)
		}
	}
}
