package pgurl

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// attemptsOf lists the connections that pgx tries, in order.
func attemptsOf(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

// SetAttempts replaces the connections that pgx tries.
func SetAttempts(config *pgconn.Config, attempts []*pgconn.FallbackConfig) {
	config.Host = attempts[0].Host
	config.Port = attempts[0].Port
	config.TLSConfig = attempts[0].TLSConfig
	config.Fallbacks = attempts[1:]
}

// Hosts groups the attempts by the URL's hosts. With sslmode=prefer or allow,
// a host has two: one with TLS and one without.
func Hosts(config *pgconn.Config) [][]*pgconn.FallbackConfig {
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

// IsSocket reports whether a host is the folder of a Unix socket.
func IsSocket(host string) bool { return strings.HasPrefix(host, "/") }
