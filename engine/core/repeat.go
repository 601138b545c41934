package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// The delay before an undelivered alert is sent again starts at minResendDelay, and doubles with each failure.
	minResendDelay = time.Minute
	maxResendDelay = time.Hour
	// maxRescannedPerStep is how many jobs with open alerts one step visits after a listener has changed.
	maxRescannedPerStep = 1000
)

// repeater sends open alerts to listeners again: as reminders, and after a failed delivery.
//
// A listener gets one repeat at a time, and only while it has no other alert to deliver. So repeats cannot fill its
// backlog, and a listener that keeps failing is tried with a single alert after each delay. Everything here is computed
// from the stored JobRecords, so a new engine continues where the previous one stopped.
type repeater struct {
	*step
	listeners *listeners
	// queues has a queue for each listener, in the file's order.
	queues []*repeatQueue
	// owners are the jobs and listeners that have open alerts. withUndelivered are those that have undelivered alerts,
	// and undelivered counts these alerts.
	owners, withUndelivered jobIndex
	undelivered             int
	// rescanning is set while the queues are being updated for a changed listener. rescannedThrough is the last owner
	// that was visited.
	rescanning       bool
	rescannedThrough string
}

// repeatQueue has the owners of the alerts that one listener will get again, ordered by when the first alert is due.
type repeatQueue struct {
	listener *job
	// digest identifies the listener's definition, and editedAt is when a reload last changed it. An edit may have
	// repaired the listener, so failures from before it cause no delay.
	digest   uint64
	editedAt time.Time
	due      heap[*job]
	handles  map[*job]*handle[*job]
}

// rebuild makes the queues match the listeners of the active config.
func (r *repeater) rebuild() {
	previous := map[*job]*repeatQueue{}
	for _, q := range r.queues {
		previous[q.listener] = q
	}
	changed := len(r.queues) != len(r.listeners.all)
	r.queues = nil
	for _, listener := range r.listeners.all {
		q := previous[listener]
		switch {
		case q == nil:
			q = &repeatQueue{listener: listener, handles: map[*job]*handle[*job]{}}
		case q.digest != listener.Digest:
			q.editedAt = r.Now
		}
		changed = changed || q.digest != listener.Digest
		q.digest = listener.Digest
		r.queues = append(r.queues, q)
	}
	if changed && r.owners.Len() > 0 {
		r.rescanning = true
		r.rescannedThrough = ""
	}
}

// queueDue queues the next due alert for each listener that is ready for one.
func (r *repeater) queueDue() {
	if r.rescanning {
		page := r.owners.page(r.rescannedThrough, maxRescannedPerStep)
		for _, owner := range page {
			r.reindex(owner)
			r.rescannedThrough = owner.Key
		}
		r.rescanning = len(page) == maxRescannedPerStep
	}
	for _, q := range r.queues {
		if at, ok := r.nextRepeat(q); ok && !at.After(r.Now) {
			r.repeatFirst(q)
		}
	}
}

// repeatFirst queues the first alert in q. This step may have closed that alert, and then the next step continues.
func (r *repeater) repeatFirst(q *repeatQueue) {
	owner := q.due.entries[0].handle.item
	r.touchJob(owner)
	i, at := r.firstDue(q, owner)
	if i < 0 || at.After(r.Now) {
		return
	}
	alert := owner.health().Alerts[i]
	delivery := alert.DeliveryBy(q.listener.Key)
	e := new(*alert.Event)
	if delivery.Failures == 0 {
		if e.Kind == event.JobStuck {
			e.Took += r.Now.Sub(e.Time)
		}
		e.Reminder = true
		e.Time = r.Now
	}
	if e.HealthKey != "" {
		e.Job = owner.Key // The job may have been renamed.
	}
	delivery.At = r.Now
	alert.SetDelivery(delivery)
	r.putAlert(owner, alert)
	r.listeners.requests.push(q.listener, r.listeners.newRequest(q.listener, e))
}

// nextRepeat returns when the listener gets its next repeat. It returns false if there is none, or if the listener is
// not ready for one.
func (r *repeater) nextRepeat(q *repeatQueue) (time.Time, bool) {
	listener := q.listener
	if q.due.len() == 0 || r.stopping || r.Ledger.Restored || listener.Paused || listener.Queued > 0 {
		return time.Time{}, false
	}
	deliversAlert := func(run *run) bool { return run.detail.Event != nil && run.detail.Event.Kind.IsAlert() }
	if slices.ContainsFunc(listener.runs, deliversAlert) {
		return time.Time{}, false
	}
	return cursor.Later(model.FromMillis(q.due.entries[0].rank.at), q.backoffEnd()), true
}

// nextWake returns when the repeater next needs a step, or zero.
func (r *repeater) nextWake() (wake time.Time) {
	if r.rescanning {
		return r.Now
	}
	for _, q := range r.queues {
		if at, ok := r.nextRepeat(q); ok {
			wake = cursor.EarliestSet(wake, at)
		}
	}
	return wake
}

