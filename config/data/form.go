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

// Form is a JSON Schema for YAML as it is typed. It keeps to draft 7, which every editor reads.
type Form struct {
	// Never makes it the schema false, which nothing fits.
	Never bool `json:"-"`

	Draft       string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	// Enum holds JSON values.
	Enum    []any       `json:"enum,omitempty"`
	Pattern string      `json:"pattern,omitempty"`
	Minimum json.Number `json:"minimum,omitempty"`
	Maximum json.Number `json:"maximum,omitempty"`

	Items    *Form `json:"items,omitempty"`
	MinItems int   `json:"minItems,omitempty"`

	Required   []string         `json:"required,omitempty"`
	Properties map[string]*Form `json:"properties,omitempty"`
	Patterns   map[string]*Form `json:"patternProperties,omitempty"`
	Additional *Form            `json:"additionalProperties,omitempty"`
	// Beside gives what a map must fit if it has a key.
	Beside map[string]*Form `json:"dependencies,omitempty"`

	AnyOf []*Form `json:"anyOf,omitempty"`
	AllOf []*Form `json:"allOf,omitempty"`
	If    *Form   `json:"if,omitempty"`
	Then  *Form   `json:"then,omitempty"`
	Else  *Form   `json:"else,omitempty"`

	Definitions Definitions `json:"definitions,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (f *Form) MarshalJSON() ([]byte, error) {
	if f.Never {
		return []byte("false"), nil
	}
	type fields Form
	return json.Marshal((*fields)(f))
}

// Definitions are the named parts of a Form.
type Definitions map[string]*Form

// Ref refers to the part with that name, which needs no escaping in a URL.
func (Definitions) Ref(name string) *Form { return &Form{Ref: "#/definitions/" + name} }

// What an editor takes for text, and Sidereal for a reference, a number or a boolean.
const (
	referenceText = `\$\{`
	numberText    = `^[-+]?[\d.][\w.+-]*$`
	booleanText   = `^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|[Oo][Ff][Ff])$`
)

// Form defines what may be typed for this data, under names that start with
// prefix, and refers to it. It refuses nothing that Check accepts, so it leaves
// out the rules that need a value's final type or the whole of a merged map.
func (s *Schema) Form(defs Definitions, prefix string) *Form {
	if s.compiled == nil {
		return &Form{}
	}
	l := loosener{defs, prefix, map[formPart]string{}}
	return l.refer(formPart{s.compiled, false})
}

// Required lists keys that the data must have in the end.
func (s *Schema) Required() []string {
	if s.compiled == nil {
		return nil
	}
	return s.compiled.Required
}

// formPart is a part of a schema. It is whole within a list, where nothing is merged.
type formPart struct {
	*jsonschema.Schema
	whole bool
}

type loosener struct {
	defs   Definitions
	prefix string
	names  map[formPart]string
}

func (l *loosener) refer(part formPart) *Form {
	name, known := l.names[part]
	if !known {
		name = fmt.Sprintf("%s-%d", l.prefix, len(l.names))
		l.names[part] = name // First, as the part may hold itself.
		l.defs[name] = l.form(part)
	}
	return l.defs.Ref(name)
}

func (l *loosener) form(s formPart) *Form {
	allowed := ownTypes(s.Schema)
	if allowed == 0 {
		return &Form{Never: true}
	}
	f := scalarForm(s.Schema, allowed)
	l.addKeys(f, s)
	if s.MinItems != nil {
		f.MinItems = *s.MinItems
	}
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		f.Items = l.form(formPart{items, true})
	} else if s.Items2020 != nil && len(s.PrefixItems) == 0 {
		f.Items = l.form(formPart{s.Items2020, true})
	}
	if s.Ref != nil {
		f.AllOf = append(f.AllOf, l.refer(formPart{s.Ref, s.whole}))
	}
	f.AllOf = append(f.AllOf, l.each(s.AllOf, s.whole)...)
	for _, choice := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if len(choice) > 0 {
			f.AllOf = append(f.AllOf, &Form{AnyOf: l.each(choice, s.whole)})
		}
	}
	return f
}

func (l *loosener) each(schemas []*jsonschema.Schema, whole bool) (forms []*Form) {
	for _, schema := range schemas {
		forms = append(forms, l.form(formPart{schema, whole}))
	}
	return forms
}

func (l *loosener) addKeys(f *Form, s formPart) {
	if s.whole {
		f.Required = s.Required
	}
	f.Properties, f.Patterns = map[string]*Form{}, map[string]*Form{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) { // In order, so that the names of parts never change.
		f.Properties[key] = l.form(formPart{s.Properties[key], s.whole})
	}
	byText := func(a, b jsonschema.Regexp) int { return strings.Compare(a.String(), b.String()) }
	for _, pattern := range slices.SortedFunc(maps.Keys(s.PatternProperties), byText) {
		f.Patterns[pattern.String()] = l.form(formPart{s.PatternProperties[pattern], s.whole})
	}
	switch additional := s.AdditionalProperties.(type) {
	case bool:
		f.Additional = &Form{Never: !additional}
	case *jsonschema.Schema:
		f.Additional = l.form(formPart{additional, s.whole})
	}
}

// scalarForm undoes convert: it allows each spelling that would be given an allowed type.
func scalarForm(s *jsonschema.Schema, allowed types) *Form {
	f, seen, texts := &Form{Description: s.Description}, allowed, []string{referenceText}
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
		f.Pattern, f.Minimum, f.Maximum = spelt, bound(s.Minimum), bound(s.Maximum)
	}
	if seen != typeAny {
		f.Type = seen.names()
	}
	if s.Enum != nil && !allowed.has(typeArray|typeObject) {
		f.AnyOf = []*Form{{Enum: unquotedToo(s.Enum.Values)}, {Type: []string{"string"}, Pattern: spelt}}
	}
	return f
}

func bound(n *big.Rat) json.Number {
	if n == nil {
		return ""
	}
	return json.Number(figure(n))
}

// unquotedToo adds what an editor makes of a text such as 1.2 or true.
func unquotedToo(values []any) []any {
	all := slices.Clone(values)
	for _, v := range values {
		if text, ok := v.(string); ok {
			if other := typed(text, typeBoolean|typeNumber); !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

func (t types) names() (names []string) {
	for _, name := range []string{"string", "number", "integer", "boolean", "array", "object", "null"} {
		if some := typesNamed([]string{name}); t&some == some {
			names, t = append(names, name), t&^some
		}
	}
	return names
}
