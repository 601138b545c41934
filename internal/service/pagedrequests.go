package service

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxRequestsSearched bounds the requests or partitions that are read to find a job's next request.
const maxRequestsSearched = 100

// tryAddPagedRequests makes each job's NextRequest include the requests of its partitions that are not in memory. It
// stops at the first error and ignores it, because a view is useful without that time.
func (s *Service) tryAddPagedRequests(ctx context.Context, jobs []model.JobView) {
	for i := range jobs {
		job := &jobs[i]
		totals := job.PartitionTotals()
		if s.store == nil || totals.Paged == 0 || totals.Queued == 0 || !job.RemovedAt.IsZero() {
			continue
		}
		requests, err := s.earliestRequests(ctx, job)
		if err != nil {
			return
		}
		for k := range requests {
			at := requests[k].ExpectedAt()
			if job.NextRequest.IsZero() || at.Before(job.NextRequest) {
				job.NextRequest = at
			}
		}
	}
}

// earliestRequests returns some of the job's queued requests. They include the earliest, unless the job has many
// requests, and many of its partitions wake before that one is due.
func (s *Service) earliestRequests(ctx context.Context, job *model.JobView) ([]model.Run, error) {
	requests, err := s.store.Runs(ctx, store.RunFilter{Job: job.Key, Status: model.Queued, Limit: maxRequestsSearched})
	if err != nil || int64(len(requests)) >= job.Queued {
		return requests, err
	}
	partitions, err := s.rows.DuePartitions(ctx, store.DueFilter{Job: job.Key, Until: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), Limit: maxRequestsSearched})
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		first, err := s.rows.FirstQueued(ctx, job.Key, partition.Name)
		if err != nil {
			return nil, err
		}
		requests = append(requests, first...)
		if len(first) > 0 && !first[0].DueAt.After(partition.At) {
			break // No later partition has an earlier request.
		}
	}
	return requests, nil
}
