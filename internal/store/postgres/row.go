package postgres

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const selectRuns = `SELECT id, ` + runsql.Columns + ` FROM sidereal.runs WHERE scheduler = $1 AND `

// base64Prefix marks text that is stored in base64, because PostgreSQL rejects NUL and invalid UTF-8.
const base64Prefix = "\uffff"

// encodeText returns the stored form of any string.
func encodeText(text string) string {
	if utf8.ValidString(text) && !strings.ContainsRune(text, 0) && !strings.HasPrefix(text, base64Prefix) {
		return text
	}
	return base64Prefix + base64.StdEncoding.EncodeToString([]byte(text))
}

func decodeText(stored string) string {
	if rest, ok := strings.CutPrefix(stored, base64Prefix); ok {
		if text, err := base64.StdEncoding.DecodeString(rest); err == nil {
			return string(text)
		}
	}
	return stored
}

// resultRow implements [runsql.Row]. Its values are in text format, as the simple protocol sends them.
type resultRow [][]byte

func (r resultRow) Int(column int) int64 {
	n, _ := strconv.ParseInt(string(r[column]), 10, 64) // Only NULL fails, and it reads as 0.
	return n
}

func (r resultRow) Bool(column int) bool   { return string(r[column]) == "t" }
func (r resultRow) Text(column int) string { return decodeText(string(r[column])) }
func (r resultRow) IsNull(column int) bool { return r[column] == nil }

func (r resultRow) JSON(column int, into any) error {
	return json.Unmarshal([]byte(r.Text(column)), into)
}

// collect makes commit convert each of the statement's rows with read, and append the result to list.
func collect[T any](s *statement, list *[]T, read func(runsql.Row) (T, error)) {
	s.eachRow = func(rows pgx.Rows) error {
		item, err := read(resultRow(rows.RawValues()))
		*list = append(*list, item)
		return err
	}
}

// readAll runs one query that may be slow, and converts each row with read. $1 is the scheduler.
func readAll[T any](ctx context.Context, h *History, read func(runsql.Row) (T, error), sql string, args ...any) ([]T, error) {
	var list []T
	t := h.begin(beginRead)
	collect(t.scopedQuery(sql, args...), &list, read)
	err := h.read(ctx, t)
	return list, err
}
