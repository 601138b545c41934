package why

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxRecords bounds the records that are read for one question.
const maxRecords = 2000

// explainFromHistory explains a record in the range. The result has no Cause if there is none.
func (e *explainer) explainFromHistory(ctx context.Context) (client.Why, error) {
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Trigger: e.trigger, From: e.from, Until: e.until, Limit: maxRecords})
	records = slices.DeleteFunc(records, func(r model.Run) bool { return e.firstTimeInRange(&r).IsZero() })
	if err != nil || len(records) == 0 {
		return client.Why{}, err
	}
	// Of several records, explain the earliest one that did not succeed.
	first := slices.MinFunc(records, func(a, b model.Run) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), e.firstTimeInRange(&a).Compare(e.firstTimeInRange(&b)), cmp.Compare(b.ID, a.ID))
	})
	if t := e.waitingTrigger(); t != nil && first.CountsAsSuccess() {
		return e.explainWaiting(t, t.Next), nil
	}
	at := e.firstTimeInRange(&first)
	why, err := e.explainRecord(ctx, &first, at)
	if i := slices.IndexFunc(records, func(r model.Run) bool { return r.ScheduledAt.Equal(at) && repeats(&r, &first) }); i >= 0 {
		why.Summary += fmt.Sprintf(" A %s of that time has the status %s (run %s).", repeatKind(&records[i]), records[i].Status, records[i].ID)
	}
	if e.until.Sub(e.from) > time.Minute && len(records) > 1 {
		why.Summary += countByStatus(records)
	}
	return why, err
}

// waitingTrigger returns a trigger that is due in the range and has not started, or nil.
func (e *explainer) waitingTrigger() *model.TriggerView {
	for i := range e.job.Triggers {
		if t := &e.job.Triggers[i]; t.WillRun() && t.Next.Before(e.until) && !t.Next.Before(e.from) && t.Next.Before(e.scheduler.Now) {
			return t
		}
	}
	return nil
}

// countByStatus summarizes all the records in the range, because the explanation covers only one.
func countByStatus(records []model.Run) string {
	counts := map[model.Status]int{}
	for i := range records {
		counts[records[i].Status]++
	}
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[status], " ", status))
	}
	return fmt.Sprintf(" That range has %d records: %s.", len(records), strings.Join(parts, ", "))
}

// rank orders records by how likely a user is to ask about them. The most likely has rank 0.
func rank(r *model.Run) int {
	switch {
	case repeatKind(r) != "":
		return 2
	case r.CountsAsSuccess():
		return 1
	}
	return 0
}

// IsBackfill reports whether a backfill made the record.
func IsBackfill(r *model.Run) bool { return r.Detail != nil && r.Detail.Backfill }

// repeatKind returns "rerun" or "backfill" for a run that was requested for a past time, and otherwise "".
func repeatKind(r *model.Run) string {
	switch {
	case r.Rerun() != nil:
		return "rerun"
	case IsBackfill(r):
		return "backfill"
	}
	return ""
}

// repeats reports whether r is a rerun or a backfill of an earlier record for the same scheduled time.
func repeats(r, earlier *model.Run) bool {
	if repeatKind(earlier) != "" || repeatKind(r) == "" || r.Partition != earlier.Partition {
		return false
	}
	return r.RerunOf() == 0 || r.Rerun().Original == earlier.ID || r.ScheduledBy() != 0 && r.ScheduledBy() == earlier.TriggerID
}

// firstTimeInRange returns the record's first scheduled time in the range. It returns
// zero if the record covers several times, and the range falls between two of them.
func (e *explainer) firstTimeInRange(r *model.Run) time.Time {
	if !r.ScheduledAt.Before(e.from) {
		return r.ScheduledAt
	}
	i := slices.IndexFunc(e.job.Triggers, func(t model.TriggerView) bool { return t.HasSchedule && t.ID == r.TriggerID })
	switch {
	case i >= 0 && len(e.job.Triggers[i].Times) > 0 && !e.job.Triggers[i].Times[0].After(r.LastAt):
		return e.job.Triggers[i].Times[0]
	case r.LastAt.Before(e.until):
		return r.LastAt
	case i < 0 || r.LastAt.Before(e.job.Triggers[i].RestartedAt):
		return e.from // The trigger's schedule at that time is no longer known.
	}
	return time.Time{}
}

