package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Commit applies all of the changes durably, or none, in one round trip.
func (s *Store) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	t := s.fenced(epoch, &changes.Ledger)
	t.apply(changes, keysOf(changes.Runs))
	return t.commit(ctx)
}

// fenced begins a transaction that fails with [engine.ErrFenced] unless its epoch is the newest.
func (s *Store) fenced(epoch store.Epoch, ledger *model.Ledger) *transaction {
	t := s.begin(writing)
	t.fence(epoch, ledger)
	return t
}

func (t *transaction) fence(epoch store.Epoch, ledger *model.Ledger) {
	text, err := json.Marshal(ledger)
	t.fail(err)
	t.own(`SELECT sidereal.fence($1, $2, $3)`, int64(epoch), string(text))
}

func (t *transaction) apply(changes *model.Changes, keys []runsql.Key) {
	eachOf(t, lastOf(changes.Jobs, func(job *model.JobRecord) string { return job.Key }),
		`SELECT sidereal.put_jobs($1, $2, $3)`,
		func(a *arrays, job *model.JobRecord) { a.Text(job.Key).document(document.AppendJob(a.buffer[:0], job)) })
	eachOf(t, lastOf(changes.Positions, func(p *model.Position) model.TriggerID { return p.ID }),
		`SELECT sidereal.put_positions($1, $2, $3)`,
		func(a *arrays, p *model.Position) {
			a.Int(int64(p.ID)).document(document.AppendPosition(a.buffer[:0], p))
		})
	eachOf(t, lastOf(changes.Runs, func(run *model.Run) event.RunID { return run.ID }),
		`SELECT sidereal.put_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`,
		func(a *arrays, run *model.Run) { runsql.WriteRun(a, run) })
	t.putData(changes.UserStates)
	t.putFiles(changes.Files)
	t.putOutputs(changes.Outputs)
	t.putKeys(keys)
	t.freeKeys(changes.FreedKeys)
	eachOf(t, changes.Withdrawn, `DELETE FROM sidereal.runs WHERE scheduler = $1 AND id = ANY ($2::bigint[])`,
		func(a *arrays, id *event.RunID) { a.Int(int64(*id)) })
	t.forgetJobs(changes.ForgottenJobs)
	eachOf(t, changes.ForgottenPositions, `DELETE FROM sidereal.positions WHERE scheduler = $1 AND id = ANY ($2::bigint[])`,
		func(a *arrays, id *model.TriggerID) { a.Int(int64(*id)) })
	t.movePruned(changes)
}

func (t *transaction) putData(data []model.UserState) {
	gone, kept := partition(lastOf(data, func(d *model.UserState) string { return d.Job }),
		func(d *model.UserState) bool { return len(d.JSON) == 0 })
	eachOf(t, gone, `DELETE FROM sidereal.job_data WHERE scheduler = $1 AND job = ANY ($2::text[])`,
		func(a *arrays, d *model.UserState) { a.Text(d.Job) })
	eachOf(t, kept, `INSERT INTO sidereal.job_data SELECT $1, * FROM unnest($2::text[], $3::text[])
		ON CONFLICT (scheduler, job) DO UPDATE SET document = excluded.document`,
		func(a *arrays, d *model.UserState) { a.Text(d.Job).Text(string(d.JSON)) })
}

func (t *transaction) putFiles(files []model.SeenFile) {
	gone, kept := partition(lastOf(files, func(f *model.SeenFile) [2]string { return [2]string{f.Job, string(f.Path)} }),
		func(f *model.SeenFile) bool { return f.Stamp == "" })
	eachOf(t, gone, `DELETE FROM sidereal.files WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.files WHERE scheduler = $1 AND job = f.job AND digest = sha256(decode(f.path, 'base64')))
		FROM unnest($2::text[], $3::text[]) f (job, path)))`,
		func(a *arrays, f *model.SeenFile) { a.Text(f.Job).bytes(f.Path) })
	eachOf(t, kept, `INSERT INTO sidereal.files SELECT $1, job, sha256(decode(path, 'base64')), decode(path, 'base64'), stamp
		FROM unnest($2::text[], $3::text[], $4::text[]) f (job, path, stamp)
		ON CONFLICT (scheduler, job, digest) DO UPDATE SET stamp = excluded.stamp`,
		func(a *arrays, f *model.SeenFile) { a.Text(f.Job).bytes(f.Path).Text(f.Stamp) })
}

func (t *transaction) putOutputs(outputs []model.Output) {
	gone, kept := partition(lastOf(outputs, func(o *model.Output) event.RunID { return o.Run }),
		func(o *model.Output) bool { return len(o.Data) == 0 })
	eachOf(t, gone, `DELETE FROM sidereal.outputs WHERE scheduler = $1 AND run = ANY ($2::bigint[])`,
		func(a *arrays, o *model.Output) { a.Int(int64(o.Run)) })
	// The lock keeps a record from being pruned under its output.
	eachOf(t, kept, `INSERT INTO sidereal.outputs SELECT $1, run, decode(data, 'base64')
		FROM unnest($2::bigint[], $3::text[]) o (run, data),
			LATERAL (SELECT FROM sidereal.runs WHERE scheduler = $1 AND id = o.run FOR KEY SHARE) r
		ON CONFLICT (scheduler, run) DO UPDATE SET data = excluded.data`,
		func(a *arrays, o *model.Output) { a.Int(int64(o.Run)).bytes(o.Data) })
}

func (t *transaction) forgetJobs(jobs []string) {
	name := func(a *arrays, job *string) { a.Text(*job) }
	for _, table := range []string{"jobs", "job_data", "files"} {
		eachOf(t, jobs, `DELETE FROM sidereal.`+table+` WHERE scheduler = $1 AND job = ANY ($2::text[])`, name)
	}
	// Pruning no longer spares their newest records.
	eachOf(t, jobs, `INSERT INTO sidereal.tally_changes VALUES ($1, $2::text[], 0)`, name)
}

// keysOf returns each key of the records once, with the greatest id that has it.
func keysOf(runs []model.Run) []runsql.Key {
	var keys []runsql.Key
	for i := range runs {
		if run := &runs[i]; run.Key != "" {
			keys = append(keys, runsql.KeyOf(run))
		}
	}
	slices.SortStableFunc(keys, func(a, b runsql.Key) int { return cmp.Compare(a.Run, b.Run) })
	return lastOf(keys, func(k *runsql.Key) [2]string { return [2]string{k.Job, k.Key} })
}

func (t *transaction) putKeys(keys []runsql.Key) {
	eachOf(t, keys, `INSERT INTO sidereal.keys SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bigint[], $5::bigint[])
		ON CONFLICT (scheduler, job, key) DO UPDATE SET run = excluded.run, finished_at = excluded.finished_at WHERE keys.run <= excluded.run`,
		func(a *arrays, k *runsql.Key) { runsql.WriteKey(a, k) })
}

func (t *transaction) freeKeys(keys []model.RequestKey) {
	// The subquery looks up each key in the primary index, whatever the statistics say.
	eachOf(t, keys, `DELETE FROM sidereal.keys WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.keys WHERE scheduler = $1 AND job = f.job AND key = f.key AND run = f.run)
		FROM unnest($2::text[], $3::text[], $4::bigint[]) f (job, key, run)))`,
		func(a *arrays, k *model.RequestKey) { a.Text(k.Job).Text(k.Key).Int(int64(k.Run)) })
}
