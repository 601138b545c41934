package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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
	// Waiting, if set, is told why each time that Open finds the database not up yet.
	Waiting func(error)
}

const (
	defaultTimeout     = 10 * time.Second
	defaultLockTimeout = 3 * time.Second
	defaultConnections = 8

	firstRetry, lastRetry = 50 * time.Millisecond, 2 * time.Second

	urlRemedy = "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with any @ : / ? # % in the password percent-encoded"
)

// The SQLSTATE codes that the store acts on.
const (
	codeFenced        = "SD001"
	codeDenied        = "42501"
	codeSerialization = "40001"
	codeDeadlock      = "40P01"
	codeProtocol      = "08P01"
)

// database is one scheduler's connections.
type database struct {
	pool      *pgxpool.Pool
	scheduler string
	// name is the scheduler and its address, with no password.
	name     string
	timeout  time.Duration
	settings []string
}

func newDatabase(ctx context.Context, options Options) (*database, error) {
	if options.Scheduler == "" {
		return nil, errors.New("a PostgreSQL store needs scheduler.name, which names its cluster")
	}
	config, err := parseURL(options.URL)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	d := &database{scheduler: encodeText(options.Scheduler), timeout: cmp.Or(options.Timeout, defaultTimeout)}
	d.name = fmt.Sprintf("scheduler %q in PostgreSQL at %s/%s",
		options.Scheduler, net.JoinHostPort(conn.Host, fmt.Sprint(conn.Port)), cmp.Or(conn.Database, conn.User))
	d.settings = settings(d.timeout, cmp.Or(options.LockTimeout, defaultLockTimeout))

	if !strings.Contains(options.URL, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, d.timeout)
	conn.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["standard_conforming_strings"] = "on"
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "sidereal")
	d.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return d, d.explain(err)
}

// parseURL quotes nothing of a bad URL, where the password could be any part.
func parseURL(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("store.url names a file that cannot be read: %w", file)
	}
	if err != nil || url == "" || hasStrayPassword(config.ConnConfig) {
		return nil, errors.New("store.url is not a valid PostgreSQL URL, or has a bad parameter; " + urlRemedy)
	}
	return config, nil
}

// Password returns the one that a URL would log in with, or nothing if it is not valid.
func Password(url string) string {
	config, err := parseURL(url)
	if err != nil {
		return ""
	}
	return config.ConnConfig.Password
}

// hasStrayPassword reports whether the @ that ends a password has landed in another part.
func hasStrayPassword(config *pgx.ConnConfig) bool {
	for name := range config.RuntimeParams {
		if strings.Contains(name, "@") {
			return true
		}
	}
	return strings.Contains(config.Database, "@") || strings.Index(config.Host, "@") > 0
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

// explain names the store in an error, and adds the remedy where there is one.
func (d *database) explain(err error) error {
	if err == nil {
		return nil
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
	case refused && connecting && !mayPass(refusal):
		err = fmt.Errorf("%w; check the user, password and database in store.url", refusal)
	case refused && connecting:
		err = refusal
	case refused && refusal.Code == codeDenied:
		err = fmt.Errorf("%w; have the database's owner run what `sidereal store migrate --print` prints, with the grants that it names", err)
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// mayPass reports whether an error can end with no one's help.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if refusal.Code == codeProtocol { // PgBouncer gives this code to all that it refuses.
			lasting := []string{"authentication failed", "no such", "does not exist", "not allowed", "unsupported", "required"}
			return !slices.ContainsFunc(lasting, func(s string) bool { return strings.Contains(refusal.Message, s) })
		}
		// Connections, conflicts, resources, locks, shutdowns and an idle transaction's end.
		passing := []string{"08", "40", "53", "55P03", "57", "25P03"}
		return slices.ContainsFunc(passing, func(s string) bool { return strings.HasPrefix(refusal.Code, s) })
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // The server has refused our TLS certificate.
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, errSilent) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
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