// backoffEnd returns the time until which a failing listener gets no repeat, or zero.
func (q *repeatQueue) backoffEnd() time.Time {
	failed := q.listener.extra().FailedDeliveries
	if failed.Count == 0 {
		return time.Time{}
	}
	return q.resendAt(failed.LastAt, failed.Count)
}

func (q *repeatQueue) resendAt(failedAt time.Time, failures int) time.Time {
	if failedAt.Before(q.editedAt) {
		return failedAt
	}
	return failedAt.Add(resendDelay(failures))
}

func resendDelay(failures int) time.Duration {
	const maxDoublings = 10
	return min(minResendDelay<<min(failures-1, maxDoublings), maxResendDelay)
}

// dueAt returns when the listener should get one of the owner's alerts again, or zero for never.
func (r *repeater) dueAt(q *repeatQueue, owner *job, a *model.OpenAlert) time.Time {
	settings, e := q.listener.def.Listener, a.Event
	delivery := a.DeliveryBy(q.listener.Key)
	reminds := settings.RemindEvery > 0 && e.Kind.Lasts()
	matches := owner == q.listener || !owner.IsListener && settings.Matches(owner.Key, a.Trigger)
	switch {
	case delivery.Failures == 0 && !reminds:
		return time.Time{}
	case !matches || !slices.Contains(settings.Events, string(e.Kind)) || !r.alertStillApplies(owner, a):
		return time.Time{}
	case delivery.Failures > 0:
		return q.resendAt(delivery.At, delivery.Failures)
	}
	return cursor.Later(delivery.At, e.Since).Add(settings.RemindEvery)
}

// firstDue returns the index of the owner's alert that the listener should get first, and when. The index is -1 if
// there is none.
func (r *repeater) firstDue(q *repeatQueue, owner *job) (index int, first time.Time) {
	index = -1
	for i := range owner.health().Alerts {
		if at := r.dueAt(q, owner, &owner.health().Alerts[i]); !at.IsZero() && (index < 0 || at.Before(first)) {
			index = i
			first = at
		}
	}
	return index, first
}

// reindex updates the queues and the counters for a job whose record may have changed.
func (r *repeater) reindex(j *job) {
	if len(j.health().Alerts) == 0 && !j.health().ownsAlerts {
		return
	}
	if !j.forgotten {
		r.deleteAlerts(j, func(a model.OpenAlert) bool { return r.obsolete(j, &a) })
	}
	j.editHealth().ownsAlerts = len(j.health().Alerts) > 0 && !j.forgotten
	r.owners.set(j, j.health().ownsAlerts)
	for _, q := range r.queues {
		i, at := r.firstDue(q, j)
		q.update(j, i >= 0, at)
	}
	count := len(r.undeliveredOf(j))
	r.undelivered += count - j.health().undeliveredAlerts
	j.editHealth().undeliveredAlerts = count
	r.withUndelivered.set(j, count > 0)
}

// obsolete reports whether an open alert is no longer needed. An alert about a job's health is kept until a job.healthy
// event ends it.
func (r *repeater) obsolete(owner *job, a *model.OpenAlert) bool {
	kind := a.Event.Kind
	switch {
	case kind.IsRejection():
		return !slices.Contains(r.listeners.byEvent[kind], owner)
	case kind.Lasts():
		return false
	}
	return !r.alertStillApplies(owner, a) || !slices.ContainsFunc(a.Deliveries, func(d model.Delivery) bool { return d.Failures > 0 })
}

func (q *repeatQueue) update(owner *job, isDue bool, at time.Time) {
	h := q.handles[owner]
	switch {
	case isDue && h == nil:
		h = &handle[*job]{item: owner}
		q.handles[owner] = h
		fallthrough
	case isDue:
		q.due.put(h, rank{at: roundUpToMillis(at).UnixMilli(), tieBreak: int64(owner.Digest >> 1)})
	case h != nil:
		h.remove()
		delete(q.handles, owner)
	}
}

// undeliveredOf lists the owner's alerts that a listener has failed to deliver, and will get again.
func (r *repeater) undeliveredOf(owner *job) (list []model.UndeliveredAlert) {
	for i := range owner.health().Alerts {
		a := &owner.health().Alerts[i]
		for _, q := range r.queues {
			delivery := a.DeliveryBy(q.listener.Key)
			if delivery.Failures == 0 {
				continue
			}
			at := r.dueAt(q, owner, a)
			if at.IsZero() {
				continue
			}
			undelivered := model.UndeliveredAlert{Listener: q.listener.Key, Event: a.Event, Error: delivery.Error}
			if !q.listener.Paused {
				undelivered.RetryAt = cursor.Later(at, q.backoffEnd())
			}
			list = append(list, undelivered)
		}
	}
	return list
}

// listUndelivered returns at most limit undelivered alerts, ordered by the key of their owner.
func (r *repeater) listUndelivered(limit int) (list []model.UndeliveredAlert) {
	for _, owner := range r.withUndelivered.page("", limit) {
		list = append(list, r.undeliveredOf(owner)...)
	}
	return list[:min(len(list), limit)]
}
