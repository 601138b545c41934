package data

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// FromJSON converts a JSON object to a Value that renders as the same object. Types are preserved,
// and no text is treated as a reference. It returns nil for empty input or null. The error is a
// Problem without a position.
func FromJSON(object []byte, maxDepth int) (*Value, error) {
	if len(object) == 0 {
		return nil, nil
	}
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if !utf8.Valid(object) || !json.Valid(object) || decoder.Decode(&fields) != nil {
		return nil, Problem{Cause: "data is not a JSON object in UTF-8", Remedy: `give it one, such as {"key": "value"}`}
	}
	if fields == nil {
		return nil, nil
	}
	v := fromJSON(fields)
	if v.depth() > maxDepth {
		return nil, Problem{Cause: fmt.Sprintf("data is nested more than %d levels deep", maxDepth), Remedy: "flatten it"}
	}
	return v, nil
}

func fromJSON(decoded any) *Value {
	switch decoded := decoded.(type) {
	case nil:
		return &Value{Kind: Null, Typed: true, Text: "null"}
	case string:
		return &Value{Kind: Quoted, Text: strings.ReplaceAll(decoded, "${", "$${")}
	case []any:
		v := &Value{Kind: List}
		for _, item := range decoded {
			v.Items = append(v.Items, fromJSON(item))
		}
		return v
	case map[string]any:
		v := &Value{Kind: Map}
		for _, key := range slices.Sorted(maps.Keys(decoded)) {
			v.Fields = append(v.Fields, Field{Key: key, Value: fromJSON(decoded[key])})
		}
		return v
	default:
		return &Value{Kind: Plain, Typed: true, Text: fmt.Sprint(decoded)}
	}
}

// depth returns the deepest nesting of lists and maps in v.
func (v *Value) depth() (deepest int) {
	if v.Kind != List && v.Kind != Map {
		return 0
	}
	for _, item := range v.Items {
		deepest = max(deepest, item.depth())
	}
	for _, f := range v.Fields {
		deepest = max(deepest, f.Value.depth())
	}
	return deepest + 1
}

// fromLiteral reads the text of a Typed scalar.
func fromLiteral(text string) any {
	switch text {
	case "null":
		return nil
	case "true", "false":
		return text == "true"
	}
	return json.Number(text)
}
