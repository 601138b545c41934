package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Commit applies all of the changes durably, or none, in one round trip.
func (s *Store) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	t := s.beginFenced(epoch, &changes.Ledger)
	t.apply(changes, keysOf(changes.Runs))
	return t.commit(ctx)
}

// beginFenced begins a transaction that fails with [store.ErrFenced] unless its epoch is the newest.
func (s *Store) beginFenced(epoch store.Epoch, ledger *model.Ledger) *transaction {
	t := s.begin(beginWrite)
	t.fence(epoch, t.encodeLedger(ledger))
	return t
}

func (t *transaction) encodeLedger(ledger *model.Ledger) string {
	text, err := json.Marshal(ledger)
	t.setErr(err)
	return string(text)
}

func (t *transaction) fence(epoch store.Epoch, ledger string) {
	t.scopedQuery(`SELECT sidereal.fence($1, $2, $3)`, int64(epoch), ledger)
}

// encodedChanges implements [store.EncodedChanges].
type encodedChanges struct {
	ledger     string
	statements []*statement
	size       int
	err        error
}

func (c *encodedChanges) Size() int { return c.size }

// Encode returns the statements that write the changes.
func (s *Store) Encode(changes *model.Changes) store.EncodedChanges {
	t := &transaction{database: s.database}
	ledger := t.encodeLedger(&changes.Ledger)
	t.apply(changes, keysOf(changes.Runs))
	// overhead is roughly the memory of a statement and its list of arguments.
	const overhead = 256
	return &encodedChanges{ledger: ledger, statements: t.statements, size: len(ledger) + t.size() + overhead*len(t.statements), err: t.err}
}

func (t *transaction) apply(changes *model.Changes, keys []runsql.Key) {
	t.putJobs(changes.Jobs)
	addBulk(t, lastPerKey(changes.Positions, func(p *model.Position) model.TriggerID { return p.ID }),
		`SELECT sidereal.put_positions($1, $2, $3, $4, $5, $6, $7, $8)`,
		func(a *columnArrays, p *model.Position) {
			runsql.WritePosition(a, p).document(document.AppendPosition(a.buffer[:0], p))
		})
	addBulk(t, lastPerKey(changes.Runs, func(run *model.Run) event.RunID { return run.ID }),
		`SELECT sidereal.put_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)`,
		func(a *columnArrays, run *model.Run) { runsql.WriteRun(a, run) })
	t.putUserStates(changes.UserStates)
	t.putFiles(changes.Files)
	t.putTriggerOutcomes(changes.TriggerOutcomes)
	t.putOutputs(changes.Outputs)
	t.putKeys(keys)
	t.freeKeys(changes.FreedKeys)
	addBulk(t, changes.Withdrawn, `DELETE FROM sidereal.runs WHERE scheduler = $1 AND id = ANY ($2::bigint[])`,
		func(a *columnArrays, id *event.RunID) { a.Int(int64(*id)) })
	t.forgetJobs(changes.ForgottenJobs)
	addBulk(t, changes.ForgottenPositions, `DELETE FROM sidereal.positions WHERE scheduler = $1 AND id = ANY ($2::bigint[])`,
		func(a *columnArrays, id *model.TriggerID) { a.Int(int64(*id)) })
	t.movePruned(changes)
	t.applyJoins(changes)
	t.putAudit(changes.Audit)
}

func (t *transaction) putJobs(records []model.JobRecord) {
	partitions, jobs := split(lastPerKey(records, func(job *model.JobRecord) string { return job.Key }),
		func(job *model.JobRecord) bool { return store.IsPartition(job.Key) })
	addBulk(t, jobs, `SELECT sidereal.put_jobs($1, $2, $3)`, func(a *columnArrays, job *model.JobRecord) {
		a.Text(job.Key).document(document.AppendJob(a.buffer[:0], job))
	})
	addBulk(t, partitions, `SELECT sidereal.put_partitions($1, $2, $3, $4, $5, $6, $7)`, func(a *columnArrays, record *model.JobRecord) {
		runsql.WritePartition(a, record).document(document.AppendJob(a.buffer[:0], record))
	})
}

func (t *transaction) putUserStates(states []model.UserState) {
	ofPartitions, ofJobs := split(lastPerKey(states, func(s *model.UserState) string { return s.Job }),
		func(s *model.UserState) bool { return store.IsPartition(s.Job) })
	t.putJobStates(ofJobs)
	t.putPartitionStates(ofPartitions)
}

func isEmptyState(s *model.UserState) bool { return len(s.JSON) == 0 }

func (t *transaction) putPartitionStates(states []model.UserState) {
	deleted, kept := split(states, isEmptyState)
	t.deletePartitionRows("partition_data", wire.Map(deleted, func(s model.UserState) string { return s.Job }))
	addBulk(t, kept, `INSERT INTO sidereal.partition_data SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[])
		ON CONFLICT (scheduler, job, name) DO UPDATE SET document = excluded.document`,
		func(a *columnArrays, s *model.UserState) { runsql.WritePartitionKey(a, s.Job).Text(string(s.JSON)) })
}

