// Package data holds users' data maps as they were typed, and turns them into
// the JSON that a plugin receives.
package data

import "fmt"

// Kind is the shape of a Value.
type Kind uint8

// A Plain scalar takes the type that the plugin's schema wants; a Quoted one
// is always text. The numbers are stored.
const (
	Null Kind = iota
	Plain
	Quoted
	List
	Map
)

// Position is a place in a jobs file. Line and Column count from 1; 0 means unknown.
type Position struct {
	File         string
	Line, Column int
}

// String reads file:line:column, less the parts that are unknown.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Value is one node of a data map. It never changes once built, so jobs and
// triggers share subtrees. A nil *Value is an empty map.
//
// Its tags are how a queued request stores it: with no positions, which the
// next edit would make wrong.
type Value struct {
	Kind Kind `json:"k,omitempty"`
	// Typed marks a Null or Plain that came as JSON. It keeps its type, whatever the schema wants.
	Typed  bool     `json:"j,omitempty"`
	Text   string   `json:"t,omitempty"` // A scalar as typed, references unresolved.
	Items  []*Value `json:"i,omitempty"` // List.
	Fields []Field  `json:"f,omitempty"` // Map: in the file's order, keys unique.
	Pos    Position `json:"-"`
}

// Field is one key of a map.
type Field struct {
	Key   string   `json:"k"`
	Pos   Position `json:"-"`
	Value *Value   `json:"v"`
}
