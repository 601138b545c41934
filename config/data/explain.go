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

// explainer turns the validator's errors into Problems. It quotes only the
// unresolved Value and the schema, so no secret can reach a message.
type explainer struct {
	schema      *Schema
	root        *Value
	fallbackPos Position
	// unresolved is set while references have no value to judge.
	unresolved bool
	indexes    map[*Value]map[string]int
}

// location is a value, with its name (plans[0].date) and where it and its key are.
type location struct {
	value       *Value
	name        string
	pos, keyPos Position
}

func (p location) String() string { return cmp.Or(p.name, "data") }

func (p location) problem(cause, remedy string) []Problem {
	return []Problem{{Pos: p.pos, Cause: p.String() + " " + cause, Remedy: remedy}}
}

func (e *explainer) problems(failure *jsonschema.ValidationError) []Problem {
	problems := e.explain(failure)
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column,
			cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Remedy, b.Remedy))
	})
	return slices.Compact(problems)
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
	part := e.schema.parts[failure.SchemaURL]
	if _, ok := failure.ErrorKind.(*kind.Pattern); ok && part != nil && len(part.Examples) > 0 {
		remedy = "write one such as " + strings.Join(formatValues(part.Examples...), " or ")
	}
	if _, rule, ok := strings.Cut(failure.SchemaURL, "/dependentSchemas/"); ok {
		key, _, _ := strings.Cut(rule, "/")
		cause += " beside " + key
	}
	return p.problem(cause, remedy)
}

// dependsOnReference reports whether the failure is in a branch of an "if" that a
// reference may yet turn the other way.
func (e *explainer) dependsOnReference(failure *jsonschema.ValidationError) bool {
	url := failure.SchemaURL + "/"
	return e.unresolved && (strings.Contains(url, "/then/") || strings.Contains(url, "/else/")) && e.root.hasReference()
}

// explainAlternatives explains a value that fits no alternative by the one it fits best.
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
	return p.problem(fmt.Sprintf("must be %s, not %s", wanted, describe(v)), typeRemedy(v, wanted))
}

func (e *explainer) explainMissingKeys(p location, keys []string, part *jsonschema.Schema) (problems []Problem) {
	for _, key := range keys {
		remedy := "add it"
		if part != nil && part.Properties[key] != nil && part.Properties[key].Description != "" {
			remedy += " (" + strings.TrimSuffix(part.Properties[key].Description, ".") + ")"
		}
		problems = append(problems, p.problem("lacks the key "+quote(key), remedy)...)
	}
	return problems
}

// explainInvalidKey searches for the key, as the validator gives this one error a
// location that it later overwrites: only its depth holds.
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
	p := location{value: e.root, pos: e.fallbackPos}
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
			c.value, c.name = p.value.Items[i], p.String()+"["+step+"]"
		}
	default:
		if i, ok := e.index(p.value)[step]; ok {
			c.value, c.keyPos = p.value.Fields[i].Value, positionOr(p.value.Fields[i].Pos, p.pos)
		}
	}
	c.pos = c.keyPos
	if c.value != nil {
		c.pos = positionOr(c.value.Pos, c.keyPos)
	}
	return c
}

// index is kept, so that a large map full of mistakes is explained in linear time.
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
