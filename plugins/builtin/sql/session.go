package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	// cancelInterval is how often a cancellation is repeated. The server ignores one that arrives before the statement.
	cancelInterval = 250 * time.Millisecond
	// cancelTimeout is how long to wait for the server to confirm a cancellation, before the connection is closed.
	cancelTimeout = 30 * time.Second
)

// session is one run's connection.
type session struct {
	run  *sdk.Run
	conn *pgconn.PgConn
	// skipped describes the first table that VACUUM or ANALYZE was not allowed to process, or is nil.
	skipped error
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // The outcome is already known.
}

// cancelOnExit returns a context that ends if the plugin has to exit, as when the engine is killed. The exit
// then waits briefly for release, so that there is time to cancel the statement on the server.
func cancelOnExit(parent context.Context, run *sdk.Run) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(parent)
	released := make(chan struct{})
	unregister := run.OnExit(func() {
		cancel()
		<-released
	})
	return ctx, func() {
		close(released)
		unregister()
		cancel()
	}
}

// stopOnDisconnect makes the server abort a statement if this process is killed. Otherwise the statement could overlap the next run.
func (s *session) stopOnDisconnect(ctx context.Context) error {
	err := s.conn.Exec(ctx, `SET client_connection_check_interval = '1s'`).Close()
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return nil // PostgreSQL has this setting since version 14, and not on Windows.
	}
	return err
}

// executeUntilCancelled executes a script. If ctx ends, it cancels the script on the server and waits for it to stop.
func (s *session) executeUntilCancelled(ctx context.Context, script string, args Args) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	executing, stopExecuting := context.WithCancel(context.WithoutCancel(ctx))
	var canceller sync.WaitGroup
	canceller.Go(func() {
		defer stopExecuting()
		select {
		case <-ctx.Done():
			stopped := s.run.Stopping(ctx, "the statement on the PostgreSQL server")
			defer stopped()
			s.cancelOnServer(executing)
		case <-executing.Done():
		}
	})
	err := s.execute(executing, script, args)
	unconfirmed := err != nil && executing.Err() != nil
	stopExecuting()
	canceller.Wait()
	if unconfirmed {
		return fmt.Errorf("the server did not confirm the cancellation within %v, so the statement may still be running", cancelTimeout)
	}
	return explain(err, script)
}

// cancelOnServer sends cancellations until the script has stopped or cancelTimeout has passed.
func (s *session) cancelOnServer(executing context.Context) {
	ctx, cancel := context.WithTimeout(executing, cancelTimeout)
	defer cancel()
	for ctx.Err() == nil {
		_ = s.conn.CancelRequest(ctx) // The script's own result shows whether it worked.
		select {
		case <-ctx.Done():
		case <-time.After(cancelInterval):
		}
	}
}

// execute prints each statement's command tag, such as "DELETE 12". It discards the rows that a statement returns.
func (s *session) execute(ctx context.Context, script string, args Args) error {
	if len(args) > 0 {
		return s.report(s.conn.ExecParams(ctx, script, args.encode(), nil, nil, nil))
	}
	results := s.conn.Exec(ctx, script)
	if stdinKeyword.MatchString(script) {
		s.refuseCopyIn()
	}
	statements := 0
	for results.NextResult() {
		if s.report(results.ResultReader()) == nil {
			statements++
		}
	}
	// This error covers every statement, and the commit after the last one.
	if err := results.Close(); err != nil || statements > 0 {
		return err
	}
	return sdk.Permanent(errNoStatement)
}

var stdinKeyword = regexp.MustCompile(`(?i)\bfrom\s+stdin\b`)

// refuseCopyIn makes a COPY FROM STDIN in the script that was just sent fail. It would otherwise wait
// forever for rows, and the server cannot cancel it. If the script has no such statement, the server ignores the message.
func (s *session) refuseCopyIn() {
	s.conn.Frontend().Send(&pgproto3.CopyFail{Message: "a sql job has no standard input; use psql in a command"})
	_ = s.conn.Frontend().Flush() // Reading the script's results reports a lost connection.
}

var errNoStatement = errors.New("sql has no statement; if it has several lines with -- comments, write it after sql: | to keep its line breaks")

func (s *session) report(result *pgconn.ResultReader) error {
	tag, err := result.Close()
	if err != nil {
		return err
	}
	if tag.String() == "" {
		return errNoStatement
	}
	_, _ = fmt.Fprintln(s.run.Stdout, tag) // The statement has run either way.
	return nil
}

func (s *session) handleNotice(_ *pgconn.PgConn, notice *pgconn.Notice) {
	_, _ = fmt.Fprintln(s.run.Stdout, describe((*pgconn.PgError)(notice)))
	if s.skipped == nil && isSkippedTable(notice) {
		s.skipped = sdk.Permanent(fmt.Errorf("%s; connect as the table's owner, or name only the tables that this user owns", notice.Message))
	}
}

var informationSchemaTables = []string{
	"sql_features", "sql_implementation_info", "sql_languages", "sql_packages", "sql_parts", "sql_sizing", "sql_sizing_profiles",
}

// isSkippedTable reports whether a notice says that VACUUM or ANALYZE left out a table for lack of
// permission. PostgreSQL then still reports success. The message may be translated, so this looks at
// the server function that sent it. System tables are always left out for an ordinary user.
func isSkippedTable(notice *pgconn.Notice) bool {
	lacksPermission := notice.Routine == "vacuum_is_relation_owner" || notice.Routine == "vacuum_is_permitted_for_relation"
	words := strings.FieldsFunc(notice.Message, func(r rune) bool { return strings.ContainsRune(" \"«»„“", r) })
	for _, word := range words {
		if strings.HasPrefix(word, "pg_") || slices.Contains(informationSchemaTables, word) {
			return false
		}
	}
	return lacksPermission
}

// describe formats an error or notice from the server on one line.
func describe(e *pgconn.PgError) string {
	parts := []string{cmp.Or(e.SeverityUnlocalized, e.Severity) + ": " + e.Message}
	for _, extra := range []string{e.Detail, e.Hint} {
		if extra != "" {
			parts = append(parts, extra)
		}
	}
	return strings.Join(parts, "; ")
}

// explain adds the server's details and the line of the script to an error.
func explain(err error, script string) error {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	text := fmt.Sprintf("%s (SQLSTATE %s)", describe(serverErr), serverErr.Code)
	if characters := []rune(script); serverErr.Position > 0 {
		before := characters[:min(int(serverErr.Position)-1, len(characters))]
		text += fmt.Sprintf(" on line %d", 1+strings.Count(string(before), "\n"))
	}
	const activeTransaction = "25001"
	if serverErr.Code == activeTransaction {
		text += "; write sql as a list, with this statement as an item of its own"
	}
	return errors.New(text)
}
