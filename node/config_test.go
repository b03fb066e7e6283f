package node

import (
	"reflect"
	"testing"

	"github.com/settle/settle/internal/fields"
	"github.com/settle/settle/query"
)

func TestConfigSetsEveryFieldOfANode(t *testing.T) {
	for name, want := range fields.Each[query.Node]() {
		if name == "Load" || name == "Endpoint" { // the host measures the one, and no agent is the other
			continue
		}
		var cfg Config
		setting := reflect.ValueOf(&cfg).Elem().FieldByName(name)
		if !setting.IsValid() {
			t.Fatalf("Config has no field %s", name)
		}
		setting.Set(reflect.ValueOf(want).FieldByName(name))
		if got := reflect.ValueOf(cfg.node()).FieldByName(name); !reflect.DeepEqual(got.Interface(), setting.Interface()) {
			t.Errorf("%s is %v, want %v", name, got, setting)
		}
	}
}

func TestEveryTuningSettingIsKeptOrDefaults(t *testing.T) {
	for name, set := range fields.Each[Tuning]() {
		want := DefaultTuning()
		reflect.ValueOf(&want).Elem().FieldByName(name).Set(reflect.ValueOf(set).FieldByName(name))
		if got := set.orDefaults(); got != want {
			t.Errorf("with %s set: got %+v, want %+v", name, got, want)
		}
	}
}
