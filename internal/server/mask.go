package server

import (
	"encoding/json"
	"reflect"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// masker hides the secrets in one reply.
type masker struct {
	mask func(string) string
	// keepSpecs leaves the specs of added jobs and triggers as they were posted.
	keepSpecs bool
	fields    map[reflect.Type][]int
}

// isName reports whether a field holds a name. Names are not secret, and clients
// need them intact even if a secret happens to have the same text.
func isName(field string) bool {
	switch field {
	case "Job", "Partition", "Partitions", "Trigger", "Run", "RerunOf", "Name", "Names", "Holders", "Pool", "Plugin", "Next", "First", "Last":
		return true
	}
	return false
}

// maskReply returns a copy of the reply with its secrets hidden. The original may share memory with the scheduler, so it is not changed.
func maskReply(reply any, mask func(string) string) any {
	return masker{mask: mask}.copy(reply)
}

// maskAdminReply is like maskReply, for a caller who may post the reply's specs again. That would store the mask in
// place of a value. A spec has only text that a caller has sent, and no resolved references.
func maskAdminReply(reply any, mask func(string) string) any {
	return masker{mask: mask, keepSpecs: true}.copy(reply)
}

func (m masker) copy(reply any) any {
	m.fields = map[reflect.Type][]int{}
	v := reflect.New(reflect.TypeOf(reply)).Elem()
	v.Set(reflect.ValueOf(reply))
	m.walk(v)
	return v.Interface()
}

func (m masker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() && v.Len() > 0 { // Named string types are enums.
			v.SetString(m.mask(v.String()))
		}
	case reflect.Struct:
		for _, i := range m.fieldsOf(v.Type()) {
			m.walk(v.Field(i))
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if !v.IsNil() {
			m.replace(v)
		}
	}
}

// replace sets a pointer, slice or map to a masked copy.
func (m masker) replace(v reflect.Value) {
	t := v.Type()
	switch {
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(input.MaskJSON(v.Bytes(), m.mask))
	case t == reflect.TypeFor[input.Declarations](): // A schema cannot refer to a secret.
	case t == reflect.TypeFor[input.Values]():
		hidden := make(input.Values, v.Len())
		for name, value := range v.Seq2() {
			hidden[name.String()] = input.Mask(value.String(), m.mask)
		}
		v.Set(reflect.ValueOf(hidden))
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
		isKept := m.keepSpecs && field.Name == "Spec"
		if field.IsExported() && !isKept && (!text || !isName(field.Name)) {
			fields = append(fields, field.Index[0])
		}
	}
	m.fields[t] = fields
	return fields
}
