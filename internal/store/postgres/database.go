package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sidereal-scheduler/sidereal/internal/pgurl"
)

// Options say which store to open.
type Options struct {
	// URL is a connection string in libpq's format.
	URL string
	// Scheduler selects the store. One database can hold any number of them.
	Scheduler string
	// Timeout is how long a call waits for an unresponsive server. The default is 10s.
	Timeout time.Duration
	// LockTimeout is how long a transaction may wait for a lock, or sit idle while it holds one. Keep it
	// well under the leader's lease. The default is 3s.
	LockTimeout time.Duration
	// OnWait, if set, is called with the cause each time that Open finds the database down, or finds no primary.
	OnWait func(error)
}

const (
	defaultTimeout     = 10 * time.Second
	defaultLockTimeout = 3 * time.Second
	defaultConnections = 8

	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = 2 * time.Second
)

// database is the connection pool of one scheduler.
type database struct {
	pool      *pgxpool.Pool
	primary   primaryFinder
	scheduler string
	// name describes the scheduler and its address, without the password.
	name     string
	timeout  time.Duration
	settings string
}

// serverChoice says which of a URL's servers may be used. It replaces the URL's target_session_attrs.
type serverChoice int

const (
	primaryOnly serverChoice = iota
	anyServer
)

func newDatabase(ctx context.Context, options Options, choice serverChoice) (*database, error) {
	if options.Scheduler == "" {
		return nil, errors.New("a PostgreSQL store needs scheduler.name, which names its cluster")
	}
	config, err := pgurl.Parse("store.url", options.URL)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	d := &database{scheduler: encodeText(options.Scheduler), timeout: cmp.Or(options.Timeout, defaultTimeout)}
	d.name = fmt.Sprintf("scheduler %q in PostgreSQL at %s/%s", options.Scheduler, describeHosts(&conn.Config), cmp.Or(conn.Database, conn.User))
	d.settings = settings(d.timeout, cmp.Or(options.LockTimeout, defaultLockTimeout))

	if !strings.Contains(options.URL, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.PingTimeout = cmp.Or(config.PingTimeout, d.timeout)
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, d.timeout)
	conn.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["standard_conforming_strings"] = "on"
	conn.ValidateConnect = nil
	if choice == primaryOnly {
		conn.ValidateConnect = d.primary.validate
		config.BeforeConnect = d.primary.preferLast
	}
	d.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return d, d.wrapError(err)
}

// connect waits for a connection. Unlike a transaction, it allows the full timeout for each host, so it
// gets past those that do not respond.
func (d *database) connect(ctx context.Context) error {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), d.wrapError(err))
	}
	conn.Release()
	return nil
}

// close waits for the calls in progress, but for no longer than the timeout.
func (d *database) close() {
	closed := make(chan struct{})
	go func() {
		d.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(d.timeout):
	}
}

// retry calls try until it succeeds, its error is not transient, or ctx ends.
func retry(ctx context.Context, onWait func(error), try func() error) error {
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := try()
		if err == nil || ctx.Err() != nil || !isTransient(err) {
			return err
		}
		if onWait != nil {
			onWait(err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w, while waiting for %w", ctx.Err(), err)
		}
	}
}
