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
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// recordsRead bounds the records that are weighed for one stretch.
const recordsRead = 2000

// onRecord answers from history, if that has a time in the stretch.
func (in *inquiry) onRecord(ctx context.Context) (client.Why, error) {
	records, err := in.History.Runs(ctx, store.RunFilter{Job: in.job.Key, Trigger: in.trigger, From: in.from, Until: in.until, Limit: recordsRead})
	records = slices.DeleteFunc(records, func(r model.Run) bool { return in.timeOf(&r).IsZero() })
	if err != nil || len(records) == 0 {
		return client.Why{}, err
	}
	// Whoever asks about a stretch wants to hear of its trouble.
	first := slices.MinFunc(records, func(a, b model.Run) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), in.timeOf(&a).Compare(in.timeOf(&b)), cmp.Compare(b.ID, a.ID))
	})
	if t := in.heldUp(); t != nil && first.Status == model.Succeeded {
		return in.owed(t, t.Next), nil
	}
	at := in.timeOf(&first)
	why, err := in.tell(ctx, &first, at)
	if i := slices.IndexFunc(records, func(r model.Run) bool { return isBackfill(&r) && r.ScheduledAt.Equal(at) }); i >= 0 && !isBackfill(&first) {
		why.Summary += fmt.Sprintf(" Its backfill, run %s, has the status %s.", records[i].ID, records[i].Status)
	}
	if in.until.Sub(in.from) > time.Minute && len(records) > 1 {
		why.Summary += tally(records)
	}
	return why, err
}

// heldUp returns a trigger that has a time in the stretch which has come, and is not on record.
func (in *inquiry) heldUp() *model.TriggerView {
	for i := range in.job.Triggers {
		if t := &in.job.Triggers[i]; t.WillRun() && t.Next.Before(in.until) && !t.Next.Before(in.from) && t.Next.Before(in.Now) {
			return t
		}
	}
	return nil
}

// tally counts a stretch's records by status, since the sentence tells of only one.
func tally(records []model.Run) string {
	counts := map[model.Status]int{}
	for i := range records {
		counts[records[i].Status]++
	}
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[status], " ", status))
	}
	return fmt.Sprintf(" Of %d records from that stretch: %s.", len(records), strings.Join(parts, ", "))
}

func rank(r *model.Run) int {
	switch {
	case isBackfill(r):
		return 2
	case r.Status == model.Succeeded:
		return 1
	}
	return 0
}

func isBackfill(r *model.Run) bool { return r.Detail != nil && r.Detail.Backfill }

// timeOf returns the record's first time in the stretch. That is zero for a
// record of many times, if the stretch falls between two of them.
func (in *inquiry) timeOf(r *model.Run) time.Time {
	if !r.ScheduledAt.Before(in.from) {
		return r.ScheduledAt
	}
	i := slices.IndexFunc(in.job.Triggers, func(t model.TriggerView) bool { return t.HasSchedule && t.ID == r.TriggerID })
	switch {
	case i >= 0 && len(in.job.Triggers[i].Times) > 0 && !in.job.Triggers[i].Times[0].After(r.LastAt):
		return in.job.Triggers[i].Times[0]
	case r.LastAt.Before(in.until):
		return r.LastAt
	case i < 0 || r.LastAt.Before(in.job.Triggers[i].RestartedAt):
		return in.from // The schedule that it had is no longer known.
	}
	return time.Time{}
}

