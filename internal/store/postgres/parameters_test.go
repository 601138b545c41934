package postgres

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// certifiedName is in the reserved domain "invalid". It is only used with hostaddr, so it is never looked up.
const certifiedName = "db.invalid"

func TestConnectionParameters(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	certificate := server.EnableTLS(t, certifiedName)
	db := server.NewDatabase(t)
	t.Run("libpq's parameters are accepted", func(t *testing.T) { testAcceptedParameters(t, db) })
	t.Run("they are accepted through PgBouncer", func(t *testing.T) { testAcceptedParameters(t, pgtest.Bouncer(t, db)) })
	t.Run("bad ones are named", func(t *testing.T) { testRefusedParameters(t, db) })
	t.Run("hostaddr", func(t *testing.T) { testHostAddress(t, db, certificate) })
	t.Run("TLS versions", func(t *testing.T) { testTLSVersions(t, db) })
}

func withURL(url string) Options {
	return Options{URL: url, Scheduler: "a", Timeout: time.Minute, LockTimeout: time.Minute}
}

// queryText returns the value of a query on one of the store's connections.
func queryText(t *testing.T, s *Store, sql string) (value string) {
	t.Helper()
	must(t, s.pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

const selectTLSVersion = `SELECT coalesce(version, 'none') FROM pg_stat_ssl WHERE pid = pg_backend_pid()`

func testAcceptedParameters(t *testing.T, db pgtest.Database) {
	parameters := []string{
		"keepalives=1", "keepalives_idle=30", "keepalives_interval=10", "keepalives_count=3", "tcp_user_timeout=9000",
		"gssencmode=prefer", "gsslib=gssapi", "gssdelegation=0", "krbsrvname=postgres", "hostaddr=127.0.0.1",
		"sslcompression=0", "requiressl=0", "sslcrl=", "ssl_min_protocol_version=TLSv1.2", "replication=false",
		"load_balance_hosts=random", "target_session_attrs=standby", "client_encoding=auto", "connect_timeout=60",
		"fallback_application_name=billing",
	}
	l := lead(t, withURL(db.URL()+"?"+strings.Join(parameters, "&")))
	must(t, l.add(t.Context(), 1, 10))
	if name := queryText(t, l.Store, `SHOW application_name`); name != "billing" {
		t.Errorf("the application's name is %q", name)
	}
}

func testRefusedParameters(t *testing.T, db pgtest.Database) {
	for parameter, want := range map[string]string{
		"gssencmode=require":               "gssencmode is not supported as given; set it to disable",
		"requiressl=1":                     "use sslmode=require",
		"sslcrl=root.crl":                  "revocation lists are not checked",
		"requirepeer=postgres":             "requirepeer is not supported",
		"keepalives_idle=30s":              "keepalives_idle must be a whole number",
		"hostaddr=localhost":               "hostaddr must be an IP address",
		"ssl_min_protocol_version=1.2":     "ssl_min_protocol_version must be TLSv1,",
		"ssl_max_protocol_version=TLSv1.1": "is lower than ssl_min_protocol_version",
		"keepalive=1":                      `"keepalive" (SQLSTATE 42704); correct or remove that parameter`,
		"work_mem=lots":                    "correct or remove that parameter",
		"log_statement=all":                "correct or remove that parameter",
		"shared_buffers=1GB":               "correct or remove that parameter",
		"options=nonsense":                 "correct or remove that parameter",
	} {
		_ = refused(t, withURL(db.URL()+"?"+parameter), want)
	}
	t.Run("through PgBouncer", func(t *testing.T) {
		_ = refused(t, withURL(pgtest.Bouncer(t, db).URL()+"?keepalive=1"), "correct or remove that parameter")
	})
}

func testHostAddress(t *testing.T, db pgtest.Database, certificate string) {
	_, port, err := net.SplitHostPort(db.Address)
	must(t, err)
	// A proxy with no server behind it closes each connection.
	proxy := pgtest.NewProxy(t, pgtest.Database{})
	_, closingPort, err := net.SplitHostPort(proxy.Database.Address)
	must(t, err)
	fill := strings.NewReplacer("LOGIN", db.User+":"+db.Password, "USER", db.User, "PASSWORD", db.Password, "DATABASE", db.Name,
		"PORTS", closingPort+","+port, "PORT", port, "NAME", certifiedName, "CERTIFICATE", certificate).Replace

	for _, url := range []string{
		"postgres://LOGIN@NAME:PORT/DATABASE?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=CERTIFICATE",
		"postgres://LOGIN@/DATABASE?hostaddr=127.0.0.1&port=PORT&sslmode=require",
		"postgres://LOGIN@/DATABASE?hostaddr=127.0.0.1,127.0.0.1&port=PORTS&sslmode=require",
		"user=USER password=PASSWORD dbname=DATABASE hostaddr=127.0.0.1 port=PORT sslmode=require",
		"user=USER password=PASSWORD dbname=DATABASE host=/nowhere hostaddr=127.0.0.1 port=PORT sslmode=require",
		"user=USER password=PASSWORD dbname=DATABASE host=127.0.0.1,NAME hostaddr=,127.0.0.1 port=PORTS",
	} {
		options := withURL(fill(url))
		options.OnWait = func(err error) { t.Fatalf("%s: %v", url, err) }
		if version := queryText(t, mustOpen(t, options), selectTLSVersion); version == "none" {
			t.Errorf("%s connected without TLS", url)
		}
	}
	_ = refused(t, withURL(fill("postgres://LOGIN@other.invalid:PORT/DATABASE?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=CERTIFICATE")),
		"not other.invalid")
	_ = refused(t, withURL(fill("host=/nowhere hostaddr=127.0.0.1 port=PORT sslmode=require password=")), "not a Unix socket")
	_ = refused(t, withURL(fill("postgres://LOGIN@NAME:PORT,NAME:PORT/DATABASE?hostaddr=127.0.0.1")), "one entry for each of the 2 hosts")
}

func testTLSVersions(t *testing.T, db pgtest.Database) {
	for _, want := range []string{"TLSv1.2", "TLSv1.3"} {
		url := fmt.Sprintf("%s?sslmode=require&ssl_min_protocol_version=%[2]s&ssl_max_protocol_version=%[2]s", db.URL(), want)
		if got := queryText(t, mustOpen(t, withURL(url)), selectTLSVersion); got != want {
			t.Errorf("the connection uses %s, want %s", got, want)
		}
	}
}
