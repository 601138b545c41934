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

// shape is what is known of a job's struct.
type shape struct {
	schema string
	keys   []string // Those that its fields take.
	rest   []int    // The index of its Rest field, if it has one.

	defaults defaults
}

// SchemaOf returns the JSON Schema that [Serve] gives for job, a pointer to a struct.
func SchemaOf(job Job) (string, error) {
	s, err := shapeOf(job)
	if err != nil {
		return "", err
	}
	return s.schema, nil
}

func shapeOf(job Job) (s *shape, err error) {
	t := reflect.TypeOf(job)
	if t == nil || t.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("%v is not a pointer to a struct", t)
	}
	t = t.Elem()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	s = new(shape)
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
		if value := recover(); value != nil { // That is how the reflector refuses a type.
			s, err = nil, fmt.Errorf("%v; unexport a field that is not data, or tag it json:\"-\"", value)
		}
	}()
	reflector := jsonschema.Reflector{
		Anonymous:                  true,
		RequiredFromJSONSchemaTags: true,
		DoNotReference:             !isRecursive(t, nil),
		Mapper:                     ownSchema,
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

// ownSchema describes the types that decode themselves, and is nil for the rest.
func ownSchema(t reflect.Type) *jsonschema.Schema {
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
		return new(jsonschema.Schema) // It may take anything.
	case encoding.TextUnmarshaler:
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

// isRecursive reports whether t holds a type that holds itself, which only a
// schema with references can describe.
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