// tell says what a record says of one of its times.
func (in *inquiry) tell(ctx context.Context, r *model.Run, at time.Time) (why client.Why, err error) {
	when, run := in.clock(at), "run "+r.ID.String()
	if isBackfill(r) {
		run = "backfill " + run
	}
	if in.job.HealthOf(r.Trigger) != nil {
		run += fmt.Sprintf(", trigger %q", r.Trigger)
	}
	switch r.Status {
	case model.Succeeded:
		why = in.say(client.CauseRan, at, "ran for %s%s, and succeeded in %s (%s)", when, in.lateness(r), span(r.FinishedAt.Sub(r.StartedAt)), run)
	case model.Failed:
		why = in.say(client.CauseFailed, at, "ran for %s%s, and failed%s: %s (%s)", when, in.lateness(r), attempt(r), trouble(r), run)
	case model.Interrupted:
		why = in.say(client.CauseInterrupted, at, "started for %s, and was interrupted: %s (%s)", when, trouble(r), run)
	case model.Cancelled:
		why = in.say(client.CauseCancelled, at, "had its run for %s cancelled: %s (%s)", when, words(r.Reason), run)
	case model.Running:
		why = in.say(client.CauseRunning, at, "started for %s%s, and has been running for %s (%s)", when, in.lateness(r), span(in.Now.Sub(r.StartedAt)), run)
	case model.Retrying:
		why = in.say(client.CauseRetrying, at, "ran for %s without success, and is to try again at %s: %s (%s)", when, in.clock(r.DueAt), trouble(r), run)
	case model.Queued:
		why = in.queued(at, r.DueAt)
		if r.Reason == event.ReasonVetoed {
			why = in.say(client.CauseVetoed, at, "has a file waiting since %s, and will ask again at %s: %s (%s)", when, in.clock(r.DueAt), trouble(r), run)
		}
	case model.Missed, model.Skipped:
		why, err = in.lost(ctx, r, at)
	}
	why.Run = new(convert.Run(r))
	return why, err
}

// lost is for a time that did not run.
func (in *inquiry) lost(ctx context.Context, r *model.Run, at time.Time) (client.Why, error) {
	cause := words(r.Reason)
	if r.Error != "" {
		cause += " (" + firstLine(r.Error) + ")"
	}
	if r.Reason == event.ReasonOverlap {
		going, err := in.goingAt(ctx, at)
		if err != nil {
			return client.Why{}, err
		}
		if going != nil {
			cause += fmt.Sprintf(" (run %s, started at %s)", going.ID, in.clock(going.StartedAt))
		}
	}
	if r.Count > 1 {
		cause += fmt.Sprintf("; it %s %d times in a row, from %s to %s", r.Status, r.Count, in.clock(r.ScheduledAt), in.clock(r.LastAt))
	}
	return in.say(client.Cause(r.Reason), at, "%s its time at %s because %s", r.Status, in.clock(at), cause), nil
}

// goingAt returns a run for an earlier time that was in progress from at to the end of the stretch, or some of that.
func (in *inquiry) goingAt(ctx context.Context, at time.Time) (*model.Run, error) {
	const candidates = 20
	records, err := in.History.Runs(ctx, store.RunFilter{Job: in.job.Key, Started: true, Until: at, Since: at, Limit: candidates})
	if i := slices.IndexFunc(records, func(r model.Run) bool { return !r.StartedAt.After(at) || r.StartedAt.Before(in.until) }); i >= 0 {
		return &records[i], err
	}
	return nil, err
}

func (in *inquiry) lateness(r *model.Run) string {
	late := r.StartedAt.Sub(r.ScheduledAt)
	switch {
	case late < time.Second || isBackfill(r):
		return ""
	case in.addedAfterItsTime(r):
		return fmt.Sprintf(", %s late because its trigger was added after that time", span(late))
	case r.ScheduledAt.Before(in.StartedAt) && !r.StartedAt.Before(in.StartedAt):
		return fmt.Sprintf(", %s late since the engine was down until %s", span(late), in.clock(in.StartedAt))
	}
	return fmt.Sprintf(", %s late", span(late))
}

func (in *inquiry) addedAfterItsTime(r *model.Run) bool {
	return slices.ContainsFunc(in.job.Triggers, func(t model.TriggerView) bool {
		return t.Added != nil && t.ID == r.TriggerID && t.LoadedAt.After(r.ScheduledAt)
	})
}

func attempt(r *model.Run) string {
	if r.Attempt > 1 {
		return fmt.Sprintf(" on attempt %d", r.Attempt)
	}
	return ""
}

func trouble(r *model.Run) string { return cmp.Or(firstLine(r.Error), words(r.Reason)) }

// words puts a reason as the log does.
func words(reason event.Reason) string {
	_, text, _ := strings.Cut((&event.Event{Kind: event.RunCancelled, Reason: reason}).Summary(), ": ")
	return text
}

func span(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		return schedule.FormatDuration(d.Round(time.Second))
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return max(d.Round(time.Millisecond), time.Millisecond).String()
}
