package sqlite

import (
	"context"
	"iter"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const selectRuns = `SELECT id, ` + runsql.Columns + ` FROM runs `

// resultRow implements [runsql.Row].
type resultRow struct{ stmt *sqlite3.Stmt }

func (r resultRow) Int(column int) int64   { return r.stmt.ColumnInt64(column) }
func (r resultRow) Bool(column int) bool   { return r.stmt.ColumnBool(column) }
func (r resultRow) Text(column int) string { return r.stmt.ColumnText(column) }
func (r resultRow) IsNull(column int) bool { return r.stmt.ColumnType(column) == sqlite3.NULL }

func (r resultRow) JSON(column int, into any) error { return r.stmt.ColumnJSON(column, into) }

// scan runs a statement, and converts each row with read. An error from read is reported as corruption.
func scan[T any](s statement, read func(runsql.Row) (T, error)) iter.Seq[T] {
	return func(yield func(T) bool) {
		for row := range s.rows() {
			item, err := read(resultRow{row})
			if err != nil {
				s.conn.setErr(corruptError(err.Error()))
			}
			if !yield(item) {
				return
			}
		}
	}
}

func scanAll[T any](s statement, read func(runsql.Row) (T, error)) []T {
	return slices.Collect(scan(s, read))
}

// readAll runs one query on a read-only connection, and converts each row with read.
func readAll[T any](ctx context.Context, h *History, read func(runsql.Row) (T, error), sql string, args ...any) ([]T, error) {
	var list []T
	err := h.read(ctx, func(c *conn) { list = scanAll(c.query(sql).bind(args), read) })
	return list, err
}
