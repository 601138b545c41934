package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Each partition has its own health, but only the job has alerts. When a partition becomes failing, overdue or stuck,
// its event is collected instead of raised. One event then reports all the partitions that were collected meanwhile.
// job.healthy follows once no partition is unhealthy.

const (
	// maxNamedPartitions limits Event.Partitions.
	maxNamedPartitions = 20
	// maxPartitionsInNote limits the names in Event.Note.
	maxPartitionsInNote = 5
	// Collected partitions are reported once the job has no more work, and none was added for alertQuietPeriod. They are
	// reported after maxAlertDelay even if the job stays busy.
	alertQuietPeriod = 3 * time.Second
	maxAlertDelay    = time.Minute
	// Two events of one kind are at least minAlertInterval apart, or busyAlertInterval if the job stays busy.
	minAlertInterval  = time.Minute
	busyAlertInterval = 15 * time.Minute
)

// collectsAlerts reports whether the events about the health of the job or partition are collected.
func (j *job) collectsAlerts() bool {
	return j.partition != nil || j.active() && j.def.IsPartitioned()
}

// recordPartitionOutcome is recordOutcome for a job or partition whose events are collected.
func (h *healthTracker) recordPartitionOutcome(r *run) {
	p, parent := r.job, r.job.root()
	if p.partition != nil {
		h.noteActivity(r)
	}
	eventCount := len(h.batch.Events)
	h.updateHealth(r)
	if len(h.batch.Events) > eventCount {
		h.collectLastEvent(p)
	}
	if r.record.Status == model.Succeeded {
		h.recordDuration(r)
	}
	if p != parent && len(parent.fanOut()) > 0 && r.record.CountsAsSuccess() {
		parent.Failing = false // The job itself fails only for a refused request, and has no runs that could end that.
	}
	rows := parent.rows
	rows.Last = model.PartitionOutcome{Outcome: p.lastOutcome(), Partition: p.partitionName()}
	switch {
	case p.Failing:
		view := model.JobView{JobRecord: p.record()}
		rows.LastFailure.Outcome, _ = view.LastOutcome()
		rows.LastFailure.Partition = p.partitionName()
	case rows.LastFailure.Partition == p.partitionName():
		rows.LastFailure.Partition = "" // Another partition may still be failing, but it is not known which.
	}
	rows.LastSuccess = cursor.Later(rows.LastSuccess, p.LastSuccess)
	if p.SucceededAt.After(rows.SucceededAt) {
		rows.SucceededAt = p.SucceededAt
		parent.Overdue = false
		h.armDeadline(parent)
	}
	h.saveJob(parent)
}

func (h *healthTracker) noteActivity(r *run) {
	p := r.job
	var activity model.PartitionActivity
	if p.extra().Activity != nil {
		activity = *p.extra().Activity
	}
	wasIdle := activity.Idle
	activity.At = h.Now
	activity.Trigger = r.record.Trigger
	activity.NextAt = cursor.Later(activity.NextAt, r.detail.NextAt)
	activity.Idle = false
	p.editExtra().Activity = &activity
	if !wasIdle || !p.active() {
		return
	}
	if !p.health().ExpectedSince.IsZero() {
		p.editHealth().ExpectedSince = h.Now
	}
	h.rebuildTriggerHealth(p)
	h.armDeadline(p)
}

// markIdle makes a partition stop counting towards its job's health.
func (h *healthTracker) markIdle(p *job) {
	if p.extra().Activity == nil || p.extra().Activity.Idle {
		return
	}
	p.editExtra().Activity = new(*p.extra().Activity)
	p.editExtra().Activity.Idle = true
	h.withdrawFromAlerts(p)
	p.Failing = false
	p.Overdue = false
	p.editHealth().TriggerHealth = nil
	h.armDeadline(p)
	h.saveJob(p)
}

// collectLastEvent takes the step's last event, which is about the health of p, and adds p to its job's next alert.
func (h *healthTracker) collectLastEvent(p *job) {
	last := len(h.batch.Events) - 1
	e := h.batch.Events[last]
	h.batch.Events = slices.Delete(h.batch.Events, last, last+1)
	if !p.active() {
		return
	}
	if e.Kind == event.JobHealthy {
		p.root().rows.withdrawnUnhealthy = ""
		return
	}
	alert := h.partitionAlert(p.root(), e.Kind)
	if h.continuesLargeAlert(p.root(), alert, &e) {
		alert.LastAt = h.Now
		return
	}
	if alert.Event != nil {
		e = *alert.Event
	}
	if name := p.partitionName(); !slices.Contains(e.Partitions, name) {
		e.Count++
		if name != "" && len(e.Partitions) < maxNamedPartitions {
			e.Partitions = append(slices.Clip(e.Partitions), name)
		}
	}
	alert.Event = &e
	alert.LastAt = h.Now
}

