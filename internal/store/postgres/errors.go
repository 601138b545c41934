package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATE codes that the store acts on.
const (
	codeFenced         = "SD001"
	codeDenied         = "42501"
	codeProtocol       = "08P01"
	codeReadOnly       = "25006"
	codeUnknownSetting = "42704"
	codeInvalidValue   = "22023"
	codeSyntax         = "42601"
	codeFixedSetting   = "55P02"
)

// wrapError adds the store's name to an error, and a remedy if there is one.
func (d *database) wrapError(err error) error {
	if err == nil {
		return nil
	}
	connectErr, connecting := errors.AsType[*pgconn.ConnectError](err)
	pgErr, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case connecting && errors.Is(err, errNotWritable):
		err = noPrimaryError{connectErr}
	case fromServer && connecting && isBadParameter(pgErr):
		err = fmt.Errorf("%w; correct or remove that parameter in store.url", pgErr)
	case fromServer && connecting && !isTransient(pgErr):
		err = fmt.Errorf("%w; check the user, password and database in store.url", pgErr)
	case fromServer && connecting:
		err = pgErr
	case fromServer && pgErr.Code == codeDenied:
		err = fmt.Errorf("%w; have the database's owner run the script from `sidereal store migrate --print`, and the grants listed in it", err)
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

// noPrimaryError is a failure to connect in which at least one host was read-only.
type noPrimaryError struct{ cause *pgconn.ConnectError }

func (e noPrimaryError) Unwrap() error { return e.cause }

// Error gives the result of each attempt, on one line.
func (e noPrimaryError) Error() string {
	var results []string
	// pgx has no accessor for the attempts, and puts one on each line.
	for line := range strings.Lines(e.cause.Unwrap().Error()) {
		results = append(results, strings.TrimSpace(strings.Replace(line, "ValidateConnect failed: ", "", 1)))
	}
	// With sslmode=prefer, a host that refuses TLS is tried again without it.
	refusedTLS := func(result string) bool { return strings.HasSuffix(result, "server refused TLS connection") }
	return "found no primary: " + strings.Join(slices.Compact(slices.DeleteFunc(results, refusedTLS)), "; ")
}

// isBadParameter reports whether a connection was refused for a setting that it asked for.
func isBadParameter(pgErr *pgconn.PgError) bool {
	switch pgErr.Code {
	case codeUnknownSetting, codeInvalidValue, codeSyntax, codeFixedSetting:
		return true
	case codeDenied:
		return strings.HasPrefix(pgErr.Routine, "set_config_option") // A missing CONNECT privilege has this code too.
	case codeProtocol:
		return strings.Contains(pgErr.Message, "unsupported startup parameter")
	}
	return false
}

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// isTransient reports whether an error can go away without an operator's action.
func isTransient(err error) bool {
	if errors.Is(err, errNotWritable) { // A standby may be promoted, whatever the other attempts returned.
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		if pgErr.Code == codeProtocol { // PgBouncer uses this code for all of its errors.
			permanent := []string{"authentication failed", "no such", "does not exist", "not allowed", "unsupported", "required"}
			return !slices.ContainsFunc(permanent, func(s string) bool { return strings.Contains(pgErr.Message, s) })
		}
		// Connection errors, conflicts, exhausted resources, lock timeouts, shutdowns, idle timeouts and
		// read-only servers.
		transient := []string{"08", "40", "53", "55P03", "57", "25P03", codeReadOnly}
		return slices.ContainsFunc(transient, func(s string) bool { return strings.HasPrefix(pgErr.Code, s) })
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // A remote error means that the server has refused the TLS handshake.
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, errNoResponse) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
}
