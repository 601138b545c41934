package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// address is JOB:TRIGGER, or the job's key for the entry of its other runs.
func healthAddress(h *model.TriggerHealth, j *job) string {
	if h.Trigger == "" {
		return j.Key
	}
	return j.Key + ":" + h.Trigger
}

// matchTriggerHealth gives the job an entry for each of its definition's
// DataTriggers, in that order. Then come the entry for its other runs, and
// those of the triggers that have been removed.
func (s *State) matchTriggerHealth(j *job) {
	defs := j.def.DataTriggers
	if len(defs) == 0 {
		if j.TriggerHealth != nil {
			j.TriggerHealth = nil
			s.saveJob(j)
		}
		return
	}
	previous := j.TriggerHealth
	if previous == nil {
		previous = s.splitHealth(j)
	}
	entries, unmatched := pairHealth(append(slices.Clip(defs), config.DataTrigger{}), previous, s.now)
	for _, h := range unmatched {
		// It is kept for a while, since the edit may be reverted.
		if h.RemovedAt.IsZero() {
			h.RemovedAt = s.now
			h.Deadline = time.Time{}
		}
		if !h.RemovedAt.Before(s.Horizon()) {
			entries = append(entries, h)
		}
	}
	for i := range len(defs) + 1 {
		h := &entries[i]
		h.Deadline = j.triggerDeadline(i, h)
		h.Overdue = h.Overdue && !h.Deadline.IsZero()
	}
	if !slices.Equal(entries, j.TriggerHealth) {
		wasOverdue := slices.ContainsFunc(j.TriggerHealth, isOverdue)
		j.TriggerHealth = entries
		j.Failing = slices.ContainsFunc(entries, model.TriggerIsFailing)
		j.Overdue = j.Overdue && !wasOverdue || slices.ContainsFunc(entries, isOverdue)
		s.saveJob(j)
	}
}

func isOverdue(h model.TriggerHealth) bool { return h.Overdue && h.RemovedAt.IsZero() }

// splitHealth makes the first entries of a job that had one health for all its
// runs. The triggers that it already had keep the job's last success. A failure
// goes to the triggers that may have caused it, or else to the job's other runs.
func (s *State) splitHealth(j *job) []model.TriggerHealth {
	shared := model.TriggerHealth{LastSuccess: j.LastSuccess, SucceededAt: j.SucceededAt}
	isNew := map[*data.Value]bool{}
	for _, t := range j.triggers {
		if t.def != nil && len(j.def.DataTriggers) > 1 && !t.LoadedAt.Before(s.now) {
			isNew[t.def.Own] = true
		}
	}
	failed := j.possiblyFailedTriggers()
	lastRun := j.lastRun()
	var entries []model.TriggerHealth
	for _, def := range j.def.DataTriggers {
		if isNew[def.Own] {
			continue
		}
		h := shared
		h.Trigger = def.Label
		h.DataDigest = def.Digest
		if i := slices.IndexFunc(failed, func(t *trigger) bool { return t.def.Own == def.Own }); i >= 0 {
			h.Failing = true
			if failed[i].LastRun.Equal(lastRun) {
				h.Last = j.Last
			}
		}
		entries = append(entries, h)
	}
	othersFailed := slices.ContainsFunc(failed, func(t *trigger) bool { return j.usesEntry(len(j.def.DataTriggers), t.def.Own) })
	if othersFailed || !slices.ContainsFunc(entries, model.TriggerIsFailing) {
		shared.Last = j.Last
		shared.Failing = j.Failing
	}
	return append(entries, shared)
}

// possiblyFailedTriggers returns the triggers of a failing job that have run since its last success.
func (j *job) possiblyFailedTriggers() []*trigger {
	if !j.Failing {
		return nil
	}
	var ranAfter, ranAtSuccess []*trigger
	for _, t := range j.triggers {
		switch {
		case t.def == nil || t.LastRun.IsZero():
		case t.LastRun.After(j.LastSuccess):
			ranAfter = append(ranAfter, t)
		case t.LastRun.Equal(j.LastSuccess):
			ranAtSuccess = append(ranAtSuccess, t)
		}
	}
	if len(ranAtSuccess) > 1 { // Which of them succeeded is not known.
		return append(ranAfter, ranAtSuccess...)
	}
	return ranAfter
}

// pairHealth finds each definition's entry: by label and data, then by label, then by data.
func pairHealth(defs []config.DataTrigger, previous []model.TriggerHealth, now time.Time) (entries, unmatched []model.TriggerHealth) {
	entries, unmatched = make([]model.TriggerHealth, len(defs)), slices.Clone(previous)
	paired := make([]bool, len(defs))
	for _, by := range []struct{ label, data bool }{{true, true}, {true, false}, {false, true}} {
		for i, def := range defs {
			if paired[i] {
				continue
			}
			k := slices.IndexFunc(unmatched, func(h model.TriggerHealth) bool {
				return (!by.label || h.Trigger == def.Label) && (!by.data || h.DataDigest == def.Digest)
			})
			if k >= 0 {
				entries[i] = unmatched[k]
				paired[i] = true
				unmatched = slices.Delete(unmatched, k, k+1)
			}
		}
	}
	for i, def := range defs {
		h := &entries[i]
		if !paired[i] || !h.RemovedAt.IsZero() {
			h.Since = now
		}
		h.Trigger = def.Label
		h.DataDigest = def.Digest
		h.RemovedAt = time.Time{}
	}
	return entries, unmatched
}

