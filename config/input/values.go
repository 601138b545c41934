// Package input holds the values of a run's inputs, and a job's declarations of them.
//
// It depends only on the standard library, so that the engine, the API's client and the plugin SDK can share it.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// jsonMarker starts a value that is not text. The text of an input cannot contain it.
const jsonMarker = "\x00"

// Values maps the names of inputs to their values. In JSON, it is an object whose values have their own types.
//
// In the map, text is stored as it is. Any other value is stored as a NUL byte followed by its compact JSON, with
// sorted keys. So equal values are equal strings. Use [Values.Set], [Values.Decode] and [Values.Text] for such values.
type Values map[string]string

// FromJSON returns the entry of a [Values] for a JSON value. Numbers keep all their digits.
func FromJSON(encoded []byte) (string, error) {
	encoded = bytes.TrimSpace(encoded)
	if !json.Valid(encoded) {
		return "", errors.New("it is not JSON")
	}
	switch encoded[0] {
	case '"':
		return fromJSONString(encoded)
	case '{', '[':
		decoded, err := decodeExactly(string(encoded))
		if err != nil {
			return "", err
		}
		return FromValue(decoded)
	}
	return jsonMarker + string(encoded), nil
}

func fromJSONString(encoded []byte) (string, error) {
	if !bytes.ContainsRune(encoded, '\\') && utf8.Valid(encoded) {
		return string(encoded[1 : len(encoded)-1]), nil
	}
	var text string
	if err := json.Unmarshal(encoded, &text); err != nil {
		return "", err
	}
	if IsJSON(text) {
		// Text must not be mistaken for another type. The job's check rejects it later, for its NUL byte.
		return jsonMarker + string(encoded), nil
	}
	return text, nil
}

// FromValue returns the entry of a [Values] for a decoded JSON value, such as [Parse] returns.
func FromValue(decoded any) (string, error) {
	if text, isText := decoded.(string); isText && !IsJSON(text) {
		return text, nil
	}
	var out strings.Builder
	out.WriteString(jsonMarker)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(decoded)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// IsJSON reports whether an entry of a [Values] holds something other than text.
func IsJSON(value string) bool {
	return strings.HasPrefix(value, jsonMarker) && json.Valid([]byte(value[len(jsonMarker):]))
}

// Text returns an entry of a [Values] as a command gets it: text as it is, and any other value as JSON.
func Text(value string) string {
	if IsJSON(value) {
		return value[len(jsonMarker):]
	}
	return value
}

// Parse decodes an entry of a [Values]. A number becomes a [json.Number].
func Parse(value string) any {
	if !IsJSON(value) {
		return value
	}
	text := value[len(jsonMarker):]
	if first := text[0]; first == '-' || '0' <= first && first <= '9' {
		return json.Number(text)
	}
	decoded, _ := decodeExactly(text) // IsJSON has validated it.
	return decoded
}

func decodeExactly(text string) (decoded any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&decoded)
	return decoded, err
}

// Set gives an input any value that [json.Marshal] accepts. It creates the map if that is nil.
func (v *Values) Set(name string, value any) error {
	if text, isText := value.(string); isText && !utf8.ValidString(text) {
		return fmt.Errorf("the input %q is not UTF-8 text; encode it, for example as base64", name)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("the input %q: %w", name, err)
	}
	entry, err := FromJSON(encoded)
	if err != nil {
		return fmt.Errorf("the input %q: %w", name, err)
	}
	if *v == nil {
		*v = Values{}
	}
	(*v)[name] = entry
	return nil
}

// Decode stores an input's value in the variable that into points to, as [json.Unmarshal] does.
// It leaves the variable unchanged if the input has no value.
func (v Values) Decode(name string, into any) error {
	value, given := v[name]
	if !given {
		return nil
	}
	if err := json.Unmarshal(appendJSON(nil, value), into); err != nil {
		return fmt.Errorf("the input %q: %w", name, err)
	}
	return nil
}

// Text returns an input as a command gets it: text as it is, and any other value as JSON.
func (v Values) Text(name string) string { return Text(v[name]) }

// MarshalJSON implements [json.Marshaler].
func (v Values) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("null"), nil
	}
	size := len("{}")
	for name, value := range v {
		size += len(name) + len(value) + len(`"":"",`) + len("\n")
	}
	out := append(make([]byte, 0, size), '{')
	for i, name := range slices.Sorted(maps.Keys(v)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, name), ':')
		out = appendJSON(out, v[name])
	}
	return append(out, '}'), nil
}

func appendJSON(out []byte, value string) []byte {
	if IsJSON(value) {
		return append(out, value[len(jsonMarker):]...)
	}
	return appendString(out, value)
}

// appendString does not escape HTML, which can make text six times as large. The caller's encoder does that if needed.
func appendString(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, mayNeedEscape) {
		out = append(out, '"')
		out = append(out, text...)
		return append(out, '"')
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Encoding a string cannot fail.
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func mayNeedEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Values) UnmarshalJSON(object []byte) error {
	if values, ok := splitPlainText(object); ok {
		*v = values
		return nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return errors.New(`the inputs are not a JSON object; write them as {"name": value}`)
	}
	if fields == nil {
		return nil
	}
	values := make(Values, len(fields))
	for name, encoded := range fields {
		value, err := FromJSON(encoded)
		if err != nil {
			return fmt.Errorf("the input %q: %w", name, err)
		}
		values[name] = value
	}
	*v = values
	return nil
}

// splitPlainText decodes a valid JSON object whose values are all strings, and which has no escapes. Most inputs are of
// that kind. encoding/json would scan them three more times, which takes longer than anything else in a large request.
func splitPlainText(object []byte) (Values, bool) {
	if !bytes.HasPrefix(object, []byte("{")) || bytes.IndexByte(object, '\\') >= 0 || !utf8.Valid(object) {
		return nil, false
	}
	// Each field is four parts: the name, a colon, the value, and a comma or the closing brace.
	parts := bytes.Split(object, []byte(`"`))[1:]
	if len(parts)%4 != 0 {
		return nil, false
	}
	values := make(Values, len(parts)/4)
	for field := range slices.Chunk(parts, 4) {
		if string(bytes.TrimSpace(field[1])) != ":" {
			return nil, false
		}
		values[string(field[0])] = string(field[2])
	}
	return values, true
}
