package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// optionalRunID reads a run's id, which is zero if there is no text.
func optionalRunID(text string) (event.RunID, error) {
	id, ok := event.ParseRunID(text)
	if !ok && text != "" {
		return 0, invalid("%q is not a run's id, which is 13 letters and digits", text)
	}
	return id, nil
}

func (s *Server) runs(ctx context.Context, q *client.RunsQuery) (client.RunPage, error) {
	before, err := optionalRunID(q.Before)
	if err != nil {
		return client.RunPage{}, err
	}
	if !q.Until.IsZero() && !q.Until.After(q.From) {
		return client.RunPage{}, invalid("until must come after from")
	}
	if q.Trigger != "" && q.Job == "" {
		return client.RunPage{}, invalid("trigger needs a job beside it")
	}
	filter := store.RunFilter{
		Job: q.Job, Trigger: q.Trigger, Status: model.Status(q.Status), Started: q.Started, From: q.From, Until: q.Until, Before: before, Limit: q.Limit + 1,
		Paged: true,
	}
	records, err := s.History.Runs(ctx, filter)
	if err == nil && len(records) == 0 && q.Job != "" && before == 0 {
		err = s.refuseUnknown(ctx, q.Job, q.Trigger)
	}
	page := client.RunPage{Runs: convert.Runs(records[:min(len(records), q.Limit)])}
	if model.PageIsFull(records, filter.Limit) {
		page.Next = page.Runs[len(page.Runs)-1].Run
	}
	return page, err
}

// boundedHistory is for one request that reads many records, and can do without their inputs.
func (s *Server) boundedHistory() store.History { return &store.BoundedHistory{History: s.History} }

// refuseUnknown tells a misspelt job or trigger from one that has no such records.
func (s *Server) refuseUnknown(ctx context.Context, job, trigger string) error {
	records, err := s.History.Runs(ctx, store.RunFilter{Job: job, Trigger: trigger, Limit: 1})
	if err != nil || len(records) > 0 {
		return err
	}
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: job})
	if err != nil || trigger == "" {
		return err
	}
	return why.CheckTrigger(&answer.Jobs[0], trigger)
}

type runPath struct {
	Run string `path:"run" doc:"The run's id."`
}

func (s *Server) run(ctx context.Context, in *runPath) (client.Run, error) {
	record, err := s.record(ctx, in.Run)
	return convert.Run(&record), err
}

func (s *Server) record(ctx context.Context, run string) (model.Run, error) {
	id, ok := event.ParseRunID(run)
	if ok {
		if record, err := s.History.Run(ctx, id); !errors.Is(err, store.ErrNoRun) {
			return record, err
		}
	}
	return model.Run{}, fail(http.StatusNotFound, "history has no run %q, or has pruned it; `sidereal runs` lists what it has", run)
}

// eachPage reads all the records that the filter picks, until use returns false.
func (s *Server) eachPage(ctx context.Context, filter store.RunFilter, use func([]model.Run) (more bool, err error)) error {
	filter.Limit = 1000
	return store.EachPage(ctx, s.History, filter, use)
}
