package sqlite

import (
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

// scan runs a statement, and yields what read returns for each row. A row that it cannot read is corrupt.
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
