package yamltree

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

var (
	errorPrefix   = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// syntaxProblem rewords the library's error for users, and finds its exact position.
func syntaxProblem(name string, dec *yaml.Decoder, err error) *data.Problem {
	// The error's text has no column, and its line is often wrong. The exact position is only in the
	// decoder's unexported fields. The library no longer changes, and tests cover these fields.
	state := reflect.ValueOf(dec).Elem().FieldByName("parser").Elem()
	mark := func(owner, field string) data.Position {
		m := state.FieldByName(owner).FieldByName(field)
		return data.At(name, int(m.FieldByName("line").Int())+1, int(m.FieldByName("column").Int())+1)
	}
	here, opened := mark("parser", "problem_mark"), mark("parser", "context_mark")
	problem := func(pos data.Position, cause, remedy string) *data.Problem {
		return &data.Problem{Pos: pos, Cause: cause, Remedy: remedy}
	}

	message := errorPrefix.ReplaceAllString(err.Error(), "")
	if unknownAnchor.MatchString(message) {
		// The message omits the value, because it may be a password that starts with *.
		return problem(mark("event", "start_mark"), "a value that starts with * is an alias, and no anchor of that name comes before it",
			"define it above, or put the value in quotes if it is text")
	}
	switch message {
	case "found unexpected end of stream", "found unexpected document indicator":
		return problem(opened, "this quote is never closed", "add the closing quote")
	case "could not find expected ':'":
		return problem(opened, "this is not of the form key: value", "add the colon and a space after it, or indent the line")
	case "mapping values are not allowed in this context":
		return problem(here, "this colon starts a map, which is not allowed here",
			"check the indentation and the colon of the line above, or put the value in quotes")
	case "found unknown escape character", "did not find expected hexdecimal number", "found invalid Unicode character escape code":
		return problem(here, "this backslash starts an invalid escape sequence inside double quotes", `write \\, or use single quotes`)
	case "did not find expected ',' or ']'", "did not find expected ',' or '}'":
		return problem(here, fmt.Sprintf("the bracket at line %d, column %d needs a comma or its %c here", opened.Line, opened.Column, message[len(message)-2]),
			"add it, or put quotes around a value that contains one of ? [ ] { }")
	case "did not find expected key", "did not find expected '-' indicator", "block sequence entries are not allowed in this context":
		return problem(here, "this is not a valid part of the surrounding list or map",
			"indent it like the other entries; if it is part of a value, put the whole value in quotes")
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		return problem(here, tooDeep, tooDeepRemedy)
	}
	return problem(here, "this is not valid YAML ("+message+")", "check the indentation, or put the value in quotes")
}
