package postgres

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
)

// arrays turns rows into an array for each column, for a statement to unnest.
type arrays struct {
	columns [][]byte
	next    int
	// buffer is for one document at a time.
	buffer []byte
	err    error
}

// eachOf adds sql for the items, as often as their size needs. Its $1 is the
// scheduler, and the rest are arrays of the values that row gives, in order.
func eachOf[T any](t *transaction, items []T, sql string, row func(*arrays, *T)) {
	var a arrays
	for i := range items {
		a.next = 0
		row(&a, &items[i])
		if i == len(items)-1 || a.size() >= messageSize {
			t.own(sql, a.take()...)
		}
	}
	t.fail(a.err)
}

// columnsOf returns the arrays for one statement. There must be at least one item.
func columnsOf[T any](items []T, row func(*arrays, *T)) []any {
	var a arrays
	for i := range items {
		a.next = 0
		row(&a, &items[i])
	}
	return a.take()
}

// lastOf returns the last item of each key, as one statement cannot write a row twice.
func lastOf[T any, K comparable](items []T, key func(*T) K) []T {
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

// partition returns the items that pass a test, and those that do not.
func partition[T any](items []T, test func(*T) bool) (passed, failed []T) {
	for i := range items {
		if test(&items[i]) {
			passed = append(passed, items[i])
		} else {
			failed = append(failed, items[i])
		}
	}
	return passed, failed
}

func (a *arrays) size() (size int) {
	for _, column := range a.columns {
		size += len(column)
	}
	return size
}

func (a *arrays) take() []any {
	var literals []any
	for _, column := range a.columns {
		literals = append(literals, "{"+string(column[1:])+"}")
	}
	a.columns = nil
	return literals
}

// element starts the row's next value, and returns its column.
func (a *arrays) element() *[]byte {
	if a.next == len(a.columns) {
		a.columns = append(a.columns, nil)
	}
	column := &a.columns[a.next]
	*column = append(*column, ',')
	a.next++
	return column
}

func (a *arrays) Null() *arrays {
	column := a.element()
	*column = append(*column, "NULL"...)
	return a
}

func (a *arrays) Int(n int64) *arrays {
	column := a.element()
	*column = strconv.AppendInt(*column, n, 10)
	return a
}

func (a *arrays) Text(text string) *arrays {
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

// bytes gives text for the statement to decode(…, 'base64').
func (a *arrays) bytes(data []byte) *arrays { return a.Text(base64.StdEncoding.EncodeToString(data)) }

// document takes what an encoder of JSON returns.
func (a *arrays) document(encoded []byte, err error) *arrays {
	a.buffer = encoded
	a.err = cmp.Or(a.err, err)
	return a.Text(string(encoded))
}

func (a *arrays) JSON(value any) *arrays { return a.document(json.Marshal(value)) }
