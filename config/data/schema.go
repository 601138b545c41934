package data

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxResolvedSize limits the total size of the resolved references in one data map.
const maxResolvedSize = 1 << 20

// schemaURL is the name under which each schema is compiled.
const schemaURL = "plugin:///schema"

// Schema is a plugin's description of its data. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	types    *typeTree
	// parts maps the location in a validation error to that part of the schema.
	parts  map[string]*jsonschema.Schema
	digest uint64
}

// Digest identifies the text that the schema was compiled from. It is 0 only for an empty schema.
func (s *Schema) Digest() uint64 { return s.digest }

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
	checksum := sha256.Sum256(jsonSchema)
	s.digest = max(binary.BigEndian.Uint64(checksum[:]), 1)
	for part, tree := range trees {
		if err := tree.narrow(done); err != nil {
			return nil, fmt.Errorf("invalid JSON Schema: %w", err)
		}
		s.parts[part.Location] = part
	}
	return s, nil
}

func compile(jsonSchema []byte) (*jsonschema.Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(jsonSchema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default reads files.
	if err := compiler.AddResource(schemaURL, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// Check validates v, and returns the problems in file order. It uses fallback for values that have
// no position. Values that contain a reference are validated later, by Render.
func (s *Schema) Check(v *Value, fallback Position) []Problem {
	if s.compiled == nil {
		return nil
	}
	doc, _ := s.document(v, converter{}) // Only resolving can fail.
	return s.validate(doc, &explainer{schema: s, root: v, fallbackPos: fallback, unresolved: true})
}

// Render returns the JSON object that the plugin receives. It resolves the references in v,
// converts the types and validates the result. Its own errors never quote a resolved value.
//
// For an input, resolve returns an entry of an input.Values, or [ErrNoValue].
func (s *Schema) Render(v *Value, resolve func(Ref) (string, error)) ([]byte, error) {
	return s.RenderWithURL(v, "", resolve)
}

// RenderWithURL is like Render. If urlKey is not empty, that key of v is a URL. Each input in it must be in the path,
// and is escaped as one segment.
func (s *Schema) RenderWithURL(v *Value, urlKey string, resolve func(Ref) (string, error)) ([]byte, error) {
	var c converter
	if urlKey != "" {
		c.url = v.Get(urlKey)
	}
	total := 0
	c.resolve = func(r Ref) (string, error) {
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
	}
	doc, err := s.document(v, c)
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

func (s *Schema) document(v *Value, c converter) (any, error) {
	if v == nil || v.Kind == Null {
		return map[string]any{}, nil
	}
	return c.convert(v, s.types)
}