// healthIndex returns the place in j.TriggerHealth of the entry that a run counts for.
func (r *run) healthIndex() int {
	j, label := r.job, r.record.Trigger
	own := r.detail.Data
	if j.def != nil {
		own, _ = r.data()
		i := slices.IndexFunc(j.def.DataTriggers, func(t config.DataTrigger) bool { return t.Own == own && t.Label == label })
		if i >= 0 {
			return i
		}
	}
	if own != nil {
		if i := slices.IndexFunc(j.TriggerHealth, func(h model.TriggerHealth) bool { return h.Trigger == label }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(j.TriggerHealth, func(h model.TriggerHealth) bool { return h.Trigger == "" })
}

// usesEntry reports whether a trigger with that data of its own counts for the entry at index i.
func (j *job) usesEntry(i int, own *data.Value) bool {
	if i < len(j.def.DataTriggers) {
		return own == j.def.DataTriggers[i].Own
	}
	return own == nil || len(own.Fields) == 0
}

// triggerDeadline returns when the entry at index i becomes overdue, or zero. A
// trigger whose times are further apart than expect_success_within, such as a
// weekly one beside a nightly one, gets that long from its next time.
func (j *job) triggerDeadline(i int, h *model.TriggerHealth) time.Time {
	if j.def == nil || j.def.ExpectSuccessWithin == 0 || !h.RemovedAt.IsZero() {
		return time.Time{}
	}
	since := later(h.SucceededAt, later(h.Since, j.ExpectedSince))
	deadline := since.Add(j.def.ExpectSuccessWithin)
	if slices.ContainsFunc(j.def.RequestTriggers(), func(c *config.RequestTrigger) bool { return j.usesEntry(i, c.Own) }) {
		return deadline
	}
	var next time.Time
	for _, t := range j.triggers {
		if t.def != nil && !t.Stopped && j.usesEntry(i, t.def.Own) {
			at, _ := t.grid().Next(since)
			next = earliestSet(next, at)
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

// recordTriggerOutcome is recordOutcome for a job whose triggers have their own health.
func (s *State) recordTriggerOutcome(r *run) {
	j, record, i := r.job, &r.record, r.healthIndex()
	j.TriggerHealth = slices.Clone(j.TriggerHealth)
	h := &j.TriggerHealth[i]
	h.Last = j.Last
	if record.Status != model.Succeeded {
		if !h.Failing {
			s.emitRun(event.JobFailing, record).Note = healthAddress(h, j) + " is failing"
		}
		h.Failing = true
		j.Failing = slices.ContainsFunc(j.TriggerHealth, model.TriggerIsFailing)
		return
	}

	// recovered names what this success makes healthy, if anything.
	var recovered string
	if h.Unhealthy() {
		recovered = healthAddress(h, j)
	} else if j.Overdue && !slices.ContainsFunc(j.TriggerHealth, isOverdue) {
		recovered = j.Key
	}
	h.Failing = false
	if !j.hasSharedRuns() {
		// No trigger is left to repeat a failure from before the triggers had data.
		shared := &j.TriggerHealth[len(j.def.DataTriggers)]
		if shared.Failing {
			recovered = cmp.Or(recovered, j.Key)
		}
		shared.Failing = false
	}
	j.Failing = slices.ContainsFunc(j.TriggerHealth, model.TriggerIsFailing)
	if !r.detail.Backfill {
		h.LastSuccess = record.ScheduledAt
		h.SucceededAt = record.FinishedAt
		h.Overdue = false
		h.Deadline = j.triggerDeadline(i, h)
		j.LastSuccess = h.LastSuccess
		j.SucceededAt = h.SucceededAt
		j.Overdue = slices.ContainsFunc(j.TriggerHealth, isOverdue)
		s.armDeadline(j)
	}
	others := j.unhealthyBesides(i)
	if recovered != "" && !h.Overdue && (others > 0 || !j.Overdue) {
		s.emitRun(event.JobHealthy, record).Note = recovered + " is healthy again" + othersText(others)
	}
}

// unhealthyBesides counts the failing or overdue entries, leaving out the one at index i.
func (j *job) unhealthyBesides(i int) (n int) {
	for k := range j.TriggerHealth {
		if k != i && j.TriggerHealth[k].Unhealthy() {
			n++
		}
	}
	return n
}

// failingBesides reports whether a trigger other than the one at index i is failing.
func (j *job) failingBesides(i int) bool {
	for k, h := range j.TriggerHealth {
		if k != i && model.TriggerIsFailing(h) && (h.Trigger != "" || j.hasSharedRuns()) {
			return true
		}
	}
	return false
}

// hasSharedRuns reports whether the job can have new runs with no trigger's data.
func (j *job) hasSharedRuns() bool {
	def := j.def
	return def == nil || j.extended || len(def.DataTriggers) < len(def.Triggers)+len(def.After)+len(def.Watches)
}

func othersText(unhealthy int) string {
	switch unhealthy {
	case 0:
		return ""
	case 1:
		return ", but 1 other trigger of the job is not"
	}
	return fmt.Sprintf(", but %d other triggers of the job are not", unhealthy)
}

// markOverdueTriggers raises job.overdue for each entry that is past its deadline, and reports whether any is.
func (s *State) markOverdueTriggers(j *job) (marked bool) {
	j.TriggerHealth = slices.Clone(j.TriggerHealth)
	for i := range j.TriggerHealth {
		h := &j.TriggerHealth[i]
		if !h.Overdue && !h.Deadline.IsZero() && !h.Deadline.After(s.now) {
			h.Overdue = true
			marked = true
			s.emit(event.JobOverdue, j.Key, h.Trigger).Note = healthAddress(h, j) + j.noSuccessText()
		}
	}
	return marked
}
