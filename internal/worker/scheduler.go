package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// These limit one run's changes to triggers and queued runs, because they are saved in one commit, which other jobs wait for.
	maxCommands     = 10_000
	maxCommandBytes = 4 << 20
	// jobsPageSize is the number of jobs in one query to the engine.
	jobsPageSize = 500
)

var errSecret = errors.New("it contains the value of an ${env:} or ${file:} reference, and those are never stored; " +
	"leave the value out or, if it is not a secret, declare it under vars and use ${var:NAME}")

// Jobs implements pluginhost.Scheduler.
func (c *call) Jobs(ctx context.Context) (jobs []*proto.Job, err error) {
	query := model.Query{Limit: jobsPageSize}
	for {
		answer, err := c.ask(ctx, query)
		if err != nil {
			return nil, err
		}
		for i := range answer.Jobs {
			view := &answer.Jobs[i]
			query.After = view.Key
			if view.Listener == nil {
				jobs = append(jobs, protoJob(view))
			}
		}
		if !answer.More {
			return jobs, nil
		}
	}
}

func protoJob(view *model.JobView) *proto.Job {
	job := &proto.Job{Key: view.Key, Description: protoString(view.Description), Plugin: view.Plugin, Paused: view.Paused}
	for _, t := range view.Triggers {
		job.Triggers = append(job.Triggers, &proto.Trigger{
			Name: t.Label, Description: protoString(t.Description), Next: setTime(new(timestamppb.Timestamp), t.Next), Added: t.Added != nil,
		})
	}
	return job
}

// AddTrigger implements pluginhost.Scheduler.
func (c *call) AddTrigger(ctx context.Context, job string, trigger []byte) error {
	spec := new(config.TriggerSpec)
	decoder := json.NewDecoder(bytes.NewReader(trigger))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(spec); err != nil {
		return fmt.Errorf("cannot read the trigger: %w", err)
	}
	if c.containsSecret(trigger) {
		return fmt.Errorf("cannot add the trigger: %w", errSecret)
	}
	return c.addCommand(ctx, model.Command{Verb: model.DoAddTrigger, Job: job, NewTrigger: spec}, len(trigger))
}

// RemoveTrigger implements pluginhost.Scheduler.
func (c *call) RemoveTrigger(ctx context.Context, job, trigger string) error {
	if c.containsSecret([]byte(trigger)) {
		return fmt.Errorf("cannot remove a trigger by that name: %w", errSecret)
	}
	return c.addCommand(ctx, model.Command{Verb: model.DoRemoveTrigger, Job: job, Trigger: trigger}, len(trigger))
}

// Enqueue implements pluginhost.Scheduler.
func (c *call) Enqueue(ctx context.Context, request *proto.Enqueue) error {
	// Only an operator can start a run of a paused job.
	command := model.Command{Verb: model.DoTrigger, Job: request.GetJob(), Trigger: request.GetTrigger(), Key: request.GetKey(), WaitIfPaused: true}
	if inputs := request.GetInputs(); len(inputs) > 0 {
		if err := json.Unmarshal(inputs, &command.Inputs); err != nil {
			return fmt.Errorf("cannot read the inputs: %w", err)
		}
	}
	if at := request.GetAt(); at != nil {
		if err := at.CheckValid(); err != nil {
			return errors.New("the run's time is not valid; its year must be from 1971 to 9998")
		}
		command.At = at.AsTime()
	}
	if c.containsSecret(request.GetInputs()) || c.containsSecret([]byte(command.Key)) {
		return fmt.Errorf("cannot queue the run: %w", errSecret)
	}
	return c.addCommand(ctx, command, len(request.GetInputs())+len(command.Key))
}

// addCommand validates a command with the engine, and saves it to be committed with the run's success.
func (c *call) addCommand(ctx context.Context, command model.Command, size int) error {
	switch {
	case c.veto:
		return errors.New("a veto listener cannot queue runs or change triggers")
	case len(c.commands) == maxCommands || c.commandBytes+size > maxCommandBytes:
		return fmt.Errorf("one run's queued runs and changes to triggers are past the limit of %d, or %d MiB; leave the rest to the next run", maxCommands, maxCommandBytes>>20)
	}
	if _, err := c.ask(ctx, model.Query{Check: &command}); err != nil {
		return err
	}
	c.commands = append(c.commands, command)
	c.commandBytes += size
	return nil
}

func (c *call) ask(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := c.worker.opts.Scheduler.Ask(ctx, query)
	if err == nil && answer.Refusal != nil {
		err = answer.Refusal
	}
	return answer, err
}

// containsSecret checks text or JSON that is about to be stored. Its callers refuse
// such text, because masking it would give the next run a wrong value.
func (c *call) containsSecret(text []byte) bool {
	secrets := c.worker.opts.Secrets
	secrets.Refresh()
	return holdsSecret(secrets, text)
}

func holdsSecret(secrets *secret.Keeper, text []byte) bool {
	if secrets.HoldsReference(string(text)) {
		return true
	}
	if !bytes.ContainsRune(text, '\\') {
		return false
	}
	// JSON escapes can hide a secret, so check each decoded string too.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		if s, ok := token.(string); ok && secrets.HoldsReference(s) {
			return true
		}
	}
}
