package sdk

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/invopop/jsonschema"
)

// Schema is implemented by a field's type that describes itself, usually
// because it has its own UnmarshalJSON.
type Schema interface {
	// Schema returns a JSON Schema, as a JSON object. It is called on a zero value.
	Schema() string
}

// dataType describes a job's struct.
type dataType struct {
	schema string
	keys   []string // The data keys that have a field.
	rest   []int    // The index of its Rest field, if it has one.

	defaults defaults
}

// SchemaOf returns the JSON Schema that [Serve] gives for job, a pointer to a struct.
func SchemaOf(job Job) (string, error) {
	s, err := dataTypeOf(job)
	if err != nil {
		return "", err
	}
	return s.schema, nil
}

func dataTypeOf(job Job) (s *dataType, err error) {
	t := reflect.TypeOf(job)
	if t == nil || t.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("%v is not a pointer to a struct", t)
	}
	t = t.Elem()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	s = new(dataType)
	for field := range t.Fields() {
		if field.Type != reflect.TypeFor[Rest]() {
			continue
		}
		if !field.IsExported() || field.Tag.Get("json") != "-" {
			return nil, fmt.Errorf("the field %s is an sdk.Rest, so it must be exported and tagged json:\"-\"", field.Name)
		}
		s.rest = field.Index
	}
	defer func() {
		if value := recover(); value != nil { // The reflector panics on a type that it does not support.
			s = nil
			err = fmt.Errorf("%v; unexport a field that is not data, or tag it json:\"-\"", value)
		}
	}()
	reflector := jsonschema.Reflector{
		Anonymous:                  true,
		RequiredFromJSONSchemaTags: true,
		DoNotReference:             !isRecursive(t, nil),
		Mapper:                     customSchema,
	}
	schema := reflector.ReflectFromType(t)
	s.defaults.fields = map[reflect.Type][]dataField{}
	if err := s.defaults.collect(t); err != nil {
		return nil, err
	}
	object := schema
	if schema.Ref != "" {
		object = schema.Definitions[t.Name()]
	}
	if s.rest != nil {
		object.AdditionalProperties = nil
		s.keys = slices.Collect(object.Properties.KeysFromOldest())
	}
	text, err := json.Marshal(schema)
	s.schema = string(text)
	return s, err
}

// customSchema describes the types that decode themselves, and is nil for the rest.
func customSchema(t reflect.Type) *jsonschema.Schema {
	switch value := reflect.New(t).Interface().(type) {
	case Schema:
		schema := new(jsonschema.Schema)
		if err := json.Unmarshal([]byte(value.Schema()), &schema.Extras); err != nil {
			panic(fmt.Sprintf("the Schema method of %v does not return a JSON object", t))
		}
		return schema
	case *time.Time, interface{ JSONSchema() *jsonschema.Schema }:
		return nil // The reflector knows these.
	case json.Unmarshaler:
		return new(jsonschema.Schema) // It may accept any value.
	case encoding.TextUnmarshaler:
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

// isRecursive reports whether t contains a recursive type. The schema of such a
// type needs references.
func isRecursive(t reflect.Type, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return true
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return isRecursive(t.Elem(), outer)
	case reflect.Struct:
		for field := range t.Fields() {
			isData := (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
			if isData && isRecursive(field.Type, outer) {
				return true
			}
		}
	}
	return false
}
