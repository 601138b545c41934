package sqlite

import (
	"context"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Documents are padded to these sizes. Most fit, even once all their times are set.
const (
	minJobBytes       = 256
	minPartitionBytes = 448
	minPositionBytes  = 320
	// firstRunBytes is what a position grows by at its first run.
	firstRunBytes = 72
)

// Commit applies all of the changes durably, or none.
func (s *Store) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	return s.writeIfLeader(ctx, func(w *writer) bool {
		isLeader := w.query(`UPDATE ledger SET document = ? WHERE epoch = ? AND epoch > 0 AND moved_to IS NULL`).
			JSON(&changes.Ledger).Int(int64(epoch)).exec()
		if isLeader {
			w.apply(changes)
		}
		return isLeader
	})
}

// writeIfLeader calls work in a write transaction. It returns [store.ErrFenced] if work returns false.
func (s *Store) writeIfLeader(ctx context.Context, work func(*writer) bool) error {
	isLeader := false
	err := s.transact(ctx, beginWrite, func(w *writer) { isLeader = work(w) })
	if err == nil && !isLeader {
		return store.ErrFenced
	}
	return err
}

func (w *writer) apply(changes *model.Changes) {
	for i := range changes.Jobs {
		w.putJob(&changes.Jobs[i])
	}
	for i := range changes.Positions {
		w.putPosition(&changes.Positions[i])
	}
	w.putRuns(changes.Runs)
	for i := range changes.Runs {
		w.putKey(&changes.Runs[i])
	}
	for _, state := range changes.UserStates {
		w.putUserState(state)
	}
	for _, file := range changes.Files {
		w.putFile(file)
	}
	for _, output := range changes.Outputs {
		w.putOutput(output)
	}
	for _, key := range changes.FreedKeys {
		w.query(`DELETE FROM keys WHERE job = ? AND key = ? AND run = ?`).Text(key.Job).Text(key.Key).Int(int64(key.Run)).exec()
	}
	for _, id := range changes.Withdrawn {
		w.query(`DELETE FROM runs WHERE id = ?`).Int(int64(id)).exec()
	}
	for _, key := range changes.ForgottenJobs {
		w.forgetJob(key)
	}
	for _, id := range changes.ForgottenPositions {
		w.query(`DELETE FROM positions WHERE id = ?`).Int(int64(id)).exec()
	}
	w.applyJoins(changes)
	for i := range changes.Audit {
		w.putAudit(&changes.Audit[i])
	}
}

func (w *writer) putJob(job *model.JobRecord) {
	text, err := document.AppendJob(w.buffer[:0], job)
	w.setErr(err)
	if store.IsPartition(job.Key) {
		const upsert = `INSERT INTO partitions VALUES (?1, ?2, ?3, ?4, ?5, ?6)
			ON CONFLICT DO UPDATE SET paged = ?3, unhealthy = ?4, wake_at = ?5, document = ?6`
		w.buffer = padded(text, minPartitionBytes)
		runsql.WritePartition(w.query(upsert), job).textBytes(w.buffer).exec()
	} else {
		w.buffer = padded(text, minJobBytes)
		w.query(`INSERT INTO jobs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET document = ?2`).Text(job.Key).textBytes(w.buffer).exec()
	}
	if job.RenamedTo != "" {
		w.query(`INSERT INTO pruned SELECT ?2, kind, first_at, last_at FROM pruned WHERE job = ?1` + widenSpan).
			Text(job.Key).Text(job.RenamedTo).exec()
	}
}

func (w *writer) forgetJob(key string) {
	if store.IsPartition(key) {
		w.queryPartition(`DELETE FROM partitions WHERE job = ? AND name = ?`, key).exec()
	} else {
		w.query(`DELETE FROM jobs WHERE key = ?`).Text(key).exec()
	}
	w.putUserState(model.UserState{Job: key})
	w.query(`DELETE FROM files WHERE job = ?`).Text(key).exec()
	w.query(`DELETE FROM pruned WHERE job = ?`).Text(key).exec()
}

func (w *writer) putPosition(position *model.Position) {
	const (
		into = ` INTO positions (id, job, name, partition_name, in_snapshot, wake_at, document) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)`
		// An update writes to the indexes of all the columns that it sets. So it leaves out those that rarely change.
		upsert = `INSERT` + into + ` ON CONFLICT DO UPDATE SET wake_at = ?6, document = ?7
			WHERE job IS ?2 AND name IS ?3 AND partition_name IS ?4 AND in_snapshot = ?5`
		// A trigger from the file has no column that changes, apart from its document.
		updateFileTrigger = `UPDATE positions SET document = ?2 WHERE id = ?1 AND name IS NULL AND in_snapshot`
	)
	text, err := document.AppendPosition(w.buffer[:0], position)
	w.setErr(err)
	size := minPositionBytes
	if position.Paging != nil && position.LastRun.IsZero() {
		size = len(text) + firstRunBytes
	}
	w.buffer = padded(text, size)
	isFromFile := position.Added == nil && position.InSnapshot()
	if isFromFile && w.query(updateFileTrigger).Int(int64(position.ID)).textBytes(w.buffer).exec() {
		return
	}
	if !runsql.WritePosition(w.query(upsert), position).textBytes(w.buffer).exec() {
		runsql.WritePosition(w.query(`REPLACE`+into), position).textBytes(w.buffer).exec()
	}
}

