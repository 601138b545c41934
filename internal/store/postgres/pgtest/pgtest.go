// Package pgtest runs temporary PostgreSQL servers for tests, using the installed programs.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a PostgreSQL server on loopback.
type Server struct {
	folder  *folder
	bin     string
	address string
	// password is the superuser's.
	password string
	// fsync is the value of the server's setting.
	fsync   string
	process *process
}

// Start starts a server, and removes it when the test ends. If PostgreSQL is not installed, it skips the
// test, or fails it if CI is true. Starting takes a second or two, so subtests should share a server.
//
// The server does not use fsync. Tests crash only the server's processes, which loses no written data. With fsync,
// a compiler that fills the disk's queue can delay a commit for longer than the tests' timeouts.
func Start(tb testing.TB) *Server {
	tb.Helper()
	return start(tb, "off")
}

// StartDurable is like Start, but the server uses fsync. It is for benchmarks.
func StartDurable(tb testing.TB) *Server {
	tb.Helper()
	return start(tb, "on")
}

func start(tb testing.TB, fsync string) *Server {
	tb.Helper()
	initdb, err := filepath.EvalSymlinks(find(tb, "initdb", "/usr/lib/postgresql/*/bin"))
	must(tb, err)
	s := &Server{folder: newFolder(tb), bin: filepath.Dir(initdb), address: freeAddress(tb), password: rand.Text(), fsync: fsync}
	cmd := s.folder.command(initdb, "--pgdata=data", "--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8",
		"--locale=C", "--no-sync", "--pwfile="+s.folder.write(tb, "password", s.password))
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, out)
	}
	tb.Cleanup(s.Stop)
	s.Resume(tb)
	return s
}

// Standby starts a hot standby of the server, with the same roles and passwords,
// and removes it when the test ends.
func (s *Server) Standby(tb testing.TB) *Server {
	tb.Helper()
	standby := &Server{folder: newFolder(tb), bin: s.bin, address: freeAddress(tb), password: s.password, fsync: s.fsync}
	cmd := standby.folder.command(filepath.Join(s.bin, "pg_basebackup"), "--pgdata=data", "--write-recovery-conf",
		"--checkpoint=fast", "--no-sync", "--dbname="+s.Superuser("postgres").URL())
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("pg_basebackup: %v\n%s", err, out)
	}
	tb.Cleanup(standby.Stop)
	standby.Resume(tb)
	return standby
}

