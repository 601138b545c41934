package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// The statements that begin a transaction.
const (
	beginRead  = `BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY`
	beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED`
)

// messageSize is roughly the most bytes that are sent in one round trip.
const messageSize = 2 << 20

// minTransferRate, in bytes a second, determines how much extendTimeouts adds for a large value.
const minTransferRate = 2 << 20

// readTimeout is the statement_timeout of reads, which includes the time to send
// the rows. The client gives up much sooner if the rows stop coming.
const readTimeout = 5 * time.Minute

var errNoResponse = errors.New("the server has not responded")

// settings returns a statement that each transaction repeats, because a pooler keeps no session state. It is faster
// than one SET LOCAL for each setting.
//
// Every query here has an index designed for it. The planner must use that index even when its statistics are stale,
// as they are after a burst.
func settings(timeout, lockTimeout time.Duration) string {
	var calls []string
	for _, setting := range [][2]string{
		{"statement_timeout", timeoutSetting(timeout)},
		{"lock_timeout", timeoutSetting(lockTimeout)},
		{"idle_in_transaction_session_timeout", timeoutSetting(lockTimeout)},
		{"synchronous_commit", "on"},
		{"bytea_output", "hex"}, // pgx reads no other format.
		{"array_nulls", "on"},   // Array literals contain NULL.
		{"enable_seqscan", "off"},
		{"enable_bitmapscan", "off"},
		{"enable_sort", "off"},
		{"jit", "off"},
	} {
		calls = append(calls, fmt.Sprintf(`set_config('%s', '%s', true)`, setting[0], setting[1]))
	}
	return `SELECT ` + strings.Join(calls, `, `)
}

// transaction collects statements. commit sends them all, from BEGIN to COMMIT, as one message of the
// simple protocol. The server takes no lock until it has the whole message, and needs nothing more from
// the client after that. So a node that is frozen or disconnected cannot block the others. In the extended
// protocol, the server can wait for the client in states that no timeout covers.
//
// A large transaction takes several messages. Between them, the server's idle timeout applies.
type transaction struct {
	*database
	statements []*statement
	// preamble is the number of statements that begin adds.
	preamble int
	// responseTimeout is how long the server may send nothing.
	responseTimeout time.Duration
	// err is the first error in building a statement. If it is set, nothing is sent.
	err error
}

// statement is SQL with its arguments and the handlers for its result.
type statement struct {
	sql      string
	args     []any
	eachRow  func(pgx.Rows) error
	affected *int64
}

func (d *database) begin(beginSQL string) *transaction {
	t := &transaction{database: d, responseTimeout: d.timeout}
	t.query(beginSQL)
	t.query(d.settings)
	if beginSQL == beginRead {
		t.query(statementTimeout(readTimeout))
	}
	t.preamble = len(t.statements)
	return t
}

func statementTimeout(timeout time.Duration) string {
	return `SET LOCAL statement_timeout = ` + timeoutSetting(timeout)
}

// timeoutSetting returns a timeout in milliseconds. It is never 0, which would mean no timeout.
func timeoutSetting(timeout time.Duration) string { return fmt.Sprint(max(timeout.Milliseconds(), 1)) }

// extendTimeouts extends the timeouts of the following statements by the time to transfer one value of that size.
func (t *transaction) extendTimeouts(size int) {
	t.responseTimeout += time.Duration(size) * time.Second / minTransferRate
	t.query(statementTimeout(t.responseTimeout))
}

// moveToEnd moves the statements between the preamble and index to the end of the transaction.
func (t *transaction) moveToEnd(index int) {
	t.statements = slices.Concat(t.statements[:t.preamble], t.statements[index:], t.statements[t.preamble:index])
}

func (t *transaction) size() (size int) {
	for _, s := range t.statements {
		size += s.size()
	}
	return size
}

// query adds a statement. Arguments that come from users must go through encodeText.
func (t *transaction) query(sql string, args ...any) *statement {
	s := &statement{sql: sql, args: args}
	t.statements = append(t.statements, s)
	return s
}

// scopedQuery adds a statement whose $1 is the scheduler. A subquery hides the name from the planner. For
// a name that is not in its statistics, the planner would expect no rows and choose a poor index.
func (t *transaction) scopedQuery(sql string, args ...any) *statement {
	sql = strings.ReplaceAll(sql, `scheduler = $1`, `scheduler = (SELECT $1::text)`)
	return t.query(sql, append([]any{t.scheduler}, args...)...)
}

func (t *transaction) setErr(err error) { t.err = cmp.Or(t.err, t.wrapError(err)) }

// forEachRow sets the function that commit calls for each row of the statement's result.
func (s *statement) forEachRow(handle func(pgx.Rows) error) { s.eachRow = handle }

// into makes commit scan the statement's row, if there is one, into values.
func (s *statement) into(values ...any) {
	s.eachRow = func(rows pgx.Rows) error { return rows.Scan(values...) }
}

// countInto makes commit set n to the number of rows that the statement returns or changes.
func (s *statement) countInto(n *int64) { s.affected = n }

func (s *statement) size() int {
	size := len(s.sql)
	for _, arg := range s.args {
		if text, ok := arg.(string); ok {
			size += len(text)
		}
	}
	return size
}

// commit runs the transaction. It fails if the server sends nothing for responseTimeout.
func (t *transaction) commit(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), t.err); err != nil {
		return err
	}
	t.query(`COMMIT`)
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(t.responseTimeout, cancel)
	defer watchdog.Stop()

	err := t.send(callCtx, func() { watchdog.Reset(t.responseTimeout) })
	switch {
	case err == nil:
		return nil
	case sqlState(err) == codeFenced:
		return store.ErrFenced
	case ctx.Err() != nil:
		return ctx.Err()
	case callCtx.Err() != nil:
		t.pool.Reset() // The other connections are probably dead too.
		return t.wrapError(fmt.Errorf("%w for %s", errNoResponse, t.responseTimeout))
	case sqlState(err) == codeReadOnly:
		t.pool.Reset() // New connections look for the primary again.
	}
	return t.wrapError(err)
}

func (t *transaction) send(ctx context.Context, onProgress func()) error {
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	for unsent := t.statements; len(unsent) > 0; {
		n := 0
		for size := 0; n < len(unsent) && size < messageSize; n++ {
			size += unsent[n].size()
		}
		if err := roundTrip(ctx, conn.Conn(), unsent[:n], onProgress); err != nil {
			// Closing the socket aborts the transaction. The pool would wait for the server to respond first.
			_ = conn.Hijack().PgConn().Conn().Close()
			return err
		}
		unsent = unsent[n:]
	}
	conn.Release()
	return nil
}

// roundTrip sends the statements and reads their results. It calls onProgress for each result and row.
func roundTrip(ctx context.Context, conn *pgx.Conn, statements []*statement, onProgress func()) error {
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.sql, s.args...).Query(func(rows pgx.Rows) error {
			onProgress()
			for s.eachRow != nil && rows.Next() {
				if err := s.eachRow(rows); err != nil {
					return err
				}
				onProgress()
			}
			rows.Close()
			if s.affected != nil {
				*s.affected = rows.CommandTag().RowsAffected()
			}
			return rows.Err()
		})
	}
	return conn.SendBatch(ctx, &batch).Close()
}
