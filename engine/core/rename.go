package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// renamer gives jobs new keys. The step that applies the config moves everything that is in memory. Later steps
// move the stored requests, history and seen files a page at a time (see move.go), since there may be millions.
// The former key stays in the job table as a record whose RenamedTo is set.
type renamer struct {
	*editor
	// moving holds the former keys that still have data in the store.
	moving jobIndex
}

// load links a stored former key to the job that was renamed. Call it after all jobs are in the job table.
func (r *renamer) load(record *model.JobRecord) {
	if to := r.jobs.named(record.RenamedTo); to != nil {
		extra := to.editExtra()
		extra.formerKeys = append(extra.formerKeys, record.Key)
	}
	if record.Moving {
		r.moving.add(r.jobs.byKey[record.Key])
	}
}

// applyRenames performs the renames in the active config, and undoes earlier renames that the config reverts. It
// returns the definitions to apply. The changed definitions come first. An unchanged definition is included if a rename
// has just merged another job into its job.
func (r *renamer) applyRenames(changed []*config.Job) []*config.Job {
	// After the first loop, unchanged holds the keys of the jobs that have renamed_from and did not change.
	unchanged := r.Config.Renames()
	for _, def := range changed {
		r.renameTo(def)
		delete(unchanged, def.Key)
	}
	changed = slices.Clip(changed)
	for _, key := range slices.Sorted(maps.Keys(unchanged)) {
		def := r.Config.Job(key)
		r.renameTo(def)
		if !r.jobs.byKey[key].active() {
			changed = append(changed, def)
		}
	}
	return changed
}

// renameTo renames the jobs listed in def's renamed_from to def.Key. If def.Key is the former key of a renamed job, it
// also renames that job back.
func (r *renamer) renameTo(def *config.Job) {
	own := r.jobs.byKey[def.Key]
	reverted := own != nil && own.extra().RenamedTo != ""
	if len(def.RenamedFrom) == 0 && !reverted {
		return
	}
	sources := []string{r.jobs.currentKey(def.Key)}
	for _, key := range def.RenamedFrom {
		sources = append(sources, r.jobs.currentKey(key))
	}
	if reverted {
		r.reuseKey(own)
	}
	for _, key := range sources {
		from := r.jobs.byKey[key]
		claimant := r.Config.Renamed(key)
		if from != nil && from.extra().RenamedTo == "" && r.Config.Job(key) == nil && (claimant == nil || claimant == def) {
			r.rename(from, r.jobs.getOrAdd(def.Key))
		}
	}
}

// reuseKey makes a former key available for a job again.
func (r *renamer) reuseKey(former *job) {
	r.unlinkFormerKey(former)
	r.moving.remove(former)
	former.setRecord(&model.JobRecord{Key: former.Key, Queued: former.Queued, Paging: former.extra().Paging})
	r.saveJob(former)
	for p := range former.partitionsInMemory() {
		if p.extra().RenamedTo != "" {
			r.reuseKey(p)
		}
	}
}

func (r *renamer) unlinkFormerKey(former *job) {
	if to := r.jobs.byKey[former.extra().RenamedTo]; to != nil {
		to.editExtra().formerKeys = slices.DeleteFunc(to.extra().formerKeys, func(key string) bool { return key == former.Key })
	}
}

// rename moves a job to another key. That key may already be in use, if
// renamed_from was added in a later edit than the new name. The two jobs are then merged.
func (r *renamer) rename(from, to *job) {
	newer, older := orderByAge(from, to)
	if e := r.changes.add(event.JobChanged, to.Key, ""); e != nil {
		e.Note = from.Key + " was renamed to " + to.Key
		if newer.extra().userState != nil && older.extra().userState != nil {
			e.Note += "; both had a state, and that of " + newer.Key + " is kept"
		}
	}
	r.forgetDuplicateTriggers(older, newer)
	older.def = nil
	r.health.closeRemovedAlerts(older) // Only the newer job's health is kept.
	r.mergeRecords(from, to, newer, older)
	r.moveTriggers(from, to)
	r.runs.moveAll(from, to)
	r.relabelPausedFollowers(from.Key, to.Key)
	r.makeFormerKey(from, to)
	r.moveRows(from, to, newer)
	if r.renamed == nil {
		r.renamed = map[*job]bool{}
	}
	r.renamed[to] = true
}

// orderByAge says which of two jobs that are merged was in use more recently.
func orderByAge(from, to *job) (newer, older *job) {
	fromOutlivedTo := to.removed() && (!from.removed() || from.extra().RemovedAt.After(to.extra().RemovedAt))
	if to.Digest == 0 || fromOutlivedTo {
		return from, to
	}
	return to, from
}

// moveRows moves the rows of a renamed job that are in memory, and begins the scan that moves the others.
func (r *renamer) moveRows(from, to, newer *job) {
	if from.rows == nil {
		return
	}
	source, target := from.rows, r.rows.of(to)
	if newer == from {
		target.Last = source.Last
		target.LastFailure = source.LastFailure
		target.LastSuccess = source.LastSuccess
		target.SucceededAt = source.SucceededAt
		target.Alerts = source.Alerts
	}
	target.Requeued = slices.Concat(target.Requeued, source.Requeued)
	source.Requeued = nil
	source.Alerts = nil
	source.Digest = 0
	source.names = nil
	source.isListed = nil
	source.fanOut = nil
	source.representative = nil
	for _, p := range slices.Collect(from.partitionsInMemory()) {
		r.movePartition(p, to)
	}
	r.rows.revisitAll(from)
	r.rows.beginScan(from)
}

