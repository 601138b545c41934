// Package sql is the built-in plugin that runs statements on PostgreSQL.
package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sidereal-scheduler/sidereal/internal/pgurl"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	defaultConnectTimeout = 30 * time.Second
	closeTimeout          = 5 * time.Second
)

// Job is the plugin's data.
type Job struct {
	URL  string  `json:"url" jsonschema:"required,minLength=1" jsonschema_description:"The database, as postgres://USER:PASSWORD@HOST:5432/DATABASE."`
	SQL  Scripts `json:"sql" jsonschema:"required" jsonschema_description:"The statements, which run in one transaction. Each item of a list runs in its own."`
	Args Args    `json:"args" jsonschema_description:"The values of $1, $2 and so on, for a single statement."`
}

// Scripts are the texts to send. Each has one or more statements.
type Scripts []string

// Schema implements [sdk.Schema].
func (Scripts) Schema() string {
	return `{"type": ["string", "array"], "minLength": 1, "minItems": 1, "items": {"type": "string", "minLength": 1}}`
}

// UnmarshalJSON accepts a text, or a list of them.
func (s *Scripts) UnmarshalJSON(text []byte) error {
	if strings.HasPrefix(string(text), `"`) {
		*s = make(Scripts, 1)
		return json.Unmarshal(text, &(*s)[0])
	}
	return json.Unmarshal(text, (*[]string)(s))
}

// Args are sent as text, exactly as they were written, and the server converts them. Nil is NULL.
type Args []*string

// Schema implements [sdk.Schema].
func (Args) Schema() string { return `{"type": "array", "items": {"type": ["string", "null"]}}` }

func (a Args) encode() [][]byte {
	values := make([][]byte, len(a))
	for i, arg := range a {
		if arg != nil {
			values[i] = []byte(*arg)
		}
	}
	return values
}

// Run connects, and runs the scripts in order until one fails.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	if len(j.Args) > 0 && len(j.SQL) > 1 {
		return sdk.Permanent(errors.New("args needs a single statement, but sql is a list; make each statement its own job"))
	}
	parsed, err := pgurl.Parse("url", j.URL)
	if err != nil {
		return sdk.Permanent(err)
	}
	s := &session{run: run}
	config := &parsed.ConnConfig.Config
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.OnNotice = s.handleNotice
	// Otherwise the server would read the UTF-8 of the statements in the database's own encoding.
	config.RuntimeParams["client_encoding"] = "UTF8"
	s.conn, err = pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, release := cancelOnExit(ctx, run)
	defer release()
	if err := s.stopOnDisconnect(ctx); err != nil {
		return err
	}
	for _, script := range j.SQL {
		if err := s.executeUntilCancelled(ctx, script, j.Args); err != nil {
			return err
		}
	}
	if s.conn.TxStatus() != 'I' {
		return sdk.Permanent(errors.New("the last transaction was never committed, so its changes were rolled back; end it with COMMIT"))
	}
	return s.skipped
}
