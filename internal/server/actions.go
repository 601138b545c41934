package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// runsNamed bounds the ids in a Result.
const runsNamed = 1000

// note puts an action on record, with where it came from.
func (s *Server) note(ctx context.Context, e event.Event, format string, args ...any) {
	e.Kind, e.Note = client.EventAction, fmt.Sprintf(format, args...)+", asked for from "+callerOf(ctx).from
	s.Record(e)
}

// commit carries out commands. If they may yet take effect after an error, that is on record too.
func (s *Server) commit(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	// The commands wait in memory even if the client has gone, so the request keeps its part of the budget.
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyWithin)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return nil, fail(http.StatusServiceUnavailable, "%s; nothing more was changed", failureOf(err).Detail)
	}
	replies, err := s.Scheduler.Do(waiting, commands...)
	if err == nil {
		return replies, nil
	}
	s.note(ctx, event.Event{Job: commands[0].Job, Error: err.Error()}, "%s, not confirmed", describe(&commands[0]))
	return nil, unconfirmed(err)
}

// do carries out one command, with a refusal as an error.
func (s *Server) do(ctx context.Context, c model.Command) (model.Reply, error) {
	replies, err := s.commit(ctx, c)
	if err != nil {
		return model.Reply{}, err
	}
	reply := replies[0]
	if reply.Refusal != nil {
		return reply, reply.Refusal
	}
	e := event.Event{Job: c.Job, Trigger: c.Trigger}
	if len(reply.Runs) == 1 {
		e.Run = reply.Runs[0]
	}
	s.note(ctx, e, "%s", describe(&c))
	return reply, nil
}

func describe(c *model.Command) string {
	switch {
	case c.Run != 0:
		return fmt.Sprintf("%s run %s", c.Verb, c.Run)
	case c.Trigger != "":
		return fmt.Sprintf("%s %s:%s", c.Verb, c.Job, c.Trigger)
	case c.Job != "":
		return fmt.Sprintf("%s %s", c.Verb, c.Job)
	}
	return string(c.Verb)
}

func (s *Server) change(ctx context.Context, c model.Command) (result client.Result, err error) {
	reply, err := s.do(ctx, c)
	addReply(&result, &reply)
	return result, err
}

func addReply(result *client.Result, reply *model.Reply) {
	result.Names = append(result.Names, reply.Names...)
	if !reply.Changed {
		return
	}
	result.Changed = true
	for _, id := range reply.Runs {
		result.Count++
		if result.Count <= runsNamed {
			result.Runs = append(result.Runs, id.String())
		}
	}
}

func triggerCommand(r *client.TriggerRequest) model.Command {
	return model.Command{Verb: model.DoTrigger, Job: r.Job, Trigger: r.Trigger, Inputs: r.Inputs, At: r.At, Key: r.Key}
}

func triggered(job string, reply *model.Reply) client.Triggered {
	switch {
	case reply.Refusal != nil:
		return client.Triggered{Job: job, Result: client.TriggerRefused, Error: (*client.Error)(failureOf(reply.Refusal))}
	case reply.Moved:
		return client.Triggered{Job: job, Run: reply.Runs[0].String(), Result: client.TriggerMoved}
	case reply.Changed:
		return client.Triggered{Job: job, Run: reply.Runs[0].String(), Result: client.TriggerQueued}
	}
	return client.Triggered{Job: job, Run: reply.Runs[0].String(), Result: client.TriggerDuplicate}
}

func (s *Server) trigger(ctx context.Context, in *body[client.TriggerRequest]) (client.Triggered, error) {
	reply, err := s.do(ctx, triggerCommand(&in.Body))
	if err != nil {
		return client.Triggered{}, err
	}
	return triggered(in.Body.Job, &reply), nil
}

