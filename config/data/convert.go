package data

import (
	"errors"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// ErrNoValue is the result of resolving an input that has a schema and no value. The reference becomes null if it is a
// whole value and the plugin allows null there. Otherwise it becomes empty text.
var ErrNoValue = errors.New("the input has no value")

// converter turns a Value into JSON's types.
type converter struct {
	// resolve is nil if references stay as typed.
	resolve func(Ref) (string, error)
	// url is the scalar that holds a URL, or nil.
	url *Value
}

func (c converter) convert(v *Value, s *typeTree) (_ any, err error) {
	switch {
	case v == nil:
		return map[string]any{}, nil
	case v.Typed:
		return fromLiteral(v.Text), nil
	case v.Kind == Null:
		return coerceEmpty(v.Text, s.allowed()), nil
	case v.Kind == List:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			list[i], err = c.convert(item, s.item(i))
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case v.Kind == Map:
		object := make(map[string]any, len(v.Fields))
		for _, f := range v.Fields {
			object[f.Key], err = c.convert(f.Value, s.field(f.Key))
			if err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return c.convertScalar(v, s.allowed())
}

func (c converter) convertScalar(v *Value, allowed typeSet) (any, error) {
	switch {
	case !strings.Contains(v.Text, "${"):
		if v.Kind == Plain {
			return coerce(v.Text, allowed), nil
		}
		return v.Text, nil
	case c.resolve == nil && v.hasReference():
		return v.Text, nil
	case v == c.url:
		return expandURL(v.Text, c.resolveText)
	}
	if ref, isWhole := wholeInput(v.Text); isWhole {
		return c.convertInput(ref, allowed)
	}
	convertible := v.Kind == Plain
	text, err := Expand(v.Text, func(r Ref) (string, error) {
		// A password stays text when it happens to be all digits.
		convertible = !allowed.has(typeString)
		return c.resolveText(r)
	})
	if err == nil && convertible {
		return coerce(text, allowed), nil
	}
	return text, err
}

// wholeInput returns the reference if the text is exactly ${input:NAME}.
func wholeInput(text string) (ref Ref, ok bool) {
	if !strings.HasPrefix(text, "${input:") {
		return Ref{}, false
	}
	ref, length, err := parseRef(text)
	return ref, err == nil && length == len(text)
}

// convertInput returns an input in its own type, if that is allowed. Otherwise it converts the input's text.
func (c converter) convertInput(ref Ref, allowed typeSet) (any, error) {
	value, err := c.resolve(ref)
	switch {
	case errors.Is(err, ErrNoValue) && allowed.has(typeNull):
		return nil, nil
	case errors.Is(err, ErrNoValue):
		return "", nil
	case err != nil:
		return nil, err
	}
	if decoded := input.Parse(value); allowed.has(typesOf(decoded)) {
		return decoded, nil
	}
	if allowed.has(typeString) {
		return input.Text(value), nil
	}
	return coerce(input.Text(value), allowed), nil
}

// resolveText returns a reference's value as text.
func (c converter) resolveText(ref Ref) (string, error) {
	value, err := c.resolve(ref)
	if errors.Is(err, ErrNoValue) {
		return "", nil
	}
	if ref.Kind == RefInput {
		value = input.Text(value)
	}
	return value, err
}
