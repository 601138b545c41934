package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Backfill queues runs for a job's past scheduled times, in one commit.
//
// The plan is made from history, so it is out of date if another backfill of the job
// commits first, on any node. Each plan therefore names the backfill before it. The
// leader rejects the plan if that is no longer the latest, and it is made again.
func (s *Service) Backfill(ctx context.Context, r client.BackfillRequest) (client.Backfill, error) {
	for {
		plan, previous, err := s.planBackfill(ctx, r)
		if err != nil || r.DryRun || len(plan.Times) == 0 {
			return plan, err
		}
		plan.Times, err = s.queueBackfill(ctx, plan, previous)
		if refusal, ok := errors.AsType[*model.Refusal](err); ok && refusal.Stale {
			continue
		}
		if err != nil {
			return client.Backfill{}, err
		}
		plan.First = plan.Times[0].Run
		plan.Last = plan.Times[len(plan.Times)-1].Run
		note := fmt.Sprintf("backfill %s from %s until %s", event.Subject(r.Job, r.Partition), event.FormatTime(r.From), event.FormatTime(r.Until))
		s.audit(ctx, event.Event{Job: r.Job, Partition: r.Partition, Trigger: r.Trigger, Count: int64(len(plan.Times)), Note: note})
		return plan, nil
	}
}

// queueBackfill returns the times that were queued, with their run ids. It leaves out those
// of a trigger that was edited after the plan was made. It is an error if none was queued.
func (s *Service) queueBackfill(ctx context.Context, plan client.Backfill, previous string) ([]client.BackfillTime, error) {
	id := rand.Text()
	commands := make([]model.Command, len(plan.Times))
	for i, t := range plan.Times {
		commands[i] = model.Command{
			Verb: model.DoBackfill, Job: plan.Job, Partition: t.Partition, Trigger: t.Trigger, At: t.ScheduledAt.Time,
			Backfill: id, PreviousBackfill: previous,
		}
	}
	replies, err := s.commit(ctx, commands...)
	if err != nil {
		return nil, err
	}
	var queued []client.BackfillTime
	for i, t := range plan.Times {
		if replies[i].Refusal == nil {
			t.Run = replies[i].Runs[0].String()
			queued = append(queued, t)
		}
	}
	if len(queued) == 0 {
		return nil, replies[0].Refusal
	}
	return queued, nil
}

// Progress counts the runs of a backfill by status. One commit queued them, so their ids are consecutive.
func (s *Service) Progress(ctx context.Context, q client.ProgressQuery) (client.Progress, error) {
	var progress client.Progress
	first, err := ParseRunID(q.First)
	if err != nil {
		return progress, err
	}
	last, err := ParseRunID(q.Last)
	if err != nil {
		return progress, err
	}
	if err := s.checkKnown(ctx, q.Job, ""); err != nil {
		return progress, err
	}
	err = s.eachPage(ctx, store.RunFilter{Job: q.Job, Before: last + 1}, func(page []model.Run) (bool, error) {
		for i := range page {
			record := &page[i]
			switch {
			case record.ID < first:
				return false, nil
			case record.Status == model.Queued:
				progress.Queued++
			case !record.Status.Final():
				progress.Running++
			case record.CountsAsSuccess():
				progress.Succeeded++
			default:
				progress.Failed++
			}
		}
		return true, nil
	})
	progress.Done = progress.Queued+progress.Running == 0
	return progress, err
}
