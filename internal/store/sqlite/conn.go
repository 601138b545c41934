package sqlite

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
)

const busyTimeout = 5 * time.Second

// conn is a connection with its prepared statements. It keeps its first error and ignores all later calls,
// so a transaction needs one check, at its end. A connection that has failed is never reused.
type conn struct {
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	// buffer is reused to encode documents.
	buffer []byte
	err    error
}

// uri returns the SQLite URI for an absolute path, with special characters escaped.
func uri(path, query string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query, OmitHost: true}).String()
}

func connect(ctx context.Context, path, query string) (*conn, error) {
	db, err := sqlite3.OpenContext(ctx, uri(path, query))
	if err != nil {
		return nil, err
	}
	c := &conn{db: db, statements: map[string]*sqlite3.Stmt{}}
	c.setErr(db.BusyTimeout(busyTimeout))
	return c, nil
}

// close also rolls back a transaction that is still open.
func (c *conn) close() error {
	for _, stmt := range c.statements {
		_ = stmt.Close() // It only repeats the error of the statement's last use.
	}
	return c.db.Close()
}

func (c *conn) setErr(err error) {
	if c.err == nil {
		c.err = err
	}
}

// execScript runs any number of statements that have no parameters.
func (c *conn) execScript(sql string) {
	if c.err == nil {
		c.err = c.db.Exec(sql)
	}
}

// statement is a prepared statement whose parameters are being bound, in order.
type statement struct {
	conn  *conn
	stmt  *sqlite3.Stmt
	bound int
}

func (c *conn) query(sql string) statement {
	stmt := c.statements[sql]
	if stmt == nil && c.err == nil {
		stmt, _, c.err = c.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
		if c.err == nil {
			c.statements[sql] = stmt
		}
	}
	return statement{conn: c, stmt: stmt}
}

func (s statement) Int(n int64) statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindInt64(s.bound, n)
	}
	return s
}

func (s statement) Text(text string) statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindText(s.bound, text)
	}
	return s
}

func (s statement) Blob(data []byte) statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindBlob(s.bound, data)
	}
	return s
}

func (s statement) JSON(value any) statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindJSON(s.bound, value)
	}
	return s
}

func (s statement) Detail(detail *model.Detail) statement {
	text, err := document.AppendDetail(s.conn.buffer[:0], detail)
	s.conn.buffer = text
	s.conn.setErr(err)
	return s.textBytes(text)
}

// textBytes is like Text. It copies the bytes.
func (s statement) textBytes(text []byte) statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindRawText(s.bound, text)
	}
	return s
}

func (s statement) Null() statement {
	s.bound++
	if s.conn.err == nil {
		s.conn.err = s.stmt.BindNull(s.bound)
	}
	return s
}

// bind binds several values. Each must be a string or an int64.
func (s statement) bind(args []any) statement {
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			s = s.Text(arg)
		case int64:
			s = s.Int(arg)
		default:
			s.conn.setErr(fmt.Errorf("cannot bind a %T", arg))
		}
	}
	return s
}

// exec runs the statement, and reports whether it changed a row.
func (s statement) exec() bool {
	if s.conn.err == nil {
		s.conn.err = s.stmt.Exec()
	}
	return s.conn.err == nil && s.conn.db.Changes() > 0
}

// rows runs the statement, and yields it once for each row of the result.
func (s statement) rows() iter.Seq[*sqlite3.Stmt] {
	return func(yield func(*sqlite3.Stmt) bool) {
		if s.conn.err != nil {
			return
		}
		for s.conn.err == nil && s.stmt.Step() {
			if !yield(s.stmt) {
				break
			}
		}
		s.conn.setErr(s.stmt.Err())
		s.conn.setErr(s.stmt.Reset())
	}
}

// scanInt returns the first value of the first row, or 0.
func (s statement) scanInt() int64 {
	for row := range s.rows() {
		return row.ColumnInt64(0)
	}
	return 0
}

// scanText returns the first value of the first row, or "".
func (s statement) scanText() string {
	for row := range s.rows() {
		return row.ColumnText(0)
	}
	return ""
}

// wrapError adds the file's path to an error, and a remedy if there is one.
func wrapError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite3.CORRUPT):
		err = fmt.Errorf("%w (%w); %s", ErrCorrupt, err, corruptRemedy)
	case errors.Is(err, sqlite3.NOTADB):
		err = fmt.Errorf("%w, or its header is destroyed; %s", ErrForeign, corruptRemedy)
	case errors.Is(err, sqlite3.FULL):
		err = fmt.Errorf("%w; free some space on its disk", err)
	case errors.Is(err, sqlite3.BUSY):
		err = fmt.Errorf("%w; close the other program that is writing to it", err)
	}
	return fmt.Errorf("store %s: %w", path, err)
}
