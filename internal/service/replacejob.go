package service

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// replacementCheckTimeout leaves time for the commit within Timeout.
const replacementCheckTimeout = 20 * time.Second

// checkPagedTriggers refuses a new definition of an added job if one of the job's paged triggers could not run with it.
// It ignores the triggers that the edits replace. The scheduler checks the triggers that are in memory.
func (s *Service) checkPagedTriggers(ctx context.Context, cfg *config.Config, def *config.Job, edits []model.Command) error {
	answer, err := s.askJob(ctx, model.Query{Job: def.Key, NoTriggers: true})
	if _, refused := errors.AsType[*model.Refusal](err); refused {
		return nil // The job is new, or the command will be refused too.
	}
	if err != nil {
		return err
	}
	job := &answer.Jobs[0]
	if job.Added == nil || !job.MayHavePagedTriggers() {
		return nil
	}
	if old, err := cfg.CompileJob(job.Added); err == nil && !cfg.MayBreakAddedTriggers(def, cfg, old) {
		return nil
	}
	replaced := make(map[string]bool, len(edits))
	for i := range edits {
		replaced[edits[i].Trigger] = true
	}
	deadline := time.Now().Add(replacementCheckTimeout)
	for row, err := range pagedTriggers(ctx, s.rows, job) {
		if err != nil {
			return err
		}
		if time.Now().After(deadline) {
			break // Otherwise the job could never be replaced. A trigger that breaks is kept, and reported as orphaned.
		}
		if replaced[row.Name] || row.Next.IsZero() || row.Orphaned() {
			continue
		}
		if _, err := cfg.CompileStoredTrigger(def, row.Added, row.SpreadByName); err != nil {
			return model.Refuse(model.Conflict, "the trigger %q of %s could not run with this definition; replace or remove it first: %s", row.Name, job.Key, err)
		}
	}
	return nil
}
