package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// errNotWritable is the error for a host that accepts the login but is read-only.
var errNotWritable = errors.New("the server does not accept writes")

// attemptsOf lists the connections that pgx tries, in order.
func attemptsOf(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

func setAttempts(config *pgconn.Config, attempts []*pgconn.FallbackConfig) {
	config.Host = attempts[0].Host
	config.Port = attempts[0].Port
	config.TLSConfig = attempts[0].TLSConfig
	config.Fallbacks = attempts[1:]
}

// hostsOf groups the attempts by the URL's hosts. With sslmode=prefer or allow,
// a host has two: one with TLS and one without.
func hostsOf(config *pgconn.Config) [][]*pgconn.FallbackConfig {
	var hosts [][]*pgconn.FallbackConfig
	for rest := attemptsOf(config); len(rest) > 0; {
		n := 1
		if len(rest) > 1 && rest[0].Host == rest[1].Host && (rest[0].TLSConfig == nil) != (rest[1].TLSConfig == nil) {
			n = 2
		}
		hosts = append(hosts, rest[:n])
		rest = rest[n:]
	}
	return hosts
}

func isSocket(host string) bool { return strings.HasPrefix(host, "/") }

// describeHosts lists the URL's hosts with their ports.
func describeHosts(config *pgconn.Config) string {
	var addresses []string
	for _, host := range hostsOf(config) {
		addresses = append(addresses, net.JoinHostPort(host[0].Host, strconv.Itoa(int(host[0].Port))))
	}
	return strings.Join(addresses, ",")
}

// primaryFinder directs new connections to the server that accepts writes.
type primaryFinder struct {
	// last is the address at which the primary was last found. It is tried first,
	// so that an unresponsive host earlier in the URL does not delay every connection.
	last atomic.Pointer[netip.AddrPort]
}

// validate is a [pgconn.ValidateConnectFunc] that refuses a read-only server.
func (f *primaryFinder) validate(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, `SELECT pg_is_in_recovery(), current_setting('transaction_read_only')`).ReadAll()
	if err != nil {
		return err
	}
	row := results[0].Rows[0]
	if string(row[0]) == "t" {
		return fmt.Errorf("%w: it is a standby", errNotWritable)
	}
	// The setting is not overridden: it is how an old primary is retired during a switchover.
	if string(row[1]) == "on" {
		return fmt.Errorf("%w: default_transaction_read_only is on; if this is the primary, turn that off for the scheduler's role", errNotWritable)
	}
	if address, ok := conn.Conn().RemoteAddr().(*net.TCPAddr); ok {
		f.last.Store(new(address.AddrPort()))
	}
	return nil
}

// preferLast is a pool's BeforeConnect. It moves the last primary's address to
// the front, provided that one of the hosts still resolves to it.
func (f *primaryFinder) preferLast(ctx context.Context, config *pgx.ConnConfig) error {
	last := f.last.Load()
	if last == nil {
		return nil
	}
	var preferred, others []*pgconn.FallbackConfig
	for _, host := range hostsOf(&config.Config) {
		for _, address := range resolve(ctx, config.LookupFunc, host[0].Host) {
			ip, _ := netip.ParseAddr(address) // A socket or an unresolved name matches nothing.
			for _, attempt := range host {
				resolved := &pgconn.FallbackConfig{Host: address, Port: attempt.Port, TLSConfig: attempt.TLSConfig}
				if ip.Unmap() == last.Addr().Unmap() && attempt.Port == last.Port() {
					preferred = append(preferred, resolved)
				} else {
					others = append(others, resolved)
				}
			}
		}
	}
	setAttempts(&config.Config, slices.Concat(preferred, others))
	return nil
}

// resolve returns a host's addresses. If it finds none it returns the host, and pgx reports why.
func resolve(ctx context.Context, lookup pgconn.LookupFunc, host string) []string {
	if isSocket(host) {
		return []string{host}
	}
	addresses, err := lookup(ctx, host)
	if err != nil || len(addresses) == 0 {
		return []string{host}
	}
	return addresses
}
