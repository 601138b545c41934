package sqlite

import (
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// The values of runs.stage. Queries spell them out, or SQLite would not use
// the partial indexes.
const (
	stageQueued = iota
	stageRunning
	stageFinal
)

const (
	// runFields are the columns of runs but for the id.
	runFields = `job, trigger_name, trigger_id, scheduled_at, last_at, count, due_at, inputs,
		started_at, finished_at, status, reason, error, attempt, node, stage`
	runValues  = `?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17`
	selectRuns = `SELECT id, ` + runFields + ` FROM runs `
)

func stageOf(status core.Status) int64 {
	switch {
	case status.Final():
		return stageFinal
	case status == core.Queued:
		return stageQueued
	default:
		return stageRunning
	}
}

// run binds the id, and then runValues.
func (s statement) run(r *core.Run) statement {
	stage := stageOf(r.Status)
	s = s.int(int64(r.ID)).text(r.Job).text(r.Trigger).int(int64(r.TriggerID)).
		time(r.ScheduledAt, false).time(r.LastAt, false).int(r.Count).time(r.DueAt, stage == stageQueued)
	if len(r.Inputs) == 0 {
		s = s.null()
	} else {
		s = s.json(r.Inputs)
	}
	return s.time(r.StartedAt, false).time(r.FinishedAt, stage == stageFinal).
		text(string(r.Status)).text(string(r.Reason)).text(r.Error).int(int64(r.Attempt)).text(r.Node).int(stage)
}

// time binds the zero time as NULL, unless an index needs to put it in order.
func (s statement) time(t time.Time, indexed bool) statement {
	if t.IsZero() && !indexed {
		return s.null()
	}
	return s.int(t.UnixMilli())
}

// scanRuns returns the rows of a selectRuns.
func (s statement) scanRuns() []core.Run {
	var runs []core.Run
	for row := range s.rows() {
		r := core.Run{
			ID:          event.RunID(row.ColumnInt64(0)),
			Job:         row.ColumnText(1),
			Trigger:     row.ColumnText(2),
			TriggerID:   core.TriggerID(row.ColumnInt64(3)),
			ScheduledAt: columnTime(row, 4),
			LastAt:      columnTime(row, 5),
			Count:       row.ColumnInt64(6),
			DueAt:       columnTime(row, 7),
			StartedAt:   columnTime(row, 9),
			FinishedAt:  columnTime(row, 10),
			Status:      core.Status(row.ColumnText(11)),
			Reason:      event.Reason(row.ColumnText(12)),
			Error:       row.ColumnText(13),
			Attempt:     row.ColumnInt(14),
			Node:        row.ColumnText(15),
		}
		if row.ColumnType(8) != sqlite3.NULL {
			r.Inputs = columnJSON[map[string]string](s.conn, row, 8)
		}
		runs = append(runs, r)
	}
	return runs
}

// scanDocuments returns the rows of a query for one JSON column.
func scanDocuments[T any](s statement) []T {
	var documents []T
	for row := range s.rows() {
		documents = append(documents, columnJSON[T](s.conn, row, 0))
	}
	return documents
}

func columnJSON[T any](c *conn, row *sqlite3.Stmt, column int) T {
	var document T
	if err := row.ColumnJSON(column, &document); err != nil {
		c.check(corrupt(err.Error()))
	}
	return document
}

func columnTime(row *sqlite3.Stmt, column int) time.Time {
	if row.ColumnType(column) == sqlite3.NULL {
		return time.Time{}
	}
	return time.UnixMilli(row.ColumnInt64(column)).UTC()
}
