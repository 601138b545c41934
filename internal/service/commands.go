package service

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// maxResultRuns bounds the run ids in a client.Result.
const maxResultRuns = 1000

// RemoveJob removes a job that was added at run time.
func (s *Service) RemoveJob(ctx context.Context, q client.JobQuery) (client.Result, error) {
	return s.change(ctx, model.Command{Verb: model.DoRemoveJob, Job: q.Job})
}

// ResetState empties the state of a job, or of one of its partitions.
func (s *Service) ResetState(ctx context.Context, q client.PartitionQuery) (client.Result, error) {
	if answer, err := s.askJob(ctx, model.Query{Job: q.Job, Partition: q.Partition, NoTriggers: true}); err == nil {
		if err := checkHasState(&answer.Jobs[0]); err != nil {
			return client.Result{}, err
		}
	}
	return s.change(ctx, model.Command{Verb: model.DoResetState, Job: q.Job, Partition: q.Partition})
}

// change commits and audits one command, and converts its reply to a client.Result.
func (s *Service) change(ctx context.Context, command model.Command) (client.Result, error) {
	var result client.Result
	reply, err := s.do(ctx, command)
	addReply(&result, &reply)
	return result, err
}

// changeInPages is like change, but uses one commit for each page of matches. Other jobs can start between the pages.
func (s *Service) changeInPages(ctx context.Context, command model.Command) (client.Result, error) {
	var result client.Result
	command.Paged = true
	reply, err := s.do(ctx, command)
	addReply(&result, &reply)
	for err == nil && reply.ContinueAfter != "" {
		command.After = reply.ContinueAfter
		// A client that disconnects must not leave the change half done.
		var replies []model.Reply
		replies, err = s.commit(context.WithoutCancel(ctx), command)
		if err == nil {
			reply = replies[0]
			addReply(&result, &reply)
		}
	}
	return result, err
}

func addReply(result *client.Result, reply *model.Reply) {
	result.Names = append(result.Names, reply.Names...)
	result.StillPaused = append(result.StillPaused, reply.StillPaused...)
	result.Until = convert.Time(reply.Until)
	if !reply.Changed {
		return
	}
	result.Changed = true
	for _, id := range reply.Runs {
		result.Count++
		if result.Count <= maxResultRuns {
			result.Runs = append(result.Runs, id.String())
		}
	}
}

// do commits and audits one command. It returns a refusal as an error.
func (s *Service) do(ctx context.Context, command model.Command) (model.Reply, error) {
	replies, err := s.commit(ctx, command)
	if err != nil {
		return model.Reply{}, err
	}
	reply := replies[0]
	if reply.Refusal != nil {
		return reply, reply.Refusal
	}
	e := event.Event{Job: command.Job, Partition: command.Partition, Trigger: command.Trigger, Note: describe(&command)}
	if len(reply.Runs) == 1 {
		e.Run = reply.Runs[0]
	}
	s.audit(ctx, e)
	return reply, nil
}

// commit applies commands in one transaction. It audits a failure, because the commands may still take effect.
func (s *Service) commit(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, Errorf(http.StatusServiceUnavailable, "%s; nothing more was changed", APIError(err))
	}
	// The commands stay in memory even if the client disconnects. Waiting for them
	// keeps the request counted in the server's memory budget.
	waitCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	replies, err := s.scheduler.Do(waitCtx, commands...)
	if err != nil {
		s.audit(ctx, event.Event{Job: commands[0].Job, Error: err.Error(), Note: describe(&commands[0]) + ", not confirmed"})
		return nil, ChangeError(err)
	}
	return replies, nil
}

func (s *Service) audit(ctx context.Context, e event.Event) {
	if s.auditSink != nil {
		s.auditSink(ctx, e)
	}
}

func describe(command *model.Command) string {
	switch {
	case command.Run != 0:
		return fmt.Sprintf("%s run %s", command.Verb, command.Run)
	case command.Job != "":
		return fmt.Sprintf("%s %s", command.Verb, why.Subject(event.Subject(command.Job, command.Partition), command.Trigger))
	}
	return string(command.Verb)
}
