package server

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	mostLanes = 200
	// mostRecords bounds the records of all lanes together.
	mostRecords = 24_000
)

func (s *Server) timeline(ctx context.Context, q *client.TimelineQuery) (client.Timeline, error) {
	now := time.Now()
	if q.From.IsZero() {
		q.From = now.Add(-time.Hour)
	}
	if q.Until.IsZero() {
		q.Until = later(now, q.From).Add(time.Hour)
	}
	if err := checkStretch(q.From, q.Until); err != nil {
		return client.Timeline{}, err
	}
	query := listing(&q.JobsQuery)
	query.Limit, query.Times, query.From, query.Until = min(q.Limit, mostLanes), q.PerJob+1, later(q.From, now), q.Until
	answer, err := s.ask(ctx, query)
	if err != nil {
		return client.Timeline{}, err
	}
	timeline := client.Timeline{
		Now: stamp(answer.Now), From: stamp(q.From), Until: stamp(q.Until),
		Lanes: make([]client.Lane, len(answer.Jobs)), Total: answer.Total, Next: nextPage(&answer),
	}
	history := s.boundedHistory()
	perJob := min(q.PerJob, mostRecords/max(len(answer.Jobs), 1))
	for i := range answer.Jobs {
		job := &answer.Jobs[i]
		records, err := history.Runs(ctx, store.RunFilter{Job: job.Key, From: q.From, Until: q.Until, Limit: perJob + 1})
		if err != nil {
			return client.Timeline{}, err
		}
		coming := comingTimes(job)
		timeline.Lanes[i] = client.Lane{
			Job: job.Key, Paused: job.Paused, Failing: job.Failing,
			Runs: convert.Runs(records[:min(len(records), perJob)]), MoreRuns: len(records) > perJob,
			Coming: coming[:min(len(coming), q.PerJob)], MoreComing: len(coming) > q.PerJob,
		}
	}
	return timeline, nil
}

func comingTimes(job *model.JobView) []client.Time {
	times := []client.Time{}
	for i := range job.Triggers {
		t := &job.Triggers[i]
		for _, at := range t.Times {
			if t.WillRun() && !at.Before(t.Next) {
				times = append(times, stamp(at))
			}
		}
	}
	slices.SortFunc(times, func(a, b client.Time) int { return a.Compare(b.Time) })
	return times
}

func checkStretch(from, until time.Time) error {
	switch {
	case !until.After(from):
		return invalid("until must come after from")
	case from.Year() < 1970 || until.Year() > 9998:
		return invalid("from and until must be in the years 1970 to 9998")
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
