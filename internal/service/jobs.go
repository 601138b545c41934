package service

import (
	"context"
	"errors"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

func listQuery(q client.JobsQuery) model.Query {
	return model.Query{List: true, Job: q.Job, Search: q.Search, Only: model.Condition(q.Only), After: q.After, Limit: q.Limit}
}

// nextPage returns the After of the next page of a listing, or "" on the last page.
func nextPage(answer *model.Answer) string {
	if !answer.More {
		return ""
	}
	return answer.Jobs[len(answer.Jobs)-1].Key
}

// Jobs returns a page of jobs.
func (s *Service) Jobs(ctx context.Context, q client.JobsQuery) (client.JobPage, error) {
	answer, err := s.ask(ctx, listQuery(q))
	if err != nil {
		return client.JobPage{}, err
	}
	s.tryAddPagedRequests(ctx, answer.Jobs)
	jobs := convert.Jobs(answer.Jobs)
	s.tryAddFailureCauses(ctx, jobs)
	s.tryAddUnhealthyPartitions(ctx, answer.Jobs, jobs)
	return client.JobPage{Jobs: jobs, Total: answer.Total, Next: nextPage(&answer)}, nil
}

func (s *Service) tryAddFailureCauses(ctx context.Context, jobs []client.Job) {
	s.tryAddLastErrors(ctx, jobs, func(job *client.Job) bool { return job.Failing })
}

// tryAddLastErrors calls addLastErrors for the selected jobs. It stops at the first error and ignores it, because
// a listing or a status is still useful when the store is failing.
func (s *Service) tryAddLastErrors(ctx context.Context, jobs []client.Job, selected func(*client.Job) bool) {
	if s.store == nil {
		return
	}
	readers, ctx := newReadGroup(ctx)
	for i := range jobs {
		if job := &jobs[i]; selected(job) && ctx.Err() == nil {
			readers.start(func() error { return s.addLastErrors(ctx, job) })
		}
	}
	_ = readers.wait()
}

// Job returns one job, or one of its partitions.
func (s *Service) Job(ctx context.Context, q client.PartitionQuery) (client.JobDetail, error) {
	answer, err := s.askPartition(ctx, model.Query{Job: q.Job, Partition: q.Partition})
	if err == nil && q.Partition != "" {
		_, err = s.addPagedTriggers(ctx, &answer.Jobs[0], answer.Now, &model.Query{}, maxPartitionTriggers)
	}
	if err != nil {
		return client.JobDetail{}, err
	}
	s.tryAddPagedRequests(ctx, answer.Jobs)
	detail := convert.JobDetail(&answer.Jobs[0])
	if CallerFrom(ctx).MasksSpecs {
		detail.Spec = convert.MaskedSpec(&answer.Jobs[0])
	}
	detail.Timezone = answer.Jobs[0].Zone(answer.Zone)
	if err := s.addUnhealthyPartitions(ctx, &answer.Jobs[0], &detail.Job); err != nil {
		return detail, err
	}
	err = s.addLastErrors(ctx, &detail.Job)
	return detail, err
}

// State returns the state of a job, or of one of its partitions.
func (s *Service) State(ctx context.Context, q client.PartitionQuery) (client.State, error) {
	answer, err := s.askJob(ctx, model.Query{Job: q.Job, Partition: q.Partition, NoTriggers: true})
	if err == nil {
		err = checkHasState(&answer.Jobs[0])
	}
	if err != nil {
		return client.State{}, err
	}
	return client.State{Job: q.Job, Partition: q.Partition, State: convert.State(&answer.Jobs[0])}, nil
}

// Why explains what happened at a scheduled time, or what a job is waiting for.
// rejected is nil unless the config on disk is rejected.
func (s *Service) Why(ctx context.Context, q client.WhyQuery, rejected *why.RejectedConfig) (client.Why, error) {
	sources := s.whySources()
	sources.Rejected = rejected
	return s.explain(ctx, sources, q)
}

func (s *Service) explain(ctx context.Context, sources why.Sources, q client.WhyQuery) (client.Why, error) {
	q, err := s.resolveKey(ctx, q)
	if err != nil {
		return client.Why{}, err
	}
	return why.Explain(ctx, sources, q)
}

func (s *Service) whySources() why.Sources {
	return why.Sources{AskJob: s.askToExplain, History: s.boundedStore(), UnhealthyPartitions: s.unhealthyPartitions, FanOutPartitions: s.fanOutPartitions}
}

// addLastErrors reads from history why the last run of the job failed. It does the same for its first failing triggers.
func (s *Service) addLastErrors(ctx context.Context, job *client.Job) error {
	const maxReads = 10
	outcomes := []*client.Outcome{job.Last}
	for i := range job.Triggers {
		if job.Triggers[i].Failing && len(outcomes) < maxReads {
			outcomes = append(outcomes, job.Triggers[i].Last)
		}
	}
	for _, last := range outcomes {
		if last == nil || last.Status == client.Succeeded {
			continue
		}
		id, _ := event.ParseRunID(last.Run)
		record, err := s.store.Run(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNoRun) {
			return err
		}
		last.Reason = record.Reason
		last.Error = record.Error
	}
	return nil
}
