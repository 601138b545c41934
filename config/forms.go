package config

import (
	"regexp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// These methods say what each setting's read takes, as an editor sees it: to
// one, 010 is a number and yes is text.

func ofType(types ...string) *data.Form { return &data.Form{Type: types} }

func scalarLike(pattern string) *data.Form {
	return &data.Form{Type: []string{"string", "number", "boolean"}, Pattern: pattern}
}

func anyScalar() *data.Form { return ofType("string", "number", "boolean", "null") }

func anyOf(forms ...*data.Form) *data.Form { return &data.Form{AnyOf: forms} }

func oneOrMore(item *data.Form, least int) *data.Form {
	return anyOf(item, &data.Form{Type: []string{"array"}, Items: item, MinItems: least})
}

func orEmpty(f *data.Form) *data.Form {
	f.Type = append(f.Type, "null")
	return f
}

func enum(words ...string) *data.Form {
	f := &data.Form{}
	for _, word := range words {
		f.Enum = append(f.Enum, word)
	}
	return f
}

// inAnyCase matches the words. A schema's patterns have no flags.
func inAnyCase(words ...string) *data.Form {
	pattern := regexp.MustCompile(`[a-z]`).ReplaceAllStringFunc(strings.Join(words, "|"), func(letter string) string {
		return "[" + letter + strings.ToUpper(letter) + "]"
	})
	return &data.Form{Type: []string{"string"}, Pattern: `^\s*(` + pattern + `)\s*$`}
}

func truth(value bool) *data.Form {
	if value {
		return anyOf(&data.Form{Enum: []any{true}}, inAnyCase("true", "yes", "on"))
	}
	return anyOf(&data.Form{Enum: []any{false}}, inAnyCase("false", "no", "off"))
}

const (
	notBlank    = `\S`
	wholeNumber = `^\s*[-+]?[\d_]+\s*$`
	hasUnit     = `[^\d\s.]`
)

func (*text) form(formPlace) *data.Form         { return scalarLike(notBlank) }
func (*optionalText) form(formPlace) *data.Form { return scalarLike("") }
func (*prose) form(formPlace) *data.Form        { return anyScalar() }
func (*name) form(formPlace) *data.Form         { return scalarLike(`^[^/:]+$`) }
func (*zone) form(formPlace) *data.Form         { return ofType("string") }
func (*hostPort) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"string"}, Pattern: `:\d+\s*$`}
}
func (*link) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"string"}, Pattern: `://|\$\{`}
}
func (*boolean) form(formPlace) *data.Form   { return anyOf(truth(true), truth(false)) }
func (*argument) form(formPlace) *data.Form  { return scalarLike(notBlank) }
func (*stdinText) form(formPlace) *data.Form { return scalarLike("") }
func (*dataMap) form(formPlace) *data.Form   { return ofType("object", "null") }
func (*texts) form(formPlace) *data.Form     { return oneOrMore(scalarLike(notBlank), 0) }
func (*someTexts) form(formPlace) *data.Form { return oneOrMore(scalarLike(notBlank), 1) }

func (c *choice) form(formPlace) *data.Form {
	return anyOf(enum(c.options...), inAnyCase(c.options...))
}

func (c *choices) form(at formPlace) *data.Form {
	return oneOrMore(new(choice).of(c.options...).form(at), 1)
}

func (*events) form(formPlace) *data.Form {
	return oneOrMore(anyOf(enum(EventNames()...), &data.Form{Type: []string{"string"}, Pattern: `[*?\[]`}), 1)
}

func (*integer) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"integer", "string"}, Pattern: wholeNumber}
}

func (*count) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"integer", "string"}, Pattern: wholeNumber, Minimum: "1"}
}

func (*factor) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"number", "string"}, Pattern: `^\s*\+?[\d.]`, Minimum: "1"}
}

func (*period) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"string"}, Pattern: hasUnit}
}

func (*duration) form(formPlace) *data.Form {
	return anyOf(&data.Form{Type: []string{"string"}, Pattern: hasUnit + `|^\s*0\s*$`}, &data.Form{Enum: []any{0}})
}

func (*command) form(formPlace) *data.Form {
	return anyOf(scalarLike(notBlank), &data.Form{Type: []string{"array"}, Items: anyScalar(), MinItems: 1})
}

func (*environment) form(formPlace) *data.Form {
	return &data.Form{Type: []string{"object", "null"}, Additional: anyScalar()}
}

func (*retry) form(at formPlace) *data.Form {
	return anyOf(new(count).form(at), at.table(&retryKeys{}))
}

func (*predecessors) form(at formPlace) *data.Form {
	return oneOrMore(anyOf(scalarLike(notBlank), at.table(&afterKeys{})), 1)
}

func (s *section) form(at formPlace) *data.Form { return orEmpty(at.table(s.of)) }

func (*nested[T, P]) form(at formPlace) *data.Form { return at.table(P(new(T))) }

func (*named[T, P]) form(at formPlace) *data.Form {
	item := at.table(P(new(T)))
	if item.Required == nil {
		orEmpty(item)
	}
	return &data.Form{Type: []string{"object", "null"}, Additional: item}
}

func (*list[T, P]) form(at formPlace) *data.Form {
	at.defs[at.key] = at.table(P(new(T)))
	f := oneOrMore(at.defs.Ref(at.key), 0)
	f.AnyOf = append(f.AnyOf, ofType("null"))
	return f
}
