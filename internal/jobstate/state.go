// Package jobstate validates a job's state. The plugin host and the SDK apply the same rules.
package jobstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"
)

// Limit is the maximum size of a state in bytes, not counting white space.
const Limit = 1 << 20

// ErrTooLarge is the error for a state over Limit.
var ErrTooLarge = errors.New("it is over the limit of 1 MiB; keep large things in a file or a database")

// Compact returns a state without its white space, or an error if text is not a valid state.
func Compact(text []byte) ([]byte, error) {
	var compact bytes.Buffer
	switch err := json.Compact(&compact, text); {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("it is empty; write {} to clear it")
	case err != nil:
		return nil, fmt.Errorf("it is not JSON: %w", err)
	case compact.Bytes()[0] != '{':
		return nil, errors.New(`it is not a JSON object; write one such as {"cursor": 42}`)
	case !utf8.Valid(compact.Bytes()):
		return nil, errors.New("it is not UTF-8")
	case compact.Len() > Limit:
		return nil, ErrTooLarge
	}
	return compact.Bytes(), nil
}

// OrEmpty returns text, or the state that a job starts with if there is none.
func OrEmpty(text []byte) []byte {
	if len(text) == 0 {
		return []byte("{}")
	}
	return text
}

// Same reports whether two states differ only in white space, escapes and the order of keys.
func Same(a, b []byte) bool { return bytes.Equal(a, b) || reflect.DeepEqual(parse(a), parse(b)) }

func parse(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()        // As floats, two large integers could compare equal.
	_ = decoder.Decode(&value) // Invalid JSON gives nil, which equals no object.
	return value
}
