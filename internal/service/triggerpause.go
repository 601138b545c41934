package service

import (
	"context"
	"errors"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pauseOrResume applies a DoPause or DoResume. The scheduler applies a glob only to the triggers that it has in memory,
// so the paged triggers that match are then read from the store, and named one by one.
func (s *Service) pauseOrResume(ctx context.Context, command model.Command) (client.Result, error) {
	result, err := s.changeInPages(ctx, command)
	if command.Trigger == "" {
		return result, err
	}
	result.Matched = len(result.Names)
	result.StillPausedCount = len(result.StillPaused)
	truncateNames(&result)
	refusal, refused := errors.AsType[*model.Refusal](err)
	noneInMemory := refused && refusal.Kind == model.NotFound
	if err != nil && !noneInMemory || !config.IsGlob(command.Job+command.Trigger) {
		return result, err
	}
	// A client that disconnects must not leave the change half done.
	if err := s.pausePagedTriggers(context.WithoutCancel(ctx), &command, &result); err != nil {
		cause := APIError(err)
		return result, Errorf(cause.Status, "%s; %d triggers are done so far; repeat the request for the rest", cause, result.Matched)
	}
	if noneInMemory && result.Matched > 0 {
		s.audit(ctx, event.Event{Job: command.Job, Trigger: command.Trigger, Note: describe(&command)})
		return result, nil
	}
	return result, err
}

func truncateNames(result *client.Result) {
	result.Names = result.Names[:min(len(result.Names), maxResultTriggers)]
	result.StillPaused = result.StillPaused[:min(len(result.StillPaused), maxResultTriggers)]
}

func (s *Service) pausePagedTriggers(ctx context.Context, command *model.Command, result *client.Result) error {
	askCtx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	answer, err := s.ask(askCtx, model.Query{List: true, Job: command.Job, Only: model.HasAdded, NoTriggers: true})
	if err != nil {
		return err
	}
	selection := triggerSelection{match: command.Trigger, partition: command.Partition}
	if !config.IsGlob(command.Trigger) {
		selection = triggerSelection{name: command.Trigger, partition: command.Partition}
	}
	for i := range answer.Jobs {
		job := &answer.Jobs[i]
		err := s.eachPagedTrigger(ctx, job, selection, func(rows []model.Position) error {
			return s.pauseRows(ctx, command, job.Key, rows, result)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pauseRows applies the command to each of the rows, in one commit.
func (s *Service) pauseRows(ctx context.Context, command *model.Command, job string, rows []model.Position, result *client.Result) error {
	defer truncateNames(result)
	var commands []model.Command
	for i := range rows {
		switch row := &rows[i]; {
		case !row.RemovedAt.IsZero():
		case command.Verb == model.DoResume && len(row.Pauses) == 0:
			result.Matched++
			result.Names = append(result.Names, job+":"+row.Name)
		default:
			commands = append(commands, model.Command{
				Verb: command.Verb, Job: job, Trigger: row.Name, Glob: command.Job + ":" + command.Trigger, For: command.For, Reason: command.Reason,
			})
		}
	}
	if len(commands) == 0 {
		return nil
	}
	replies, err := s.commit(ctx, commands...)
	for i := range replies {
		// A command is refused if its trigger was removed after it was read.
		if reply := &replies[i]; reply.Refusal == nil {
			addReply(result, reply)
			result.Matched += len(reply.Names)
			result.StillPausedCount += len(reply.StillPaused)
		}
	}
	return err
}
