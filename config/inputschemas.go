package config

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// maxInputSchemasSize limits the size of one job's schemas, which listings of jobs include.
const maxInputSchemasSize = 64 << 10

// InputSchemas are the schemas of a job's inputs. Nil means that all its inputs are text. It is immutable.
type InputSchemas struct {
	byName   map[string]*data.InputSchema
	defaults input.Values
	types    map[string][]string
	json     string
}

// ParseInputSchemas reads the result of [InputSchemas.JSON]. The error is a [Problems] without positions.
func ParseInputSchemas(object []byte) (*InputSchemas, error) {
	v, err := data.FromJSON(object, yamltree.MaxDepth)
	if v == nil {
		return nil, problemsIn(err).Err()
	}
	schemas, problems := compileInputSchemas(v)
	return schemas, problems.Err()
}

func compileInputSchemas(v *data.Value) (*InputSchemas, Problems) {
	schemas := &InputSchemas{byName: map[string]*data.InputSchema{}, defaults: input.Values{}, types: map[string][]string{}}
	documents := map[string]json.RawMessage{}
	var all Problems
	for _, f := range v.Fields {
		schema, problems := data.CompileInputSchema(f.Key, f.Value)
		all = append(all, problems...)
		if schema == nil {
			continue
		}
		schemas.byName[f.Key] = schema
		schemas.types[f.Key] = schema.Types()
		documents[f.Key] = schema.JSON
		if schema.HasDefault {
			schemas.defaults[f.Key] = schema.Default
		}
	}
	encoded, _ := json.Marshal(documents) // Each document is valid JSON.
	schemas.json = string(encoded)
	return schemas, all
}

// JSON returns an object from each input's name to its schema, or "" if s is nil. Equal schemas give equal text.
func (s *InputSchemas) JSON() string {
	if s == nil {
		return ""
	}
	return s.json
}

// Value returns the same object as JSON does, for comparing it key by key.
func (s *InputSchemas) Value() *data.Value {
	v, _ := data.FromJSON([]byte(s.JSON()), yamltree.MaxDepth) // The parser has checked the depth.
	return v
}

// Types returns the JSON types that each input allows, or nil if s is nil. The caller must not modify the result.
func (s *InputSchemas) Types() map[string][]string {
	if s == nil {
		return nil
	}
	return s.types
}

// Has reports whether the input has a schema.
func (s *InputSchemas) Has(name string) bool { return s.of(name) != nil }

func (s *InputSchemas) of(name string) *data.InputSchema {
	if s == nil {
		return nil
	}
	return s.byName[name]
}

// FromText converts inputs that have no types of their own, such as command-line arguments, to the types of their schemas.
func (s *InputSchemas) FromText(texts map[string]string) input.Values {
	values := maps.Clone(texts)
	for name, text := range texts {
		values[name] = s.fromText(name, text)
	}
	return values
}

func (s *InputSchemas) fromText(name, text string) string {
	if schema := s.of(name); schema != nil {
		return schema.FromText(text)
	}
	return text
}

// inputsField reads the key inputs into Job.Inputs and Job.InputSchemas.
func inputsField() optionField {
	return optionField{
		parse: parseInputs,
		schema: func(ctx schemaContext) *data.EditorSchema {
			return anyOf(new(inputNamesSetting).schema(ctx), &data.EditorSchema{Type: []string{"object"}, Additional: ofType("object")})
		},
		copy: func(to, from *Job) {
			to.Inputs = from.Inputs
			to.InputSchemas = from.InputSchemas
		},
		format: func(job *Job) string {
			if job.InputSchemas != nil {
				return job.InputSchemas.json
			}
			return formatSet(job.Inputs)
		},
	}
}

func parseInputs(p *parser, e entry, job *Job) bool {
	var names inputNamesSetting
	if e.Value.Kind != data.Map {
		if !names.parse(p, e) {
			return false
		}
		job.Inputs = names.get()
		return true
	}
	keys := &data.Value{Kind: data.List, Pos: e.Value.Pos}
	for _, f := range e.Value.Fields {
		keys.Items = append(keys.Items, &data.Value{Kind: data.Quoted, Text: f.Key, Pos: f.Pos})
	}
	if !names.parse(p, entry{&data.Field{Key: e.Key, Pos: e.Pos, Value: keys}, e.hint}) || !p.expectLiteralSchemas(e.Value) {
		return false
	}
	if i := slices.IndexFunc(keys.Items, func(key *data.Value) bool { return !data.IsVariableName(key.Text) }); i >= 0 {
		p.report(keys.Items[i].Pos, "the input "+quote(keys.Items[i].Text)+" has spaces around its name", "remove them")
		return false
	}
	schemas, problems := compileInputSchemas(e.Value)
	for _, problem := range problems {
		p.report(problem.Pos, problem.Cause, problem.Remedy)
	}
	if len(problems) > 0 {
		return false
	}
	job.Inputs = names.get()
	if len(job.Inputs) > 0 {
		job.InputSchemas = schemas
	}
	return true
}

// expectLiteralSchemas reports schemas that are too large, or that have a reference.
func (p *parser) expectLiteralSchemas(v *data.Value) bool {
	if p.summarise(v).size > maxInputSchemasSize {
		p.report(v.Pos, "the schemas of these inputs exceed the limit of 64 KiB", "define repeated parts once under $defs, and check the rest in the job")
		return false
	}
	valid := true
	eachScalar(v, func(scalar *data.Value) {
		refs, err := data.Refs(scalar.Text)
		valid = valid && err == nil && len(refs) == 0 // summarise has reported err.
		if len(refs) > 0 {
			p.report(scalar.Pos, "the schema of an input cannot use "+refs[0].String(), "use ${var:NAME} or a literal value")
		}
	})
	return valid
}

func eachScalar(v *data.Value, visit func(scalar *data.Value)) {
	if isScalar(v) {
		visit(v)
	}
	for _, item := range v.Items {
		eachScalar(item, visit)
	}
	for _, f := range v.Fields {
		eachScalar(f.Value, visit)
	}
}

// declarationsToYAML converts the inputs of a JobSpec to the value that a jobs file would have.
func declarationsToYAML(declared input.Declarations) (*data.Value, error) {
	object, err := json.Marshal(map[string]input.Declarations{"inputs": declared})
	if err != nil {
		return nil, Problem{Cause: "the schema of an input is not JSON", Remedy: `give it one, such as {"type": "integer"}`}
	}
	v, err := data.FromJSON(object, yamltree.MaxDepth)
	return v.Get("inputs"), err
}
