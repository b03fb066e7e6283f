// Package fields lets a test visit every field of a struct, so that a copy, an encoding
// or a comparison that misses a new field fails it.
package fields

import (
	"iter"
	"reflect"
)

// Each yields the name of each exported field of T, those of embedded structs included,
// with a T in which only that field is set.
func Each[T any]() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
			if field.Anonymous || !field.IsExported() {
				continue
			}
			var value T
			if fill(reflect.ValueOf(&value).Elem().FieldByIndex(field.Index)); !yield(field.Name, value) {
				return
			}
		}
	}
}

// fill makes v other than zero. Numbers become 1, which passes for a count, an amount
// and a fraction. It panics on a kind that it does not know.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("x")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.Append(v, filled(v.Type().Elem())))
	case reflect.Array:
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(filled(v.Type().Key()), filled(v.Type().Elem()))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value)
			}
		}
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func filled(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	fill(v)
	return v
}