// continuesLargeAlert reports whether a partition's event belongs to the alert that was last raised, and so needs no alert
// of its own. That alert must be about too many partitions to name. The partition's run must have been due by then, and
// the events must have continued without a gap of more than minAlertInterval.
func (h *healthTracker) continuesLargeAlert(j *job, alert *model.PartitionAlert, e *event.Event) bool {
	if alert.Event != nil || e.ScheduledAt.After(alert.RaisedAt) || h.Now.Sub(alert.LastAt).Abs() > minAlertInterval {
		return false
	}
	return slices.ContainsFunc(j.health().Alerts, func(a model.OpenAlert) bool { return a.Event.Kind == e.Kind && a.Event.Count > maxPartitionsInNote })
}

// partitionAlert returns the job's item for that kind of event, for the caller to change.
func (h *healthTracker) partitionAlert(j *job, kind event.Kind) *model.PartitionAlert {
	rows := j.rows
	rows.Alerts = slices.Clone(rows.Alerts)
	i := slices.IndexFunc(rows.Alerts, func(a model.PartitionAlert) bool { return a.Kind == kind })
	if i < 0 {
		i = len(rows.Alerts)
		rows.Alerts = append(rows.Alerts, model.PartitionAlert{Kind: kind})
	}
	h.saveJob(j)
	return &rows.Alerts[i]
}

// withdrawFromAlerts takes a partition that no longer counts out of the events that have not been raised yet.
func (h *healthTracker) withdrawFromAlerts(p *job) {
	parent, name := p.root(), p.partitionName()
	if p.partition.counted.Unhealthy() {
		parent.rows.withdrawnUnhealthy = name
	}
	for _, collected := range parent.rows.Alerts {
		if collected.Event == nil || !slices.Contains(collected.Event.Partitions, name) {
			continue
		}
		alert := h.partitionAlert(parent, collected.Kind)
		e := *alert.Event
		e.Partitions = slices.DeleteFunc(slices.Clone(e.Partitions), func(other string) bool { return other == name })
		e.Count--
		if e.Partition == name {
			e = event.Event{Time: e.Time, Kind: e.Kind, Job: e.Job, Partitions: e.Partitions, Count: e.Count}
		}
		alert.Event = &e
		if e.Count == 0 {
			alert.Event = nil
		}
	}
}

// unhealthyCount returns how many of the job's partitions have the condition that the kind of event reports.
func (j *job) unhealthyCount(kind event.Kind) int64 {
	totals := &j.rowsOrEmpty().allPartitions
	count, own := totals.Stuck, j.health().Blocking.Stuck
	switch kind {
	case event.JobFailing:
		count, own = totals.Failing, j.Failing
	case event.JobOverdue:
		count, own = totals.Overdue, j.Overdue
	}
	if own {
		count++
	}
	return count
}

// otherPartitionsFailing reports whether the job is failing in a partition other than j.
func (j *job) otherPartitionsFailing() bool {
	failing := j.root().unhealthyCount(event.JobFailing)
	return failing > 1 || failing == 1 && !j.Failing
}

var partitionAlertKinds = []event.Kind{event.JobFailing, event.JobOverdue, event.JobStuck}

func (j *job) hasOpenAlert(kind event.Kind) bool {
	return slices.ContainsFunc(j.health().Alerts, func(a model.OpenAlert) bool { return a.Event.Kind == kind })
}

func (j *job) hasCollected(kind event.Kind) bool {
	return slices.ContainsFunc(j.rows.Alerts, func(a model.PartitionAlert) bool { return a.Kind == kind && a.Event != nil })
}

// hasRecovered reports whether the job has an open alert, although none of its partitions is unhealthy.
func (j *job) hasRecovered() bool {
	remains := func(kind event.Kind) bool { return j.unhealthyCount(kind) > 0 || j.hasCollected(kind) }
	return slices.ContainsFunc(partitionAlertKinds, j.hasOpenAlert) && !slices.ContainsFunc(partitionAlertKinds, remains)
}

// alertDueAt returns when collected partitions are reported, if nothing changes until then.
func (h *healthTracker) alertDueAt(j *job, alert *model.PartitionAlert) time.Time {
	if h.stopping && !j.def.EachNode {
		return h.Now
	}
	if h.Now.Before(alert.LastAt) || h.Now.Before(alert.RaisedAt) {
		return h.Now // The clock was set back.
	}
	latest := cursor.Later(alert.Event.Time.Add(maxAlertDelay), alert.RaisedAt.Add(busyAlertInterval))
	if j.isBusy() {
		return latest
	}
	quietUntil := alert.LastAt.Add(alertQuietPeriod)
	if j.def.EachNode && h.pools.noneIsReady(alert.Event.Partitions) {
		// The nodes may have died. They then leave the cluster, which withdraws them from the event.
		quietUntil = alert.Event.Time.Add(maxAlertDelay)
	}
	return cursor.Earlier(latest, cursor.Later(quietUntil, alert.RaisedAt.Add(minAlertInterval)))
}

