package server

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sidereal-scheduler/sidereal/client"
)

// document is the OpenAPI document. It has no user text, and its unexported field keeps masking from changing it.
type document struct{ encode func() ([]byte, error) }

// newDocument describes a second copy of the routes. huma would enforce an enum in the schemas that it serves, and the
// config parser has better errors for those values.
func (s *Server) newDocument() document {
	return document{sync.OnceValues(func() ([]byte, error) {
		api := humago.New(http.NewServeMux(), s.humaConfig())
		s.addRoutes(api)
		annotate(api.OpenAPI())
		return json.Marshal(api.OpenAPI())
	})}
}

func (d document) get(context.Context) (document, error) { return d, nil }

func (d document) MarshalJSON() ([]byte, error) { return d.encode() }

func (document) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeObject} }

// annotate adds the enums and the examples.
func annotate(api *huma.OpenAPI) {
	registry := api.Components.Schemas
	for name, schema := range registry.Map() {
		if t := registry.TypeFromRef("#/components/schemas/" + name); t.Kind() == reflect.Struct {
			annotateFields(schema, t)
		}
	}
	for path, item := range api.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Delete} {
			if op != nil {
				annotateOperation(op, op.Method+" "+strings.TrimPrefix(path, client.Prefix))
			}
		}
	}
}

func annotateFields(schema *huma.Schema, t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil || property.Type != huma.TypeString {
			continue
		}
		values, known := enumsByType[field.Type]
		if !known && field.Type == reflect.TypeFor[string]() {
			values = enumsByField[name]
		}
		if property.Enum == nil {
			for value := range strings.FieldsSeq(values) {
				property.Enum = append(property.Enum, value)
			}
		}
		if example := exampleOf(name, property); example != "" {
			property.Examples = []any{example}
		}
	}
}

// exampleOf returns an example of a field or a parameter, or "".
func exampleOf(name string, schema *huma.Schema) string {
	switch {
	case schema.Type != huma.TypeString || schema.Enum != nil:
		return ""
	case schema.Format == "date-time":
		return exampleTime
	}
	return fieldExamples[name]
}

func annotateOperation(op *huma.Operation, route string) {
	for _, param := range op.Parameters {
		if example := exampleOf(param.Name, param.Schema); example != "" {
			param.Example = example
		}
	}
	examples, found := routeExamples[route]
	if !found {
		return
	}
	const contentType = "application/json"
	if examples.request != "" {
		op.RequestBody.Content[contentType].Example = json.RawMessage(examples.request)
	}
	if examples.reply != "" {
		op.Responses["200"].Content[contentType].Example = json.RawMessage(examples.reply)
	}
}
