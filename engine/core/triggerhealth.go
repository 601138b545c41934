package core

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A trigger with its own data does different work from the job's other triggers, so it has its own health.
// If a job has such a trigger, JobRecord.TriggerHealth has these entries, in this order:
//
//   - an entry for each of the definition's DataTriggers;
//   - the shared entry, which has no label and covers all other runs;
//   - the entries of triggers that were removed, in case the edit is reverted.
//
// Stores and query answers may still refer to the slice, so it is cloned before each change.

// entryName returns JOB:TRIGGER, or the job's key for the shared entry.
func entryName(j *job, entry *model.TriggerHealth) string {
	if entry.Trigger == "" {
		return j.Key
	}
	return j.Key + ":" + entry.Trigger
}

// failingNote returns the note of a job.failing event for the health entry with that label.
func failingNote(j *job, label string) string {
	return entryName(j, &model.TriggerHealth{Trigger: label}) + " is failing"
}

func anyFailing(entries []model.TriggerHealth) bool {
	return slices.ContainsFunc(entries, model.TriggerHealth.IsFailing)
}

func anyOverdue(entries []model.TriggerHealth) bool {
	return slices.ContainsFunc(entries, model.TriggerHealth.IsOverdue)
}

// rebuildTriggerHealth makes the job's entries match its definition.
func (h *healthTracker) rebuildTriggerHealth(j *job) {
	if len(j.def.DataTriggers) == 0 || j.partition == nil && j.def.IsPartitioned() || j.extra().Activity != nil && j.extra().Activity.Idle {
		if j.health().TriggerHealth != nil {
			j.editHealth().TriggerHealth = nil
			h.saveJob(j)
		}
		return
	}
	previous := j.health().TriggerHealth
	if previous == nil {
		previous = h.splitJobHealth(j)
	}
	entries := h.carryOverEntries(j, previous)
	if slices.Equal(entries, j.health().TriggerHealth) {
		return
	}
	overdueAsWhole := j.Overdue && !anyOverdue(j.health().TriggerHealth)
	j.editHealth().TriggerHealth = entries
	j.Failing = anyFailing(entries)
	j.Overdue = overdueAsWhole || anyOverdue(entries)
	h.saveJob(j)
}