// padded appends spaces up to minSize, and then up to a multiple of 64 bytes. SQLite overwrites a row in
// place if its size is unchanged. If it grows, the neighbouring pages are written too.
func padded(text []byte, minSize int) []byte {
	const step = 64
	for len(text) < minSize || len(text)%step != 0 {
		text = append(text, ' ')
	}
	return text
}

// runBatches are the statements that write records, from the largest to the smallest. Before a statement
// with triggers changes a page, SQLite copies the page to a journal. In a batch it does so once for all records.
var runBatches = []runBatch{newRunBatch(64), newRunBatch(16), newRunBatch(4), newRunBatch(1)}

// maxBatchBytes limits a batch of several records, because SQLite holds copies of them all in memory.
const maxBatchBytes = 256 << 10

// runBatch is a statement that inserts or replaces a fixed number of records.
type runBatch struct {
	records int
	sql     string
}

func newRunBatch(records int) runBatch {
	columns := strings.Fields(runsql.Columns)
	row := `(?` + strings.Repeat(`, ?`, len(columns)) + `)`
	rows := row + strings.Repeat(`, `+row, records-1)
	newValues := `excluded.` + strings.Join(columns, ` excluded.`)
	sql := fmt.Sprintf(`INSERT INTO runs (id, %[1]s) VALUES %[2]s ON CONFLICT DO UPDATE SET (%[1]s) = (%[3]s)`, runsql.Columns, rows, newValues)
	return runBatch{records, sql}
}

// nextRunBatch returns the largest batch that can be filled from the start of runs.
func nextRunBatch(runs []model.Run) runBatch {
	for _, batch := range runBatches {
		if batch.records <= len(runs) && model.SizeOf(runs[:batch.records]) <= maxBatchBytes {
			return batch
		}
	}
	return runBatches[len(runBatches)-1]
}

func (w *writer) putRuns(runs []model.Run) {
	for len(runs) > 0 {
		batch := nextRunBatch(runs)
		upsert := w.query(batch.sql)
		for i := range batch.records {
			upsert = runsql.WriteRun(upsert, &runs[i])
		}
		upsert.exec()
		runs = runs[batch.records:]
	}
}

func (w *writer) putKey(run *model.Run) {
	const upsert = `INSERT INTO keys VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET run = ?3, finished_at = ?4 WHERE run <= ?3`
	if run.Key != "" {
		key := runsql.KeyOf(run)
		runsql.WriteKey(w.query(upsert), &key).exec()
	}
}

func (w *writer) putUserState(state model.UserState) {
	switch isPartition := store.IsPartition(state.Job); {
	case isPartition && len(state.JSON) == 0:
		w.queryPartition(`DELETE FROM partition_data WHERE job = ? AND name = ?`, state.Job).exec()
	case isPartition:
		w.queryPartition(`INSERT INTO partition_data VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET document = ?3`, state.Job).
			Text(string(state.JSON)).exec()
	case len(state.JSON) == 0:
		w.query(`DELETE FROM job_data WHERE job = ?`).Text(state.Job).exec()
	default:
		w.query(`INSERT INTO job_data VALUES (?1, ?2) ON CONFLICT DO UPDATE SET document = ?2`).
			Text(state.Job).Text(string(state.JSON)).exec()
	}
}

func (w *writer) putFile(file model.SeenFile) {
	if file.Stamp == "" {
		w.query(`DELETE FROM files WHERE job = ? AND path = ?`).Text(file.Job).Blob(file.Path).exec()
		return
	}
	w.query(`REPLACE INTO files VALUES (?, ?, ?)`).Text(file.Job).Blob(file.Path).Text(file.Stamp).exec()
}

func (w *writer) putOutput(output model.Output) {
	// REPLACE would not fire the trigger that subtracts the old output from usage.
	w.query(`DELETE FROM outputs WHERE run = ?`).Int(int64(output.Run)).exec()
	if len(output.Data) > 0 {
		w.query(`INSERT INTO outputs SELECT ?1, ?2 FROM runs WHERE id = ?1`).Int(int64(output.Run)).Blob(output.Data).exec()
	}
}
