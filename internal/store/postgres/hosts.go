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

	"github.com/sidereal-scheduler/sidereal/internal/pgurl"
)

// errNotWritable is the error for a host that accepts the login but is read-only.
var errNotWritable = errors.New("the server does not accept writes")

// describeHosts lists the URL's hosts with their ports.
func describeHosts(config *pgconn.Config) string {
	var addresses []string
	for _, host := range pgurl.Hosts(config) {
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
	for _, host := range pgurl.Hosts(&config.Config) {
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
	pgurl.SetAttempts(&config.Config, slices.Concat(preferred, others))
	return nil
}

// resolve returns a host's addresses. If it finds none it returns the host, and pgx reports why.
func resolve(ctx context.Context, lookup pgconn.LookupFunc, host string) []string {
	if pgurl.IsSocket(host) {
		return []string{host}
	}
	addresses, err := lookup(ctx, host)
	if err != nil || len(addresses) == 0 {
		return []string{host}
	}
	return addresses
}