func (t *transaction) putJobStates(states []model.UserState) {
	deleted, kept := split(states, isEmptyState)
	addBulk(t, deleted, `DELETE FROM sidereal.job_data WHERE scheduler = $1 AND job = ANY ($2::text[])`,
		func(a *columnArrays, s *model.UserState) { a.Text(s.Job) })
	addBulk(t, kept, `INSERT INTO sidereal.job_data SELECT $1, * FROM unnest($2::text[], $3::text[])
		ON CONFLICT (scheduler, job) DO UPDATE SET document = excluded.document`,
		func(a *columnArrays, s *model.UserState) { a.Text(s.Job).Text(string(s.JSON)) })
}

func (t *transaction) putFiles(files []model.SeenFile) {
	deleted, kept := split(lastPerKey(files, func(f *model.SeenFile) [2]string { return [2]string{f.Job, string(f.Path)} }),
		func(f *model.SeenFile) bool { return f.Stamp == "" })
	addBulk(t, deleted, `DELETE FROM sidereal.files WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.files WHERE scheduler = $1 AND job = f.job AND digest = sha256(decode(f.path, 'base64')))
		FROM unnest($2::text[], $3::text[]) f (job, path)))`,
		func(a *columnArrays, f *model.SeenFile) { a.Text(f.Job).Bytes(f.Path) })
	addBulk(t, kept, `INSERT INTO sidereal.files SELECT $1, job, sha256(decode(path, 'base64')), decode(path, 'base64'), stamp
		FROM unnest($2::text[], $3::text[], $4::text[]) f (job, path, stamp)
		ON CONFLICT (scheduler, job, digest) DO UPDATE SET stamp = excluded.stamp`,
		func(a *columnArrays, f *model.SeenFile) { a.Text(f.Job).Bytes(f.Path).Text(f.Stamp) })
}

func (t *transaction) putOutputs(outputs []model.Output) {
	deleted, kept := split(lastPerKey(outputs, func(o *model.Output) event.RunID { return o.Run }),
		func(o *model.Output) bool { return len(o.Data) == 0 })
	addBulk(t, deleted, `DELETE FROM sidereal.outputs WHERE scheduler = $1 AND run = ANY ($2::bigint[])`,
		func(a *columnArrays, o *model.Output) { a.Int(int64(o.Run)) })
	// The lock keeps a record from being pruned while its output is inserted.
	addBulk(t, kept, `INSERT INTO sidereal.outputs SELECT $1, run, decode(data, 'base64')
		FROM unnest($2::bigint[], $3::text[]) o (run, data),
			LATERAL (SELECT FROM sidereal.runs WHERE scheduler = $1 AND id = o.run FOR KEY SHARE) r
		ON CONFLICT (scheduler, run) DO UPDATE SET data = excluded.data`,
		func(a *columnArrays, o *model.Output) { a.Int(int64(o.Run)).Bytes(o.Data) })
}

func (t *transaction) forgetJobs(keys []string) {
	partitions, jobs := split(keys, func(key *string) bool { return store.IsPartition(*key) })
	for _, table := range []string{"jobs", "job_data", "refused_triggers"} {
		addBulk(t, jobs, `DELETE FROM sidereal.`+table+` WHERE scheduler = $1 AND job = ANY ($2::text[])`, writeText)
	}
	t.deletePartitionRows("partitions", partitions)
	t.deletePartitionRows("partition_data", partitions)
	addBulk(t, keys, `DELETE FROM sidereal.files WHERE scheduler = $1 AND job = ANY ($2::text[])`, writeText)
	// Tell the pruner, which no longer needs to keep their newest records.
	addBulk(t, keys, `INSERT INTO sidereal.tally_changes (scheduler, jobs, partitions, change) VALUES ($1, $2::text[], $3::text[], 0)`,
		writePartitionKey)
}

// keysOf returns the records' keys. If several records have the same key, it goes to the greatest id.
func keysOf(runs []model.Run) []runsql.Key {
	var keys []runsql.Key
	for i := range runs {
		if run := &runs[i]; run.Key != "" {
			keys = append(keys, runsql.KeyOf(run))
		}
	}
	slices.SortStableFunc(keys, func(a, b runsql.Key) int { return cmp.Compare(a.Run, b.Run) })
	return lastPerKey(keys, func(k *runsql.Key) [2]string { return [2]string{k.Job, k.Key} })
}

func (t *transaction) putKeys(keys []runsql.Key) {
	addBulk(t, keys, `INSERT INTO sidereal.keys SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bigint[], $5::bigint[])
		ON CONFLICT (scheduler, job, key) DO UPDATE SET run = excluded.run, finished_at = excluded.finished_at WHERE keys.run <= excluded.run`,
		func(a *columnArrays, k *runsql.Key) { runsql.WriteKey(a, k) })
}

func (t *transaction) freeKeys(keys []model.RequestKey) {
	// The subquery looks up each key in the primary index, whatever the statistics say.
	addBulk(t, keys, `DELETE FROM sidereal.keys WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.keys WHERE scheduler = $1 AND job = f.job AND key = f.key AND run = f.run)
		FROM unnest($2::text[], $3::text[], $4::bigint[]) f (job, key, run)))`,
		func(a *columnArrays, k *model.RequestKey) { a.Text(k.Job).Text(k.Key).Int(int64(k.Run)) })
}
