package data

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// inputMetaSchemaJSON describes the schema of an input. Unlike JSON Schema's own metaschema, it rejects the keywords and
// formats that would be ignored, and every $ref to another document.
//
//go:embed inputschema.json
var inputMetaSchemaJSON []byte

var inputMetaSchema = sync.OnceValue(func() *Schema {
	schema, err := CompileSchema(inputMetaSchemaJSON)
	if err != nil {
		panic("inputschema.json: " + err.Error())
	}
	return schema
})

// InputSchema is the JSON Schema of one of a job's inputs. It is immutable, and safe for concurrent use.
type InputSchema struct {
	// Required is true if the schema has required: true.
	Required bool
	// Default is an entry of an [input.Values]. It is valid if HasDefault is true.
	Default    string
	HasDefault bool
	// JSON is the schema as compact JSON with sorted keys.
	JSON json.RawMessage

	name   string
	schema *Schema
}

// CompileInputSchema reads the schema of the named input. The result is nil if there are problems.
func CompileInputSchema(name string, v *Value) (*InputSchema, []Problem) {
	if v.Kind != Map {
		example := "{type: string}"
		if typesByName[v.Text] != 0 {
			example = "{type: " + v.Text + "}"
		}
		return nil, []Problem{{Pos: v.Pos, Cause: "the input " + name + " needs a JSON Schema, not " + describe(v), Remedy: "write one such as " + example}}
	}
	s := &InputSchema{name: name}
	keywords, problems := s.takeRequired(withLiteralTypes(v))
	if problems != nil {
		return nil, problems
	}
	meta := inputMetaSchema()
	converted, _ := meta.document(keywords, converter{}) // Only resolving can fail.
	if hasExcessiveNumber(converted) {
		return nil, []Problem{{Pos: v.Pos, Cause: "the schema of the input " + name + " " + excessiveNumberCause, Remedy: "use a shorter one"}}
	}
	if problems := meta.validate(converted, &explainer{schema: meta, root: keywords, fallbackPos: v.Pos, rootName: "inputs." + name}); problems != nil {
		return nil, problems
	}
	document := converted.(map[string]any)
	encoded, err := json.Marshal(document)
	if err == nil {
		s.schema, err = CompileSchema(encoded)
	}
	if err != nil {
		return nil, []Problem{describeCompileError(name, v.Pos, err)}
	}
	if problems := s.readDefault(keywords.Get("default"), document); problems != nil {
		return nil, problems
	}
	if s.Required {
		document["required"] = true
	}
	s.JSON, _ = json.Marshal(document) // It was encoded above.
	return s, nil
}

func describeCompileError(name string, pos Position, err error) Problem {
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		_, pointer, _ := strings.Cut(missing.URL, "#")
		return Problem{Pos: pos, Cause: "the schema of the input " + name + " has no part " + quote("#"+pointer), Remedy: "correct the $ref, or add that part under $defs"}
	}
	message := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), schemaURL, "")), " ")
	return Problem{Pos: pos, Cause: "the input " + name + " has an " + message, Remedy: "correct its schema"}
}

// takeRequired returns the schema without a required that is true or false. A list of keys is JSON Schema's own required.
func (s *InputSchema) takeRequired(v *Value) (*Value, []Problem) {
	required := v.Get("required")
	if required == nil || required.Kind == List {
		return v, nil
	}
	flag, isBool := coerce(required.Text, typeBoolean).(bool)
	if !isBool {
		return nil, []Problem{{
			Pos: required.Pos, Cause: "inputs." + s.name + ".required cannot be " + describe(required),
			Remedy: "write true or false, or a list of the keys that a map must have",
		}}
	}
	s.Required = flag
	rest := *v
	rest.Fields = slices.DeleteFunc(slices.Clone(v.Fields), func(f Field) bool { return f.Key == "required" })
	return &rest, nil
}

// readDefault converts the default to the schema's types, checks it, and puts the result in document.
func (s *InputSchema) readDefault(v *Value, document map[string]any) []Problem {
	if v == nil {
		return nil
	}
	if s.Required {
		return []Problem{{Pos: v.Pos, Cause: "the input " + s.name + " is required, so its default would never be used", Remedy: "remove one of the two"}}
	}
	value, _ := converter{}.convert(v, s.schema.types) // Only resolving can fail.
	value = plainIntegers(value, s.schema.types)
	if problems := s.schema.validate(value, &explainer{schema: s.schema, root: v, fallbackPos: v.Pos, rootName: "inputs." + s.name + ".default"}); problems != nil {
		return problems
	}
	document["default"] = value
	s.Default, _ = input.FromValue(value) // It has only JSON's types.
	s.HasDefault = true
	return nil
}

// withLiteralTypes returns a schema in which unquoted values mean what the keywords beside them suggest. So null under
// type is a name, and 1 under enum is text if the type is string.
func withLiteralTypes(v *Value) *Value {
	result := *v
	result.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		result.Items[i] = withLiteralTypes(item)
	}
	result.Fields = slices.Clone(v.Fields)
	for i, f := range v.Fields {
		switch {
		case f.Key == "type" && f.Value.Kind != Map:
			result.Fields[i].Value = withScalarTypes(f.Value, typeString)
		case f.Key == "const" || f.Key == "enum" && f.Value.Kind == List:
			result.Fields[i].Value = withScalarTypes(f.Value, declaredTypes(v.Get("type")))
		case f.Key != "default":
			result.Fields[i].Value = withLiteralTypes(f.Value)
		}
	}
	return &result
}

// declaredTypes returns the types that the value of a type keyword names.
func declaredTypes(keyword *Value) typeSet {
	if keyword == nil {
		return typeAny
	}
	types := typesByName[keyword.Text]
	for _, item := range keyword.Items {
		types |= typesByName[item.Text]
	}
	return cmp.Or(types, typeAny)
}

// withScalarTypes fixes the type of an unquoted scalar, or of each one in a list.
func withScalarTypes(v *Value, allowed typeSet) *Value {
	result := *v
	switch {
	case v.Typed:
	case v.Kind == List:
		result.Items = make([]*Value, len(v.Items))
		for i, item := range v.Items {
			result.Items[i] = withScalarTypes(item, allowed)
		}
	case v.Kind == Null && allowed == typeString && v.Text != "":
		result.Kind = Quoted
	case v.Kind == Plain:
		converted := coerce(v.Text, allowed)
		if _, isText := converted.(string); isText {
			result.Kind = Quoted
		} else {
			result = *fromJSON(converted)
			result.Pos = v.Pos
		}
	}
	return &result
}
