package data

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

const (
	// maxInputProblems limits the length of the error about one input.
	maxInputProblems = 10
	// maxInputDepth keeps a value well within the nesting that the decoders of stores and plugins accept.
	maxInputDepth = 64
	// maxExponentDigits limits the cost of comparing a number exactly.
	maxExponentDigits = 3

	excessiveNumberCause = "has a number with more than 1000 characters, or with an exponent of more than 3 digits"
)

// Check validates an entry of an [input.Values]. The problems have no positions.
func (s *InputSchema) Check(value string) []Problem {
	decoded := input.Parse(value)
	switch {
	case depthOf(decoded) > maxInputDepth:
		return []Problem{{Cause: "the input " + s.name + " is nested more than 64 levels deep", Remedy: "flatten it"}}
	case hasExcessiveNumber(decoded):
		return []Problem{{Cause: "the input " + s.name + " " + excessiveNumberCause, Remedy: "pass it as text"}}
	case anyScalar(decoded, hasNUL):
		return []Problem{{Cause: "the input " + s.name + " contains a NUL character", Remedy: "encode that text, for example as base64"}}
	case s.schema.compiled.Validate(decoded) == nil:
		return nil
	}
	problems := s.schema.validate(decoded, &explainer{schema: s.schema, root: fromJSON(decoded), rootName: "the input " + s.name, isJSON: true})
	if len(problems) == 0 {
		return []Problem{{Cause: "the input " + s.name + " does not match its schema", Remedy: "see the job's inputs"}}
	}
	return problems[:min(len(problems), maxInputProblems)]
}

// Types lists the JSON types that the schema allows. An integer counts as a number.
func (s *InputSchema) Types() []string {
	return slices.DeleteFunc([]string{"string", "number", "boolean", "array", "object", "null"}, func(name string) bool {
		return !s.schema.types.allowed().has(typesByName[name])
	})
}

// AllowsScalar reports whether the input may be text, a number or a boolean.
func (s *InputSchema) AllowsScalar() bool { return s.schema.types.allowed().has(typeScalar) }

// FromText converts text that has no type of its own, such as a command-line argument, to an entry of an
// [input.Values]. It stays text unless it can be read as another type that the schema allows.
func (s *InputSchema) FromText(text string) string {
	allowed := s.schema.types.allowed()
	converted := coerce(text, allowed)
	if _, isText := converted.(string); !isText {
		value, _ := input.FromValue(converted) // It is a number or a boolean.
		return value
	}
	if !allowed.has(typeArray | typeObject | typeNull) {
		return text
	}
	value, err := input.FromJSON([]byte(text))
	if err == nil && allowed.has(typesOf(input.Parse(value))&^typeScalar) {
		return value
	}
	return text
}

// Convert returns a value that was accepted for another schema in a type that this schema allows, if there is one.
// It also writes each integer without a fraction or an exponent.
func (s *InputSchema) Convert(value string) string {
	decoded := input.Parse(value)
	if !s.schema.types.allowed().has(typesOf(decoded)) {
		value = s.FromText(input.Text(value))
		decoded = input.Parse(value)
	}
	if !anyScalar(decoded, hasFractionOrExponent) || hasExcessiveNumber(decoded) {
		return value
	}
	value, _ = input.FromValue(plainIntegers(decoded, s.schema.types)) // It has only JSON's types.
	return value
}

// InputName returns the text that identifies a scalar input. Equal numbers, such as 42 and 42.0, give the same text.
// It returns false for a list, a map or null.
func InputName(value string) (name string, ok bool) {
	if !input.IsJSON(value) {
		return value, true
	}
	text := input.Text(value)
	if strings.ContainsAny(text[:1], `[{n"`) {
		return "", false
	}
	if !strings.ContainsAny(text, ".eE") {
		return text, true
	}
	if len(text) <= maxNumberLength {
		if number, isNumber := normalizeNumber(text); isNumber {
			return string(number), true
		}
	}
	return text, true
}

// plainIntegers rewrites numbers such as 42.0 where the schema allows only integers. JSON Schema accepts them, but
// most decoders do not. It modifies lists and maps in place.
func plainIntegers(decoded any, types *typeTree) any {
	switch decoded := decoded.(type) {
	case json.Number:
		if !types.allowed().has(typeFraction) && hasFractionOrExponent(decoded) {
			if number, ok := normalizeNumber(string(decoded)); ok {
				return number
			}
		}
	case []any:
		for i, item := range decoded {
			decoded[i] = plainIntegers(item, types.item(i))
		}
	case map[string]any:
		for key, field := range decoded {
			decoded[key] = plainIntegers(field, types.field(key))
		}
	}
	return decoded
}

// anyScalar reports whether match is true for any scalar or key in a decoded JSON value.
func anyScalar(decoded any, match func(scalar any) bool) bool {
	switch decoded := decoded.(type) {
	case []any:
		return slices.ContainsFunc(decoded, func(item any) bool { return anyScalar(item, match) })
	case map[string]any:
		for key, field := range decoded {
			if match(key) || anyScalar(field, match) {
				return true
			}
		}
		return false
	}
	return match(decoded)
}

func hasNUL(scalar any) bool {
	text, _ := scalar.(string)
	return strings.ContainsRune(text, 0)
}

func hasFractionOrExponent(scalar any) bool {
	number, _ := scalar.(json.Number)
	return strings.ContainsAny(string(number), ".eE")
}

func hasExcessiveNumber(decoded any) bool {
	return anyScalar(decoded, func(scalar any) bool {
		number, _ := scalar.(json.Number)
		exponent := ""
		if i := strings.IndexAny(string(number), "eE"); i >= 0 {
			exponent = strings.TrimLeft(string(number[i+1:]), "+-")
		}
		return len(number) > maxNumberLength || len(exponent) > maxExponentDigits
	})
}

// depthOf returns the deepest nesting of lists and maps in a decoded JSON value.
func depthOf(decoded any) (deepest int) {
	switch decoded := decoded.(type) {
	case []any:
		for _, item := range decoded {
			deepest = max(deepest, depthOf(item))
		}
	case map[string]any:
		for _, field := range decoded {
			deepest = max(deepest, depthOf(field))
		}
	default:
		return 0
	}
	return deepest + 1
}
