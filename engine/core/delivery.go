package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// maxListenerAlerts limits a listener's own open alerts. The oldest is dropped first.
	maxListenerAlerts = 20
	// maxDeliveryErrorBytes limits Delivery.Error. The listener's run has the whole error.
	maxDeliveryErrorBytes = 256
)

// recordDelivery notes whether a listener's run, which has ended, delivered its alert.
func (l *listeners) recordDelivery(r *run) {
	listener, e := r.job, r.detail.Event
	switch status := r.record.Status; {
	case e == nil || status == model.Cancelled:
	case r.record.CountsAsSuccess():
		listener.editExtra().FailedDeliveries = model.FailedDeliveries{}
		l.saveJob(listener)
		l.markDelivered(listener, e)
	case e.Kind.IsAlert():
		// Failures in quick succession count once, so that a short fault during many alerts causes no long delay.
		failed := &listener.editExtra().FailedDeliveries
		if failed.Count == 0 || l.Now.Sub(failed.LastAt) >= resendDelay(failed.Count) {
			failed.Count++
		}
		failed.LastAt = l.Now
		l.saveJob(listener)
		l.markUndelivered(listener, e, cmp.Or(r.record.Error, string(status)))
	}
}

// ownerOf returns the job or listener in whose record an alert is stored, or nil if that job no longer exists.
func (l *listeners) ownerOf(e *event.Event, listener *job) *job {
	if e.HealthKey == "" {
		return listener
	}
	return l.jobs.byKey[l.jobs.currentKey(e.Job)]
}

func (l *listeners) markDelivered(listener *job, e *event.Event) {
	owner := l.ownerOf(e, listener)
	if owner == nil {
		return
	}
	i := owner.indexOfAlert(e)
	if i < 0 || owner.health().Alerts[i].DeliveryBy(listener.Key).Failures == 0 {
		return
	}
	alert := owner.health().Alerts[i]
	alert.SetDelivery(model.Delivery{Listener: listener.Key, At: l.Now})
	l.putAlert(owner, alert)
}

// markUndelivered notes that a listener has not delivered an event. It does nothing if the event is not an alert, or
// if a later event has made it obsolete.
func (l *listeners) markUndelivered(listener *job, e *event.Event, cause string) {
	owner := l.ownerOf(e, listener)
	if owner == nil || !e.Kind.IsAlert() {
		return
	}
	unhealthyAgain := func(a model.OpenAlert) bool { return a.Event.Kind.Lasts() && a.Event.HealthKey == e.HealthKey }
	var alert model.OpenAlert
	switch i := owner.indexOfAlert(e); {
	case i >= 0:
		alert = owner.health().Alerts[i]
	case e.Kind.Lasts():
		return // Its cause has ended.
	case e.Kind == event.JobHealthy && (e.HealthKey == "" || slices.ContainsFunc(owner.health().Alerts, unhealthyAgain)):
		return
	}
	if !e.Kind.Lasts() {
		alert.Event = compactEvent(e)
		alert.Trigger = e.Trigger
	}
	alert.SetDelivery(model.Delivery{
		Listener: listener.Key, At: l.Now, Failures: alert.DeliveryBy(listener.Key).Failures + 1,
		Error: event.KeepStart(cause, maxDeliveryErrorBytes),
	})
	l.putAlert(owner, alert)
	l.limitAlerts(listener)
}

// limitAlerts keeps a listener's own alerts within maxListenerAlerts. It drops a rejection only if it has no other alert.
func (l *listeners) limitAlerts(listener *job) {
	if len(listener.health().Alerts) > maxListenerAlerts {
		oldest := max(slices.IndexFunc(listener.health().Alerts, func(a model.OpenAlert) bool { return !a.Event.Kind.Lasts() }), 0)
		listener.editHealth().Alerts = slices.Delete(slices.Clone(listener.health().Alerts), oldest, oldest+1)
	}
}

// trackRejection opens or closes the listeners' alerts about a node's config or plugins, for an event from that node.
func (l *listeners) trackRejection(e *event.Event) {
	switch {
	case e.Node == "": // An older release sent the event, and will not report the end of the rejection.
	case e.Kind.IsRejection():
		e.Since = e.Time
		for _, listener := range l.byEvent[e.Kind] {
			l.putAlert(listener, model.OpenAlert{Event: compactEvent(e)})
			l.limitAlerts(listener)
		}
	case e.Kind == event.RejectionEnded || e.Kind == event.PluginLoaded:
		l.closeRejections(func(rejection *event.Event) bool { return rejection.Node == e.Node && rejection.Plugin == e.Plugin })
	case e.Kind == event.NodeStarted:
		l.closeRejections(func(rejection *event.Event) bool { return rejection.Node == e.Node })
	}
}

// closeRejectionsOfDeadNodes closes the alerts about the config and the plugins of nodes that are not members.
func (l *listeners) closeRejectionsOfDeadNodes(members []model.Member) {
	l.closeRejections(func(rejection *event.Event) bool {
		return !slices.ContainsFunc(members, func(m model.Member) bool { return m.Node == rejection.Node })
	})
}

func (l *listeners) closeRejections(ended func(*event.Event) bool) {
	for _, listener := range slices.Concat(l.byEvent[event.ConfigRejected], l.byEvent[event.PluginRejected]) {
		l.deleteAlerts(listener, func(a model.OpenAlert) bool { return a.Event.Kind.IsRejection() && ended(a.Event) })
	}
}
