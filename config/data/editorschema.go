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

// EditorSchema is a JSON Schema that editors use to validate YAML. It uses draft 7, which every editor supports.
type EditorSchema struct {
	// RejectAll makes it the schema "false", which no value matches.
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
	// Dependencies has, for a key, the schema that the map must match if that key is present.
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

// Definitions are the named parts of an EditorSchema.
type Definitions map[string]*EditorSchema

// Ref returns a reference to the named part. The name must not need escaping in a URL.
func (Definitions) Ref(name string) *EditorSchema { return &EditorSchema{Ref: "#/definitions/" + name} }

// Patterns for values that an editor reads as strings, and Sidereal reads as a reference, a number or a boolean.
const (
	referenceText = `\$\{`
	numberText    = `^[-+]?[\d.][\w.+-]*$`
	booleanText   = `^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|[Oo][Ff][Ff])$`
)

// EditorSchema adds a schema for this data to defs, under names that start with prefix, and
// returns a reference to it. It accepts everything that Check accepts. So it omits the rules that
// depend on a value's final type, or on a map after merging.
func (s *Schema) EditorSchema(defs Definitions, prefix string) *EditorSchema {
	if s.compiled == nil {
		return &EditorSchema{}
	}
	b := editorSchemaBuilder{defs, prefix, map[schemaPart]string{}}
	return b.reference(schemaPart{s.compiled, false})
}

// Required lists the keys that the merged data must have.
func (s *Schema) Required() []string {
	if s.compiled == nil {
		return nil
	}
	return s.compiled.Required
}

// schemaPart is a part of a plugin's schema. complete is true inside a list, where maps are not
// merged, so required keys can be checked.
type schemaPart struct {
	*jsonschema.Schema
	complete bool
}

type editorSchemaBuilder struct {
	defs   Definitions
	prefix string
	names  map[schemaPart]string
}

func (b *editorSchemaBuilder) reference(part schemaPart) *EditorSchema {
	name, known := b.names[part]
	if !known {
		name = fmt.Sprintf("%s-%d", b.prefix, len(b.names))
		b.names[part] = name // Set the name first, because the part may refer to itself.
		b.defs[name] = b.build(part)
	}
	return b.defs.Ref(name)
}

func (b *editorSchemaBuilder) build(s schemaPart) *EditorSchema {
	allowed := ownTypes(s.Schema)
	if allowed == 0 {
		return &EditorSchema{RejectAll: true}
	}
	f := scalarSchema(s.Schema, allowed)
	b.addKeys(f, s)
	if s.MinItems != nil {
		f.MinItems = *s.MinItems
	}
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		f.Items = b.build(schemaPart{items, true})
	} else if s.Items2020 != nil && len(s.PrefixItems) == 0 {
		f.Items = b.build(schemaPart{s.Items2020, true})
	}
	if s.Ref != nil {
		f.AllOf = append(f.AllOf, b.reference(schemaPart{s.Ref, s.complete}))
	}
	f.AllOf = append(f.AllOf, b.buildAll(s.AllOf, s.complete)...)
	for _, choice := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if len(choice) > 0 {
			f.AllOf = append(f.AllOf, &EditorSchema{AnyOf: b.buildAll(choice, s.complete)})
		}
	}
	return f
}

func (b *editorSchemaBuilder) buildAll(schemas []*jsonschema.Schema, complete bool) (built []*EditorSchema) {
	for _, schema := range schemas {
		built = append(built, b.build(schemaPart{schema, complete}))
	}
	return built
}

func (b *editorSchemaBuilder) addKeys(f *EditorSchema, s schemaPart) {
	if s.complete {
		f.Required = s.Required
	}
	f.Properties = map[string]*EditorSchema{}
	f.Patterns = map[string]*EditorSchema{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) { // Sorted, so that the names of parts are stable.
		f.Properties[key] = b.build(schemaPart{s.Properties[key], s.complete})
	}
	byText := func(x, y jsonschema.Regexp) int { return strings.Compare(x.String(), y.String()) }
	for _, pattern := range slices.SortedFunc(maps.Keys(s.PatternProperties), byText) {
		f.Patterns[pattern.String()] = b.build(schemaPart{s.PatternProperties[pattern], s.complete})
	}
	switch additional := s.AdditionalProperties.(type) {
	case bool:
		f.Additional = &EditorSchema{RejectAll: !additional}
	case *jsonschema.Schema:
		f.Additional = b.build(schemaPart{additional, s.complete})
	}
}

// scalarSchema accepts every spelling that convert would turn into an allowed type.
func scalarSchema(s *jsonschema.Schema, allowed typeSet) *EditorSchema {
	f := &EditorSchema{Description: s.Description}
	editorTypes := allowed
	texts := []string{referenceText}
	if allowed.has(typeArray | typeObject) {
		editorTypes |= typeNull
	}
	if allowed.has(typeString) {
		editorTypes |= typeScalar | typeNull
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
	spellings := strings.Join(texts, "|")
	if allowed.has(typeScalar) && !allowed.has(typeString) {
		editorTypes |= typeString
		f.Pattern = spellings
		f.Minimum = jsonNumber(s.Minimum)
		f.Maximum = jsonNumber(s.Maximum)
	}
	if editorTypes != typeAny {
		f.Type = editorTypes.names()
	}
	if s.Enum != nil && !allowed.has(typeArray|typeObject) {
		f.AnyOf = []*EditorSchema{{Enum: withUnquotedValues(s.Enum.Values)}, {Type: []string{"string"}, Pattern: spellings}}
	}
	return f
}

func jsonNumber(n *big.Rat) json.Number {
	if n == nil {
		return ""
	}
	return json.Number(formatNumber(n))
}

// withUnquotedValues adds the number or boolean that an editor sees in unquoted text such as 1.2 or true.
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
		if some := typesByName[name]; t&some == some {
			names = append(names, name)
			t &^= some
		}
	}
	return names
}
