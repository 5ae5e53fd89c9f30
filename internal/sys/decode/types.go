package decode

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// keysOf lists the dotted keys of a struct under a tag.
func keysOf(t reflect.Type, tag, prefix string) []string {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || isText(t) {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		name := keyOf(field, tag)
		if name != "" && name != "-" {
			keys = append(keys, prefix+name)
			keys = append(keys, keysOf(field.Type, tag, prefix+name+".")...)
		}
	}
	return keys
}

// typeAt returns the type of a TOML key, or nil.
func typeAt(t reflect.Type, key string) reflect.Type {
	for _, part := range slices.DeleteFunc(strings.Split(key, "."), isIndex) {
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		if t.Kind() != reflect.Struct {
			return nil
		}
		fields := reflect.VisibleFields(t)
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return keyOf(f, "toml") == part })
		if i < 0 {
			return nil
		}
		t = fields[i].Type
	}
	return t
}

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// Described is a type that says how its values are written, for the error about a value of another type.
type Described interface{ Description() string }

// kindOf names a type as a user would.
func kindOf(t reflect.Type) string {
	if described, ok := reflect.New(t).Interface().(Described); ok {
		return described.Description()
	}
	switch kind := t.Kind(); {
	case kind == reflect.String || isText(t):
		return "text in quotes"
	case kind == reflect.Pointer:
		return kindOf(t.Elem())
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return "an array of tables, each headed with [[double brackets]]"
	case kind == reflect.Slice:
		return `an array, as in ["a", "b"]`
	case kind == reflect.Struct || kind == reflect.Map:
		return "a table of keys and values"
	case kind == reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// keyOf returns the key that a tag, "toml" or "json", gives to a struct's field.
func keyOf(field reflect.StructField, tag string) string {
	key, _, _ := strings.Cut(field.Tag.Get(tag), ",")
	return key
}