// movePartition merges a partition of a former key into the partition with the same name under the job's current key.
// It stays in memory until its queued requests have been moved.
func (r *renamer) movePartition(from, parent *job) {
	if from.extra().RenamedTo != "" {
		return
	}
	to := r.jobs.getOrAdd(model.PartitionKey(parent.Key, from.partition.name))
	if from.partition.stored || from.Digest != 0 || len(from.runs) > 0 {
		newer, older := orderByAge(from, to)
		r.forgetDuplicateTriggers(older, newer)
		r.mergeRecords(from, to, newer, older)
		r.moveTriggers(from, to)
		r.runs.moveAll(from, to)
		r.jobs.markPending(to)
	}
	from.def = nil
	from.setRecord(&model.JobRecord{Key: from.Key, Queued: from.Queued, RemovedAt: r.Now, RenamedTo: to.Key, Moving: from.Queued > 0})
	r.rearm(from)
	r.saveJob(from)
	r.moving.set(from, from.Moving)
	from.partition.discarded = !from.Moving
}

// moveTrigger moves a paged trigger from a former key to the job's current key.
func (r *renamer) moveTrigger(t *trigger, to *job) {
	t.waiter.stopWaiting()
	t.unbind()
	t.recount(categoryNotStored)
	t.set().remove(t)
	t.Job = to.Key
	t.job = to
	t.waiter.job = to
	r.rows.of(to).triggers.add(t)
	t.SavePosition()
}

// movingPartitions counts the partitions in moving.
func (r *renamer) movingPartitions() (count int) {
	for former := range r.moving.all() {
		if former.partition != nil {
			count++
		}
	}
	return count
}

func (r *renamer) makeFormerKey(from, to *job) {
	from.def = nil
	from.setRecord(&model.JobRecord{Key: from.Key, Digest: from.Digest, Queued: from.Queued, RemovedAt: r.Now, Moving: true})
	for _, key := range append(from.extra().formerKeys, from.Key) {
		former := r.jobs.byKey[key]
		former.editExtra().RenamedTo = to.Key
		extra := to.editExtra()
		extra.formerKeys = append(extra.formerKeys, key)
		r.saveJob(former)
	}
	from.editExtra().formerKeys = nil
	r.rearm(from)
	r.jobs.expiring.add(from)
	r.moving.add(from)
}

// forgetDuplicateTriggers deletes each trigger of the older job that the newer job also has.
func (r *renamer) forgetDuplicateTriggers(older, newer *job) {
	type identity struct{ name, schedule, calendar string }
	identify := func(t *trigger) identity {
		if t.Added() != nil {
			return identity{name: t.Name()}
		}
		return identity{t.Name(), t.Schedule, t.Extra().Calendar}
	}
	inNewer := map[identity]bool{}
	for t := range newer.triggers.all() {
		inNewer[identify(t)] = true
	}
	for t := range older.triggers.all() {
		if inNewer[identify(t)] {
			r.forgetDuplicate(t)
		}
	}
}

func (r *renamer) forgetDuplicate(t *trigger) {
	if !r.ensureSchedule(t) {
		return
	}
	if !t.Removed() {
		t.EditExtra().RemovedAt = r.Now
	}
	r.triggers.forget(t)
}

// mergeRecords stores the newer job's health and state under the new key. A pause on either job, or on one of its
// triggers, is kept.
func (r *renamer) mergeRecords(from, to, newer, older *job) {
	merged, state := newer.record(), newer.extra().userState
	if state == nil && older.extra().userState != nil {
		state = older.extra().userState
		merged.StateVersion = older.extra().StateVersion
	}
	if merged.LastSuccess.IsZero() {
		merged.LastSuccess = older.LastSuccess
	}
	merged.PausedByHand = to.PausedByHand
	merged.ForgottenUntil = cursor.Later(merged.ForgottenUntil, older.extra().ForgottenUntil)
	merged.Key = to.Key
	merged.Queued = to.Queued
	merged.PausedTriggers = to.extra().PausedTriggers
	merged.Pauses = to.extra().Pauses

	to.setRecord(&merged)
	to.def = nil // The reload defines it again.
	r.jobs.movePauses(from, wholeJob, to, wholeJob)
	for label := range from.extra().pausedTriggers {
		r.jobs.movePauses(from, label, to, label)
	}
	r.saveUserState(from, nil)
	r.saveUserState(to, state)
}

func (r *renamer) moveTriggers(from, to *job) {
	for t := range from.triggers.all() {
		from.triggers.remove(t)
		t.waiter.stopWaiting()
		t.unbind()
		t.Job = to.Key
		t.job = to
		t.waiter.job = to
		to.triggers.add(t)
		t.SavePosition()
	}
}

// relabelPausedFollowers updates the labels of paused `after` triggers that follow a renamed job. Pauses are stored by
// label, and an unnamed `after` trigger's label contains the key of the job that it follows.
func (r *renamer) relabelPausedFollowers(oldKey, newKey string) {
	for _, j := range slices.Collect(r.jobs.withPausedTriggers.all()) {
		for _, label := range slices.Collect(maps.Keys(j.extra().pausedTriggers)) {
			if rest, found := strings.CutPrefix(label+" ", "after "+oldKey+" "); found {
				r.jobs.movePauses(j, label, j, strings.TrimSpace("after "+newKey+" "+rest))
			}
		}
	}
}

// keepsFormerKey reports whether j is the record of a former key that cannot be deleted yet.
func (r *renamer) keepsFormerKey(j *job, horizon time.Time) bool {
	return j.extra().RenamedTo != "" && (j.Moving || !j.extra().RemovedAt.Before(horizon) || r.Config.Renamed(j.Key) != nil)
}
