package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

// Rerun queues runs that repeat recorded work, in one commit.
//
// Like a backfill, it plans from history, and plans again if the leader reports that
// another rerun or backfill of the job has been committed in the meantime.
func (s *Service) Rerun(ctx context.Context, r client.RerunRequest) (client.Rerun, error) {
	if err := checkRerunRequest(&r); err != nil {
		return client.Rerun{}, err
	}
	for {
		plan, err := s.planRerun(ctx, r)
		if err == nil && !r.DryRun {
			err = s.queueReruns(ctx, plan)
		}
		if refusal, ok := errors.AsType[*model.Refusal](err); ok && refusal.Stale {
			continue
		}
		if err != nil {
			return client.Rerun{}, err
		}
		reply := plan.reply()
		if plan.isOneRun() && plan.work[0].leftOut == client.LeftOutRefused {
			return client.Rerun{}, model.Refuse(model.Conflict, "run %s cannot be repeated: %s", r.Run, plan.work[0].cause)
		}
		if !r.DryRun && len(reply.Runs) > 0 {
			s.audit(ctx, plan.auditEvent(len(reply.Runs)))
		}
		return reply, nil
	}
}

func checkRerunRequest(r *client.RerunRequest) error {
	selectsStatus := r.Failed || r.Missed || r.Skipped
	switch {
	case (r.Run == "") == (r.Job == ""):
		return Invalidf("give either run or job")
	case r.Run != "" && (selectsStatus || r.Trigger != "" || r.Partition != ""):
		return Invalidf("partition, trigger, failed, missed and skipped select a job's records; leave them out with run")
	case r.Job != "" && (!selectsStatus || r.Since.IsZero()):
		return Invalidf("job requires since, and at least one of failed, missed and skipped")
	case !r.Until.IsZero() && !r.Until.After(r.Since):
		return Invalidf("until must come after since")
	case r.Since.Year() > 9998 || r.Until.Year() > 9998:
		return Invalidf("the year must be before 9999")
	}
	return nil
}

// queueReruns commits the work that the plan has not left out, and updates it from the replies.
func (s *Service) queueReruns(ctx context.Context, plan *rerunPlan) error {
	wanted := slices.DeleteFunc(slices.Clone(plan.work), func(w *work) bool { return w.leftOut != "" })
	if len(wanted) == 0 {
		return nil
	}
	id := rand.Text()
	commands := make([]model.Command, len(wanted))
	for i, w := range wanted {
		commands[i] = plan.command(w)
		commands[i].Backfill = id
		commands[i].PreviousBackfill = plan.job.LastBackfill
	}
	replies, err := s.commit(ctx, commands...)
	if err != nil {
		return err
	}
	for i, w := range wanted {
		switch reply := &replies[i]; {
		case reply.Refusal != nil && reply.Refusal.Stale:
			return reply.Refusal
		case reply.Refusal != nil:
			w.refuse(reply.Refusal.Message)
		case !reply.Changed:
			w.leftOut = client.LeftOutDuplicate
			w.run = reply.Runs[0]
		default:
			w.run = reply.Runs[0]
		}
	}
	return nil
}

// command returns the DoRerun for one piece of work.
func (p *rerunPlan) command(w *work) model.Command {
	rerun := &model.Rerun{Of: w.source.ID, Original: originalOf(&w.source), TriggerID: w.source.ScheduledBy(), Repairs: w.unsuccessful}
	detail := &model.Detail{Rerun: rerun}
	if old := w.source.Detail; old != nil {
		detail = &model.Detail{
			Rerun: rerun, Inputs: old.Inputs, Event: old.Event, File: old.File, Stamp: old.Stamp,
			PreviousAt: old.PreviousAt, NextAt: old.NextAt, Backfill: old.Backfill, ParentResults: old.ParentResults,
		}
	}
	key := p.request.Key
	if key != "" && !p.isOneRun() {
		key = fmt.Sprintf("%s/%s/%d", key, rerun.Original, w.at.UnixMilli()) // Each run needs its own key.
	}
	return model.Command{Verb: model.DoRerun, Job: p.job.Key, Partition: w.source.Partition, Trigger: w.source.Trigger, At: w.at, Key: key, Work: detail}
}

func (p *rerunPlan) reply() client.Rerun {
	reply := client.Rerun{Job: p.job.Key, Runs: []client.RerunItem{}, LeftOut: []client.RerunItem{}}
	for _, w := range p.work {
		item := client.RerunItem{RerunOf: w.source.ID.String(), Trigger: w.source.Trigger, ScheduledAt: convert.Time(w.at), Reason: w.leftOut, Error: w.cause}
		item.Partition = w.source.Partition
		if w.run != 0 {
			item.Run = w.run.String()
		}
		if w.leftOut == "" {
			reply.Runs = append(reply.Runs, item)
		} else {
			reply.LeftOut = append(reply.LeftOut, item)
		}
	}
	return reply
}

func (p *rerunPlan) auditEvent(queued int) event.Event {
	if p.isOneRun() {
		return event.Event{Job: p.job.Key, Partition: p.work[0].source.Partition, Run: p.work[0].run, Note: fmt.Sprintf("rerun run %s of %s", p.request.Run, p.job.Key)}
	}
	note := fmt.Sprintf("rerun %s of %s", model.Plural(int64(queued), "run"), p.job.Key)
	return event.Event{Job: p.job.Key, Partition: p.request.Partition, Trigger: p.request.Trigger, Count: int64(queued), Note: note}
}
