// Package runsql holds what the SQL stores share. Their runs tables have the same
// columns and indexes, so rows are converted and searches are planned in one place.
//
// Times are stored as Unix milliseconds.
package runsql

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// The values of runs.stage. Queries use the literal numbers, so that partial indexes apply.
const (
	stageQueued = iota
	stageInProgress
	stageFinal
)

// Columns are the columns of runs that follow id, in the order of [WriteRun] and [ReadRun].
const Columns = `job, trigger_name, trigger_id, scheduled_at, last_at, count, due_at, key,
	started_at, finished_at, status, reason, error, attempt, node, session, detail, stage, partition_name`

// KindExpr computes a final record's pruning.Kind. It must match the indexes final_by_end and partitioned_by_end.
const KindExpr = `CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer)`

func stageOf(status model.Status) int64 {
	switch {
	case status.Final():
		return stageFinal
	case status == model.Queued:
		return stageQueued
	default:
		return stageInProgress
	}
}

// CeilMillis returns the first stored time that is not before t.
func CeilMillis(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// Writer takes the values of one row, in order. Each method returns the writer for the next value.
type Writer[W any] interface {
	Int(value int64) W
	Text(value string) W
	JSON(value any) W
	Detail(detail *model.Detail) W
	Null() W
}

// Row is a row of a query's result. A NULL reads as the zero value.
type Row interface {
	Int(column int) int64
	Bool(column int) bool
	Text(column int) string
	JSON(column int, into any) error
	IsNull(column int) bool
}

// WriteRun writes a record's id and then its [Columns].
func WriteRun[W Writer[W]](w W, r *model.Run) W {
	stage := stageOf(r.Status)
	w = w.Int(int64(r.ID)).Text(r.Job).Text(r.Trigger).Int(int64(r.TriggerID))
	w = w.Int(r.ScheduledAt.UnixMilli()).Int(r.LastAt.UnixMilli()).Int(r.Count)
	w = writeTime(w, r.DueAt, stage == stageQueued).Text(r.Key)
	w = writeTime(w, r.StartedAt, false)
	w = writeTime(w, r.FinishedAt, stage == stageFinal)
	w = w.Text(string(r.Status)).Text(string(r.Reason)).Text(r.Error)
	w = w.Int(int64(r.Attempt)).Text(r.Node).Int(int64(r.Session))
	if r.Detail == nil {
		return w.Null().Int(stage).Text(r.Partition)
	}
	return w.Detail(r.Detail).Int(stage).Text(r.Partition)
}

// ReadRun reads a record's id and then its [Columns].
func ReadRun(row Row) (model.Run, error) {
	r := model.Run{
		ID:          event.RunID(row.Int(0)),
		Job:         row.Text(1),
		Trigger:     row.Text(2),
		TriggerID:   model.TriggerID(row.Int(3)),
		ScheduledAt: readTime(row, 4),
		LastAt:      readTime(row, 5),
		Count:       row.Int(6),
		DueAt:       readTime(row, 7),
		Key:         row.Text(8),
		StartedAt:   readTime(row, 9),
		FinishedAt:  readTime(row, 10),
		Status:      model.Status(row.Text(11)),
		Reason:      event.Reason(row.Text(12)),
		Error:       row.Text(13),
		Attempt:     int(row.Int(14)),
		Node:        row.Text(15),
		Session:     model.Session(row.Int(16)),
		Partition:   row.Text(19),
	}
	if row.IsNull(17) {
		return r, nil
	}
	r.Detail = new(model.Detail)
	return r, row.JSON(17, r.Detail)
}

// ReadUnfinishedRun is [ReadRun] for [store.Store.Load], which omits the inputs of a retrying record.
func ReadUnfinishedRun(row Row) (model.Run, error) {
	run, err := ReadRun(row)
	if run.Status == model.Retrying {
		run.OmitInputs()
	}
	return run, err
}

// SortSnapshot puts a snapshot's job records, states and runs in their order.
func SortSnapshot(snapshot *model.Snapshot) {
	slices.SortFunc(snapshot.Jobs, func(a, b model.JobRecord) int { return cmp.Compare(a.Key, b.Key) })
	slices.SortFunc(snapshot.UserStates, func(a, b model.UserState) int { return cmp.Compare(a.Job, b.Job) })
	slices.SortFunc(snapshot.Running, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
}

// FirstRun returns the first record that a query found, or [store.ErrNoRun].
func FirstRun(runs []model.Run, err error) (model.Run, error) {
	if err != nil {
		return model.Run{}, err
	}
	if len(runs) == 0 {
		return model.Run{}, store.ErrNoRun
	}
	return runs[0], nil
}

// ReadDocument reads a row of one JSON column.
func ReadDocument[T any](row Row) (document T, err error) {
	err = row.JSON(0, &document)
	return document, err
}

// ReadInt reads a row of one integer column.
func ReadInt(row Row) (int64, error) { return row.Int(0), nil }

// ReadText reads a row of one text column.
func ReadText(row Row) (string, error) { return row.Text(0), nil }

// ReadUserState reads the columns job and document of job_data.
func ReadUserState(row Row) (model.UserState, error) {
	return model.UserState{Job: row.Text(0), JSON: []byte(row.Text(1))}, nil
}

// Key is a row of the table keys, which maps a request's key to its run.
type Key struct {
	Job, Key string
	Run      event.RunID
	// FinishedAt is set only if Ended is true.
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

// WriteKey writes the columns job, key, run and finished_at.
func WriteKey[W Writer[W]](w W, key *Key) W {
	return writeTime(w.Text(key.Job).Text(key.Key).Int(int64(key.Run)), key.FinishedAt, key.Ended)
}

// ReadKey reads the columns of [WriteKey].
func ReadKey(row Row) (Key, error) {
	return Key{
		Job:        row.Text(0),
		Key:        row.Text(1),
		Run:        event.RunID(row.Int(2)),
		FinishedAt: readTime(row, 3),
		Ended:      !row.IsNull(3),
	}, nil
}

// writeTime writes the zero time as NULL, unless queries sort the row by this column.
func writeTime[W Writer[W]](w W, t time.Time, sortKey bool) W {
	if t.IsZero() && !sortKey {
		return w.Null()
	}
	return w.Int(t.UnixMilli())
}

func readTime(row Row, column int) time.Time {
	if row.IsNull(column) {
		return time.Time{}
	}
	return time.UnixMilli(row.Int(column)).UTC()
}
