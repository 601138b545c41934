// Package runsql is what the SQL stores share: their tables of runs have the
// same columns and indexes, and are searched alike.
package runsql

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The values of runs.stage. Queries spell them out, so that partial indexes apply.
const (
	Queued = iota
	UnderWay
	Final
)

// Fields are the columns of runs but for the id.
const Fields = `job, trigger_name, trigger_id, scheduled_at, last_at, count, due_at, key,
	started_at, finished_at, status, reason, error, attempt, node, session, detail, stage`

// Stage returns the stage that a status belongs to.
func Stage(status model.Status) int64 {
	switch {
	case status.Final():
		return Final
	case status == model.Queued:
		return Queued
	default:
		return UnderWay
	}
}

// Bound returns the first stored time, in whole milliseconds, that is not before t.
func Bound(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// Key is a row of keys: the run that a caller's name for a request stands for.
type Key struct {
	Job, Key string
	Run      event.RunID
	// FinishedAt is set if the run has Ended.
	FinishedAt time.Time
	Ended      bool
}

// KeyOf returns the key of a record that has one.
func KeyOf(run *model.Run) Key {
	key := Key{Job: run.Job, Key: run.Key, Run: run.ID, Ended: run.Status.Final()}
	if key.Ended {
		key.FinishedAt = run.FinishedAt
	}
	return key
}

// Kind is a final record's pruning.Kind, spelt as in the index final_by_end.
const Kind = `CAST(status <> 'succeeded' AS integer)`

// PrunedFields are the last four fields of a pruning.Item. JSON escapes the
// quotes in users' text, so the pattern matches only the detail's own field.
const PrunedFields = `scheduled_at, last_at, trigger_id <> 0, coalesce(detail LIKE '%"backfill":true%', false)`
