// Package pgurl reads a PostgreSQL connection string as libpq does, for the store and the sql plugin.
package pgurl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Parse reads a URL, or libpq's key=value form. Its errors call the URL by the name in setting.
// They never quote an invalid URL, because any part of it could be the password.
func Parse(setting, connString string) (*pgxpool.Config, error) {
	connString = strings.TrimSpace(connString)
	config, err := pgxpool.ParseConfig(withHostsForAddresses(connString))
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s names a file that cannot be read: %w", setting, file)
	}
	if err != nil || connString == "" || hasStrayPassword(config.ConnConfig) {
		return nil, fmt.Errorf("%s is not a valid PostgreSQL URL, or has a bad parameter; "+
			"write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with any @ : / ? # %% in the password percent-encoded", setting)
	}
	if err := applyClientParameters(&config.ConnConfig.Config); err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return config, nil
}

// Password returns the password that a URL would log in with, or "" if the URL is not valid.
func Password(connString string) string {
	config, err := Parse("url", connString)
	if err != nil {
		return ""
	}
	return config.ConnConfig.Password
}

// hasStrayPassword reports whether an unescaped password has caused its closing @ to be parsed into another field.
func hasStrayPassword(config *pgx.ConnConfig) bool {
	for name := range config.RuntimeParams {
		if strings.Contains(name, "@") {
			return true
		}
	}
	return strings.Contains(config.Database, "@") || strings.Index(config.Host, "@") > 0
}

// withHostsForAddresses uses each hostaddr as the host name, where none is given. Otherwise pgx would
// assume the default Unix socket, and ignore sslmode.
func withHostsForAddresses(connString string) string {
	// A single port is valid with any number of hosts.
	config, err := pgconn.ParseConfig(withParameter(connString, "port", "5432"))
	if err != nil || config.RuntimeParams["hostaddr"] == "" {
		return connString
	}
	addresses := strings.Split(config.RuntimeParams["hostaddr"], ",")
	hosts := Hosts(config)
	if len(hosts) == 1 && len(addresses) > 1 {
		return withParameter(connString, "host", strings.Join(addresses, ","))
	}
	if len(hosts) != len(addresses) {
		return connString
	}
	var names []string
	for i, host := range hosts {
		name := host[0].Host
		if IsSocket(name) {
			name = cmp.Or(addresses[i], name)
		}
		names = append(names, name)
	}
	return withParameter(connString, "host", strings.Join(names, ","))
}

// withParameter appends a parameter, which overrides an earlier one of that name.
func withParameter(connString, name, value string) string {
	if !strings.HasPrefix(connString, "postgres://") && !strings.HasPrefix(connString, "postgresql://") {
		escaper := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
		return fmt.Sprintf("%s %s='%s'", connString, name, escaper.Replace(value))
	}
	separator := "?"
	if strings.Contains(connString, "?") {
		separator = "&"
	}
	return strings.TrimSuffix(connString, "&") + separator + name + "=" + url.PathEscape(value)
}
