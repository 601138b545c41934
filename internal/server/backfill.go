package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// mostTimes bounds a backfill, which is one commit.
const mostTimes = 10_000

// pastTime is a time that a backfill may run, with what history says of it.
type pastTime struct {
	trigger                         *model.TriggerView
	at                              time.Time
	recorded, succeeded, unfinished bool
	// hasOwnRecord is true if history has the record that the trigger made for this time, and not only a backfill's.
	hasOwnRecord bool
}

func (s *Server) backfill(ctx context.Context, in *body[client.BackfillRequest]) (client.Backfill, error) {
	r := &in.Body
	if err := checkStretch(r.From, r.Until); err != nil {
		return client.Backfill{}, err
	}
	s.backfilling.Lock()
	defer s.backfilling.Unlock()
	plan, err := s.planBackfill(ctx, r)
	if err != nil || r.DryRun || len(plan.Times) == 0 {
		return plan, err
	}
	commands := make([]model.Command, len(plan.Times))
	for i, t := range plan.Times {
		commands[i] = model.Command{Verb: model.DoBackfill, Job: r.Job, Trigger: t.Trigger, At: t.ScheduledAt.Time}
	}
	replies, err := s.commit(ctx, commands...)
	if err != nil {
		return plan, err
	}
	var refusal error
	for i, reply := range replies {
		if reply.Refusal != nil {
			refusal = reply.Refusal // Its trigger was edited just now.
			continue
		}
		plan.Last = reply.Runs[0].String()
		plan.Times[i].Run, plan.First = plan.Last, cmp.Or(plan.First, plan.Last)
	}
	plan.Times = slices.DeleteFunc(plan.Times, func(t client.BackfillTime) bool { return t.Run == "" })
	if len(plan.Times) == 0 {
		return plan, refusal
	}
	s.note(ctx, event.Event{Job: r.Job, Trigger: r.Trigger, Count: int64(len(plan.Times))},
		"backfill %s from %s until %s", r.Job, event.FormatTime(r.From), event.FormatTime(r.Until))
	return plan, nil
}

func (s *Server) planBackfill(ctx context.Context, r *client.BackfillRequest) (client.Backfill, error) {
	plan := client.Backfill{Job: r.Job, Times: []client.BackfillTime{}}
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: r.Job})
	if err != nil {
		return plan, err
	}
	if !r.From.Before(answer.Now) {
		return plan, invalid("%s is not in the past; a backfill runs past times", event.FormatTime(r.From))
	}
	query := model.Query{Job: r.Job, Times: mostTimes + 1, From: r.From, Until: slices.MinFunc([]time.Time{r.Until, answer.Now}, time.Time.Compare)}
	answer, err = why.AskJob(ctx, s.Scheduler, query)
	if err != nil {
		return plan, err
	}
	times, err := pastTimes(&answer.Jobs[0], r.Trigger)
	if err == nil {
		err = s.markRecorded(ctx, &answer.Jobs[0], times)
	}
	if err == nil && !r.Again {
		err = s.refusePruned(ctx, answer.Jobs[0].Key, times)
	}
	for _, t := range times {
		switch {
		case t.unfinished:
			plan.Unfinished++
		case t.succeeded && !r.Again:
			plan.Succeeded++
		default:
			plan.Times = append(plan.Times, client.BackfillTime{Trigger: t.trigger.Label, ScheduledAt: stamp(t.at)})
		}
	}
	return plan, err
}

// pastTimes lists the times of the job's triggers, or of the one with that label, oldest first.
func pastTimes(job *model.JobView, label string) (times []pastTime, err error) {
	found := false
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if !t.HasSchedule || !t.RemovedAt.IsZero() || label != "" && t.Label != label {
			continue
		}
		if t.TimesError != "" {
			return nil, invalid("%s", t.TimesError)
		}
		found = true
		for _, at := range t.Times {
			times = append(times, pastTime{trigger: t, at: at, unfinished: !t.Next.IsZero() && !at.Before(t.Next)})
		}
	}
	switch {
	case !found && label != "":
		return nil, fail(http.StatusNotFound, "%s has no trigger %q with a schedule", job.Key, label)
	case !found:
		return nil, invalid("%s has no schedule, and so no past times; `sidereal trigger` runs it", job.Key)
	case len(times) > mostTimes:
		return nil, invalid("a backfill takes %d times at the most; split the range", mostTimes)
	}
	slices.SortStableFunc(times, func(a, b pastTime) int { return a.at.Compare(b.at) })
	return times, nil
}

