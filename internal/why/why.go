// Package why explains in English what happened to a job at a given time, or what
// the job is waiting for now.
//
// For a time, it looks first for a record in history (record.go). If there is none,
// the triggers' schedules say whether the time is still to come, was excluded, was
// pruned, or was never due (schedule.go). Without a time, it uses the job's current
// state (now.go). A rejected edit of the config can also be the cause (rejected.go).
// So can a job that this job runs after (upstream.go), or a join that is open (join.go).
// The answer about a job that has partitions summarizes them (partitions.go).
package why

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Sources provide the facts for an explanation.
type Sources struct {
	// AskJob queries the scheduler about one job. It returns a refusal as an error.
	AskJob  func(context.Context, model.Query) (model.Answer, error)
	History store.History
	// UnhealthyPartitions returns a job's first partitions that are failing, overdue or stuck. FanOutPartitions returns
	// the names of those that run at each scheduled time. Both are called only for a job that has partitions.
	UnhealthyPartitions func(context.Context, *model.JobView) ([]client.Partition, error)
	FanOutPartitions    func(context.Context, *model.JobView) ([]string, error)
	// Rejected is nil unless the config on disk is rejected.
	Rejected *RejectedConfig
	// Down means that no scheduler answers, and that AskJob gives the stored state.
	Down bool
	// followed are the jobs that have been visited through after triggers.
	followed map[string]bool
}

// explainer holds the facts for one question about one job.
type explainer struct {
	Sources
	// scheduler is the scheduler's answer, and job is the one job in it.
	scheduler model.Answer
	job       *model.JobView
	// trigger is the label of the trigger in question, or "" for the whole job.
	trigger string
	// partition is the partition in question, or "" for the whole job.
	partition string
	// from and until are the time range in question. They are zero for a question about now.
	from, until time.Time
	// zone is the time zone of the explanation.
	zone *time.Location
}

// Explain answers a query. It returns a *model.Refusal for an invalid query or an unknown job.
func Explain(ctx context.Context, sources Sources, q client.WhyQuery) (client.Why, error) {
	if !q.Until.IsZero() && (q.At.IsZero() || !q.Until.After(q.At)) {
		return client.Why{}, model.Refuse(model.Invalid, "until requires an earlier at")
	}
	if q.At.Year() > 9998 || q.Until.Year() > 9998 {
		return client.Why{}, model.Refuse(model.Invalid, "the year must be before 9999")
	}
	e := &explainer{Sources: sources, trigger: q.Trigger}
	e.selectPartition(q.Job, q.Partition)
	if q.Run != "" {
		return e.explainRun(ctx, q)
	}
	explain := e.explainRange
	if q.At.IsZero() {
		explain = e.explainNow
	}
	for _, period := range possibleRanges(q) {
		e.from, e.until = period.From, period.Until
		if err := e.loadJob(ctx, q.Job); err != nil {
			if why, found := e.explainNewPartition(ctx, q.Job); found {
				return why, nil
			}
			return e.explainUnknownJob(q.Job, err)
		}
		if err := e.selectTrigger(); err != nil {
			return client.Why{}, err
		}
		e.chooseZone()
		why, err := explain(ctx)
		if err != nil {
			return why, err
		}
		if why.Cause != "" {
			return e.complete(ctx, q, why)
		}
	}
	why, err := e.explainEmptyRange(ctx)
	if err != nil {
		return why, err
	}
	return e.complete(ctx, q, why)
}

// complete adds the causes that lie outside the job's own records and schedule.
func (e *explainer) complete(ctx context.Context, q client.WhyQuery, why client.Why) (client.Why, error) {
	why, err := e.followAfter(ctx, q, why)
	if err == nil {
		why, err = e.addUnkillable(ctx, why)
	}
	if err != nil || !e.job.HasPartitions() {
		return why, err
	}
	return e.summarizePartitions(ctx, q, why)
}

// possibleRanges lists the ranges that a query may mean, narrowest first.
// For example, 03:00 may mean that instant, that second or that minute.
func possibleRanges(q client.WhyQuery) []schedule.Period {
	if q.At.IsZero() || !q.Until.IsZero() {
		return []schedule.Period{{From: q.At, Until: q.Until}}
	}
	at := q.At.Truncate(time.Millisecond)
	var ranges []schedule.Period
	for _, unit := range []time.Duration{time.Millisecond, time.Second, time.Minute} {
		if at.Truncate(unit).Equal(at) {
			ranges = append(ranges, schedule.Period{From: at, Until: at.Add(unit)})
		}
	}
	return ranges
}

// loadJob gets the job's state, with each trigger's first scheduled time in the range.
func (e *explainer) loadJob(ctx context.Context, key string) (err error) {
	query := model.Query{Job: key, Partition: e.partition, Trigger: e.trigger}
	if !e.from.IsZero() {
		query.Times = 1
		query.From, query.Until = e.from, e.until
	}
	e.scheduler, err = e.AskJob(ctx, query)
	if err != nil {
		return err
	}
	e.job = &e.scheduler.Jobs[0]
	return e.selectTriggerPartition(ctx, key)
}

// chooseZone uses the zone of the first trigger that has a schedule, or else the scheduler's.
func (e *explainer) chooseZone() {
	zone, err := schedule.ZoneNamed(e.job.Zone(e.scheduler.Zone))
	if err != nil {
		zone = time.UTC // This cannot mislead, because each time is shown with its zone.
	}
	e.zone = zone
}

// addUnkillable adds a sentence if a run in progress is waiting for processes that cannot be killed.
func (e *explainer) addUnkillable(ctx context.Context, why client.Why) (client.Why, error) {
	if why.Cause != client.CauseRunning && why.Cause != client.CauseOverlap {
		return why, nil
	}
	const maxChecked = 10
	for i := range min(len(e.job.Runs), maxChecked) {
		id := e.job.Runs[i].ID
		stored, err := e.History.Output(ctx, id)
		if err != nil {
			return why, err
		}
		if processes := output.Unkillable(stored); processes != "" {
			why.Summary += fmt.Sprintf(" Run %s has processes that cannot be killed: %s. It counts as running until they end, or until you kill them as root.", id, processes)
			break
		}
	}
	return why, nil
}

// answer builds an explanation. The format is the rest of a sentence whose subject is the job.
func (e *explainer) answer(cause client.Cause, at time.Time, format string, args ...any) client.Why {
	return client.Why{
		Job: e.job.Key, Partition: e.partition, Trigger: e.trigger, At: client.Time{Time: at}, Cause: cause, NextAt: client.Time{Time: e.job.NextAt()},
		Summary: Subject(event.Subject(e.job.Key, e.partition), e.trigger) + " " + fmt.Sprintf(format, args...) + ".",
	}
}

// withoutSubject returns an explanation's summary without the job's name, so that it can follow "It".
func withoutSubject(why client.Why) string {
	return strings.TrimPrefix(why.Summary, Subject(event.Subject(why.Job, why.Partition), why.Trigger))
}

func (e *explainer) format(t time.Time) string {
	return t.In(e.zone).Format("2006-01-02 15:04:05.999 MST")
}

func formatDuration(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		return schedule.FormatDuration(d.Round(time.Second))
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return max(d.Round(time.Millisecond), time.Millisecond).String()
}

// firstLine shortens an error so that it fits inside a sentence.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimRight(line, ". \r")
}
