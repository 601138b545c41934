package server

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
)

// registerInputTypes describes the JSON of the input types, which differs from their Go types.
func registerInputTypes(registry huma.Registry) {
	registry.RegisterTypeAlias(reflect.TypeFor[client.Inputs](), reflect.TypeFor[map[string]any]())
	registry.RegisterTypeAlias(reflect.TypeFor[client.InputDeclarations](), reflect.TypeFor[inputDeclarations]())
}

// inputDeclarations has the schema of a client.InputDeclarations.
type inputDeclarations []string

// Schema implements huma.SchemaProvider.
func (inputDeclarations) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeArray, Nullable: true, Items: &huma.Schema{Type: huma.TypeString}, Description: "The names of text inputs."},
		{Type: huma.TypeObject, AdditionalProperties: true, Description: "A JSON Schema for each input. It may have required: true."},
	}}
}
