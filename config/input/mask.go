package input

import (
	"encoding/json"
	"regexp"
)

// Mask returns an entry of a [Values] with mask applied to its text, or to the parts of its JSON.
func Mask(value string, mask func(string) string) string {
	if !IsJSON(value) {
		return mask(value)
	}
	return jsonMarker + string(MaskJSON([]byte(value[len(jsonMarker):]), mask))
}

var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// MaskJSON applies mask to the keys, strings and numbers of a user's JSON, however they are escaped.
// A number that mask changes becomes a string.
func MaskJSON(encoded []byte, mask func(string) string) []byte {
	return jsonScalar.ReplaceAllFunc(encoded, func(scalar []byte) []byte {
		text := string(scalar)
		if scalar[0] == '"' {
			_ = json.Unmarshal(scalar, &text) // The pattern has matched a whole string.
		}
		hidden := mask(text)
		if hidden == text {
			return scalar
		}
		return appendString(nil, hidden)
	})
}
