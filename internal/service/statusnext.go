package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// These bound the jobs with added triggers that a status examines, and those whose paged triggers it reads.
const (
	maxStatusAddedJobs = 1000
	maxStatusPagedJobs = 5
)

// tryAddPagedNext merges the first paged triggers into the list of upcoming triggers. It ignores an error, because the
// status is needed most when the store is failing.
func (s *Service) tryAddPagedNext(ctx context.Context, next []model.UpcomingTrigger) []model.UpcomingTrigger {
	answer, err := s.ask(ctx, model.Query{List: true, Only: model.HasAdded, NoTriggers: true, Limit: maxStatusAddedJobs})
	jobs := slices.DeleteFunc(answer.Jobs, func(job model.JobView) bool { return job.PagedTriggers() == 0 || job.Paused })
	if err != nil || len(jobs) == 0 {
		return next
	}
	slices.SortStableFunc(jobs, func(a, b model.JobView) int { return a.NextFire.Compare(b.NextFire) })
	listed := map[model.TriggerID]bool{}
	for i := range next {
		listed[next[i].ID] = true
	}
	for i := range jobs[:min(len(jobs), maxStatusPagedJobs)] {
		job := &jobs[i]
		if _, err := s.addDueTriggers(ctx, job, answer.Now, &model.Query{}, time.Time{}, maxOverviewItems); err != nil {
			break
		}
		for _, t := range job.Triggers {
			if t.WillRun() && !listed[t.ID] {
				next = append(next, model.UpcomingTrigger{Job: job.Key, TriggerView: t})
			}
		}
	}
	slices.SortStableFunc(next, func(a, b model.UpcomingTrigger) int {
		return cmp.Or(a.Next.Compare(b.Next), strings.Compare(a.Job, b.Job))
	})
	return firstItems(next)
}