func (s *Server) triggerMany(ctx context.Context, in *body[client.Batch]) (client.BatchResult, error) {
	commands := make([]model.Command, len(in.Body.Requests))
	if len(commands) == 0 {
		return client.BatchResult{}, invalid("body.requests: give at least one")
	}
	for i := range commands {
		commands[i] = triggerCommand(&in.Body.Requests[i])
	}
	replies, err := s.commit(ctx, commands...)
	if err != nil {
		return client.BatchResult{}, err
	}
	results, counts, jobs := make([]client.Triggered, len(replies)), map[string]int64{}, []string{}
	for i := range replies {
		job := commands[i].Job
		results[i] = triggered(job, &replies[i])
		if replies[i].Refusal != nil {
			continue
		}
		counts[job]++
		if counts[job] == 1 {
			jobs = append(jobs, job)
		}
	}
	for _, job := range jobs {
		s.note(ctx, event.Event{Job: job, Count: counts[job]}, "trigger %s, %d in a batch", job, counts[job])
	}
	return client.BatchResult{Results: results}, nil
}

func (s *Server) pause(ctx context.Context, in *body[client.Selection]) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoPause, Job: in.Body.Job, Trigger: in.Body.Trigger})
}

func (s *Server) resume(ctx context.Context, in *body[client.Selection]) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoResume, Job: in.Body.Job, Trigger: in.Body.Trigger})
}

func (s *Server) cancel(ctx context.Context, in *body[client.CancelRequest]) (client.Result, error) {
	r := in.Body
	id, err := optionalRunID(r.Run)
	switch {
	case err != nil:
		return client.Result{}, err
	case (r.Run == "") == (r.Job == ""), trueCount(r.Run != "", r.Key != "", r.Queued, r.Orphaned) > 1:
		return client.Result{}, invalid("give a run, or a job: alone, or with one of key, queued and orphaned")
	case r.Orphaned:
		return s.cancelOrphaned(ctx, r.Job)
	case r.Queued:
		return s.cancelQueued(ctx, r.Job)
	case r.Job != "" && r.Key == "":
		return s.cancelRuns(ctx, r.Job)
	}
	result, err := s.change(ctx, model.Command{Verb: model.DoCancel, Run: id, Job: r.Job, Key: r.Key})
	if err != nil && r.Key != "" && failureOf(err).Status == http.StatusNotFound && s.recentlyCancelled(ctx, r.Job, r.Key) {
		return client.Result{}, nil
	}
	return result, err
}

// cancelRuns ends a job's unfinished runs. Each is rewritten with its inputs, so
// retries that are too large for one commit are cancelled first, a page at a time.
func (s *Server) cancelRuns(ctx context.Context, job string) (result client.Result, err error) {
	err = s.eachPage(ctx, store.RunFilter{Job: job, Status: model.Retrying}, func(page []model.Run) (bool, error) {
		if model.SizeOf(page) < model.PageBytes {
			return true, nil
		}
		return true, s.cancelEach(ctx, page, &result)
	})
	if err != nil {
		return result, err
	}
	reply, err := s.do(ctx, model.Command{Verb: model.DoCancel, Job: job})
	addReply(&result, &reply)
	return result, err
}

// cancelEach cancels the records in one commit, and adds them to result.
func (s *Server) cancelEach(ctx context.Context, records []model.Run, result *client.Result) error {
	commands := make([]model.Command, len(records))
	for i := range records {
		commands[i] = model.Command{Verb: model.DoCancel, Run: records[i].ID}
	}
	replies, err := s.commit(ctx, commands...)
	for i := range replies {
		addReply(result, &replies[i])
	}
	return err
}

// recentlyCancelled lets a caller repeat a cancel whose reply was lost, though the first has freed the key.
func (s *Server) recentlyCancelled(ctx context.Context, job, key string) bool {
	const searched = 1000
	records, _ := s.boundedHistory().Runs(ctx, store.RunFilter{Job: job, Status: model.Cancelled, Limit: searched})
	return slices.ContainsFunc(records, func(r model.Run) bool { return r.Key == key })
}

