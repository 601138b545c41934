package data

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// CheckPathInput rejects an entry of an [input.Values] that cannot be put in a URL's path. The error is a Problem
// without a position.
func CheckPathInput(name, value string) error {
	text := input.Text(value)
	if text == "" {
		return Problem{Cause: "the input " + name + " is empty, but it is a segment of the path in url", Remedy: "give it a value"}
	}
	// Some servers decode an escaped slash before they resolve dot segments.
	if slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' }), isDotSegment) {
		return Problem{Cause: "the input " + name + " is a segment of the path in url, where . and .. would lead to another path", Remedy: "give it another value"}
	}
	return nil
}

func isDotSegment(segment string) bool { return segment == "." || segment == ".." }

// CheckURLInputs rejects a URL that has an input outside its path. It assumes that each env or file reference has a
// suitable value. The error is a Problem without a position.
func CheckURLInputs(text string) error {
	isFirst := strings.HasPrefix(strings.TrimSpace(text), "${")
	_, err := expandURL(text, func(ref Ref) (string, error) {
		value := "x"
		if isFirst && ref.Kind != RefInput {
			value = "https://host"
		}
		isFirst = false
		return value, nil
	})
	return err
}

// expandURL resolves the references in a URL. It escapes each input, and requires it to be in the path.
// Its own errors never quote a resolved value.
func expandURL(text string, resolve func(Ref) (string, error)) (string, error) {
	return expand(text, func(before string, ref Ref) (string, error) {
		value, err := resolve(ref)
		if err != nil || ref.Kind != RefInput {
			return value, err
		}
		if err := checkInputPosition(before, ref); err != nil {
			return "", err
		}
		if err := CheckPathInput(ref.Name, value); err != nil {
			return "", err
		}
		// QueryEscape leaves only letters, digits and "-._~". PathEscape would also leave ":", "@" and others.
		return strings.ReplaceAll(url.QueryEscape(input.Text(value)), "+", "%20"), nil
	})
}

// checkInputPosition requires the part of a URL before an input to end in the path.
func checkInputPosition(before string, ref Ref) error {
	_, afterScheme, _ := strings.Cut(before, "://")
	switch {
	case strings.ContainsAny(before, "?#"):
		return Problem{Cause: fmt.Sprintf("%s is not in the path, which is the only part of url that can have an input", ref), Remedy: "pass it in query"}
	case strings.Index(afterScheme, "/") < 1:
		return Problem{
			Cause:  fmt.Sprintf("%s could send the request to another server, because it is not in the path of url", ref),
			Remedy: "put it after the / that ends the host, or pass it in query",
		}
	case strings.Contains(before[len(before)-2:], "%"):
		return Problem{Cause: fmt.Sprintf("%s follows an incomplete %% escape in url", ref), Remedy: "write a literal % as %25"}
	}
	return nil
}
