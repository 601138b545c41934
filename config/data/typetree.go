package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// typeSet is a set of JSON types.
type typeSet uint8

const (
	typeNull typeSet = 1 << iota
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

func (t typeSet) has(some typeSet) bool { return t&some != 0 }

var typesByName = map[string]typeSet{
	"null": typeNull, "boolean": typeBoolean, "integer": typeInteger, "number": typeNumber,
	"string": typeString, "array": typeArray, "object": typeObject,
}

func typesNamed(names []string) typeSet {
	var t typeSet
	for _, name := range names {
		t |= typesByName[name]
	}
	return t
}

func typesOf(values ...any) typeSet {
	var t typeSet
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

// typeTree holds the types that a schema allows for a value and its children. A nil typeTree allows every type.
type typeTree struct {
	types      typeSet
	properties map[string]*typeTree
	patterns   map[jsonschema.Regexp]*typeTree
	additional *typeTree
	prefix     []*typeTree
	items      *typeTree
	// alternatives come from allOf, anyOf, oneOf and $ref. The value must match at least one tree in each inner slice.
	alternatives [][]*typeTree
}

func (s *typeTree) allowed() typeSet {
	if s == nil {
		return typeAny
	}
	return s.types
}

// field returns the tree for a key of a map.
func (s *typeTree) field(key string) *typeTree {
	if s == nil {
		return nil
	}
	own, named := s.properties[key]
	for pattern, sub := range s.patterns {
		if pattern.MatchString(key) {
			own = intersect(own, sub)
			named = true
		}
	}
	if !named {
		own = s.additional
	}
	return intersect(own, s.fromAlternatives(typeObject, func(c *typeTree) *typeTree { return c.field(key) }))
}

// item returns the tree for an item of a list.
func (s *typeTree) item(i int) *typeTree {
	if s == nil {
		return nil
	}
	own := s.items
	if i < len(s.prefix) {
		own = s.prefix[i]
	}
	return intersect(own, s.fromAlternatives(typeArray, func(c *typeTree) *typeTree { return c.item(i) }))
}

// fromAlternatives returns the tree for one child, according to the alternatives that allow the container's type.
func (s *typeTree) fromAlternatives(container typeSet, child func(*typeTree) *typeTree) *typeTree {
	var all *typeTree
	for _, choice := range s.alternatives {
		var some *typeTree
		for _, c := range choice {
			if c.types.has(container) {
				some = union(some, child(c))
			}
		}
		all = intersect(all, some)
	}
	return all
}

func intersect(a, b *typeTree) *typeTree {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &typeTree{types: a.types & b.types, alternatives: [][]*typeTree{{a}, {b}}}
}

// union allows the types of either tree. If one is nil, it returns the other.
func union(a, b *typeTree) *typeTree {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &typeTree{types: a.types | b.types, alternatives: [][]*typeTree{{a, b}}}
}

// typeTreeCache builds the tree of each part of a schema once, because parts can be recursive.
type typeTreeCache map[*jsonschema.Schema]*typeTree

func (m typeTreeCache) of(schema *jsonschema.Schema) *typeTree {
	if s, built := m[schema]; built || schema == nil {
		return s
	}
	s := &typeTree{types: ownTypes(schema), properties: map[string]*typeTree{}, patterns: map[jsonschema.Regexp]*typeTree{}}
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
	s.prefix = m.each(schema.PrefixItems)
	s.items = m.of(schema.Items2020)
	switch items := schema.Items.(type) { // Drafts before 2020-12 use items for both.
	case *jsonschema.Schema:
		s.items = m.of(items)
	case []*jsonschema.Schema:
		s.prefix = m.each(items)
	}
	for _, sub := range slices.Concat(schema.AllOf, []*jsonschema.Schema{schema.Ref}) {
		if sub != nil {
			s.alternatives = append(s.alternatives, []*typeTree{m.of(sub)})
		}
	}
	for _, choice := range [][]*jsonschema.Schema{schema.AnyOf, schema.OneOf} {
		if len(choice) > 0 {
			s.alternatives = append(s.alternatives, m.each(choice))
		}
	}
	return s
}

func (m typeTreeCache) each(schemas []*jsonschema.Schema) []*typeTree {
	list := make([]*typeTree, len(schemas))
	for i, schema := range schemas {
		list[i] = m.of(schema)
	}
	return list
}

func ownTypes(schema *jsonschema.Schema) typeSet {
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

// narrow reduces s.types to those that its alternatives allow. done is false for the trees that
// are being narrowed, which detects cycles, and true for finished ones.
func (s *typeTree) narrow(done map[*typeTree]bool) error {
	if finished, seen := done[s]; finished {
		return nil
	} else if seen {
		return errors.New("a part of it refers to itself in a cycle")
	}
	done[s] = false
	for _, choice := range s.alternatives {
		var some typeSet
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
