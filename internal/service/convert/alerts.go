package convert

import (
	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Outage converts an outage, which may be nil.
func Outage(o *model.Outage) *client.Outage {
	if o == nil {
		return nil
	}
	outage := &client.Outage{Since: Time(o.Since), Until: Time(o.Until), Missed: o.Missed, JobCount: o.JobCount, Incomplete: o.Incomplete}
	outage.Jobs = make([]client.OutageJob, len(o.Jobs))
	for i, job := range o.Jobs {
		outage.Jobs[i] = client.OutageJob(job)
	}
	return outage
}

// UndeliveredAlerts converts a list of undelivered alerts.
func UndeliveredAlerts(alerts []model.UndeliveredAlert) []client.UndeliveredAlert {
	list := make([]client.UndeliveredAlert, len(alerts))
	for i, a := range alerts {
		raisedAt := a.Event.Time
		if a.Event.Kind.Lasts() {
			raisedAt = a.Event.Since
		}
		list[i] = client.UndeliveredAlert{
			Listener: a.Listener, Event: a.Event.Kind, Job: a.Event.Job, Summary: a.Event.Summary(),
			Since: Time(raisedAt), Error: a.Error, RetryAt: Time(a.RetryAt),
		}
	}
	return list
}