func trueCount(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// cancelOrphaned deletes the added triggers that cannot run, and a removed job's queued requests.
func (s *Server) cancelOrphaned(ctx context.Context, job string) (result client.Result, err error) {
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: job})
	if err != nil {
		return result, err
	}
	if o := answer.Jobs[0].Orphans; o != nil && o.Requests > 0 {
		result, err = s.cancelQueued(ctx, job)
		if err != nil {
			return result, err
		}
	}
	reply, err := s.do(ctx, model.Command{Verb: model.DoRemoveOrphans, Job: job})
	addReply(&result, &reply)
	return result, err
}

// cancelQueued withdraws a job's requests a page at a time, since there may be
// a million. One that starts between its reading and its commit is cancelled too.
func (s *Server) cancelQueued(ctx context.Context, job string) (result client.Result, err error) {
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: job})
	if err != nil {
		return result, err
	}
	// The present key is last, because a rename may move requests to it meanwhile.
	for _, key := range append(answer.Jobs[0].MovingFrom, job) {
		err = s.eachPage(ctx, store.RunFilter{Job: key, Status: model.Queued}, func(page []model.Run) (bool, error) {
			return true, s.cancelEach(ctx, page, &result)
		})
		if err != nil {
			break
		}
	}
	s.note(ctx, event.Event{Job: job, Count: int64(result.Count)}, "cancel the queued requests of %s", job)
	if err != nil {
		f := failureOf(err)
		return result, fail(f.Status, "%s; %d requests are cancelled so far, so ask again for the rest", f.Detail, result.Count)
	}
	return result, nil
}

func (s *Server) standby(ctx context.Context, in *optional[client.StandbyRequest]) (client.Result, error) {
	if in.get().Off {
		return s.change(ctx, model.Command{Verb: model.DoStart, Note: "an operator has ended the standby"})
	}
	return s.change(ctx, model.Command{Verb: model.DoStandby, Note: "an operator has put the scheduler on standby; `sidereal standby --off` ends that"})
}

func (s *Server) reload(ctx context.Context, _ *nothing) (client.Reloaded, error) {
	s.note(ctx, event.Event{}, "reload")
	setup, err := s.Node.Reload(ctx)
	if err != nil {
		return client.Reloaded{}, unconfirmed(err)
	}
	return client.Reloaded{ConfigStatus: configStatus(setup), Jobs: len(setup.Config.Jobs)}, nil
}

func (s *Server) stop(ctx context.Context, in *optional[client.StopRequest]) (*body[client.Stopped], error) {
	s.note(ctx, event.Event{}, "stop")
	s.Node.Stop(in.get().Now)
	if in.get().Wait {
		select {
		case <-s.ended:
		case <-ctx.Done():
		}
	}
	return &body[client.Stopped]{client.Stopped{Stopped: s.hasEnded()}}, nil
}

func (s *Server) addJob(ctx context.Context, in *body[config.JobSpec]) (client.Result, error) {
	spec := &in.Body
	if err := s.Node.CheckJob(ctx, spec); err != nil {
		return client.Result{}, cmp.Or[error](ctx.Err(), invalid("%s", err))
	}
	return s.change(ctx, model.Command{Verb: model.DoAddJob, Job: strings.TrimPrefix(spec.Group+"/"+spec.Name, "/"), NewJob: spec})
}

func (s *Server) removeJob(ctx context.Context, q *client.JobQuery) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoRemoveJob, Job: q.Job})
}

func (s *Server) addTrigger(ctx context.Context, in *body[client.NewTrigger]) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoAddTrigger, Job: in.Body.Job, Trigger: in.Body.Name, NewTrigger: (*config.TriggerSpec)(&in.Body.TriggerSpec)})
}

func (s *Server) removeTrigger(ctx context.Context, q *client.TriggerQuery) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoRemoveTrigger, Job: q.Job, Trigger: q.Trigger})
}

func (s *Server) resetState(ctx context.Context, q *client.JobQuery) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoResetState, Job: q.Job})
}
