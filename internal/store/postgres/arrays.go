package postgres

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
)

// columnArrays builds an array literal for each column of some rows. A statement unnests them to write all
// the rows at once. It implements [runsql.Writer].
type columnArrays struct {
	// columns may end with empty items from an earlier use.
	columns [][]byte
	next    int
	// buffer is reused to encode documents.
	buffer []byte
	err    error
}

// idleArrays keeps the buffers of columnArrays, which would otherwise be most of what a commit allocates.
var idleArrays = sync.Pool{New: func() any { return new(columnArrays) }}

// addBulk adds a statement for the items, or several if they are large. $1 is the scheduler. The other
// parameters are arrays of the values that row writes, in order.
func addBulk[T any](t *transaction, items []T, sql string, row func(*columnArrays, *T)) {
	a := idleArrays.Get().(*columnArrays)
	defer idleArrays.Put(a)
	a.err = nil
	for i := range items {
		a.next = 0
		row(a, &items[i])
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
	passed = make([]T, 0, count)
	failed = make([]T, 0, len(items)-count)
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
	literals := make([]any, a.next)
	for i, column := range a.columns[:a.next] {
		literals[i] = "{" + string(column[1:]) + "}"
		a.columns[i] = column[:0]
	}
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
	*column = appendQuoted(*column, encodeText(text))
	return a
}

func appendQuoted[Text string | []byte](out []byte, text Text) []byte {
	out = append(slices.Grow(out, len(text)+2), '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			out = append(out, '\\')
		}
		out = append(out, text[i])
	}
	return append(out, '"')
}

// Bytes writes base64, which the statement must decode.
func (a *columnArrays) Bytes(data []byte) *columnArrays {
	return a.Text(base64.StdEncoding.EncodeToString(data))
}

// document writes the result of a JSON encoder.
func (a *columnArrays) document(encoded []byte, err error) *columnArrays {
	a.buffer = encoded
	a.err = cmp.Or(a.err, err)
	if !utf8.Valid(encoded) {
		return a.Text(string(encoded))
	}
	column := a.element()
	*column = appendQuoted(*column, encoded)
	return a
}

func (a *columnArrays) Detail(detail *model.Detail) *columnArrays {
	return a.document(document.AppendDetail(a.buffer[:0], detail))
}

func (a *columnArrays) JSON(value any) *columnArrays { return a.document(json.Marshal(value)) }
