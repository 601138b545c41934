package data

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// types is a set of JSON types.
type types uint8

const (
	typeNull types = 1 << iota
	typeBoolean
	typeInteger
	typeFraction
	typeString
	typeArray
	typeObject

	typeNumber = typeInteger | typeFraction
	typeScalar = typeBoolean | typeNumber | typeString
	typeAny    = typeNull | typeScalar | typeArray | typeObject
)

func (t types) has(some types) bool { return t&some != 0 }

func typesNamed(names []string) types {
	var t types
	for _, name := range names {
		switch name {
		case "null":
			t |= typeNull
		case "boolean":
			t |= typeBoolean
		case "integer":
			t |= typeInteger
		case "number":
			t |= typeNumber
		case "string":
			t |= typeString
		case "array":
			t |= typeArray
		case "object":
			t |= typeObject
		}
	}
	return t
}

func typesOf(values ...any) types {
	var t types
	for _, v := range values {
		switch v.(type) {
		case nil:
			t |= typeNull
		case bool:
			t |= typeBoolean
		case json.Number:
			t |= typeNumber
		case string:
			t |= typeString
		case []any:
			t |= typeArray
		default:
			t |= typeObject
		}
	}
	return t
}

// shape is what a schema says about types, at one place in a value and below
// it. A nil shape says nothing.
type shape struct {
	types      types
	properties map[string]*shape
	patterns   map[jsonschema.Regexp]*shape
	additional *shape
	prefix     []*shape
	items      *shape
	// choices also apply at this place: one shape, at least, of each.
	choices [][]*shape
}

func (s *shape) allowed() types {
	if s == nil {
		return typeAny
	}
	return s.types
}

// field is the shape of a map's key.
func (s *shape) field(key string) *shape {
	if s == nil {
		return nil
	}
	own, named := s.properties[key]
	for pattern, sub := range s.patterns {
		if pattern.MatchString(key) {
			own, named = both(own, sub), true
		}
	}
	if !named {
		own = s.additional
	}
	return both(own, s.chosen(typeObject, func(c *shape) *shape { return c.field(key) }))
}

// item is the shape of a list's item.
func (s *shape) item(i int) *shape {
	if s == nil {
		return nil
	}
	own := s.items
	if i < len(s.prefix) {
		own = s.prefix[i]
	}
	return both(own, s.chosen(typeArray, func(c *shape) *shape { return c.item(i) }))
}

// chosen is what the choices that allow a container say about one of its children.
func (s *shape) chosen(container types, child func(*shape) *shape) *shape {
	var all *shape
	for _, choice := range s.choices {
		var some *shape
		for _, c := range choice {
			if c.types.has(container) {
				some = either(some, child(c))
			}
		}
		all = both(all, some)
	}
	return all
}

func both(a, b *shape) *shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return &shape{types: a.types & b.types, choices: [][]*shape{{a}, {b}}}
}

// either lets the alternative that says something speak for one that is silent.
func either(a, b *shape) *shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return &shape{types: a.types | b.types, choices: [][]*shape{{a, b}}}
}

// shapes builds the shape of each part of a schema once, as parts may be recursive.
type shapes map[*jsonschema.Schema]*shape

func (m shapes) of(schema *jsonschema.Schema) *shape {
	if s, built := m[schema]; built || schema == nil {
		return s
	}
	s := &shape{types: ownTypes(schema), properties: map[string]*shape{}, patterns: map[jsonschema.Regexp]*shape{}}
	m[schema] = s
	for key, sub := range schema.Properties {
		s.properties[key] = m.of(sub)
	}
	for pattern, sub := range schema.PatternProperties {
		s.patterns[pattern] = m.of(sub)
	}
	if sub, ok := schema.AdditionalProperties.(*jsonschema.Schema); ok {
		s.additional = m.of(sub)
	}
	s.prefix, s.items = m.each(schema.PrefixItems), m.of(schema.Items2020)
	switch items := schema.Items.(type) { // The older drafts.
	case *jsonschema.Schema:
		s.items = m.of(items)
	case []*jsonschema.Schema:
		s.prefix = m.each(items)
	}
	for _, sub := range slices.Concat(schema.AllOf, []*jsonschema.Schema{schema.Ref}) {
		if sub != nil {
			s.choices = append(s.choices, []*shape{m.of(sub)})
		}
	}
	for _, choice := range [][]*jsonschema.Schema{schema.AnyOf, schema.OneOf} {
		if len(choice) > 0 {
			s.choices = append(s.choices, m.each(choice))
		}
	}
	return s
}

func (m shapes) each(schemas []*jsonschema.Schema) []*shape {
	list := make([]*shape, len(schemas))
	for i, schema := range schemas {
		list[i] = m.of(schema)
	}
	return list
}

func ownTypes(schema *jsonschema.Schema) types {
	t := typeAny
	if schema.Bool != nil && !*schema.Bool {
		return 0
	}
	if schema.Types != nil && !schema.Types.IsEmpty() {
		t = typesNamed(schema.Types.ToStrings())
	}
	if schema.Enum != nil {
		t &= typesOf(schema.Enum.Values...)
	}
	if schema.Const != nil {
		t &= typesOf(*schema.Const)
	}
	return t
}

// narrow cuts s.types down to what its choices allow. done is false for the
// shapes on the way to s, and true for those that are finished.
func (s *shape) narrow(done map[*shape]bool) error {
	if finished, seen := done[s]; finished {
		return nil
	} else if seen {
		return errors.New("a part of it is defined as itself")
	}
	done[s] = false
	for _, choice := range s.choices {
		var some types
		for _, c := range choice {
			if err := c.narrow(done); err != nil {
				return err
			}
			some |= c.types
		}
		s.types &= some
	}
	done[s] = true
	return nil
}
