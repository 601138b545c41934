package service

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// These bound the size of one timeline.
const (
	maxTimelineJobs    = 200
	maxTimelineRecords = 24_000
)

// Timeline returns the records and the upcoming times of a page of jobs.
func (s *Service) Timeline(ctx context.Context, q client.TimelineQuery) (client.Timeline, error) {
	now := time.Now()
	if q.From.IsZero() {
		q.From = now.Add(-time.Hour)
	}
	upcomingFrom := q.From
	if now.After(upcomingFrom) {
		upcomingFrom = now
	}
	if q.Until.IsZero() {
		q.Until = upcomingFrom.Add(time.Hour)
	}
	if err := checkRange(q.From, q.Until); err != nil {
		return client.Timeline{}, err
	}
	query := listQuery(q.JobsQuery)
	query.Limit = min(q.Limit, maxTimelineJobs)
	query.Times = q.PerJob + 1
	query.TimesLimit = model.NextTimes
	query.From, query.Until = upcomingFrom, q.Until
	answer, err := s.ask(ctx, query)
	if err != nil {
		return client.Timeline{}, err
	}
	timeline := client.Timeline{
		Now: convert.Time(answer.Now), From: convert.Time(q.From), Until: convert.Time(q.Until),
		Lanes: make([]client.Lane, len(answer.Jobs)), Total: answer.Total, Next: nextPage(&answer),
	}
	history := s.boundedStore()
	maxRecords := min(q.PerJob, maxTimelineRecords/max(len(answer.Jobs), 1))
	for i := range answer.Jobs {
		job := &answer.Jobs[i]
		records, err := history.Runs(ctx, store.RunFilter{Job: job.Key, From: q.From, Until: q.Until, Limit: maxRecords + 1})
		if err != nil {
			return client.Timeline{}, err
		}
		upcoming := upcomingTimes(job)
		timeline.Lanes[i] = client.Lane{
			Job: job.Key, Paused: job.Paused, Failing: job.Failing,
			Runs: convert.Runs(records[:min(len(records), maxRecords)]), MoreRuns: len(records) > maxRecords,
			Coming: upcoming[:min(len(upcoming), q.PerJob)], MoreComing: len(upcoming) > q.PerJob,
		}
	}
	return timeline, nil
}

func upcomingTimes(job *model.JobView) []client.Time {
	times := []client.Time{}
	for i := range job.Triggers {
		t := &job.Triggers[i]
		for _, at := range t.Times {
			if t.WillRun() && !at.Before(t.Next) {
				times = append(times, convert.Time(at))
			}
		}
	}
	slices.SortFunc(times, func(a, b client.Time) int { return a.Compare(b.Time) })
	return times
}

func checkRange(from, until time.Time) error {
	switch {
	case !until.After(from):
		return Invalidf("until must come after from")
	case from.Year() < 1970 || until.Year() > 9998:
		return Invalidf("from and until must be in the years 1970 to 9998")
	}
	return nil
}