// markRecorded notes what history says of each time. The record of a trigger
// that has since been edited or renamed counts for any trigger with that time.
func (s *Server) markRecorded(ctx context.Context, job *model.JobView, times []pastTime) error {
	if len(times) == 0 {
		return nil
	}
	inForce := map[string]bool{}
	for i := range job.Triggers {
		inForce[job.Triggers[i].Label] = inForce[job.Triggers[i].Label] || job.Triggers[i].RemovedAt.IsZero()
	}
	filter := store.RunFilter{Job: job.Key, From: times[0].at, Until: times[len(times)-1].at.Add(time.Millisecond)}
	return s.eachPage(ctx, filter, func(page []model.Run) (bool, error) {
		for i := range page {
			r := &page[i]
			if r.TriggerID == 0 && (r.Detail == nil || !r.Detail.Backfill) {
				continue // A request is for no time of a schedule.
			}
			j, _ := slices.BinarySearchFunc(times, r.ScheduledAt, func(t pastTime, at time.Time) int { return t.at.Compare(at) })
			for ; j < len(times) && !times[j].at.After(r.LastAt); j++ {
				if t := &times[j]; r.Trigger == t.trigger.Label || !inForce[r.Trigger] {
					t.recorded, t.succeeded, t.unfinished = true, t.succeeded || r.Status == model.Succeeded, t.unfinished || !r.Status.Final()
					t.hasOwnRecord = t.hasOwnRecord || r.TriggerID == t.trigger.ID && (r.Detail == nil || !r.Detail.Backfill)
				}
			}
		}
		return true, nil
	})
}

// refusePruned refuses the times that may have had a success whose record is gone.
func (s *Server) refusePruned(ctx context.Context, job string, times []pastTime) error {
	pruned, err := s.History.Pruned(ctx, job)
	if err != nil {
		return err
	}
	var refused []time.Time
	hasOlder := map[*model.TriggerView]bool{}
	for _, t := range times {
		if t.succeeded || t.unfinished {
			continue
		}
		unknown := pruned.Backfilled.Contains(t.at) || !t.hasOwnRecord && pruned.Succeeded.Contains(t.at)
		// A time that its trigger has passed once had a record, unless a calendar that has since changed
		// left it out. An older record shows that this one is not still under the job's former key.
		if !unknown && !t.recorded && t.at.After(t.trigger.LoadedAt) && !t.at.After(t.trigger.Previous) {
			if _, asked := hasOlder[t.trigger]; !asked && t.trigger.Calendar != "" {
				hasOlder[t.trigger], err = s.hasOlderRecord(ctx, job, t)
				if err != nil {
					return err
				}
			}
			unknown = !hasOlder[t.trigger]
		}
		if unknown {
			refused = append(refused, t.at)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return fail(http.StatusConflict, "history is pruned for %d of the times, up to %s, so they may have succeeded; begin after that, or run them all with --again",
		len(refused), event.FormatTime(refused[len(refused)-1]))
}

// hasOlderRecord reports whether history has a final record that the time's trigger made before that time.
func (s *Server) hasOlderRecord(ctx context.Context, job string, t pastTime) (bool, error) {
	const searched = 2000
	older, err := s.boundedHistory().Runs(ctx, store.RunFilter{Job: job, Until: t.at, Limit: searched})
	return slices.ContainsFunc(older, func(r model.Run) bool {
		return r.TriggerID == t.trigger.ID && r.Status.Final() && (r.Detail == nil || !r.Detail.Backfill)
	}), err
}

func (s *Server) progress(ctx context.Context, q *client.ProgressQuery) (p client.Progress, err error) {
	first, err := optionalRunID(q.First)
	if err != nil {
		return p, err
	}
	last, err := optionalRunID(q.Last)
	if err != nil {
		return p, err
	}
	if err := s.refuseUnknown(ctx, q.Job, ""); err != nil {
		return p, err
	}
	err = s.eachPage(ctx, store.RunFilter{Job: q.Job, Before: last + 1}, func(page []model.Run) (bool, error) {
		for i := range page {
			switch r := &page[i]; {
			case r.ID < first:
				return false, nil
			case r.Status == model.Queued:
				p.Queued++
			case !r.Status.Final():
				p.Running++
			case r.Status == model.Succeeded:
				p.Succeeded++
			default:
				p.Failed++
			}
		}
		return true, nil
	})
	p.Done = p.Queued+p.Running == 0
	return p, err
}