// isBusy reports whether the job or one of its partitions is running, or is waiting for a slot or a limit.
func (j *job) isBusy() bool {
	return j.rows.assignedRuns > 0 || j.assignedRuns > 0 || j.turns != nil && j.turns.contender != nil
}

// noneIsReady reports whether there are nodes in the list, and none of them takes new runs.
func (t *poolTable) noneIsReady(nodes []string) bool {
	return len(nodes) > 0 && !slices.ContainsFunc(t.members, func(m model.Member) bool { return m.Ready && slices.Contains(nodes, m.Node) })
}

// updatePartitionAlerts sets the job's alert timer. It is called at the end of a step, when the totals are current.
func (h *healthTracker) updatePartitionAlerts(j *job) {
	timer := &j.rows.alertTimer
	timer.stopWaiting()
	if !j.collectsAlerts() {
		return
	}
	// A partition that was unhealthy when it was removed can come back without an event of its own.
	for _, kind := range partitionAlertKinds {
		if count := j.unhealthyCount(kind); count > 0 && !j.hasOpenAlert(kind) && !j.hasCollected(kind) {
			alert := h.partitionAlert(j, kind)
			alert.Event = &event.Event{Time: h.Now, Kind: kind, Job: j.Key, Count: count, Partitions: j.unhealthyNames()}
			alert.LastAt = h.Now
		}
	}
	var dueAt time.Time
	for i := range j.rows.Alerts {
		if alert := &j.rows.Alerts[i]; alert.Event != nil {
			dueAt = cursor.EarliestSet(dueAt, h.alertDueAt(j, alert))
		}
	}
	if j.hasRecovered() {
		dueAt = h.Now
	}
	if !dueAt.IsZero() {
		h.timers.sleepUntil(timer, dueAt)
	}
}

// unhealthyNames returns the first few unhealthy partitions that are in memory.
func (j *job) unhealthyNames() (names []string) {
	for p := range j.partitionsInMemory() {
		if len(names) < maxNamedPartitions && new(p.record()).Unhealthy() {
			names = append(names, p.partition.name)
		}
	}
	return names
}

// raisePartitionAlerts is called when the job's alert timer expires.
func (h *healthTracker) raisePartitionAlerts(j *job) {
	h.touchJob(j)
	if !j.collectsAlerts() {
		return
	}
	if j.hasRecovered() {
		h.closePartitionAlerts(j)
	}
	for _, collected := range j.rows.Alerts {
		if collected.Event == nil || h.alertDueAt(j, &collected).After(h.Now) {
			continue
		}
		*h.partitionAlert(j, collected.Kind) = model.PartitionAlert{Kind: collected.Kind, LastAt: collected.LastAt, RaisedAt: h.Now}
		e := h.emit(collected.Kind, "", "")
		*e = *collected.Event
		e.Time = h.Now
		e.Job = j.Key
		e.Note = describePartitions(e, j.isBusy())
		h.storeAlert(j, "", e)
	}
}

// describePartitions returns the note of an event that reports collected partitions. The event's summary is the note,
// followed by the error.
func describePartitions(e *event.Event, jobIsBusy bool) string {
	note := e.Job + " is " + strings.TrimPrefix(string(e.Kind), "job.")
	shown := e.Partitions[:min(len(e.Partitions), maxPartitionsInNote)]
	switch {
	case len(shown) == 0:
		return note
	case e.Count == 1:
		return note + " for " + shown[0]
	}
	note += " for " + model.Plural(e.Count, "partition")
	if jobIsBusy {
		note += " so far"
	}
	note += ": " + strings.Join(shown, ", ")
	if others := e.Count - int64(len(shown)); others > 0 {
		note += fmt.Sprintf(" and %d more", others)
	}
	if e.Error != "" && e.Partition != "" {
		note += "; the error of " + e.Partition
	}
	return note
}

// closePartitionAlerts raises job.healthy for each key that the job's open alerts have.
func (h *healthTracker) closePartitionAlerts(j *job) {
	var closed []string
	for _, alert := range j.health().Alerts {
		if key := alert.Event.HealthKey; alert.Event.Kind.Lasts() && !slices.Contains(closed, key) {
			closed = append(closed, key)
			e := h.emit(event.JobHealthy, j.Key, alert.Trigger)
			e.HealthKey = key
			e.Note = j.Key + " is healthy again in all its partitions"
			if name := j.rows.withdrawnUnhealthy; name != "" {
				e.Reason = event.ReasonRemoved
				e.Note = "the alert of " + j.Key + " has ended without a success, because its partition " + name + " was removed or is no longer used"
			}
		}
	}
	j.rows.withdrawnUnhealthy = ""
	h.deleteAlerts(j, func(a model.OpenAlert) bool { return a.Event.Kind.Lasts() })
}
