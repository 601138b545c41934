// Package data holds users' data maps as they were typed, and turns them into
// the JSON that a plugin receives.
package data

import "fmt"

// Kind is the shape of a Value.
type Kind uint8

// A Plain scalar takes the type that the plugin's schema wants; a Quoted one
// is always text.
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
type Value struct {
	Kind   Kind
	Text   string   // Plain and Quoted: as typed, references unresolved.
	Items  []*Value // List.
	Fields []Field  // Map: in the file's order, keys unique.
	Pos    Position
}

// Field is one key of a map.
type Field struct {
	Key   string
	Pos   Position
	Value *Value
}
