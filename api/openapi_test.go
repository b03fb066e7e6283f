package api_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// The handlers are held to the description in package node. This test covers the
// fields that no answer there happens to carry.
func TestOpenAPIDescribesEveryField(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	if err != nil {
		t.Fatal(err)
	}
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]any{
		"Assignments": api.Assignments{}, "Confirmation": api.Confirmation{}, "Drain": api.Drain{},
		"DryRun": api.DryRun{}, "Error": api.Error{}, "Explanation": query.Explanation{},
		"History": api.History{}, "Load": api.Load{}, "Nodes": api.Nodes{}, "Profile": api.Profile{},
		"Queries": api.Queries{}, "Status": api.Status{}, "Written": api.Written{},
		"Engine": api.Engine{}, "QueryAssignments": api.QueryAssignments{}, "QueryConfirmation": api.QueryConfirmation{},
		"QueryProfile": api.QueryProfile{}, "Endpoints": api.Endpoints{}, "Rebalance": api.Rebalance{},
	} {
		compareType(t, name, reflect.TypeOf(value), doc.Components.Schemas[name].Value)
	}
}

func compareType(t *testing.T, path string, typ reflect.Type, schema *openapi3.Schema) {
	if typ == reflect.TypeFor[json.RawMessage]() {
		return
	}
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	want := jsonType(typ)
	for _, choice := range schema.OneOf {
		if choice.Value.Type.Is(want) {
			schema = choice.Value
		}
	}
	switch {
	case !schema.Type.Is(want) && len(schema.AllOf) == 0:
		t.Errorf("%s: the description has %v, and Go has %s", path, schema.Type, want)
	case want == "array":
		compareType(t, path+"[]", typ.Elem(), schema.Items.Value)
	case typ.Kind() == reflect.Map:
		compareType(t, path+".*", typ.Elem(), schema.AdditionalProperties.Schema.Value)
	case want == "object":
		compareFields(t, path, typ, schema)
	}
}

func compareFields(t *testing.T, path string, typ reflect.Type, schema *openapi3.Schema) {
	properties, required := openapi3.Schemas{}, []string{}
	for _, part := range append(openapi3.SchemaRefs{{Value: schema}}, schema.AllOf...) {
		maps.Copy(properties, part.Value.Properties)
		required = append(required, part.Value.Required...)
	}
	for _, field := range reflect.VisibleFields(typ) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		property, described := properties[name]
		if !described {
			t.Errorf("%s.%s is missing from the description", path, name)
			continue
		}
		delete(properties, name)
		if always := !strings.Contains(options, "omit"); always != slices.Contains(required, name) {
			t.Errorf("%s.%s: always sent is %t, but required is %t", path, name, always, !always)
		}
		compareType(t, path+"."+name, field.Type, property.Value)
	}
	for name := range properties {
		t.Errorf("%s.%s is described, but %s lacks it", path, name, typ)
	}
}

func jsonType(typ reflect.Type) string {
	if typ == reflect.TypeFor[time.Time]() {
		return "string"
	}
	return map[reflect.Kind]string{
		reflect.Bool: "boolean", reflect.String: "string", reflect.Float64: "number",
		reflect.Int: "integer", reflect.Int64: "integer", reflect.Uint64: "integer",
		reflect.Slice: "array", reflect.Array: "array", reflect.Map: "object", reflect.Struct: "object",
	}[typ.Kind()]
}
