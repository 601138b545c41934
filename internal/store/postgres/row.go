package postgres

import (
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const (
	selectRuns = `SELECT id, ` + runsql.Fields + ` FROM sidereal.runs WHERE scheduler = $1 AND `

	putRuns = `SELECT sidereal.put_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`
)

// run gives a row of putRuns.
func (a *arrays) run(r *model.Run) {
	stage := runsql.Stage(r.Status)
	a.int(int64(r.ID)).text(r.Job).text(r.Trigger).int(int64(r.TriggerID))
	a.time(r.ScheduledAt, true).time(r.LastAt, true).int(r.Count).time(r.DueAt, stage == runsql.Queued).text(r.Key)
	a.time(r.StartedAt, false).time(r.FinishedAt, stage == runsql.Final)
	a.text(string(r.Status)).text(string(r.Reason)).text(r.Error).int(int64(r.Attempt)).text(r.Node).int(int64(r.Session))
	if r.Detail == nil {
		a.null().int(stage)
	} else {
		a.document(json.Marshal(r.Detail)).int(stage)
	}
}

// scanRun reads a row of selectRuns.
func scanRun(rows pgx.Rows) (r model.Run, err error) {
	var session int64
	var detail string
	err = rows.Scan((*int64)(&r.ID), text(&r.Job), text(&r.Trigger), (*int64)(&r.TriggerID),
		instant(&r.ScheduledAt), instant(&r.LastAt), &r.Count, instant(&r.DueAt), text(&r.Key),
		instant(&r.StartedAt), instant(&r.FinishedAt), text((*string)(&r.Status)), text((*string)(&r.Reason)),
		text(&r.Error), &r.Attempt, text(&r.Node), &session, text(&detail), nil)
	r.Session = model.Session(session)
	if err != nil || detail == "" {
		return r, err
	}
	r.Detail = new(model.Detail)
	return r, json.Unmarshal([]byte(detail), r.Detail)
}

func scanText(rows pgx.Rows) (value string, err error) {
	err = rows.Scan(text(&value))
	return value, err
}

// scanDocument reads a row of one JSON column.
func scanDocument[T any](rows pgx.Rows) (document T, err error) {
	stored, err := scanText(rows)
	if err == nil {
		err = json.Unmarshal([]byte(stored), &document)
	}
	return document, err
}

// storedText scans what encodeText gave. NULL is empty.
type storedText string

func text(into *string) *storedText { return (*storedText)(into) }

func (s *storedText) ScanText(value pgtype.Text) error {
	*s = storedText(decodeText(value.String))
	return nil
}

// storedTime scans milliseconds. NULL is the zero time.
type storedTime time.Time

func instant(into *time.Time) *storedTime { return (*storedTime)(into) }

func (s *storedTime) ScanInt64(value pgtype.Int8) error {
	if value.Valid {
		*s = storedTime(time.UnixMilli(value.Int64).UTC())
	}
	return nil
}
