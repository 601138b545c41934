package data

import (
	"fmt"
	"testing"

	"gopkg.in/yaml.v3"
)

// parse builds a Value from YAML, which keeps the cases readable.
func parse(t testing.TB, text string) *Value {
	t.Helper()
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	if len(doc.Content) == 0 {
		return nil
	}
	return fromNode(doc.Content[0])
}

func fromNode(n *yaml.Node) *Value {
	v := &Value{Pos: At("f", n.Line, n.Column)}
	switch {
	case n.Kind == yaml.MappingNode:
		v.Kind = Map
		for i := 0; i < len(n.Content); i += 2 {
			key := n.Content[i]
			v.Fields = append(v.Fields, Field{key.Value, At("f", key.Line, key.Column), fromNode(n.Content[i+1])})
		}
	case n.Kind == yaml.SequenceNode:
		v.Kind = List
		for _, item := range n.Content {
			v.Items = append(v.Items, fromNode(item))
		}
	case n.Style != 0:
		v.Kind, v.Text = Quoted, n.Value
	case n.Tag != "!!null":
		v.Kind, v.Text = Plain, n.Value
	default:
		v.Text = n.Value
	}
	return v
}

func mustCompile(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := CompileSchema([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// schemaOfX describes a map by its key x.
func schemaOfX(t testing.TB, x string) *Schema {
	t.Helper()
	return mustCompile(t, `{"type":"object","properties":{"x":`+x+`},
		"$defs":{"int":{"type":"integer"},"tree":{"properties":{"n":{"type":"string"},"kid":{"$ref":"#/$defs/tree"}}}}}`)
}

func from(values map[string]string) func(Ref) (string, error) {
	return func(r Ref) (string, error) {
		if value, ok := values[r.Name]; ok {
			return value, nil
		}
		return "", fmt.Errorf("%s is not set", r)
	}
}
