package service

import (
	"cmp"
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
	ask := s.ask
	if q.Partition != "" {
		query.List = false
		query.Partition = q.Partition
		ask = s.askJob
	}
	answer, err := ask(ctx, query)
	if err != nil {
		return client.Timeline{}, err
	}
	timeline := client.Timeline{
		Now: convert.Time(answer.Now), From: convert.Time(q.From), Until: convert.Time(q.Until),
		Lanes: make([]client.Lane, len(answer.Jobs)), Total: answer.Total, Next: nextPage(&answer),
	}
	if err := s.addLaneRecords(ctx, answer.Jobs, &timeline, min(q.PerJob, maxTimelineRecords/max(len(answer.Jobs), 1))); err != nil {
		return client.Timeline{}, err
	}
	withPaged := max(countWithPagedTriggers(answer.Jobs), 1)
	for i := range answer.Jobs {
		job := &answer.Jobs[i]
		complete, err := s.addDueTriggers(ctx, job, answer.Now, &query, time.Time{}, max(maxTimelineTriggers/withPaged, firstScanRows))
		if err != nil {
			return client.Timeline{}, err
		}
		upcoming := upcomingTimes(job)
		lane := &timeline.Lanes[i]
		lane.Job = job.Key
		lane.Paused = job.Paused || job.AllTriggersPaused
		lane.Failing = job.Failing
		lane.Coming = upcoming[:min(len(upcoming), q.PerJob)]
		lane.MoreComing = len(upcoming) > q.PerJob || !complete
	}
	return timeline, nil
}

// addLaneRecords gives each job's lane up to limit records. Each lane takes several round trips to the store, so
// several lanes are read at once.
func (s *Service) addLaneRecords(ctx context.Context, jobs []model.JobView, timeline *client.Timeline, limit int) error {
	history := s.boundedStore()
	readers, ctx := newReadGroup(ctx)
	for i := range jobs {
		readers.start(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			records, more, err := laneRecords(ctx, history, &jobs[i], timeline, limit)
			if err != nil {
				return err
			}
			timeline.Lanes[i].Runs = convert.Runs(records)
			timeline.Lanes[i].MoreRuns = more
			return nil
		})
	}
	return readers.wait()
}

func countWithPagedTriggers(jobs []model.JobView) (count int) {
	for i := range jobs {
		if jobs[i].PagedTriggers() > 0 {
			count++
		}
	}
	return count
}

// laneRecords returns up to limit of the job's records that were scheduled or in progress in the timeline's range,
// newest first. If there are more, it prefers the runs in progress, because a hung run is older than all others.
func laneRecords(ctx context.Context, history store.History, job *model.JobView, timeline *client.Timeline, limit int) (records []model.Run, more bool, err error) {
	from, until := timeline.From.Time, timeline.Until.Time
	scheduled, err := history.Runs(ctx, store.RunFilter{Job: job.Key, Partition: onlyPartition(job.Partition), From: from, Until: until, Limit: limit + 1})
	if err != nil {
		return nil, false, err
	}
	earlier, err := history.Runs(ctx, store.RunFilter{Job: job.Key, Partition: onlyPartition(job.Partition), Started: true, Until: from, Since: from, Limit: limit + 1})
	if err != nil {
		return nil, false, err
	}
	stored := slices.Concat(scheduled, earlier)
	for _, run := range job.Runs {
		if !slices.ContainsFunc(stored, func(r model.Run) bool { return r.ID == run.ID }) && run.ScheduledAt.Before(until) {
			run.OmitInputs()
			stored = append(stored, run)
		}
	}
	var inProgress, others []model.Run
	for _, record := range stored {
		switch {
		case record.LastAt.Before(from) && (!record.StartedAt.Before(until) || timeline.Now.Before(from)):
			// It was scheduled before the range, and has not run within it.
		case record.Status == model.Running || record.Status == model.Retrying:
			inProgress = append(inProgress, record)
		default:
			others = append(others, record)
		}
	}
	records = slices.Concat(inProgress, others)
	more = len(records) > limit
	records = records[:min(len(records), limit)]
	slices.SortFunc(records, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
	return records, more, nil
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
