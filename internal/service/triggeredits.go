package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxResultTriggers bounds the names of triggers in a client.Result.
const maxResultTriggers = 1000

// AddTrigger adds a trigger to a job.
func (s *Service) AddTrigger(ctx context.Context, r client.NewTrigger) (client.Result, error) {
	command := putCommand(r.Job, r.TriggerSpec)
	s.precompile(&command)
	return s.change(ctx, command)
}

// precompile compiles the trigger of a DoAddTrigger, so that the scheduling loop need not. It does nothing if the job is
// not in the file, or if the trigger is invalid. The scheduler then compiles the trigger, and reports any error.
func (s *Service) precompile(command *model.Command) {
	if s.config == nil {
		return
	}
	cfg := s.config()
	if job := cfg.Job(command.Job); job != nil {
		command.CompiledTrigger, _ = cfg.CompileTrigger(job, command.NewTrigger)
	}
}

func putCommand(job string, trigger client.TriggerSpec) model.Command {
	spec := config.TriggerSpec(trigger)
	return model.Command{Verb: model.DoAddTrigger, Job: job, Trigger: spec.Name, NewTrigger: &spec}
}

func removeCommand(job, trigger string) model.Command {
	return model.Command{Verb: model.DoRemoveTrigger, Job: job, Trigger: trigger}
}

// EditTriggers applies all of a batch in one commit, or none of it. It audits one event for each job.
func (s *Service) EditTriggers(ctx context.Context, batch client.TriggerBatch) (client.TriggerBatchResult, error) {
	edits := make([]model.Command, 0, len(batch.Put)+len(batch.Remove))
	for i := range batch.Put {
		edits = append(edits, putCommand(batch.Put[i].Job, batch.Put[i].TriggerSpec))
	}
	for _, name := range batch.Remove {
		edits = append(edits, removeCommand(name.Job, name.Trigger))
	}
	if len(edits) == 0 {
		return client.TriggerBatchResult{}, nil
	}
	puts := len(batch.Put) // The closure must not keep the batch in memory during the commit.
	locate := func(edit int) string {
		if edit < puts {
			return fmt.Sprintf("body.put[%d]", edit)
		}
		return fmt.Sprintf("body.remove[%d]", edit-puts)
	}
	if err := checkEdits(edits, locate); err != nil {
		return client.TriggerBatchResult{}, err
	}
	for i := range puts {
		s.precompile(&edits[i])
	}
	replies, err := s.commit(ctx, model.Command{Verb: model.DoEditTriggers, Edits: edits})
	if err != nil {
		return client.TriggerBatchResult{}, err
	}
	reply := &replies[0]
	if reply.Refusal != nil {
		return client.TriggerBatchResult{}, editError(reply.Refusal, edits, locate)
	}
	s.auditEdits(ctx, edits)
	return client.TriggerBatchResult{Changed: reply.Changed, Put: reply.Put, Removed: reply.Removed}, nil
}

// checkEdits refuses an edit that does not name a trigger, or that names the same trigger as an earlier edit.
// locate returns the place of an edit in the request.
func checkEdits(edits []model.Command, locate func(int) string) error {
	first := make(map[model.TriggerName]int, len(edits))
	for i := range edits {
		name := model.TriggerName{Job: edits[i].Job, Name: edits[i].Trigger}
		switch earlier, repeated := first[name]; {
		case name.Job == "":
			return Invalidf("%s: the job is missing; give its key", locate(i))
		case name.Name == "":
			return Invalidf("%s: the trigger's name is missing; give one", locate(i))
		case repeated:
			return Invalidf("%s: %s names the same trigger, %q; keep one of the two", locate(i), locate(earlier), name.Job+":"+name.Name)
		}
		first[name] = i
	}
	return nil
}

// editError returns the error for a command that was refused because of one of its edits.
func editError(refusal *model.Refusal, edits []model.Command, locate func(int) string) error {
	item := locate(refusal.Edit)
	if edit := &edits[refusal.Edit]; refusal.Kind != model.Forbidden { // That reply is the same for every job.
		item += fmt.Sprintf(" (%q)", edit.Job+":"+edit.Trigger)
	}
	return Errorf(APIError(refusal).Status, "%s: %s; nothing was changed", item, refusal.Message)
}

func (s *Service) auditEdits(ctx context.Context, edits []model.Command) {
	counts := map[string]int64{}
	var jobs []string // The keys of counts, in the order of the batch.
	for i := range edits {
		job := edits[i].Job
		if counts[job] == 0 {
			jobs = append(jobs, job)
		}
		counts[job]++
	}
	for _, job := range jobs {
		s.audit(ctx, event.Event{Job: job, Count: counts[job], Note: fmt.Sprintf("%s %s, %d in a batch", model.DoEditTriggers, job, counts[job])})
	}
}