// StopReplication disconnects a standby from its primary, and waits until it receives nothing more.
// The standby then lacks every later commit, as an asynchronous replica that lags does.
func (s *Server) StopReplication(tb testing.TB) {
	tb.Helper()
	db := s.Superuser("postgres")
	db.Exec(tb, `ALTER SYSTEM SET primary_conninfo = ''`)
	db.Exec(tb, `SELECT pg_reload_conf()`)
	db.await(tb, `current_setting('primary_conninfo') = '' AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
}

// AwaitReplication waits until a standby has all that its primary has committed so far.
func (s *Server) AwaitReplication(tb testing.TB, primary *Server) {
	tb.Helper()
	conn := primary.Superuser("postgres").Connect(tb)
	var position string
	must(tb, conn.QueryRow(tb.Context(), `SELECT pg_current_wal_flush_lsn()::text`).Scan(&position))
	must(tb, conn.Close(tb.Context()))
	s.Superuser("postgres").await(tb, fmt.Sprintf(`pg_last_wal_receive_lsn() >= '%s'`, position))
}

// Promote makes a standby a primary, and waits until it is one.
func (s *Server) Promote(tb testing.TB) {
	tb.Helper()
	s.Superuser("postgres").Exec(tb, `SELECT pg_promote(true, 120)`)
}

// Address returns the server's host and port.
func (s *Server) Address() string { return s.address }

// Stop ends the server at once, with no checkpoint, as pg_ctl stop -m immediate does.
func (s *Server) Stop() {
	s.process.stop()
	s.process = nil
}

// Resume starts a stopped server at its old address, and waits until it has recovered.
func (s *Server) Resume(tb testing.TB) {
	tb.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	s.process = s.folder.start(tb, "QUIT", filepath.Join(s.bin, "postgres"), "-D", "data", "-h", host, "-p", port,
		"-c", "unix_socket_directories=", "-c", "max_connections=200", "-c", "fsync="+s.fsync)
	s.process.await(tb, s.Superuser("postgres"))
}

// Restart is Stop and then Resume.
func (s *Server) Restart(tb testing.TB) {
	tb.Helper()
	s.Stop()
	s.Resume(tb)
}

// Database is a database, and a role to connect as.
type Database struct {
	Address, Name, User, Password string
}

// URL returns the connection string.
func (d Database) URL() string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(d.User, d.Password), Host: d.Address, Path: d.Name}
	return u.String()
}

// Connect returns a connection, and closes it when the test ends.
func (d Database) Connect(tb testing.TB) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), d.URL()+"?default_query_exec_mode=simple_protocol")
	must(tb, err)
	tb.Cleanup(func() { _ = conn.Close(context.WithoutCancel(tb.Context())) }) // The server may be gone.
	return conn
}

// Exec runs SQL, which may be several statements.
func (d Database) Exec(tb testing.TB, sql string) {
	tb.Helper()
	conn := d.Connect(tb)
	_, err := conn.Exec(tb.Context(), sql)
	must(tb, err)
	must(tb, conn.Close(tb.Context()))
}

// await polls until an SQL condition is true.
func (d Database) await(tb testing.TB, condition string) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), waitTimeout)
	defer cancel()
	conn := d.Connect(tb)
	for {
		var met bool
		if err := conn.QueryRow(ctx, `SELECT (`+condition+`) IS TRUE`).Scan(&met); err != nil {
			tb.Fatalf("wait until %s: %v", condition, err)
		}
		if met {
			must(tb, conn.Close(ctx))
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Superuser returns the named database with the superuser's role.
func (s *Server) Superuser(database string) Database {
	return Database{s.address, database, "postgres", s.password}
}

// NewDatabase creates an empty database, and returns it with its owner, who is not a superuser.
func (s *Server) NewDatabase(tb testing.TB) Database {
	tb.Helper()
	d := s.NewRole(tb, Database{Address: s.address, Name: newName("db")})
	s.Superuser("postgres").Exec(tb, fmt.Sprintf(`CREATE DATABASE %s OWNER %s`, d.Name, d.User))
	return d
}

// NewRole returns the database with a new role, which has been granted nothing.
func (s *Server) NewRole(tb testing.TB, d Database) Database {
	tb.Helper()
	d.User = newName("role")
	d.Password = rand.Text()
	s.Superuser("postgres").Exec(tb, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'`, d.User, d.Password))
	return d
}

// Dump returns a database as SQL that [Database.Exec] can run.
func (s *Server) Dump(tb testing.TB, d Database) []byte {
	tb.Helper()
	script, err := s.folder.command(filepath.Join(s.bin, "pg_dump"), "--inserts", "--no-owner", d.URL()).Output()
	must(tb, err)
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(script, nil) // Only psql understands those commands.
}

// Bouncer runs a PgBouncer in transaction mode until the test ends, and returns the database as reached
// through it. If PgBouncer is not installed, it skips or fails as [Start] does.
func Bouncer(tb testing.TB, d Database) Database {
	tb.Helper()
	program := find(tb, "pgbouncer", "/usr/sbin")
	f := newFolder(tb)
	serverHost, serverPort, _ := net.SplitHostPort(d.Address)
	d.Address = freeAddress(tb)
	host, port, _ := net.SplitHostPort(d.Address)
	users := f.write(tb, "users", fmt.Sprintf("%q %q\n", d.User, d.Password))
	// Each transaction gets a different, reset connection, so nothing can rely on session state.
	config := f.write(tb, "pgbouncer.ini", fmt.Sprintf(`[databases]
%s = host=%s port=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
max_client_conn = 500
server_round_robin = 1
server_reset_query_always = 1
server_login_retry = 1
`, d.Name, serverHost, serverPort, host, port, users))
	p := f.start(tb, "TERM", program, config)
	tb.Cleanup(p.stop)
	p.await(tb, d)
	return d
}

func newName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:12]) }

func freeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	defer listener.Close()
	// A port that is merely closed can be given to another test before the server binds it. A connection that the
	// listening side closes first leaves the port in TIME_WAIT for a minute. The kernel then gives it to nobody else,
	// and the server can still bind it, because it sets SO_REUSEADDR.
	client, err := net.Dial("tcp", listener.Addr().String())
	must(tb, err)
	defer client.Close()
	accepted, err := listener.Accept()
	must(tb, err)
	must(tb, accepted.Close())
	_, _ = client.Read(make([]byte, 1)) // It returns when the other side has closed.
	return listener.Addr().String()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
