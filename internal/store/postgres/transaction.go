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

// How a transaction begins.
const (
	reading = `BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY`
	writing = `BEGIN ISOLATION LEVEL READ COMMITTED`
)

// messageSize is about the most that is sent at once.
const messageSize = 2 << 20

// slowestLink is the rate, in bytes a second, that a single large value is given time for.
const slowestLink = 2 << 20

// readTimeout is the statement_timeout of reads, which includes the time to send
// the rows. The client gives up much sooner if the rows stop coming.
const readTimeout = 5 * time.Minute

var errSilent = errors.New("the server has not answered")

// settings are given anew in each transaction, as a pooler keeps no session.
// Every query here has an index made for it, which the planner is to use even
// when its statistics are stale, as they are after a burst.
func settings(timeout, lockTimeout time.Duration) []string {
	locks := max(lockTimeout.Milliseconds(), 1)
	return []string{
		statementTimeout(timeout),
		fmt.Sprint(`SET LOCAL lock_timeout = `, locks),
		fmt.Sprint(`SET LOCAL idle_in_transaction_session_timeout = `, locks),
		`SET LOCAL synchronous_commit = on`,
		`SET LOCAL bytea_output = hex`, // pgx reads no other format.
		`SET LOCAL array_nulls = on`,   // Array literals contain NULL.
		`SET LOCAL enable_seqscan = off`,
		`SET LOCAL enable_bitmapscan = off`,
		`SET LOCAL enable_sort = off`,
		`SET LOCAL jit = off`,
	}
}

// transaction gathers statements, and commit sends them, from BEGIN to COMMIT,
// as one message of the simple protocol. The server takes no lock until it has
// all of that, and then needs no more from us, so a node that is frozen or cut
// off holds up no other. The extended protocol has gaps that no timeout covers.
//
// A large transaction is several messages, and between them it is idle, which
// the server bounds.
type transaction struct {
	*database
	statements []*statement
	// preamble counts the statements that begin it.
	preamble int
	// maxSilence is how long the server may say nothing.
	maxSilence time.Duration
	// err is why a statement could not be made. Then none is sent.
	err error
}

// statement is SQL with its arguments, and what to do with its result.
type statement struct {
	sql      string
	args     []any
	eachRow  func(pgx.Rows) error
	affected *int64
}

func (d *database) begin(how string) *transaction {
	t := &transaction{database: d, maxSilence: d.timeout}
	t.query(how)
	for _, setting := range d.settings {
		t.query(setting)
	}
	if how == reading {
		t.query(statementTimeout(readTimeout))
	}
	t.preamble = len(t.statements)
	return t
}

func statementTimeout(timeout time.Duration) string {
	return fmt.Sprint(`SET LOCAL statement_timeout = `, max(timeout.Milliseconds(), 1))
}

// allowFor extends the timeouts of the following statements by the time to transfer one value of that size.
func (t *transaction) allowFor(size int) {
	t.maxSilence += time.Duration(size) * time.Second / slowestLink
	t.query(statementTimeout(t.maxSilence))
}

// moveToEnd moves the statements between the preamble and that index behind all others.
func (t *transaction) moveToEnd(index int) {
	t.statements = slices.Concat(t.statements[:t.preamble], t.statements[index:], t.statements[t.preamble:index])
}

func (t *transaction) size() (size int) {
	for _, s := range t.statements {
		size += s.size()
	}
	return size
}

// query adds a statement. Strings that come from users go through encodeText.
func (t *transaction) query(sql string, args ...any) *statement {
	s := &statement{sql: sql, args: args}
	t.statements = append(t.statements, s)
	return s
}

// own adds a statement whose $1 is the scheduler. The name is hidden from the
// planner, which takes one that its statistics lack to have no rows worth an index.
func (t *transaction) own(sql string, args ...any) *statement {
	sql = strings.ReplaceAll(sql, `scheduler = $1`, `scheduler = (SELECT $1::text)`)
	return t.query(sql, append([]any{t.scheduler}, args...)...)
}

func (t *transaction) fail(err error) { t.err = cmp.Or(t.err, t.explain(err)) }

// into has the statement's row scanned, if there is one.
func (s *statement) into(values ...any) {
	s.eachRow = func(rows pgx.Rows) error { return rows.Scan(values...) }
}

// count has n set to how many rows the statement returns or changes.
func (s *statement) count(n *int64) { s.affected = n }

func (s *statement) size() int {
	size := len(s.sql)
	for _, arg := range s.args {
		if text, ok := arg.(string); ok {
			size += len(text)
		}
	}
	return size
}

// commit runs the transaction. It gives up once the server has been silent for the timeout.
func (t *transaction) commit(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), t.err); err != nil {
		return err
	}
	t.query(`COMMIT`)
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(t.maxSilence, cancel)
	defer watchdog.Stop()

	switch err := t.send(call, func() { watchdog.Reset(t.maxSilence) }); {
	case err == nil:
		return nil
	case sqlState(err) == codeFenced:
		return store.ErrFenced
	case ctx.Err() != nil:
		return ctx.Err()
	case call.Err() != nil:
		t.pool.Reset() // The other connections are unlikely to fare better.
		return t.explain(fmt.Errorf("%w for %s", errSilent, t.maxSilence))
	case sqlState(err) == codeReadOnly:
		t.pool.Reset() // New connections look for the primary again.
		return t.explain(err)
	default:
		return t.explain(err)
	}
}

func (t *transaction) send(ctx context.Context, heard func()) error {
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	for left := t.statements; len(left) > 0; {
		n := 0
		for size := 0; n < len(left) && size < messageSize; n++ {
			size += left[n].size()
		}
		if err := exchange(ctx, conn.Conn(), left[:n], heard); err != nil {
			// That ends the transaction. The pool would wait for the server's goodbye.
			_ = conn.Hijack().PgConn().Conn().Close()
			return err
		}
		left = left[n:]
	}
	conn.Release()
	return nil
}

// exchange is one round trip.
func exchange(ctx context.Context, conn *pgx.Conn, statements []*statement, heard func()) error {
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.sql, s.args...).Query(func(rows pgx.Rows) error {
			for heard(); s.eachRow != nil && rows.Next(); heard() {
				if err := s.eachRow(rows); err != nil {
					return err
				}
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