// carryOverEntries builds the job's new health entries from its previous entries. It matches each data trigger to a
// previous entry by both label and data, then by label alone, then by data alone. Unmatched previous entries are
// marked as removed. They are deleted once history.keep has passed since their removal.
func (h *healthTracker) carryOverEntries(j *job, previous []model.TriggerHealth) []model.TriggerHealth {
	defs := append(slices.Clip(j.def.DataTriggers), config.DataTrigger{})
	pairs := newPairing(defs, previous)
	pairBy(pairs,
		func(def config.DataTrigger) (config.DataTrigger, bool) {
			return config.DataTrigger{Label: def.Label, Digest: def.Digest}, true
		},
		func(e model.TriggerHealth) (config.DataTrigger, bool) {
			return config.DataTrigger{Label: e.Trigger, Digest: e.DataDigest}, true
		})
	pairBy(pairs,
		func(def config.DataTrigger) (string, bool) { return def.Label, true },
		func(e model.TriggerHealth) (string, bool) { return e.Trigger, true })
	pairBy(pairs,
		func(def config.DataTrigger) (uint64, bool) { return def.Digest, true },
		func(e model.TriggerHealth) (uint64, bool) { return e.DataDigest, true })

	triggersByData := map[*data.Value][]*trigger{}
	for t := range j.triggers.all() {
		if t.Def != nil {
			own := nilIfEmpty(t.Def.Own)
			triggersByData[own] = append(triggersByData[own], t)
		}
	}
	var entries []model.TriggerHealth
	for i, def := range defs {
		entry, found := pairs.partnerOf(i)
		if !found || !entry.RemovedAt.IsZero() {
			entry.Since = h.Now
		}
		entry.Trigger = def.Label
		entry.DataDigest = def.Digest
		entry.RemovedAt = time.Time{}
		entry.Deadline = j.entryDeadline(i, &entry, slices.Values(triggersByData[def.Own]))
		entry.Overdue = entry.Overdue && !entry.Deadline.IsZero()
		entries = append(entries, entry)
	}
	for i, entry := range previous {
		if pairs.taken[i] {
			continue
		}
		if entry.RemovedAt.IsZero() {
			entry.RemovedAt = h.Now
			entry.Deadline = time.Time{}
		}
		if !entry.RemovedAt.Before(h.Horizon()) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// splitJobHealth creates per-trigger entries for a job whose health was tracked as a whole until now. Triggers that
// already existed inherit the job's last success. If the job is failing, the triggers that may have caused the failure
// are marked as failing. If there are no such triggers, the shared entry is marked instead.
func (h *healthTracker) splitJobHealth(j *job) (entries []model.TriggerHealth) {
	isNew := map[*data.Value]bool{}
	for t := range j.triggers.all() {
		if t.Def != nil && len(j.def.DataTriggers) > 1 && !t.LoadedAt.Before(h.Now) {
			isNew[t.Def.Own] = true
		}
	}
	failed := map[*data.Value]*trigger{}
	for _, t := range slices.Backward(j.possiblyFailedTriggers()) {
		failed[nilIfEmpty(t.Def.Own)] = t
	}
	shared := model.TriggerHealth{LastSuccess: j.LastSuccess, SucceededAt: j.SucceededAt}
	for _, def := range j.def.DataTriggers {
		if isNew[def.Own] {
			continue
		}
		entry := shared
		entry.Trigger = def.Label
		entry.DataDigest = def.Digest
		if t := failed[def.Own]; t != nil {
			entry.Failing = true
			if t.LastRun.Equal(j.triggers.lastRun()) {
				entry.Last = j.lastOutcome()
			}
		}
		entries = append(entries, entry)
	}
	if failed[nil] != nil || !anyFailing(entries) {
		shared.Last = j.lastOutcome()
		shared.Failing = j.Failing
	}
	return append(entries, shared)
}

// nilIfEmpty returns a trigger's own data, or nil if the data has no fields. A trigger without data uses the shared
// entry.
func nilIfEmpty(own *data.Value) *data.Value {
	if own == nil || len(own.Fields) == 0 {
		return nil
	}
	return own
}

// possiblyFailedTriggers returns the triggers of a failing job that have run since its last success.
func (j *job) possiblyFailedTriggers() []*trigger {
	if !j.Failing {
		return nil
	}
	var ranAfter, ranAtSuccess []*trigger
	for t := range j.triggers.all() {
		switch {
		case t.Def == nil || t.LastRun.IsZero():
		case t.LastRun.After(j.LastSuccess):
			ranAfter = append(ranAfter, t)
		case t.LastRun.Equal(j.LastSuccess):
			ranAtSuccess = append(ranAtSuccess, t)
		}
	}
	if len(ranAtSuccess) > 1 { // It is not known which of them succeeded.
		return append(ranAfter, ranAtSuccess...)
	}
	return ranAfter
}

// healthIndex returns the index of the TriggerHealth entry that the run's outcome updates.
func (r *run) healthIndex() int {
	j, label := r.job, r.record.Trigger
	own := r.detail.Data
	if j.active() {
		own, _ = r.data()
		i := slices.IndexFunc(j.def.DataTriggers, func(t config.DataTrigger) bool { return t.Own == own && t.Label == label })
		if i >= 0 {
			return i
		}
	}
	if own != nil {
		if i := slices.IndexFunc(j.health().TriggerHealth, func(e model.TriggerHealth) bool { return e.Trigger == label }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(j.health().TriggerHealth, func(e model.TriggerHealth) bool { return e.Trigger == "" })
}

// entryDeadline returns when the entry at index i becomes overdue, or zero for never. The candidates must include all
// triggers whose runs update the entry.
//
// The deadline is normally the time of the last success plus expect_success_within. A trigger may not be due again
// before that deadline, such as a weekly trigger on a job that also runs nightly. In that case, the deadline is the
// trigger's next scheduled time plus expect_success_within.
func (j *job) entryDeadline(i int, entry *model.TriggerHealth, candidates iter.Seq[*trigger]) time.Time {
	if !j.active() || j.def.ExpectSuccessWithin == 0 || !entry.RemovedAt.IsZero() {
		return time.Time{}
	}
	var own *data.Value
	if i < len(j.def.DataTriggers) {
		own = j.def.DataTriggers[i].Own
	}
	since := cursor.Later(entry.SucceededAt, cursor.Later(entry.Since, j.health().ExpectedSince))
	deadline := since.Add(j.def.ExpectSuccessWithin)
	if slices.ContainsFunc(j.def.RequestTriggers(), func(t *config.RequestTrigger) bool { return nilIfEmpty(t.Own) == own }) {
		return deadline
	}
	var next time.Time
	for t := range candidates {
		if t.Def != nil && !t.Stopped && nilIfEmpty(t.Def.Own) == own {
			at, _ := t.AllTimes().Next(since)
			next = cursor.EarliestSet(next, at)
		}
	}
	switch {
	case next.IsZero():
		return next
	case next.Before(deadline):
		return deadline
	}
	return next.Add(j.def.ExpectSuccessWithin)
}

// recordTriggerOutcome updates the health entry of the run's trigger, and then the job's health. recordOutcome calls
// it for a job whose triggers have their own health.
func (h *healthTracker) recordTriggerOutcome(r *run) {
	j, i := r.job, r.healthIndex()
	health := j.editHealth()
	health.TriggerHealth = slices.Clone(health.TriggerHealth)
	entry := &health.TriggerHealth[i]
	if !r.record.CountsAsSuccess() || !r.cannotRepair() {
		entry.Last = r.outcome()
	}
	switch {
	case r.record.CountsAsSuccess():
		h.recordTriggerSuccess(r, i)
	case !entry.Failing:
		entry.Failing = true
		h.emitAttempt(event.JobFailing, r).Note = failingNote(j, entry.Trigger)
	}
	j.Failing = anyFailing(j.health().TriggerHealth)
}

func (h *healthTracker) recordTriggerSuccess(r *run, i int) {
	j := r.job
	entry := &j.editHealth().TriggerHealth[i]
	// recovered is the name of the trigger or job that this success makes healthy, or empty.
	var recovered string
	if entry.Unhealthy() {
		recovered = entryName(j, entry)
	} else if j.Overdue && !anyOverdue(j.health().TriggerHealth) {
		recovered = j.Key
	}
	entry.Failing = entry.Failing && entry.Last.Run != r.record.ID
	if !j.hasSharedRuns() {
		// The shared entry may have a failure from before the triggers had their own data. No future run will update
		// that entry, so clear the failure here.
		shared := &j.editHealth().TriggerHealth[len(j.def.DataTriggers)]
		if shared.Failing {
			recovered = cmp.Or(recovered, j.Key)
		}
		shared.Failing = false
	}
	if r.replacesSuccess(entry.LastSuccess) {
		entry.LastSuccess = r.record.ScheduledAt
		entry.SucceededAt = r.record.FinishedAt
		entry.Overdue = false
		entry.Deadline = j.entryDeadline(i, entry, j.triggers.all())
		if r.replacesSuccess(j.LastSuccess) {
			j.LastSuccess = entry.LastSuccess
		}
		j.SucceededAt = entry.SucceededAt
		j.Overdue = anyOverdue(j.health().TriggerHealth)
		h.armDeadline(j)
	}
	others := j.countUnhealthyExcept(i)
	if recovered != "" && !entry.Overdue && !entry.Failing && (others > 0 || !j.Overdue) {
		e := h.emitAttempt(event.JobHealthy, r)
		e.Note = recovered + " is healthy again" + describeUnhealthyOthers(others)
		if recovered == j.Key {
			e.HealthKey = j.healthKey("") // The alert was about the job as a whole, and not about the run's trigger.
		}
	}
}

func (j *job) countUnhealthyExcept(index int) (count int) {
	for i := range j.health().TriggerHealth {
		if i != index && j.health().TriggerHealth[i].Unhealthy() {
			count++
		}
	}
	return count
}

// stillFailingAfterSuccess reports whether the job would still be failing if a run succeeded for TriggerHealth[index].
func (j *job) stillFailingAfterSuccess(index int) bool {
	for i, entry := range j.health().TriggerHealth {
		if i != index && entry.IsFailing() && (entry.Trigger != "" || j.hasSharedRuns()) {
			return true
		}
	}
	return false
}

// hasSharedRuns reports whether any future run of the job could update the shared entry.
func (j *job) hasSharedRuns() bool {
	def := j.def
	return def == nil || j.triggers.hadAdded || len(def.DataTriggers) < len(def.Triggers)+len(def.After)+len(def.Watches)
}

func describeUnhealthyOthers(count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return ", but 1 other trigger of the job is not"
	}
	return fmt.Sprintf(", but %d other triggers of the job are not", count)
}
