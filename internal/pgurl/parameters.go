package pgurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// ignoredParameters are libpq's parameters that have no effect here.
var ignoredParameters = []string{
	"gssdelegation", "gsslib", // GSSAPI is not supported.
	"load_balance_hosts", // Only the primary is used.
	"sslcompression",     // Servers no longer support it.
	"tcp_user_timeout",   // Each call has a timeout of its own.
}

// unsupportedParameters are libpq's parameters that are refused, because
// ignoring one could weaken the connection's security or change its meaning.
var unsupportedParameters = map[string]struct {
	harmless []string
	remedy   string
}{
	"gssencmode":          {[]string{"disable", "prefer"}, "set it to disable, and encrypt with sslmode=verify-full"},
	"requiressl":          {[]string{"0"}, "use sslmode=require"},
	"replication":         {[]string{"0", "false", "no", "off"}, "remove it"},
	"requirepeer":         {nil, "remove it, and restrict who can write to the socket's folder"},
	"sslcrl":              {nil, "remove it; certificate revocation lists are not checked"},
	"sslcrldir":           {nil, "remove it; certificate revocation lists are not checked"},
	"sslkeylogfile":       {nil, "remove it"},
	"scram_client_key":    {nil, "give a password"},
	"scram_server_key":    {nil, "give a password"},
	"oauth_issuer":        {nil, "use a password or a client certificate"},
	"oauth_client_id":     {nil, "use a password or a client certificate"},
	"oauth_client_secret": {nil, "use a password or a client certificate"},
	"oauth_scope":         {nil, "use a password or a client certificate"},
}

var tlsVersions = map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

// applyClientParameters handles the libpq parameters that pgx does not know.
// pgx would send them to the server as settings, and the server would refuse them.
// Errors quote no value, which could be part of a password.
func applyClientParameters(config *pgconn.Config) error {
	for _, name := range ignoredParameters {
		delete(config.RuntimeParams, name)
	}
	for _, name := range slices.Sorted(maps.Keys(unsupportedParameters)) {
		rule := unsupportedParameters[name]
		value := takeParameter(config, name)
		if value != "" && !slices.Contains(rule.harmless, value) {
			return fmt.Errorf("%s is not supported as given; %s", name, rule.remedy)
		}
	}
	fallbackName := takeParameter(config, "fallback_application_name")
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], fallbackName, "sidereal")

	keepAlive, err := takeKeepAlive(config)
	if err != nil {
		return err
	}
	// A negative KeepAlive turns probes off, unless KeepAliveConfig enables them.
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: keepAlive}
	config.DialFunc = dialer.DialContext
	return cmp.Or(applyTLSVersions(config), applyHostAddresses(config))
}

// takeParameter returns a parameter, and removes it from those that are sent to the server.
func takeParameter(config *pgconn.Config, name string) string {
	value := config.RuntimeParams[name]
	delete(config.RuntimeParams, name)
	return value
}

// takeKeepAlive reads the keepalive parameters. One that is missing or zero gets Go's default.
func takeKeepAlive(config *pgconn.Config) (net.KeepAliveConfig, error) {
	var firstErr error
	number := func(name, defaultValue string) int {
		n, err := strconv.ParseUint(cmp.Or(takeParameter(config, name), defaultValue), 10, 31)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s must be a whole number, 0 or more", name)
		}
		return int(n)
	}
	keepAlive := net.KeepAliveConfig{
		Enable:   number("keepalives", "1") != 0,
		Idle:     time.Duration(number("keepalives_idle", "0")) * time.Second,
		Interval: time.Duration(number("keepalives_interval", "0")) * time.Second,
		Count:    number("keepalives_count", "0"),
	}
	return keepAlive, firstErr
}

func applyTLSVersions(config *pgconn.Config) error {
	lowest, err := takeTLSVersion(config, "ssl_min_protocol_version")
	if err != nil {
		return err
	}
	highest, err := takeTLSVersion(config, "ssl_max_protocol_version")
	if err != nil {
		return err
	}
	if highest != 0 && highest < cmp.Or(lowest, tls.VersionTLS12) {
		return errors.New("ssl_max_protocol_version is lower than ssl_min_protocol_version, whose default is TLSv1.2")
	}
	for _, attempt := range attemptsOf(config) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion = lowest
			attempt.TLSConfig.MaxVersion = highest
		}
	}
	return nil
}

// takeTLSVersion returns zero if the parameter is not set.
func takeTLSVersion(config *pgconn.Config, name string) (uint16, error) {
	value := takeParameter(config, name)
	version, known := tlsVersions[strings.ToLower(value)]
	if value != "" && !known {
		return 0, fmt.Errorf("%s must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3", name)
	}
	return version, nil
}

// applyHostAddresses replaces each host with its hostaddr. The host's name has
// already been used for the TLS configuration and the password file.
func applyHostAddresses(config *pgconn.Config) error {
	list := takeParameter(config, "hostaddr")
	if list == "" {
		return nil
	}
	addresses := strings.Split(list, ",")
	hosts := Hosts(config)
	if len(addresses) != len(hosts) {
		return fmt.Errorf("hostaddr must have one entry for each of the %d hosts", len(hosts))
	}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		if _, err := netip.ParseAddr(address); err != nil {
			return errors.New("hostaddr must be an IP address; give a name as the host")
		}
		if IsSocket(hosts[i][0].Host) { // It has no TLS configuration, whatever sslmode says.
			return errors.New("hostaddr needs a host that is not a Unix socket")
		}
		for _, attempt := range hosts[i] {
			attempt.Host = address
		}
	}
	SetAttempts(config, slices.Concat(hosts...))
	return nil
}
