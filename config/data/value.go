// Package data holds a job's data as it was written in YAML, and converts it to the JSON that a plugin receives.
//
// A [Value] keeps each scalar as text, so that the plugin's [Schema] can decide its type: 007 is a
// string for one plugin and a number for another. A scalar may contain references such as
// ${env:NAME}; see [Ref]. [Schema.Check] validates data when the config is loaded. [Schema.Render]
// resolves the references and validates the data again before each run.
package data

import (
	"fmt"
	"slices"
)

// Kind is the YAML type of a Value.
type Kind uint8

// A Plain scalar gets the type that the plugin's schema requires. A Quoted scalar is always a
// string. Stores keep these numbers, so they must not change.
const (
	Null Kind = iota
	Plain
	Quoted
	List
	Map
)

// Position is a place in a jobs file. Line and Column count from 1; 0 means unknown. They are 32 bits
// wide because each job keeps several positions.
type Position struct {
	File         string
	Line, Column int32
}

// At returns the position of a line and a column.
func At(file string, line, column int) Position { return Position{file, int32(line), int32(column)} }

// String returns "file:line:column", without the parts that are unknown.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Value is one node of a data map. It is immutable, so jobs and triggers can share subtrees. A nil
// *Value is an empty map.
//
// A queued request stores it as JSON. Positions are not stored, because the next edit would make them wrong.
type Value struct {
	Kind Kind `json:"k,omitempty"`
	// Typed marks a Null or Plain that was read from JSON. The schema does not change its type.
	Typed  bool     `json:"j,omitempty"`
	Text   string   `json:"t,omitempty"` // A scalar's text, with its references unresolved.
	Items  []*Value `json:"i,omitempty"` // A list's items.
	Fields []Field  `json:"f,omitempty"` // A map's fields, in file order, with unique keys.
	Pos    Position `json:"-"`
}

// Field is one key of a map.
type Field struct {
	Key   string   `json:"k"`
	Pos   Position `json:"-"`
	Value *Value   `json:"v"`
}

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

// Merge returns base with over applied to it. Maps are merged key by key at any depth, and any
// other value is replaced. It modifies neither argument, and the result shares their subtrees.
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

// index maps each key to its index in Fields.
func (v *Value) index() map[string]int {
	index := make(map[string]int, len(v.Fields))
	for i, f := range v.Fields {
		index[f.Key] = i
	}
	return index
}
