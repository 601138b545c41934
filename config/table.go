package config

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// table is a YAML map with a fixed set of keys.
type table interface{ keys() []key }

// tableOf constrains a type parameter to a *T that implements table.
type tableOf[T any] interface {
	*T
	table
}

// setting holds the value of one key.
type setting interface {
	// parse stores the value and returns true, or reports an error and returns false.
	parse(p *parser, e entry) bool
	// schema describes the values that parse accepts.
	schema(ctx schemaContext) *data.EditorSchema
	source() *origin
}

// entry is a key and its value in the file, with the hint from the key table.
type entry struct {
	*data.Field
	hint string
}

// origin records where a setting is in the file. Every setting embeds one.
type origin struct {
	field   *data.Field // nil if the key was left out.
	invalid bool        // The value had an error, so checks that depend on it are skipped.
}

func (o *origin) source() *origin    { return o }
func (o *origin) isSet() bool        { return o.field != nil }
func (o *origin) pos() data.Position { return o.field.Value.Pos }

// parsedValue is embedded by the settings that hold a single value.
type parsedValue[T any] struct {
	origin
	value T
}

func (v *parsedValue[T]) get() T { return v.value }

func (v *parsedValue[T]) valueOr(otherwise T) T {
	if v.isSet() {
		return v.value
	}
	return otherwise
}

// firstSet returns the first setting that is set, or the last one if none is.
func firstSet[S setting](settings ...S) S {
	for _, s := range settings {
		if s.source().isSet() {
			return s
		}
	}
	return settings[len(settings)-1]
}

// parseTable parses the map v into t, and reports whether every key was known. where names the map
// in messages, as in "in a job".
func (p *parser) parseTable(t table, v *data.Value, where string) (allKnown bool) {
	return p.parseKeys(t.keys(), v, where)
}

func (p *parser) parseKeys(keys []key, v *data.Value, where string) (allKnown bool) {
	allKnown = true
	for i := range v.Fields {
		f := &v.Fields[i]
		if j := slices.IndexFunc(keys, func(k key) bool { return k.name == f.Key }); j >= 0 {
			k := keys[j]
			*k.setting.source() = origin{field: f, invalid: !k.setting.parse(p, entry{f, k.hint})}
		} else if !strings.HasPrefix(f.Key, "x-") {
			p.reportUnknownKey(v, i, keys, where)
			allKnown = false
		}
	}
	return allKnown
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// keysNamed returns the keys with those names. It modifies the slice.
func keysNamed(keys []key, names ...string) []key {
	return slices.DeleteFunc(keys, func(k key) bool { return !slices.Contains(names, k.name) })
}

// rejectKeys reports an error for each key that is set. The message is the key's name followed by cause.
func (p *parser) rejectKeys(keys []key, cause, remedy string) {
	for _, k := range keys {
		if from := k.setting.source(); from.isSet() {
			p.report(from.field.Pos, k.name+" "+cause, remedy)
		}
	}
}

// reportWrongType reports a value of the wrong type, and returns false.
func (p *parser) reportWrongType(e entry, v *data.Value) bool {
	switch v.Kind {
	case data.Null:
		p.report(v.Pos, e.Key+" has no value", "give it "+e.hint)
	case data.List:
		p.report(v.Pos, e.Key+" cannot be a list here", "give it "+e.hint)
	case data.Map:
		p.report(v.Pos, e.Key+" cannot be a map here", "give it "+e.hint)
	default:
		p.report(v.Pos, e.Key+" cannot be "+quote(v.Text), "give it "+e.hint)
	}
	return false
}

// expectMap reports an error and returns false unless v is a map or empty.
func (p *parser) expectMap(e entry, v *data.Value) bool {
	return v.Kind == data.Map || v.Kind == data.Null || p.reportWrongType(e, v)
}

// section is a top-level table. Only one of a config's files may have it.
type section struct {
	origin
	table table
}

func (s *section) parse(p *parser, e entry) bool {
	return p.defineOnce(e.Key, e.Pos) && p.expectMap(e, e.Value) && p.parseTable(s.table, e.Value, "in "+e.Key)
}

// nestedTable is a table that is the value of a key in another table.
type nestedTable[T any, P tableOf[T]] struct {
	origin
	table T
}

func (n *nestedTable[T, P]) parse(p *parser, e entry) bool {
	if e.Value.Kind != data.Map {
		return p.reportWrongType(e, e.Value)
	}
	return p.parseTable(P(&n.table), e.Value, "in "+e.Key) && !anyInvalid(P(&n.table).keys())
}

// namedTables is a map from names to tables, collected from all files.
type namedTables[T any, P tableOf[T]] struct {
	origin
	items []namedItem[T]
}

type namedItem[T any] struct {
	name    string
	pos     data.Position
	keys    *T
	invalid bool
}

func (n *namedTables[T, P]) parse(p *parser, e entry) bool {
	if !p.expectMap(e, e.Value) {
		return false
	}
	for _, f := range e.Value.Fields {
		if f.Key == "" {
			p.report(f.Pos, "a name in "+e.Key+" is empty", "give it a name")
		} else if what := quote(f.Key) + " in " + e.Key; p.defineOnce(what, f.Pos) {
			item := namedItem[T]{name: f.Key, pos: f.Pos, keys: new(T)}
			inner := entry{&data.Field{Key: what}, "a map with " + joinOr(keyNames(P(item.keys).keys()))}
			item.invalid = !p.expectMap(inner, f.Value) || !p.parseTable(P(item.keys), f.Value, "for "+what)
			n.items = append(n.items, item)
		}
	}
	return true
}

// tableList is a list of tables, collected from all files. The method each parses them later,
// once the settings that they depend on are known.
type tableList[T any, P tableOf[T]] struct {
	origin
	items []*data.Value
}

func (l *tableList[T, P]) parse(p *parser, e entry) bool {
	isKey := func(f data.Field) bool { return slices.Contains(keyNames(P(new(T)).keys()), f.Key) }
	if e.Value.Kind == data.Map && !slices.ContainsFunc(e.Value.Fields, isKey) {
		return p.reportWrongType(e, e.Value) // This is a map of tables by name, not a single table.
	}
	for _, item := range listOf(e.Value) {
		if item.Kind == data.Map {
			l.items = append(l.items, item)
		} else {
			p.report(item.Pos, "each item of "+e.Key+" must be a map of keys", "write key: value, with a space after the colon")
		}
	}
	return true
}

// each parses the tables in order and passes them to visit. allKnown is false if the table has an
// unknown key. That may be a misspelling, so visit should then not report missing keys.
//
// Listing a table's keys is expensive, so one T is reused for all tables. visit must not keep it.
func (l *tableList[T, P]) each(p *parser, where string, visit func(keys *T, pos data.Position, allKnown bool)) {
	if len(l.items) == 0 {
		return
	}
	table := new(T)
	keys := P(table).keys()
	blank := *table // The copy includes the allowed choices, which the call to keys has filled in.
	for i := 0; i < len(l.items) && !p.tooManyProblems(); i++ {
		*table = blank
		for _, k := range keys {
			*k.setting.source() = origin{} // The origins of options are not part of the copy.
		}
		visit(table, l.items[i].Pos, p.parseKeys(keys, l.items[i], where))
	}
}

// listOf returns the items of a list. A single value counts as a list of one.
func listOf(v *data.Value) []*data.Value {
	switch v.Kind {
	case data.List:
		return v.Items
	case data.Null:
		return nil
	}
	return []*data.Value{v}
}
