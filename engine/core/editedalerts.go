package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// An edit can end an alert without a success, for example by removing the job. No run will then close the alert, so the
// edit raises job.healthy with the reason "removed". If the edit is reverted, the alert is raised again.

// wasUnhealthyWhenRemoved reports whether the job or one of its triggers is removed, and was failing or overdue at the time.
func (j *job) wasUnhealthyWhenRemoved() bool {
	if j.removed() && (j.Failing || j.Overdue) {
		return true
	}
	return slices.ContainsFunc(j.health().TriggerHealth, func(e model.TriggerHealth) bool { return !e.RemovedAt.IsZero() && (e.Failing || e.Overdue) })
}

// openMissingAlerts gives an open alert to each failing or overdue health entry that has none. It also raises the
// alert's event if notify is set. Otherwise the listeners have had that event, and only reminders follow.
func (h *healthTracker) openMissingAlerts(j *job, notify bool) {
	if j.IsListener || j.collectsAlerts() || !j.Failing && !j.Overdue {
		return
	}
	entries := j.health().TriggerHealth
	if len(entries) == 0 {
		entries = []model.TriggerHealth{{Last: j.lastOutcome()}}
	}
	for i := range entries {
		entry := &entries[i]
		health := j.healthOf(entry.Trigger)
		if health.IsFailing() {
			h.ensureAlert(j, entry.Trigger, h.storedFailureEvent(j, entry), notify)
		}
		if health.IsOverdue() {
			h.ensureAlert(j, entry.Trigger, h.overdueEvent(j, entry.Trigger), notify)
		}
	}
}

// storedFailureEvent returns a job.failing event for the entry's last outcome. The node that runs a listener reads the
// rest of the run's fields from the store.
func (h *healthTracker) storedFailureEvent(j *job, entry *model.TriggerHealth) event.Event {
	e := event.Event{Time: h.Now, Kind: event.JobFailing, Job: j.Key, Trigger: entry.Trigger}
	if entry.Trigger != "" {
		e.Note = failingNote(j, entry.Trigger)
	}
	if last := entry.Last; last.Status == model.Failed || last.Status == model.Interrupted {
		e.Run = last.Run
		e.ScheduledAt = last.ScheduledAt
	}
	return e
}

// ensureAlert opens an alert for the event, unless the health entry has one of that kind.
func (h *healthTracker) ensureAlert(j *job, entry string, e event.Event, notify bool) {
	if slices.ContainsFunc(j.health().Alerts, func(a model.OpenAlert) bool { return a.Event.Kind == e.Kind && j.coversEntry(&a, entry) }) {
		return
	}
	// An alert moves with its problem if a trigger is renamed, or if it gets its own health.
	moved := slices.IndexFunc(j.health().Alerts, func(a model.OpenAlert) bool {
		return a.Event.Kind == e.Kind && !h.alertStillApplies(j, &a) && j.healthOf(a.HealthEntry).RemovedAt.IsZero()
	})
	if moved >= 0 {
		alert := j.health().Alerts[moved]
		alert.HealthEntry = entry
		h.putAlert(j, alert)
		return
	}
	h.openAlert(j, entry, &e)
	if notify {
		*h.emit(e.Kind, "", "") = e
	}
}

// closeRemovedAlerts closes the alerts whose job, trigger or deadline was removed. It raises job.healthy for each
// alert key that has no other open alert.
func (h *healthTracker) closeRemovedAlerts(j *job) {
	if j.collectsAlerts() {
		return
	}
	for _, alert := range j.health().Alerts { // deleteAlerts does not modify this slice.
		key := alert.Event.HealthKey
		hasKey := func(a model.OpenAlert) bool { return a.Event.Kind.Lasts() && a.Event.HealthKey == key }
		remains := func(a model.OpenAlert) bool { return hasKey(a) && h.removedPart(j, &a) == "" }
		if key == "" || !hasKey(alert) || j.indexOfAlert(alert.Event) < 0 || slices.ContainsFunc(j.health().Alerts, remains) {
			continue
		}
		e := h.emit(event.JobHealthy, j.Key, alert.Trigger)
		e.HealthKey = key
		e.Reason = event.ReasonRemoved
		e.Note = "the alert about " + key + " is closed, because the " + h.removedPart(j, &alert) + " was removed"
		h.deleteAlerts(j, hasKey)
	}
}

// removedPart names the part of the job whose removal has ended an alert. It returns "" if there is none.
func (h *healthTracker) removedPart(j *job, a *model.OpenAlert) string {
	isAlertsEntry := func(e model.TriggerHealth) bool { return e.Trigger == a.HealthEntry && e.RemovedAt.IsZero() }
	switch {
	case h.alertStillApplies(j, a) || j.disabled():
		return ""
	case !j.active():
		return "job"
	case len(j.health().TriggerHealth) > 0 && !slices.ContainsFunc(j.health().TriggerHealth, isAlertsEntry):
		return "trigger"
	case a.Event.Kind == event.JobOverdue && !j.Overdue:
		return "deadline"
	}
	return ""
}
