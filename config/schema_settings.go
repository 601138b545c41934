package config

import (
	"regexp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// These methods describe the values that each setting accepts, with the types that an editor gives
// them. For example, an editor reads 010 as a number and yes as a string.

func ofType(types ...string) *data.EditorSchema { return &data.EditorSchema{Type: types} }

func scalarMatching(pattern string) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string", "number", "boolean"}, Pattern: pattern}
}

func anyScalar() *data.EditorSchema { return ofType("string", "number", "boolean", "null") }

func anyOf(schemas ...*data.EditorSchema) *data.EditorSchema {
	return &data.EditorSchema{AnyOf: schemas}
}

func oneOrMore(item *data.EditorSchema, minItems int) *data.EditorSchema {
	return anyOf(item, &data.EditorSchema{Type: []string{"array"}, Items: item, MinItems: minItems})
}

func orNull(f *data.EditorSchema) *data.EditorSchema {
	f.Type = append(f.Type, "null")
	return f
}

func enum(words ...string) *data.EditorSchema {
	f := &data.EditorSchema{}
	for _, word := range words {
		f.Enum = append(f.Enum, word)
	}
	return f
}

// inAnyCase matches the words in any letter case. JSON Schema patterns have no flag for that.
func inAnyCase(words ...string) *data.EditorSchema {
	pattern := regexp.MustCompile(`[a-z]`).ReplaceAllStringFunc(strings.Join(words, "|"), func(letter string) string {
		return "[" + letter + strings.ToUpper(letter) + "]"
	})
	return &data.EditorSchema{Type: []string{"string"}, Pattern: `^\s*(` + pattern + `)\s*$`}
}

func boolSchema(value bool) *data.EditorSchema {
	if value {
		return anyOf(&data.EditorSchema{Enum: []any{true}}, inAnyCase("true", "yes", "on"))
	}
	return anyOf(&data.EditorSchema{Enum: []any{false}}, inAnyCase("false", "no", "off"))
}

const (
	notBlank    = `\S`
	wholeNumber = `^\s*[-+]?[\d_]+\s*$`
	hasUnit     = `[^\d\s.]`
)

func (*stringSetting) schema(schemaContext) *data.EditorSchema   { return scalarMatching(notBlank) }
func (*freeTextSetting) schema(schemaContext) *data.EditorSchema { return anyScalar() }
func (*pluginSetting) schema(schemaContext) *data.EditorSchema   { return scalarMatching(pluginPattern) }
func (*nameSetting) schema(schemaContext) *data.EditorSchema     { return scalarMatching(`^[^/:]+$`) }
func (*zoneSetting) schema(schemaContext) *data.EditorSchema     { return ofType("string") }
func (*hostPortSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string"}, Pattern: `:\d+\s*$`}
}
func (*urlSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string"}, Pattern: `://|\$\{`}
}
func (*boolSetting) schema(schemaContext) *data.EditorSchema {
	return anyOf(boolSchema(true), boolSchema(false))
}
func (*execSetting) schema(schemaContext) *data.EditorSchema  { return scalarMatching(notBlank) }
func (*stdinSetting) schema(schemaContext) *data.EditorSchema { return scalarMatching("") }
func (*dataSetting) schema(schemaContext) *data.EditorSchema  { return ofType("object", "null") }
func (*listSetting) schema(schemaContext) *data.EditorSchema {
	return oneOrMore(scalarMatching(notBlank), 0)
}
func (*nonEmptyListSetting) schema(schemaContext) *data.EditorSchema {
	return oneOrMore(scalarMatching(notBlank), 1)
}

func (c *choiceSetting) schema(schemaContext) *data.EditorSchema {
	return anyOf(enum(c.options...), inAnyCase(c.options...))
}

func (c *choiceListSetting) schema(ctx schemaContext) *data.EditorSchema {
	return oneOrMore(new(choiceSetting).withOptions(c.options...).schema(ctx), 1)
}

func (*eventListSetting) schema(schemaContext) *data.EditorSchema {
	return oneOrMore(anyOf(enum(EventNames()...), &data.EditorSchema{Type: []string{"string"}, Pattern: `[*?\[]`}), 1)
}

func (*intSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"integer", "string"}, Pattern: wholeNumber}
}

func (*positiveIntSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"integer", "string"}, Pattern: wholeNumber, Minimum: "1"}
}

func (*multiplierSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"number", "string"}, Pattern: `^\s*\+?[\d.]`, Minimum: "1"}
}

func (*positiveDurationSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string"}, Pattern: hasUnit}
}

func (*durationSetting) schema(schemaContext) *data.EditorSchema {
	return anyOf(&data.EditorSchema{Type: []string{"string"}, Pattern: hasUnit + `|^\s*0\s*$`}, &data.EditorSchema{Enum: []any{0}})
}

func (*commandSetting) schema(schemaContext) *data.EditorSchema {
	return anyOf(scalarMatching(notBlank), &data.EditorSchema{Type: []string{"array"}, Items: anyScalar(), MinItems: 1})
}

func (*envSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"object", "null"}, Additional: anyScalar()}
}

func (*retrySetting) schema(ctx schemaContext) *data.EditorSchema {
	return anyOf(new(positiveIntSetting).schema(ctx), ctx.table(&retryKeys{}))
}

func (*afterSetting) schema(ctx schemaContext) *data.EditorSchema {
	return oneOrMore(anyOf(scalarMatching(notBlank), ctx.table(&afterKeys{})), 1)
}

func (s *section) schema(ctx schemaContext) *data.EditorSchema { return orNull(ctx.table(s.table)) }

func (*nestedTable[T, P]) schema(ctx schemaContext) *data.EditorSchema { return ctx.table(P(new(T))) }

func (*namedTables[T, P]) schema(ctx schemaContext) *data.EditorSchema {
	item := ctx.table(P(new(T)))
	if item.Required == nil {
		orNull(item)
	}
	return &data.EditorSchema{Type: []string{"object", "null"}, Additional: item}
}

func (*tableList[T, P]) schema(ctx schemaContext) *data.EditorSchema {
	ctx.defs[ctx.key] = ctx.table(P(new(T)))
	f := oneOrMore(ctx.defs.Ref(ctx.key), 0)
	f.AnyOf = append(f.AnyOf, ofType("null"))
	return f
}
