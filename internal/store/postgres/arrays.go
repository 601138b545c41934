package postgres

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
)

// columnArrays builds an array literal for each column of some rows. A statement unnests them to write all
// the rows at once. It implements [runsql.Writer].
type columnArrays struct {
	columns [][]byte
	next    int
	// buffer is reused to encode documents.
	buffer []byte
	err    error
}

// addBulk adds a statement for the items, or several if they are large. $1 is the scheduler. The other
// parameters are arrays of the values that row writes, in order.
func addBulk[T any](t *transaction, items []T, sql string, row func(*columnArrays, *T)) {
	var a columnArrays
	for i := range items {
		a.next = 0
		row(&a, &items[i])
		if i == len(items)-1 || a.size() >= messageSize {
			t.scopedQuery(sql, a.take()...)
		}
	}
	t.setErr(a.err)
}

// columnsOf returns the arrays for one statement. There must be at least one item.
func columnsOf[T any](items []T, row func(*columnArrays, *T)) []any {
	var a columnArrays
	for i := range items {
		a.next = 0
		row(&a, &items[i])
	}
	return a.take()
}

// writeText writes a row of one text column.
func writeText(a *columnArrays, text *string) { a.Text(*text) }

// lastPerKey keeps only the last item with each key, because one statement cannot write a row twice.
func lastPerKey[T any, K comparable](items []T, key func(*T) K) []T {
	last := make(map[K]int, len(items))
	for i := range items {
		last[key(&items[i])] = i
	}
	if len(last) == len(items) {
		return items
	}
	var kept []T
	for i := range items {
		if last[key(&items[i])] == i {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// split returns the items that pass a test, and those that do not. Either list may be items itself.
func split[T any](items []T, test func(*T) bool) (passed, failed []T) {
	count := 0
	for i := range items {
		if test(&items[i]) {
			count++
		}
	}
	switch count {
	case 0:
		return nil, items
	case len(items):
		return items, nil
	}
	for i := range items {
		if test(&items[i]) {
			passed = append(passed, items[i])
		} else {
			failed = append(failed, items[i])
		}
	}
	return passed, failed
}

func (a *columnArrays) size() (size int) {
	for _, column := range a.columns {
		size += len(column)
	}
	return size
}

// take returns the array literals, and empties a.
func (a *columnArrays) take() []any {
	var literals []any
	for _, column := range a.columns {
		literals = append(literals, "{"+string(column[1:])+"}")
	}
	a.columns = nil
	return literals
}

// element starts the row's next value, and returns the column to append it to.
func (a *columnArrays) element() *[]byte {
	if a.next == len(a.columns) {
		a.columns = append(a.columns, nil)
	}
	column := &a.columns[a.next]
	*column = append(*column, ',')
	a.next++
	return column
}

func (a *columnArrays) Null() *columnArrays {
	column := a.element()
	*column = append(*column, "NULL"...)
	return a
}

func (a *columnArrays) Int(n int64) *columnArrays {
	column := a.element()
	*column = strconv.AppendInt(*column, n, 10)
	return a
}

func (a *columnArrays) Text(text string) *columnArrays {
	column := a.element()
	quoted := append(slices.Grow(*column, len(text)+2), '"')
	for _, b := range []byte(encodeText(text)) {
		if b == '"' || b == '\\' {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, b)
	}
	quoted = append(quoted, '"')
	*column = quoted
	return a
}

// Bytes writes base64, which the statement must decode.
func (a *columnArrays) Bytes(data []byte) *columnArrays {
	return a.Text(base64.StdEncoding.EncodeToString(data))
}

// document writes the result of a JSON encoder.
func (a *columnArrays) document(encoded []byte, err error) *columnArrays {
	a.buffer = encoded
	a.err = cmp.Or(a.err, err)
	return a.Text(string(encoded))
}

func (a *columnArrays) JSON(value any) *columnArrays { return a.document(json.Marshal(value)) }
