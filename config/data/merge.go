package data

import "slices"

// Get returns the value of a map's key, or nil.
func (v *Value) Get(key string) *Value {
	if v == nil {
		return nil
	}
	for _, f := range v.Fields {
		if f.Key == key {
			return f.Value
		}
	}
	return nil
}

// Merge lays over on base: maps key by key, at any depth, and anything else
// whole. It changes neither, and the result shares their subtrees.
func Merge(base, over *Value) *Value {
	switch {
	case over == nil:
		return base
	case base == nil || base.Kind != Map || over.Kind != Map:
		return over
	case len(over.Fields) == 0:
		return base
	}
	index := base.index()
	fields := slices.Clone(base.Fields)
	for _, f := range over.Fields {
		if i, ok := index[f.Key]; ok {
			fields[i] = Field{Key: f.Key, Pos: f.Pos, Value: Merge(fields[i].Value, f.Value)}
		} else {
			fields = append(fields, f)
		}
	}
	return &Value{Kind: Map, Fields: fields, Pos: over.Pos}
}

// index gives each key's place in Fields.
func (v *Value) index() map[string]int {
	index := make(map[string]int, len(v.Fields))
	for i, f := range v.Fields {
		index[f.Key] = i
	}
	return index
}
