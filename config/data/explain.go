package data

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// explainer converts the validator's errors into Problems. It quotes only the unresolved Value and
// the schema, so a message never contains a secret.
type explainer struct {
	schema      *Schema
	root        *Value
	fallbackPos Position
	// unresolved is set if the references have not been resolved yet.
	unresolved bool
	// rootName is the name of root in messages, if root is not a plugin's data.
	rootName string
	// isJSON is set if the user wrote root as JSON, and not as YAML.
	isJSON  bool
	indexes map[*Value]map[string]int
}

// location is a value, its path (such as plans[0].date), and the positions of the value and its key.
type location struct {
	value       *Value
	name        string
	pos, keyPos Position
}

func (p location) String() string { return cmp.Or(p.name, "data") }

func (p location) problem(cause, remedy string) []Problem {
	return []Problem{{Pos: p.pos, Cause: p.String() + " " + cause, Remedy: remedy}}
}

func (e *explainer) explain(failure *jsonschema.ValidationError) (problems []Problem) {
	p := e.locate(failure.InstanceLocation)
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			if !e.dependsOnReference(cause) {
				problems = append(problems, e.explain(cause)...)
			}
		}
		return problems
	case *kind.AnyOf, *kind.OneOf:
		if len(failure.Causes) > 0 {
			return e.explainAlternatives(p, failure)
		}
	case *kind.Required:
		return e.explainMissingKeys(p, k.Missing, e.schema.parts[failure.SchemaURL])
	case *kind.AdditionalProperties:
		known := keysOf(e.schema.parts[failure.SchemaURL])
		for _, key := range k.Properties {
			problems = append(problems, Problem{
				Pos: e.child(p, key).keyPos, Cause: fmt.Sprintf("unknown key %s in %s", quote(key), p), Remedy: suggest(key, known),
			})
		}
		return problems
	case *kind.PropertyNames:
		return e.explainInvalidKey(failure, k.Property)
	case *kind.Type:
		return e.explainWrongType(p, typesNamed(k.Want))
	}
	if e.unresolved && p.value.hasReference() {
		return nil
	}
	cause, remedy := describeViolation(p.value, failure.ErrorKind)
	if e.rootName != "" && remedy == seePluginDocumentation {
		cause = "does not match the rule " + quote(ruleName(failure.ErrorKind)) + " of its schema"
		remedy = "see the job's inputs"
	}
	part := e.schema.parts[failure.SchemaURL]
	if _, ok := failure.ErrorKind.(*kind.Pattern); ok && part != nil && len(part.Examples) > 0 {
		remedy = "write one such as " + strings.Join(formatValues(part.Examples...), " or ")
	}
	if _, rule, ok := strings.Cut(failure.SchemaURL, "/dependentSchemas/"); ok {
		key, _, _ := strings.Cut(rule, "/")
		cause += " together with " + key
	}
	return p.problem(cause, remedy)
}

// dependsOnReference reports whether the failure is in a "then" or "else" whose condition may
// change once references are resolved.
func (e *explainer) dependsOnReference(failure *jsonschema.ValidationError) bool {
	url := failure.SchemaURL + "/"
	return e.unresolved && (strings.Contains(url, "/then/") || strings.Contains(url, "/else/")) && e.root.hasReference()
}

// explainAlternatives explains why a value matches no alternative, using the alternative with the fewest problems.
func (e *explainer) explainAlternatives(p location, failure *jsonschema.ValidationError) []Problem {
	var wanted typeSet
	var best []Problem
	for _, branch := range failure.Causes {
		for len(branch.Causes) == 1 && isReference(branch) {
			branch = branch.Causes[0]
		}
		if k, ok := branch.ErrorKind.(*kind.Type); ok && len(branch.InstanceLocation) == len(failure.InstanceLocation) {
			wanted |= typesNamed(k.Want)
			continue
		}
		problems := e.explain(branch)
		if len(problems) == 0 {
			return nil
		}
		if best == nil || len(problems) < len(best) {
			best = problems
		}
	}
	if best == nil {
		return e.explainWrongType(p, wanted)
	}
	return best
}

func isReference(failure *jsonschema.ValidationError) bool {
	_, ok := failure.ErrorKind.(*kind.Reference)
	return ok
}

