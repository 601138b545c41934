package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxResolvedSize limits the total size of the resolved references in one data map.
const maxResolvedSize = 1 << 20

// Schema is a plugin's description of its data. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	types    *typeTree
	// parts maps the location in a validation error to that part of the schema.
	parts map[string]*jsonschema.Schema
}

// CompileSchema reads a JSON Schema, which may refer to nothing outside itself.
// An empty schema allows every value.
func CompileSchema(jsonSchema []byte) (*Schema, error) {
	if len(bytes.TrimSpace(jsonSchema)) == 0 {
		return &Schema{}, nil
	}
	compiled, err := compile(jsonSchema)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON Schema: %w", err)
	}
	trees := typeTreeCache{}
	done := map[*typeTree]bool{}
	s := &Schema{compiled: compiled, types: trees.of(compiled), parts: map[string]*jsonschema.Schema{}}
	for part, tree := range trees {
		if err := tree.narrow(done); err != nil {
			return nil, fmt.Errorf("invalid JSON Schema: %w", err)
		}
		s.parts[part.Location] = part
	}
	return s, nil
}

func compile(jsonSchema []byte) (*jsonschema.Schema, error) {
	const url = "plugin:///schema"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(jsonSchema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default reads files.
	if err := compiler.AddResource(url, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// Check validates v, and returns the problems in file order. It uses fallback for values that have
// no position. Values that contain a reference are validated later, by Render.
func (s *Schema) Check(v *Value, fallback Position) []Problem {
	if s.compiled == nil {
		return nil
	}
	doc, _ := s.document(v, nil) // Only resolving can fail.
	return s.validate(doc, &explainer{schema: s, root: v, fallbackPos: fallback, unresolved: true})
}

// Render returns the JSON object that the plugin receives. It resolves the references in v,
// converts the types and validates the result. Its own errors never quote a resolved value.
func (s *Schema) Render(v *Value, resolve func(Ref) (string, error)) ([]byte, error) {
	total := 0
	doc, err := s.document(v, func(r Ref) (string, error) {
		text, err := resolve(r)
		total += len(text)
		switch {
		case err != nil:
			return "", err
		case !utf8.ValidString(text):
			return "", Problem{Cause: fmt.Sprintf("the value of %s is not UTF-8 text", r), Remedy: "encode it, for example as base64, or give the job its path"}
		case total > maxResolvedSize:
			return "", Problem{Cause: fmt.Sprintf("%s makes the job's data exceed the limit of 1 MiB", r), Remedy: "give the job a path to read instead"}
		}
		return text, nil
	})
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, p := range s.validate(doc, &explainer{schema: s, root: v}) {
		problems = append(problems, p)
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(doc); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

func (s *Schema) validate(doc any, e *explainer) []Problem {
	if s.compiled == nil {
		return nil
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(doc))
	if !failed {
		return nil
	}
	return SortProblems(e.explain(failure))
}

func (s *Schema) document(v *Value, resolve func(Ref) (string, error)) (any, error) {
	if v == nil || v.Kind == Null {
		return map[string]any{}, nil
	}
	return convert(v, s.types, resolve)
}

// convert turns v into JSON's types. With a nil resolve, references stay as typed.
func convert(v *Value, s *typeTree, resolve func(Ref) (string, error)) (_ any, err error) {
	switch {
	case v == nil:
		return map[string]any{}, nil
	case v.Typed:
		return fromLiteral(v.Text), nil
	case v.Kind == Null:
		return coerceEmpty(v.Text, s.allowed()), nil
	case v.Kind == List:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			list[i], err = convert(item, s.item(i), resolve)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case v.Kind == Map:
		object := make(map[string]any, len(v.Fields))
		for _, f := range v.Fields {
			object[f.Key], err = convert(f.Value, s.field(f.Key), resolve)
			if err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return convertScalar(v, s.allowed(), resolve)
}

func convertScalar(v *Value, allowed typeSet, resolve func(Ref) (string, error)) (any, error) {
	text := v.Text
	convertible := v.Kind == Plain
	if strings.Contains(text, "${") {
		if resolve == nil && v.hasReference() {
			return text, nil
		}
		var err error
		text, err = Expand(text, func(r Ref) (string, error) {
			// A password stays text when it happens to be all digits.
			convertible = !allowed.has(typeString)
			return resolve(r)
		})
		if err != nil {
			return nil, err
		}
	}
	if convertible {
		return coerce(text, allowed), nil
	}
	return text, nil
}
