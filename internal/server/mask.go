package server

import (
	"encoding/json"
	"reflect"
	"regexp"
)

// masker hides the secrets in one reply.
type masker struct {
	mask   func(string) string
	fields map[reflect.Type][]int
}

// isName reports whether a field only names something. Names are in the file
// for all to read, and a client needs them whole, even if a secret is spelt the same.
func isName(field string) bool {
	switch field {
	case "Job", "Trigger", "Run", "Name", "Names", "Holders", "Pool", "Plugin", "Next", "First", "Last":
		return true
	}
	return false
}

// masked returns a reply with all its text masked. The reply may share parts with the core, and is left as it is.
func masked(reply any, mask func(string) string) any {
	v := reflect.New(reflect.TypeOf(reply)).Elem()
	v.Set(reflect.ValueOf(reply))
	masker{mask, map[reflect.Type][]int{}}.walk(v)
	return v.Interface()
}

func (m masker) walk(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.String:
		if t == reflect.TypeFor[string]() && v.Len() > 0 { // A type of its own is one of a few fixed words.
			v.SetString(m.mask(v.String()))
		}
	case reflect.Struct:
		for _, i := range m.fieldsOf(t) {
			m.walk(v.Field(i))
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if !v.IsNil() {
			m.replace(v)
		}
	}
}

// replace puts a masked copy in place of what v shares.
func (m masker) replace(v reflect.Value) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(m.json(v.Bytes()))
	case t == reflect.TypeFor[map[string]string]():
		hidden := make(map[string]string, v.Len())
		for key, value := range v.Seq2() {
			hidden[key.String()] = m.mask(value.String())
		}
		v.Set(reflect.ValueOf(hidden))
	case t.Kind() == reflect.Pointer:
		copied := reflect.New(t.Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		m.walk(copied.Elem())
	case t.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			m.walk(v.Index(i))
		}
	}
}

// fieldsOf lists the fields of a struct that may hold a secret.
func (m masker) fieldsOf(t reflect.Type) []int {
	fields, known := m.fields[t]
	if known {
		return fields
	}
	for field := range t.Fields() {
		text := field.Type == reflect.TypeFor[string]() || field.Type == reflect.TypeFor[[]string]()
		if field.IsExported() && (!text || !isName(field.Name)) {
			fields = append(fields, field.Index[0])
		}
	}
	m.fields[t] = fields
	return fields
}

var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// json masks the keys, strings and numbers of a user's JSON, however they are escaped.
func (m masker) json(raw []byte) []byte {
	return jsonScalar.ReplaceAllFunc(raw, func(scalar []byte) []byte {
		text := string(scalar)
		_ = json.Unmarshal(scalar, &text) // A number stays as it is written.
		hidden := m.mask(text)
		if hidden == text {
			return scalar
		}
		quoted, _ := json.Marshal(hidden) // A string always can be.
		return quoted
	})
}
