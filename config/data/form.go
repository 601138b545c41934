package data

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// EditorSchema is a JSON Schema for YAML as it is typed. It keeps to draft 7, which every editor reads.
type EditorSchema struct {
	// RejectAll makes it the schema false, which nothing fits.
	RejectAll bool `json:"-"`

	Draft       string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	// Enum holds JSON values.
	Enum    []any       `json:"enum,omitempty"`
	Pattern string      `json:"pattern,omitempty"`
	Minimum json.Number `json:"minimum,omitempty"`
	Maximum json.Number `json:"maximum,omitempty"`

	Items    *EditorSchema `json:"items,omitempty"`
	MinItems int           `json:"minItems,omitempty"`

	Required   []string                 `json:"required,omitempty"`
	Properties map[string]*EditorSchema `json:"properties,omitempty"`
	Patterns   map[string]*EditorSchema `json:"patternProperties,omitempty"`
	Additional *EditorSchema            `json:"additionalProperties,omitempty"`
	// Dependencies gives what a map must fit if it has a key.
	Dependencies map[string]*EditorSchema `json:"dependencies,omitempty"`

	AnyOf []*EditorSchema `json:"anyOf,omitempty"`
	AllOf []*EditorSchema `json:"allOf,omitempty"`
	If    *EditorSchema   `json:"if,omitempty"`
	Then  *EditorSchema   `json:"then,omitempty"`
	Else  *EditorSchema   `json:"else,omitempty"`

	Definitions Definitions `json:"definitions,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (f *EditorSchema) MarshalJSON() ([]byte, error) {
	if f.RejectAll {
		return []byte("false"), nil
	}
	type fields EditorSchema
	return json.Marshal((*fields)(f))
}

// Definitions are the named parts of a Form.
type Definitions map[string]*EditorSchema

// Ref refers to the part with that name, which needs no escaping in a URL.
func (Definitions) Ref(name string) *EditorSchema { return &EditorSchema{Ref: "#/definitions/" + name} }

// What an editor takes for text, and Sidereal for a reference, a number or a boolean.
const (
	referenceText = `\$\{`
	numberText    = `^[-+]?[\d.][\w.+-]*$`
	booleanText   = `^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|[Oo][Ff][Ff])$`
)

// EditorSchema defines what may be typed for this data, under names that start with
// prefix, and refers to it. It refuses nothing that Check accepts, so it leaves
// out the rules that need a value's final type or the whole of a merged map.
func (s *Schema) EditorSchema(defs Definitions, prefix string) *EditorSchema {
	if s.compiled == nil {
		return &EditorSchema{}
	}
	l := editorSchemaBuilder{defs, prefix, map[schemaPart]string{}}
	return l.reference(schemaPart{s.compiled, false})
}

// Required lists keys that the data must have in the end.
func (s *Schema) Required() []string {
	if s.compiled == nil {
		return nil
	}
	return s.compiled.Required
}

// schemaPart is a part of a schema. It is whole within a list, where nothing is merged.
type schemaPart struct {
	*jsonschema.Schema
	complete bool
}

type editorSchemaBuilder struct {
	defs   Definitions
	prefix string
	names  map[schemaPart]string
}

func (l *editorSchemaBuilder) reference(part schemaPart) *EditorSchema {
	name, known := l.names[part]
	if !known {
		name = fmt.Sprintf("%s-%d", l.prefix, len(l.names))
		l.names[part] = name // First, as the part may hold itself.
		l.defs[name] = l.build(part)
	}
	return l.defs.Ref(name)
}

func (l *editorSchemaBuilder) build(s schemaPart) *EditorSchema {
	allowed := ownTypes(s.Schema)
	if allowed == 0 {
		return &EditorSchema{RejectAll: true}
	}
	f := scalarSchema(s.Schema, allowed)
	l.addKeys(f, s)
	if s.MinItems != nil {
		f.MinItems = *s.MinItems
	}
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		f.Items = l.build(schemaPart{items, true})
	} else if s.Items2020 != nil && len(s.PrefixItems) == 0 {
		f.Items = l.build(schemaPart{s.Items2020, true})
	}
	if s.Ref != nil {
		f.AllOf = append(f.AllOf, l.reference(schemaPart{s.Ref, s.complete}))
	}
	f.AllOf = append(f.AllOf, l.buildAll(s.AllOf, s.complete)...)
	for _, choice := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if len(choice) > 0 {
			f.AllOf = append(f.AllOf, &EditorSchema{AnyOf: l.buildAll(choice, s.complete)})
		}
	}
	return f
}

func (l *editorSchemaBuilder) buildAll(schemas []*jsonschema.Schema, whole bool) (forms []*EditorSchema) {
	for _, schema := range schemas {
		forms = append(forms, l.build(schemaPart{schema, whole}))
	}
	return forms
}

func (l *editorSchemaBuilder) addKeys(f *EditorSchema, s schemaPart) {
	if s.complete {
		f.Required = s.Required
	}
	f.Properties, f.Patterns = map[string]*EditorSchema{}, map[string]*EditorSchema{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) { // In order, so that the names of parts never change.
		f.Properties[key] = l.build(schemaPart{s.Properties[key], s.complete})
	}
	byText := func(a, b jsonschema.Regexp) int { return strings.Compare(a.String(), b.String()) }
	for _, pattern := range slices.SortedFunc(maps.Keys(s.PatternProperties), byText) {
		f.Patterns[pattern.String()] = l.build(schemaPart{s.PatternProperties[pattern], s.complete})
	}
	switch additional := s.AdditionalProperties.(type) {
	case bool:
		f.Additional = &EditorSchema{RejectAll: !additional}
	case *jsonschema.Schema:
		f.Additional = l.build(schemaPart{additional, s.complete})
	}
}

// scalarSchema undoes convert: it allows each spelling that would be given an allowed type.
func scalarSchema(s *jsonschema.Schema, allowed typeSet) *EditorSchema {
	f, seen, texts := &EditorSchema{Description: s.Description}, allowed, []string{referenceText}
	if allowed.has(typeArray | typeObject) {
		seen |= typeNull
	}
	if allowed.has(typeString) {
		seen |= typeScalar | typeNull
		if s.Pattern != nil {
			f.Pattern = referenceText + "|" + s.Pattern.String()
		}
	}
	if allowed.has(typeNumber) {
		texts = append(texts, numberText)
	}
	if allowed.has(typeBoolean) {
		texts = append(texts, booleanText)
	}
	spelt := strings.Join(texts, "|")
	if allowed.has(typeScalar) && !allowed.has(typeString) {
		seen |= typeString
		f.Pattern, f.Minimum, f.Maximum = spelt, jsonNumber(s.Minimum), jsonNumber(s.Maximum)
	}
	if seen != typeAny {
		f.Type = seen.names()
	}
	if s.Enum != nil && !allowed.has(typeArray|typeObject) {
		f.AnyOf = []*EditorSchema{{Enum: withUnquotedValues(s.Enum.Values)}, {Type: []string{"string"}, Pattern: spelt}}
	}
	return f
}

func jsonNumber(n *big.Rat) json.Number {
	if n == nil {
		return ""
	}
	return json.Number(formatNumber(n))
}

// withUnquotedValues adds what an editor makes of a text such as 1.2 or true.
func withUnquotedValues(values []any) []any {
	all := slices.Clone(values)
	for _, v := range values {
		if text, ok := v.(string); ok {
			if other := coerce(text, typeBoolean|typeNumber); !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

func (t typeSet) names() (names []string) {
	for _, name := range []string{"string", "number", "integer", "boolean", "array", "object", "null"} {
		if some := typesNamed([]string{name}); t&some == some {
			names, t = append(names, name), t&^some
		}
	}
	return names
}
