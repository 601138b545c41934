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
	codeSerialization  = "40001"
	codeDeadlock       = "40P01"
	codeProtocol       = "08P01"
	codeReadOnly       = "25006"
	codeUnknownSetting = "42704"
	codeInvalidValue   = "22023"
	codeSyntax         = "42601"
	codeFixedSetting   = "55P02"
)

// explain names the store in an error, and adds the remedy where there is one.
func (d *database) explain(err error) error {
	if err == nil {
		return nil
	}
	connectErr, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
	case connecting && errors.Is(err, errNotWritable):
		err = noPrimaryError{connectErr}
	case refused && connecting && isBadParameter(refusal):
		err = fmt.Errorf("%w; correct or remove that parameter in store.url", refusal)
	case refused && connecting && !mayPass(refusal):
		err = fmt.Errorf("%w; check the user, password and database in store.url", refusal)
	case refused && connecting:
		err = refusal
	case refused && refusal.Code == codeDenied:
		err = fmt.Errorf("%w; have the database's owner run what `sidereal store migrate --print` prints, with the grants that it names", err)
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
func isBadParameter(refusal *pgconn.PgError) bool {
	switch refusal.Code {
	case codeUnknownSetting, codeInvalidValue, codeSyntax, codeFixedSetting:
		return true
	case codeDenied:
		return strings.HasPrefix(refusal.Routine, "set_config_option") // A missing CONNECT privilege has this code too.
	case codeProtocol:
		return strings.Contains(refusal.Message, "unsupported startup parameter")
	}
	return false
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// mayPass reports whether an error can end with no one's help.
func mayPass(err error) bool {
	if errors.Is(err, errNotWritable) { // A standby may be promoted, whatever the other attempts returned.
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if refusal.Code == codeProtocol { // PgBouncer gives this code to all that it refuses.
			lasting := []string{"authentication failed", "no such", "does not exist", "not allowed", "unsupported", "required"}
			return !slices.ContainsFunc(lasting, func(s string) bool { return strings.Contains(refusal.Message, s) })
		}
		// Connections, conflicts, resources, locks, shutdowns, an idle transaction's end and a read-only server.
		passing := []string{"08", "40", "53", "55P03", "57", "25P03", codeReadOnly}
		return slices.ContainsFunc(passing, func(s string) bool { return strings.HasPrefix(refusal.Code, s) })
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // The server has refused our TLS certificate.
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, errSilent) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
}
