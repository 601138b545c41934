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
)

// Options say which store to open.
type Options struct {
	// URL is a connection string, as libpq reads it.
	URL string
	// Scheduler names the store: one database holds any number.
	Scheduler string
	// Timeout is how long a call waits for a server that says nothing. The default is 10s.
	Timeout time.Duration
	// LockTimeout is how long a transaction may wait for a lock, or hold one while
	// its node says nothing. Keep it well under the leader's lease. The default is 3s.
	LockTimeout time.Duration
	// Waiting, if set, is told why each time that Open finds the database down, or finds no primary.
	Waiting func(error)
}

const (
	defaultTimeout     = 10 * time.Second
	defaultLockTimeout = 3 * time.Second
	defaultConnections = 8

	firstRetry, lastRetry = 50 * time.Millisecond, 2 * time.Second
)

// database is one scheduler's connections.
type database struct {
	pool      *pgxpool.Pool
	primary   primaryFinder
	scheduler string
	// name is the scheduler and its address, with no password.
	name     string
	timeout  time.Duration
	settings []string
}

// serverChoice says which of a URL's servers a database may connect to. It
// takes the place of the URL's target_session_attrs.
type serverChoice int

const (
	primaryOnly serverChoice = iota
	anyServer
)

func newDatabase(ctx context.Context, options Options, choice serverChoice) (*database, error) {
	if options.Scheduler == "" {
		return nil, errors.New("a PostgreSQL store needs scheduler.name, which names its cluster")
	}
	config, err := parseURL(options.URL)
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
	return d, d.explain(err)
}

// connect waits for a connection. Unlike a transaction, it allows the timeout
// for each host, so it gets past those that do not respond.
func (d *database) connect(ctx context.Context) error {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), d.explain(err))
	}
	conn.Release()
	return nil
}

// close waits for the calls in progress, but not for a silent server.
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

// persist calls try until it succeeds, fails for good, or ctx ends.
func persist(ctx context.Context, waiting func(error), try func() error) error {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		err := try()
		if err == nil || ctx.Err() != nil || !mayPass(err) {
			return err
		}
		if waiting != nil {
			waiting(err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w, while waiting for %w", ctx.Err(), err)
		}
	}
}
