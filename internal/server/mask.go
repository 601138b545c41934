package server

import (
	"encoding/json"
	"reflect"
	"regexp"
)

// masker hides secrets in replies.
type masker func(string) string

// isName reports whether a field only names something. Names are in the file
// for all to read, and a client needs them whole, even if a secret is spelt the same.
func isName(field string) bool {
	switch field {
	case "Job", "Trigger", "Run", "Name", "Names", "Holders", "Pool", "Plugin", "Next", "First", "Last":
		return true
	}
	return false
}

// copyOf returns a reply with all its text masked. The reply may share parts with the core, and is left as it is.
func (m masker) copyOf(reply any) any {
	v := reflect.New(reflect.TypeOf(reply)).Elem()
	v.Set(reflect.ValueOf(reply))
	m.walk(v, false)
	return v.Interface()
}

func (m masker) walk(v reflect.Value, name bool) {
	switch t := v.Type(); {
	case v.IsZero():
	case t == reflect.TypeFor[string]() && !name: // A type of its own is one of a few fixed words.
		v.SetString(m(v.String()))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(m.json(v.Bytes()))
	case t == reflect.TypeFor[map[string]string]():
		masked := make(map[string]string, v.Len())
		for key, value := range v.Seq2() {
			masked[key.String()] = m(value.String())
		}
		v.Set(reflect.ValueOf(masked))
	case t.Kind() == reflect.Pointer:
		copied := reflect.New(t.Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		m.walk(copied.Elem(), name)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			m.walk(v.Index(i), name)
		}
	case t.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				m.walk(field, isName(t.Field(i).Name))
			}
		}
	}
}

var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// json masks the keys, strings and numbers of a user's JSON, however they are escaped.
func (m masker) json(raw []byte) []byte {
	return jsonScalar.ReplaceAllFunc(raw, func(scalar []byte) []byte {
		text := string(scalar)
		_ = json.Unmarshal(scalar, &text) // A number stays as it is written.
		masked := m(text)
		if masked == text {
			return scalar
		}
		quoted, _ := json.Marshal(masked) // A string always can be.
		return quoted
	})
}
