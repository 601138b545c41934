package input

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Declarations lists a job's inputs. Each item is the name of a text input, or a result of [Declare].
//
// In JSON, it is a list of names. If any input has a schema, it is an object from each name to a JSON Schema.
type Declarations []string

// textSchema is the schema of an input that is declared by its name alone.
const textSchema = `{"type":"string"}`

// Declare returns the item of a [Declarations] for an input with a JSON Schema.
func Declare(name, schema string) string { return name + jsonMarker + schema }

// MarshalJSON implements [json.Marshaler].
func (d Declarations) MarshalJSON() ([]byte, error) {
	if !slices.ContainsFunc(d, hasSchema) {
		return json.Marshal([]string(d))
	}
	schemas := make(map[string]json.RawMessage, len(d))
	for _, item := range d {
		name := item
		schema := textSchema
		if marker := strings.LastIndex(item, jsonMarker); marker >= 0 {
			name = item[:marker]
			schema = item[marker+len(jsonMarker):]
		}
		schemas[name] = json.RawMessage(schema)
	}
	return json.Marshal(schemas)
}

func hasSchema(item string) bool { return strings.Contains(item, jsonMarker) }

// UnmarshalJSON implements [json.Unmarshaler].
func (d *Declarations) UnmarshalJSON(encoded []byte) error {
	var names []string
	if json.Unmarshal(encoded, &names) == nil && !slices.ContainsFunc(names, hasSchema) {
		*d = names
		return nil
	}
	var schemas map[string]json.RawMessage
	if json.Unmarshal(encoded, &schemas) != nil {
		return errors.New("inputs must be a list of names, or an object from each name to a JSON Schema")
	}
	*d = nil
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		*d = append(*d, Declare(name, string(schemas[name])))
	}
	return nil
}
