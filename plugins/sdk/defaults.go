package sdk

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// defaults holds the values of the default= tags in a job's struct and its nested structs.
type defaults struct {
	fields map[reflect.Type][]dataField
	// found is false if there is no such tag, and so nothing to apply.
	found bool
}

// dataField is a struct field that takes data.
type dataField struct {
	index int
	// key is empty for an embedded struct, whose keys are those of the outer one.
	key string
	// value is the default as JSON, or nil. Each run decodes it, so runs share no slice or map.
	value json.RawMessage
}

// collect reads the tags of t and of the types in it.
func (d *defaults) collect(t reflect.Type) error {
	if _, visited := d.fields[t]; visited || decodesItself(t) {
		return nil
	}
	d.fields[t] = nil
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return d.collect(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			key, isData := keyOf(field)
			if !isData {
				continue
			}
			value, err := defaultOf(field)
			if err != nil {
				return fmt.Errorf("the default of the field %s is not a valid %v: %w", field.Name, field.Type, err)
			}
			d.found = d.found || value != nil
			d.fields[t] = append(d.fields[t], dataField{field.Index[0], key, value})
			if err := d.collect(field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyOf names a field as encoding/json does.
func keyOf(field reflect.StructField) (key string, isData bool) {
	tag := field.Tag.Get("json")
	name, _, _ := strings.Cut(tag, ",")
	if field.Anonymous && name == "" && withoutPointers(field.Type).Kind() == reflect.Struct {
		return "", true
	}
	return cmp.Or(name, field.Name), tag != "-" && field.IsExported()
}

func withoutPointers(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// tagOption is one option of a jsonschema tag, in which \, is a literal comma.
var tagOption = regexp.MustCompile(`(\\,|[^,])+`)

// defaultOf returns a field's default as JSON, or nil. A list has a default= for each item.
func defaultOf(field reflect.StructField) (json.RawMessage, error) {
	var texts []string
	for _, option := range tagOption.FindAllString(field.Tag.Get("jsonschema"), -1) {
		if text, ok := strings.CutPrefix(option, "default="); ok {
			texts = append(texts, strings.ReplaceAll(text, `\,`, ","))
		}
	}
	if len(texts) == 0 {
		return nil, nil
	}
	t := withoutPointers(field.Type)
	value, err := toJSON(texts[0], t)
	if len(texts) == 1 && err == nil {
		return value, nil
	}
	if t.Kind() != reflect.Slice && t.Kind() != reflect.Array {
		return nil, cmp.Or(err, fmt.Errorf("it has %d values", len(texts)))
	}
	items := make([]json.RawMessage, len(texts))
	for i, text := range texts {
		items[i], err = toJSON(text, withoutPointers(t.Elem()))
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

// toJSON converts a tag's text to JSON that decodes into t.
func toJSON(text string, t reflect.Type) (json.RawMessage, error) {
	if duration, err := time.ParseDuration(text); err == nil && t == reflect.TypeFor[time.Duration]() {
		return json.Marshal(duration)
	}
	if t.Kind() != reflect.String && json.Unmarshal([]byte(text), reflect.New(t).Interface()) == nil {
		return json.RawMessage(text), nil
	}
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted, json.Unmarshal(quoted, reflect.New(t).Interface())
}

// apply sets the fields in v whose keys are missing from data, which has been
// decoded into v. A field that is not zero was set by a test, and is kept.
func (d *defaults) apply(v reflect.Value, data json.RawMessage) error {
	if _, collected := d.fields[v.Type()]; !collected {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return d.apply(v.Elem(), data)
		}
	case reflect.Slice, reflect.Array:
		var items []json.RawMessage
		_ = json.Unmarshal(data, &items) // Missing data has no items.
		items = append(items, make([]json.RawMessage, v.Len())...)
		for i := range v.Len() {
			if err := d.apply(v.Index(i), items[i]); err != nil {
				return err
			}
		}
	case reflect.Map:
		return d.applyToMap(v, data)
	case reflect.Struct:
		return d.applyToStruct(v, data)
	}
	return nil
}

func (d *defaults) applyToMap(v reflect.Value, data json.RawMessage) error {
	// The same key type, so that keys are decoded as they were for v.
	entries := reflect.New(reflect.MapOf(v.Type().Key(), reflect.TypeFor[json.RawMessage]()))
	_ = json.Unmarshal(data, entries.Interface()) // Missing data has no entries.
	for _, key := range v.MapKeys() {
		var given json.RawMessage
		if entry := entries.Elem().MapIndex(key); entry.IsValid() {
			given = entry.Bytes()
		}
		// A map's values cannot be changed in place.
		value := reflect.New(v.Type().Elem()).Elem()
		value.Set(v.MapIndex(key))
		if err := d.apply(value, given); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

func (d *defaults) applyToStruct(v reflect.Value, data json.RawMessage) error {
	var object map[string]json.RawMessage
	_ = json.Unmarshal(data, &object) // Missing data has no keys.
	for _, field := range d.fields[v.Type()] {
		value := v.Field(field.index)
		given := object[field.key]
		var err error
		switch {
		case field.key == "":
			err = d.applyToEmbedded(value, data)
		case given == nil && field.value != nil && value.IsZero():
			err = json.Unmarshal(field.value, value.Addr().Interface())
			err = cmp.Or(err, d.apply(value, field.value))
		default:
			err = d.apply(value, given)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyToEmbedded allocates an embedded pointer only if a default goes in it.
func (d *defaults) applyToEmbedded(v reflect.Value, data json.RawMessage) error {
	if v.Kind() != reflect.Pointer || !v.IsNil() || !v.CanSet() {
		return d.apply(v, data)
	}
	allocated := reflect.New(v.Type().Elem())
	err := d.apply(allocated, data)
	if !allocated.Elem().IsZero() {
		v.Set(allocated)
	}
	return err
}
