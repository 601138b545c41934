package data

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// describeViolation describes the rule that v breaks. The cause is meant to follow the value's name.
func describeViolation(v *Value, rule jsonschema.ErrorKind) (cause, remedy string) {
	is := "is " + describe(v)
	switch k := rule.(type) {
	case *kind.Enum:
		return "cannot be " + describe(v), suggest(textOf(v), formatValues(k.Want...))
	case *kind.Const:
		return "cannot be " + describe(v), suggest(textOf(v), formatValues(k.Want))
	case *kind.Format:
		return is, "write a valid " + k.Want
	case *kind.Pattern:
		return is, "make it match " + k.Want
	case *kind.Minimum:
		return is, "use " + formatNumber(k.Want) + " or more"
	case *kind.Maximum:
		return is, "use " + formatNumber(k.Want) + " or less"
	case *kind.ExclusiveMinimum:
		return is, "use more than " + formatNumber(k.Want)
	case *kind.ExclusiveMaximum:
		return is, "use less than " + formatNumber(k.Want)
	case *kind.MultipleOf:
		return is, "use a multiple of " + formatNumber(k.Want)
	case *kind.MinLength:
		return "is too short", "give it at least " + plural(k.Want, "character")
	case *kind.MaxLength:
		return "is too long", "give it at most " + plural(k.Want, "character")
	case *kind.MinItems:
		return "has " + plural(k.Got, "item"), "give it at least " + plural(k.Want, "item")
	case *kind.MaxItems:
		return "has " + plural(k.Got, "item"), "give it at most " + plural(k.Want, "item")
	case *kind.MinProperties:
		return "has " + plural(k.Got, "key"), "give it at least " + plural(k.Want, "key")
	case *kind.MaxProperties:
		return "has " + plural(k.Got, "key"), "give it at most " + plural(k.Want, "key")
	case *kind.UniqueItems:
		return fmt.Sprintf("has the same item at [%d] and [%d]", k.Duplicates[0], k.Duplicates[1]), "remove one"
	case *kind.DependentRequired:
		return "has the key " + quote(k.Prop), "add " + strings.Join(k.Missing, " and ") + " with it"
	case *kind.Dependency:
		return "has the key " + quote(k.Prop), "add " + strings.Join(k.Missing, " and ") + " with it"
	case *kind.OneOf:
		return "matches several alternatives that exclude each other", "use only one of them"
	case *kind.FalseSchema:
		return "is not allowed", "remove it"
	case *kind.Not:
		return "has a form that the plugin does not allow", seePluginDocumentation
	}
	return "breaks the plugin's rule " + quote(ruleName(rule)), seePluginDocumentation
}

const seePluginDocumentation = "see the plugin's documentation"

func ruleName(rule jsonschema.ErrorKind) string {
	if _, isNot := rule.(*kind.Not); isNot {
		return "not"
	}
	return strings.Join(rule.KeywordPath(), ".")
}

// String names the types as a user would: "text or a list".
func (t typeSet) String() string {
	var names []string
	add := func(some typeSet, name string) {
		if t.has(some) {
			names = append(names, name)
			t &^= some
		}
	}
	add(typeString, "text")
	if t.has(typeFraction) {
		add(typeNumber, "a number")
	}
	add(typeInteger, "a whole number")
	add(typeBoolean, "true or false")
	add(typeArray, "a list")
	add(typeObject, "a map")
	add(typeNull, "empty")
	return strings.Join(names, " or ")
}

func typeRemedy(v *Value, wanted typeSet) string {
	switch {
	case v.hasReference() && v.Text != "" && wanted.has(typeScalar):
		return "correct the value that it refers to"
	case v != nil && v.Kind == Quoted && typesOf(coerce(v.Text, wanted)) != typeString:
		return "remove the quotes"
	case wanted.has(typeString):
		return "put it in quotes if it is meant as text"
	case wanted.has(typeNumber):
		return "write it in digits, such as 5"
	case wanted.has(typeBoolean):
		return "write true or false"
	case wanted.has(typeArray):
		return `write [a, b], or each item on its own line after "- "`
	case wanted.has(typeObject):
		return "write it as key: value"
	}
	return "remove the value"
}

func describe(v *Value) string {
	switch {
	case v == nil || v.Kind == Map:
		return "a map"
	case v.Kind == List:
		return "a list"
	case v.Kind == Null:
		return "empty"
	case v.hasReference():
		return "the value of " + quote(v.Text)
	}
	return quote(v.Text)
}

func textOf(v *Value) string {
	if v == nil {
		return ""
	}
	return v.Text
}

// suggest returns the remedy for a word that is not one of the options.
func suggest(word string, options []string) string {
	nearest, ok := Nearest(word, options)
	switch {
	case ok && nearest == word:
		return "write it without quotes"
	case ok:
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(options) == 0:
		return "remove it"
	case len(options) == 1:
		return "use " + options[0]
	}
	return "use one of " + strings.Join(options, ", ")
}

func formatValues(values ...any) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = "null"
		if v != nil {
			words[i] = fmt.Sprint(v)
		}
	}
	return words
}

// quote formats text for a message, and shortens it if it is long.
func quote(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		text = short + "…"
	}
	return strconv.Quote(text)
}

func formatNumber(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