// RemoveTriggers removes a trigger that was added at run time, or all of those that match a glob.
func (s *Service) RemoveTriggers(ctx context.Context, q client.RemoveTriggersQuery) (client.Result, error) {
	switch {
	case countTrue(q.Trigger != "", q.Match != "") != 1:
		return client.Result{}, Invalidf("give either trigger, which is an exact name, or match, which is a glob")
	case q.Trigger != "":
		return s.change(ctx, removeCommand(q.Job, q.Trigger))
	}
	if err := checkGlob(q.Match); err != nil {
		return client.Result{}, err
	}
	answer, err := s.askJob(ctx, model.Query{Job: q.Job})
	if err != nil {
		return client.Result{}, err
	}
	var result client.Result
	// A client that disconnects must not leave the change half done.
	err = s.removeMatching(context.WithoutCancel(ctx), &answer.Jobs[0], q.Match, &result)
	s.audit(ctx, event.Event{Job: q.Job, Trigger: q.Match, Count: int64(result.Matched), Note: fmt.Sprintf("remove the added triggers of %s that match %s", q.Job, q.Match)})
	if err != nil {
		cause := APIError(err)
		return result, Errorf(cause.Status, "%s; %d triggers are removed so far; repeat the request to remove the rest", cause, result.Matched)
	}
	return result, nil
}

// removeMatching uses one commit for each page of triggers, so that other jobs can start between the pages.
func (s *Service) removeMatching(ctx context.Context, job *model.JobView, glob string, result *client.Result) error {
	selection := triggerSelection{match: glob}
	var edits []model.Command
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if t.Added != nil && (t.RemovedAt.IsZero() || t.Orphaned != "") && selection.matches(t.Label, t.Partition) {
			edits = append(edits, removeCommand(job.Key, t.Label))
		}
	}
	if err := s.commitRemovals(ctx, edits, result); err != nil {
		return err
	}
	return s.eachPagedTrigger(ctx, job, selection, func(rows []model.Position) error {
		edits := make([]model.Command, len(rows))
		for i := range rows {
			edits[i] = removeCommand(job.Key, rows[i].Name)
		}
		return s.commitRemovals(ctx, edits, result)
	})
}

// eachPagedTrigger passes the job's selected paged triggers to visit, a page at a time, until it fails.
func (s *Service) eachPagedTrigger(ctx context.Context, job *model.JobView, selection triggerSelection, visit func([]model.Position) error) error {
	for scan := s.scanTriggers(job, selection, ""); !scan.done; {
		readCtx, cancel := context.WithTimeout(ctx, Timeout)
		rows, err := scan.next(readCtx, maxScanRows)
		cancel()
		if err == nil && len(rows) > 0 {
			err = visit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) commitRemovals(ctx context.Context, edits []model.Command, result *client.Result) error {
	if len(edits) == 0 {
		return nil
	}
	replies, err := s.commit(ctx, model.Command{Verb: model.DoEditTriggers, Job: edits[0].Job, Edits: edits})
	if err != nil {
		return err
	}
	if replies[0].Refusal != nil {
		return replies[0].Refusal
	}
	result.Changed = result.Changed || replies[0].Changed
	result.Matched += replies[0].Removed
	for i := range edits[:min(len(edits), maxResultTriggers-len(result.Names))] {
		result.Names = append(result.Names, edits[i].Job+":"+edits[i].Trigger)
	}
	return nil
}

// AddJob adds a job and its triggers in one commit, or neither. The caller has checked the job's data with its plugin.
func (s *Service) AddJob(ctx context.Context, spec *config.JobSpec, triggers ...client.TriggerSpec) (client.Result, error) {
	command := model.Command{Verb: model.DoAddJob, Job: spec.Key(), NewJob: spec}
	var cfg *config.Config
	var def *config.Job
	if s.config != nil {
		cfg = s.config()
		def, _ = cfg.CompileJob(spec) // The scheduler reports an error.
	}
	if def != nil && len(triggers) > 0 {
		command.Job = def.Key // The defaults may add a group.
	}
	for _, trigger := range triggers {
		command.Edits = append(command.Edits, putCommand(command.Job, trigger))
	}
	locate := func(edit int) string { return fmt.Sprintf("body.triggers[%d]", edit) }
	if err := checkEdits(command.Edits, locate); err != nil {
		return client.Result{}, err
	}
	if def != nil {
		if err := s.checkPagedTriggers(ctx, cfg, def, command.Edits); err != nil {
			return client.Result{}, err
		}
	}
	result, err := s.change(ctx, command)
	if refusal, refused := errors.AsType[*model.Refusal](err); refused && len(triggers) > 0 && refusal.Edit != model.NoEdit {
		err = editError(refusal, command.Edits, locate)
	}
	return result, err
}
