package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// JobRecord.Alerts has the alerts that may have to be sent again (see repeat.go).
//
//   - A job's record stores its job.failing, job.overdue and job.stuck alerts, until a job.healthy event ends them. The
//     job.healthy event is stored only if a listener failed to deliver it.
//   - A listener also has a JobRecord, which stores the alerts that are not about a job's health. An alert about a
//     rejected config or plugin is stored until the rejection ends. Any other alert is stored only if the listener
//     failed to deliver it.
//
// Stores and query answers may still refer to the slice, so it is cloned before each change.

const (
	// maxStoredErrorBytes limits the error text in an open alert, because the JobRecord is rewritten for each run.
	maxStoredErrorBytes = 1024
	// resendPeriod is how long delivery is retried for an alert about a one-time event, such as scheduler.error.
	resendPeriod = 24 * time.Hour
)

// compactEvent returns the copy of an event that an open alert stores. The node that runs a listener reads the output
// and the inputs from the store again.
func compactEvent(e *event.Event) *event.Event {
	e = new(*e)
	e.Output = ""
	e.Inputs = nil
	e.Error = event.KeepStart(e.Error, maxStoredErrorBytes)
	return e
}

// sameAlert reports whether two events are about the same problem.
func sameAlert(a, b *event.Event) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case a.Kind.IsRejection():
		return a.Plugin == b.Plugin && a.Node == b.Node
	case a.HealthKey != "":
		return a.HealthKey == b.HealthKey
	}
	return a.Note == b.Note
}

// indexOfAlert returns the index of the event's alert in JobRecord.Alerts, or -1.
func (j *job) indexOfAlert(e *event.Event) int {
	return slices.IndexFunc(j.health().Alerts, func(a model.OpenAlert) bool { return sameAlert(a.Event, e) })
}

// putAlert adds an alert, and replaces an earlier one about the same problem.
func (s *step) putAlert(j *job, alert model.OpenAlert) {
	i := j.indexOfAlert(alert.Event)
	health := j.editHealth()
	health.Alerts = slices.Clone(health.Alerts)
	if i < 0 {
		health.Alerts = append(health.Alerts, alert)
	} else {
		health.Alerts[i] = alert
	}
	s.saveJob(j)
}

func (s *step) deleteAlerts(j *job, remove func(model.OpenAlert) bool) {
	if !slices.ContainsFunc(j.health().Alerts, remove) {
		return
	}
	j.editHealth().Alerts = slices.DeleteFunc(slices.Clone(j.health().Alerts), remove)
	if len(j.health().Alerts) == 0 {
		j.editHealth().Alerts = nil
	}
	s.saveJob(j)
}

// alertStillApplies reports whether the cause of one of the job's open alerts still exists.
func (s *step) alertStillApplies(j *job, a *model.OpenAlert) bool {
	switch kind := a.Event.Kind; {
	case j.forgotten || !j.active() && kind != event.JobHealthy:
		return false
	case j.collectsAlerts() && slices.Contains(partitionAlertKinds, kind):
		return j.unhealthyCount(kind) > 0
	case kind == event.JobFailing:
		return j.healthOf(a.HealthEntry).IsFailing()
	case kind == event.JobOverdue:
		return j.healthOf(a.HealthEntry).IsOverdue()
	case kind == event.JobStuck:
		return j.health().Blocking.Stuck && j.health().Blocking.Run == a.Event.Run
	case kind.IsRejection():
		return true
	}
	return s.Now.Sub(a.Event.Time) < resendPeriod
}

// healthOf returns the health of the TriggerHealth entry with the given label, or the job's own if it has no entries.
func (j *job) healthOf(entry string) (health model.TriggerHealth) {
	if len(j.health().TriggerHealth) == 0 {
		return model.TriggerHealth{Failing: j.Failing, Overdue: j.Overdue}
	}
	if i := slices.IndexFunc(j.health().TriggerHealth, func(h model.TriggerHealth) bool { return h.Trigger == entry }); i >= 0 {
		health = j.health().TriggerHealth[i]
	}
	if entry == "" && j.Overdue && !anyOverdue(j.health().TriggerHealth) {
		health.Overdue = true // The job is overdue as a whole.
	}
	return health
}

// healthEntry returns the label of the TriggerHealth entry that the run's outcome updates, or "".
func (r *run) healthEntry() string {
	if len(r.job.health().TriggerHealth) == 0 {
		return ""
	}
	return r.job.health().TriggerHealth[r.healthIndex()].Trigger
}

// coversEntry reports whether a is about an ongoing problem of the health entry. a must be one of the job's alerts.
func (j *job) coversEntry(a *model.OpenAlert, entry string) bool {
	return a.Event.Kind.Lasts() && (a.HealthEntry == entry || len(j.health().TriggerHealth) == 0)
}

