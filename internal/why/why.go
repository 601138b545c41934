// Package why says in a sentence what became of a job's time, why nothing was
// due, or what the job waits for now.
package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Sources are what an answer is drawn from.
type Sources struct {
	Scheduler engine.Scheduler
	History   store.History
	// Rejected is nil while the file on disk is the one in force.
	Rejected *Edit
}

// Edit is a file that was rejected.
type Edit struct {
	Since    time.Time
	Problems config.Problems
	// Config is as much of it as could be read, or nil.
	Config *config.Config
}

// inquiry is one question about one job.
type inquiry struct {
	Sources
	model.Answer
	job *model.JobView
	// trigger is the label of the one trigger that is asked about, or empty.
	trigger string
	zone    *time.Location
	// from and until are the stretch that is asked about.
	from, until time.Time
}

// Explain answers a query. A job that it does not know gives a *core.Refusal.
func Explain(ctx context.Context, from Sources, q client.WhyQuery) (client.Why, error) {
	switch {
	case q.At.IsZero() && !q.Until.IsZero(), !q.Until.IsZero() && !q.Until.After(q.At):
		return client.Why{}, &model.Refusal{Kind: model.Invalid, Message: "until needs an at that comes before it"}
	case q.At.Year() > 9998 || q.Until.Year() > 9998:
		return client.Why{}, &model.Refusal{Kind: model.Invalid, Message: "the year must be before 9999"}
	}
	in := &inquiry{Sources: from, trigger: q.Trigger}
	for _, stretch := range stretches(q) {
		in.from, in.until = stretch[0], stretch[1]
		if err := in.ask(ctx, q.Job); err != nil {
			return in.unknown(q.Job, err)
		}
		if q.Trigger != "" {
			if err := in.narrow(); err != nil {
				return client.Why{}, err
			}
		}
		in.chooseZone()
		answer := in.due
		if q.At.IsZero() {
			answer = in.present
		}
		why, err := answer(ctx)
		if err != nil {
			return why, err
		}
		if why.Cause != "" {
			return in.addUnkillable(ctx, why)
		}
	}
	return in.nothingDue(ctx)
}

// stretches lists what a query may mean, the most exact first.
func stretches(q client.WhyQuery) [][2]time.Time {
	if q.At.IsZero() || !q.Until.IsZero() {
		return [][2]time.Time{{q.At, q.Until}}
	}
	at := q.At.Truncate(time.Millisecond)
	list := [][2]time.Time{{at, at.Add(time.Millisecond)}}
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		if at.Truncate(unit).Equal(at) {
			list = append(list, [2]time.Time{at, at.Add(unit)})
		}
	}
	return list
}

func (in *inquiry) ask(ctx context.Context, key string) (err error) {
	query := model.Query{Job: key}
	if !in.from.IsZero() {
		query.Times, query.From, query.Until = 1, in.from, in.until
	}
	in.Answer, err = AskJob(ctx, in.Scheduler, query)
	if err != nil {
		return err
	}
	in.job = &in.Jobs[0]
	return nil
}

// chooseZone takes that of the first trigger with a schedule, or else the scheduler's.
func (in *inquiry) chooseZone() {
	in.zone = zoneNamed(in.Zone)
	if i := slices.IndexFunc(in.job.Triggers, func(t model.TriggerView) bool { return t.HasSchedule && t.RemovedAt.IsZero() }); i >= 0 {
		in.zone = zoneNamed(in.job.Triggers[i].Zone)
	}
}

// AskJob asks about the one job whose key the query gives. Its error may be a *core.Refusal.
func AskJob(ctx context.Context, scheduler engine.Scheduler, q model.Query) (model.Answer, error) {
	q.Limit = 1
	answer, err := scheduler.Ask(ctx, q)
	switch {
	case err != nil:
		return answer, err
	case answer.Refusal != nil:
		return answer, answer.Refusal
	case len(answer.Jobs) == 0 || answer.Jobs[0].Key != q.Job:
		return answer, &model.Refusal{Kind: model.NotFound, Message: fmt.Sprintf("no job named %q; give one job's key, and not a glob", q.Job)}
	}
	return answer, nil
}

func zoneNamed(name string) *time.Location {
	zone, err := schedule.ZoneNamed(name)
	if err != nil {
		return time.UTC // Every time is shown with its zone.
	}
	return zone
}

// clock shows a time as people read it.
func (in *inquiry) clock(t time.Time) string {
	return t.In(in.zone).Format("2006-01-02 15:04:05.999 MST")
}

// say makes an answer. Its sentence begins with the job's key.
func (in *inquiry) say(cause client.Cause, at time.Time, format string, args ...any) client.Why {
	return client.Why{
		Job: in.job.Key, Trigger: in.trigger, At: client.Time{Time: at}, Cause: cause, NextAt: client.Time{Time: in.job.NextAt()},
		Summary: in.subject() + " " + fmt.Sprintf(format, args...) + ".",
	}
}

// firstLine fits an error into a sentence.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimRight(line, ". \r")
}
