package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// allowVars lets each value in an editor's schema be a text with a variable, whatever its own type.
func allowVars(s *data.EditorSchema, defs data.Definitions, seen map[*data.EditorSchema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	for _, children := range []map[string]*data.EditorSchema{s.Properties, s.Patterns, s.Dependencies, s.Definitions} {
		for _, child := range children {
			allowVars(child, defs, seen)
		}
	}
	for _, child := range slices.Concat(s.AnyOf, s.AllOf, []*data.EditorSchema{s.Items, s.Additional, s.Then, s.Else}) {
		allowVars(child, defs, seen)
	}
	isNumberOrBool := slices.ContainsFunc(s.Type, func(t string) bool { return t == "integer" || t == "number" || t == "boolean" })
	if len(s.Enum) > 0 || s.Pattern != "" && s.Pattern != notBlank || isNumberOrBool && !slices.Contains(s.Type, "string") {
		own := *s
		own.Description = ""
		*s = data.EditorSchema{Description: s.Description, AnyOf: []*data.EditorSchema{&own, defs.Ref(varDefinition)}}
	}
}

// varDefinition names the schema of a text with a variable.
const varDefinition = "var"