func (e *explainer) explainWrongType(p location, wanted typeSet) []Problem {
	v := p.value
	scalar := v != nil && (v.Kind == Plain || v.Kind == Quoted)
	if scalar && wanted.has(typeScalar) && e.unresolved && v.hasReference() {
		return nil
	}
	remedy := typeRemedy(v, wanted)
	if e.isJSON && !wanted.has(typeScalar) && wanted.has(typeArray|typeObject) {
		remedy = `write it as JSON, such as ["a", "b"] or {"key": "value"}`
	} else if e.rootName != "" && strings.HasSuffix(p.name, ".required") && !e.isJSON {
		remedy = "list the required keys beside properties, as in required: [id]"
	}
	return p.problem(fmt.Sprintf("must be %s, not %s", wanted, describe(v)), remedy)
}

func (e *explainer) explainMissingKeys(p location, keys []string, part *jsonschema.Schema) (problems []Problem) {
	for _, key := range keys {
		remedy := "add it"
		if part != nil && part.Properties[key] != nil && part.Properties[key].Description != "" {
			remedy += " (" + strings.TrimSuffix(part.Properties[key].Description, ".") + ")"
		}
		problems = append(problems, p.problem("is missing the key "+quote(key), remedy)...)
	}
	return problems
}

// explainInvalidKey has to search for the key. The validator later overwrites the location of this
// kind of error, so only the location's length is reliable.
func (e *explainer) explainInvalidKey(failure *jsonschema.ValidationError, key string) []Problem {
	p, _ := e.find(e.locate(nil), key, len(failure.InstanceLocation))
	remedy := "rename it"
	if len(failure.Causes) > 0 {
		if k, ok := failure.Causes[0].ErrorKind.(*kind.Pattern); ok {
			remedy = "make it match " + k.Want
		}
	}
	return []Problem{{Pos: e.child(p, key).keyPos, Cause: fmt.Sprintf("the key %s is not allowed in %s", quote(key), p), Remedy: remedy}}
}

// find returns the first map that has the key, depth steps below p.
func (e *explainer) find(p location, key string, depth int) (location, bool) {
	if depth == 0 || p.value == nil {
		return p, e.child(p, key).value != nil
	}
	var steps []string
	for _, f := range p.value.Fields {
		steps = append(steps, f.Key)
	}
	for i := range p.value.Items {
		steps = append(steps, strconv.Itoa(i))
	}
	for _, step := range steps {
		if found, ok := e.find(e.child(p, step), key, depth-1); ok {
			return found, true
		}
	}
	return p, false
}

func (e *explainer) locate(path []string) location {
	p := location{value: e.root, name: e.rootName, pos: e.fallbackPos}
	if e.root != nil {
		p.pos = positionOr(e.root.Pos, e.fallbackPos)
	}
	for _, step := range path {
		p = e.child(p, step)
	}
	return p
}

func (e *explainer) child(p location, step string) location {
	c := location{name: strings.TrimPrefix(p.name+"."+step, "."), keyPos: p.pos}
	switch {
	case p.value == nil:
	case p.value.Kind == List:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(p.value.Items) {
			c.value = p.value.Items[i]
			c.name = p.String() + "[" + step + "]"
		}
	default:
		if i, ok := e.index(p.value)[step]; ok {
			c.value = p.value.Fields[i].Value
			c.keyPos = positionOr(p.value.Fields[i].Pos, p.pos)
		}
	}
	c.pos = c.keyPos
	if c.value != nil {
		c.pos = positionOr(c.value.Pos, c.keyPos)
	}
	return c
}

// index caches each map's index, so that a large map with many errors is explained in linear time.
func (e *explainer) index(v *Value) map[string]int {
	if e.indexes == nil {
		e.indexes = map[*Value]map[string]int{}
	}
	if e.indexes[v] == nil {
		e.indexes[v] = v.index()
	}
	return e.indexes[v]
}

func positionOr(pos, fallback Position) Position {
	if pos.Line == 0 {
		return fallback
	}
	return pos
}

func keysOf(part *jsonschema.Schema) []string {
	if part == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(part.Properties))
}