// healthKey returns the Event.HealthKey for a health entry. It stays the same while the entry has open alerts, even if
// the job is renamed, so that a recovery always matches its alert.
func (j *job) healthKey(entry string) string {
	for i := range j.health().Alerts {
		if a := &j.health().Alerts[i]; j.coversEntry(a, entry) {
			return a.Event.HealthKey
		}
	}
	return entryName(j, &model.TriggerHealth{Trigger: entry})
}

// openAlert handles the step's last event, which is job.failing, job.overdue or job.stuck.
func (h *healthTracker) openAlert(j *job, entry string, e *event.Event) {
	if j.collectsAlerts() {
		h.collectLastEvent(j)
	} else {
		h.storeAlert(j, entry, e)
	}
}

// storeAlert completes such an event, and stores it as an open alert.
func (h *healthTracker) storeAlert(j *job, entry string, e *event.Event) {
	if j.IsListener {
		return // Events about a listener's health are not sent to listeners.
	}
	e.HealthKey = j.healthKey(entry)
	e.Since = h.Now
	h.deleteAlerts(j, func(a model.OpenAlert) bool {
		return a.Event.Kind == event.JobHealthy && a.Event.HealthKey == e.HealthKey
	})
	h.putAlert(j, model.OpenAlert{Event: compactEvent(e), HealthEntry: entry, Trigger: e.Trigger})
}

// updateAlerts updates the job's open alerts for a run's outcome. raised is the health event that the outcome has
// caused, or nil.
func (h *healthTracker) updateAlerts(r *run, raised *event.Event) {
	switch {
	case r.job.IsListener || r.record.Status == model.Cancelled:
	case r.record.CountsAsSuccess():
		h.closeAlerts(r, raised)
	case raised != nil:
		h.openAlert(r.job, r.healthEntry(), raised)
	default:
		h.refreshFailingAlert(r)
	}
}

// refreshFailingAlert makes the open job.failing alert describe the latest failure.
func (h *healthTracker) refreshFailingAlert(r *run) {
	j, entry := r.job, r.healthEntry()
	if !j.active() || !j.healthOf(entry).IsFailing() {
		return // The job or the trigger was removed during the run.
	}
	var e event.Event
	h.fillRunEvent(&e, event.JobFailing, &r.record, r.record.Detail)
	e.HealthKey = j.healthKey(entry)
	e.Since = h.Now
	alert := model.OpenAlert{HealthEntry: entry, Trigger: e.Trigger}
	if entry != "" {
		e.Note = failingNote(j, entry)
	}
	if i := j.indexOfAlert(&e); i >= 0 {
		alert = j.health().Alerts[i]
		e.Since = alert.Event.Since
	}
	alert.Event = compactEvent(&e)
	h.putAlert(j, alert)
}

// closeAlerts deletes the open alerts that a success has ended. recovery is the job.healthy event that the success has
// caused, or nil. If an ended alert, such as job.stuck, does not match that event, closeAlerts raises a separate
// job.healthy event for the alert.
func (h *healthTracker) closeAlerts(r *run, recovery *event.Event) {
	j := r.job
	if recovery == nil && j.health().Alerts == nil {
		return
	}
	entry := r.healthEntry()
	var closedKeys []string
	if recovery != nil {
		recovery.HealthKey = cmp.Or(recovery.HealthKey, j.healthKey(entry))
		closedKeys = append(closedKeys, recovery.HealthKey)
	}
	jobIsHealthy := !j.Failing && !j.Overdue && !j.health().Blocking.Stuck
	entryIsHealthy := !j.healthOf(entry).Unhealthy() && !j.health().Blocking.Stuck
	for i := range j.health().Alerts {
		a := &j.health().Alerts[i]
		ended := jobIsHealthy && a.Event.Kind.Lasts() || entryIsHealthy && j.coversEntry(a, entry)
		if key := a.Event.HealthKey; ended && !slices.Contains(closedKeys, key) {
			closedKeys = append(closedKeys, key)
			e := h.emitAttempt(event.JobHealthy, r)
			e.HealthKey = key
			e.Note = key + " is healthy again"
		}
	}
	h.deleteAlerts(j, func(a model.OpenAlert) bool {
		return slices.Contains(closedKeys, a.Event.HealthKey) && a.Event.Kind.Lasts() && !h.alertStillApplies(j, &a)
	})
}

// rewindAlerts sets the future times in a job's open alerts to now, after the clock has jumped back.
func (s *step) rewindAlerts(j *job) {
	if j.health().Alerts == nil {
		return
	}
	j.editHealth().Alerts = slices.Clone(j.health().Alerts)
	s.saveJob(j)
	for i := range j.health().Alerts {
		alert := &j.editHealth().Alerts[i]
		alert.Event = new(*alert.Event)
		alert.Deliveries = slices.Clone(alert.Deliveries)
		times := []*time.Time{&alert.Event.Time, &alert.Event.Since}
		for i := range alert.Deliveries {
			times = append(times, &alert.Deliveries[i].At)
		}
		for _, at := range times {
			*at = cursor.Earlier(*at, s.Now)
		}
	}
}
