package service

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Trigger queues a run.
func (s *Service) Trigger(ctx context.Context, r client.TriggerRequest) (client.Triggered, error) {
	reply, err := s.do(ctx, triggerCommand(&r))
	if err != nil {
		return client.Triggered{}, err
	}
	return triggerResult(r.Job, &reply), nil
}

// TriggerMany queues many runs in one commit. It audits one event for each job.
func (s *Service) TriggerMany(ctx context.Context, batch client.Batch) (client.BatchResult, error) {
	if len(batch.Requests) == 0 {
		return client.BatchResult{}, Invalidf("body.requests: give at least one")
	}
	commands := make([]model.Command, len(batch.Requests))
	for i := range commands {
		commands[i] = triggerCommand(&batch.Requests[i])
	}
	replies, err := s.commit(ctx, commands...)
	if err != nil {
		return client.BatchResult{}, err
	}
	results := make([]client.Triggered, len(replies))
	accepted := map[string]int64{}
	var jobs []string // The keys of accepted, in the order of the batch.
	for i := range replies {
		job := commands[i].Job
		results[i] = triggerResult(job, &replies[i])
		if replies[i].Refusal != nil {
			continue
		}
		if accepted[job] == 0 {
			jobs = append(jobs, job)
		}
		accepted[job]++
	}
	for _, job := range jobs {
		s.audit(ctx, event.Event{Job: job, Count: accepted[job], Note: fmt.Sprintf("trigger %s, %d in a batch", job, accepted[job])})
	}
	return client.BatchResult{Results: results}, nil
}

func triggerCommand(r *client.TriggerRequest) model.Command {
	return model.Command{Verb: model.DoTrigger, Job: r.Job, Partition: r.Partition, Trigger: r.Trigger, Inputs: r.Inputs, At: r.At, Key: r.Key}
}

func triggerResult(job string, reply *model.Reply) client.Triggered {
	if reply.Refusal != nil {
		return client.Triggered{Job: job, Result: client.TriggerRefused, Error: APIError(reply.Refusal)}
	}
	result := client.TriggerDuplicate
	if reply.Moved {
		result = client.TriggerMoved
	} else if reply.Changed {
		result = client.TriggerQueued
	}
	triggered := client.Triggered{Job: job, Run: reply.Runs[0].String(), Result: result}
	if len(reply.Runs) > 1 {
		for _, id := range reply.Runs {
			triggered.Runs = append(triggered.Runs, id.String())
		}
	}
	return triggered
}