// explainRecord explains one of the scheduled times that a record covers.
func (e *explainer) explainRecord(ctx context.Context, r *model.Run, at time.Time) (why client.Why, err error) {
	if r.Partition != e.partition && e.partition == "" {
		return e.explainInPartition(ctx, r, at)
	}
	when := e.format(at)
	run := "run " + r.ID.String()
	if IsBackfill(r) {
		run = "backfill " + run
	}
	if id := r.RerunOf(); id != 0 {
		run += ", a rerun of " + id.String()
	}
	if e.job.HealthOf(r.Trigger) != nil {
		run += fmt.Sprintf(", trigger %q", r.Trigger)
	}
	switch r.Status {
	case model.Succeeded:
		why = e.answer(client.CauseRan, at, "ran for %s%s, and succeeded in %s (%s)", when, e.describeLateness(r), formatDuration(r.FinishedAt.Sub(r.StartedAt)), run)
	case model.Failed:
		why = e.answer(client.CauseFailed, at, "ran for %s%s, and failed%s: %s (%s)", when, e.describeLateness(r), attemptText(r), failureText(r), run)
	case model.Interrupted:
		why = e.answer(client.CauseInterrupted, at, "started for %s, and was interrupted: %s (%s)", when, failureText(r), run)
	case model.Cancelled:
		why = e.answer(client.CauseCancelled, at, "had its run for %s cancelled: %s (%s)", when, reasonText(r.Reason), run)
	case model.Running:
		why = e.answer(client.CauseRunning, at, "started for %s%s, and has been running for %s (%s)", when, e.describeLateness(r), formatDuration(e.scheduler.Now.Sub(r.StartedAt)), run)
		if e.Down {
			why = e.answer(client.CauseDown, at, "started for %s, and has no outcome yet: %s (%s)", when, downText, run)
		}
	case model.Retrying:
		why = e.answer(client.CauseRetrying, at, "ran for %s without success, and will retry at %s: %s (%s)", when, e.format(r.DueAt), failureText(r), run)
	case model.Queued:
		why = e.explainQueued(at, r.DueAt)
		if r.Reason == event.ReasonVetoed {
			why = e.answer(client.CauseVetoed, at, "has had a file waiting since %s, and will ask its veto listeners again at %s: %s (%s)", when, e.format(r.DueAt), failureText(r), run)
		}
	case model.Missed, model.Skipped:
		if r.Reason == event.ReasonNothingToDo {
			why = e.answer(client.CauseNothingToDo, at, "ran for %s%s, and had nothing to do (%s)", when, e.describeLateness(r), run)
		} else {
			why, err = e.explainNotRun(ctx, r, at)
		}
	}
	why.Run = new(convert.Run(r))
	return why, err
}

// explainNotRun is for a scheduled time that was missed or skipped.
func (e *explainer) explainNotRun(ctx context.Context, r *model.Run, at time.Time) (client.Why, error) {
	cause := reasonText(r.Reason)
	if r.Error != "" {
		cause += " (" + firstLine(r.Error) + ")"
	}
	if r.Reason == event.ReasonOverlap {
		running, err := e.runningAt(ctx, at)
		if err != nil {
			return client.Why{}, err
		}
		if running != nil {
			cause += fmt.Sprintf(" (run %s, started at %s)", running.ID, e.format(running.StartedAt))
		}
	}
	if r.Count > 1 {
		cause += fmt.Sprintf("; it %s %d times in a row, from %s to %s", r.Status, r.Count, e.format(r.ScheduledAt), e.format(r.LastAt))
	}
	return e.answer(client.Cause(r.Reason), at, "%s its run at %s because %s", r.Status, e.format(at), cause), nil
}

// runningAt returns a run for an earlier scheduled time that was in progress at some point between at and the end of the range, or nil.
func (e *explainer) runningAt(ctx context.Context, at time.Time) (*model.Run, error) {
	const maxSearched = 20
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Started: true, Until: at, Since: at, Limit: maxSearched})
	if i := slices.IndexFunc(records, func(r model.Run) bool { return !r.StartedAt.After(at) || r.StartedAt.Before(e.until) }); i >= 0 {
		return &records[i], err
	}
	return nil, err
}

func (e *explainer) describeLateness(r *model.Run) string {
	late := r.StartedAt.Sub(r.ScheduledAt)
	switch {
	case late < time.Second || repeatKind(r) != "":
		return ""
	case e.addedAfterItsTime(r):
		return fmt.Sprintf(", %s late because its trigger was added after that time", formatDuration(late))
	case r.ScheduledAt.Before(e.scheduler.StartedAt) && !r.StartedAt.Before(e.scheduler.StartedAt):
		return fmt.Sprintf(", %s late because the scheduler was down until %s", formatDuration(late), e.format(e.scheduler.StartedAt))
	}
	return fmt.Sprintf(", %s late", formatDuration(late))
}

func (e *explainer) addedAfterItsTime(r *model.Run) bool {
	return slices.ContainsFunc(e.job.Triggers, func(t model.TriggerView) bool {
		return t.Added != nil && t.ID == r.TriggerID && t.LoadedAt.After(r.ScheduledAt)
	})
}

func attemptText(r *model.Run) string {
	if r.Attempt > 1 {
		return fmt.Sprintf(" on attempt %d", r.Attempt)
	}
	return ""
}

func failureText(r *model.Run) string { return cmp.Or(firstLine(r.Error), reasonText(r.Reason)) }

// reasonText describes a reason in the same words as the log.
func reasonText(reason event.Reason) string {
	_, text, _ := strings.Cut((&event.Event{Kind: event.RunCancelled, Reason: reason}).Summary(), ": ")
	return text
}
