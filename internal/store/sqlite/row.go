package sqlite

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const (
	runValues  = `?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19`
	selectRuns = `SELECT id, ` + runsql.Fields + ` FROM runs `
)

// run binds the id, and then runValues.
func (s statement) run(r *model.Run) statement {
	stage := runsql.Stage(r.Status)
	s = s.int(int64(r.ID)).text(r.Job).text(r.Trigger).int(int64(r.TriggerID)).
		time(r.ScheduledAt, true).time(r.LastAt, true).int(r.Count).time(r.DueAt, stage == runsql.Queued).text(r.Key).
		time(r.StartedAt, false).time(r.FinishedAt, stage == runsql.Final).
		text(string(r.Status)).text(string(r.Reason)).text(r.Error).int(int64(r.Attempt)).text(r.Node).int(int64(r.Session))
	if r.Detail == nil {
		return s.null().int(stage)
	}
	return s.json(r.Detail).int(stage)
}

// time binds the zero time as NULL, unless a query needs to put it in order.
func (s statement) time(t time.Time, ordered bool) statement {
	if t.IsZero() && !ordered {
		return s.null()
	}
	return s.int(t.UnixMilli())
}

// scanRuns returns the rows of a selectRuns.
func (s statement) scanRuns() []model.Run { return slices.Collect(s.runs()) }

// scanPage is scanRuns, but stops at core.PageBytes.
func (s statement) scanPage() []model.Run {
	var runs []model.Run
	size := 0
	for run := range s.runs() {
		runs = append(runs, run)
		size += run.Size()
		if size >= model.PageBytes {
			break
		}
	}
	return runs
}

// scanUnfinished is scanRuns, but omits the inputs of retrying records, and sorts
// by id. SQLite would sort the whole rows in memory.
func (s statement) scanUnfinished() []model.Run {
	var runs []model.Run
	for run := range s.runs() {
		if run.Status == model.Retrying {
			run.OmitInputs()
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	return runs
}

func (s statement) runs() iter.Seq[model.Run] {
	return func(yield func(model.Run) bool) {
		for row := range s.rows() {
			if !yield(s.scanRun(row)) {
				return
			}
		}
	}
}

func (s statement) scanRun(row *sqlite3.Stmt) model.Run {
	r := model.Run{
		ID:          event.RunID(row.ColumnInt64(0)),
		Job:         row.ColumnText(1),
		Trigger:     row.ColumnText(2),
		TriggerID:   model.TriggerID(row.ColumnInt64(3)),
		ScheduledAt: columnTime(row, 4),
		LastAt:      columnTime(row, 5),
		Count:       row.ColumnInt64(6),
		DueAt:       columnTime(row, 7),
		Key:         row.ColumnText(8),
		StartedAt:   columnTime(row, 9),
		FinishedAt:  columnTime(row, 10),
		Status:      model.Status(row.ColumnText(11)),
		Reason:      event.Reason(row.ColumnText(12)),
		Error:       row.ColumnText(13),
		Attempt:     row.ColumnInt(14),
		Node:        row.ColumnText(15),
		Session:     model.Session(row.ColumnInt64(16)),
	}
	if row.ColumnType(17) != sqlite3.NULL {
		r.Detail = columnJSON[*model.Detail](s.conn, row, 17)
	}
	return r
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
