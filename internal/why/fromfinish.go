package why

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// explainUnknownTime is for a range that is later than the known scheduled times of a trigger with `from: finish`. The
// result has no Cause for any other range.
func (e *explainer) explainUnknownTime() client.Why {
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		switch {
		case !t.FromFinish || !t.RemovedAt.IsZero() || t.Stopped:
		case t.AwaitedRun != 0 && e.until.After(e.scheduler.Now.Add(time.Millisecond)):
			return e.answer(client.CauseNotDue, e.from, "has no scheduled time for %s yet: it runs %s, and run %s has not ended", e.format(e.from), t.Description, t.AwaitedRun)
		case t.Next.IsZero() || !t.Next.Before(e.from):
		case !e.from.After(e.scheduler.Now):
			return e.explainWaiting(t, t.Next)
		default:
			return e.answer(client.CauseNotDue, e.from, "has no scheduled time for %s yet: it runs %s, and only its next time is known, %s", e.format(e.from), t.Description, e.format(t.Next))
		}
	}
	return client.Why{}
}
