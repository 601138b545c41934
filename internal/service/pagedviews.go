package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// The scheduler's view of a job leaves out its paged triggers, except one that the query names. The functions in this
// file add them from the store, for the operations that are about all of a job's triggers.

// These bound the paged triggers that one request reads.
const (
	maxPartitionTriggers = 100
	maxExplainedTriggers = 500
	maxTimelineTriggers  = 2000
	maxBackfillTriggers  = maxBackfillTimes
)

// askPartition is like askJob. It also describes a partition that has added triggers, but has had no run and so is not
// stored yet.
func (s *Service) askPartition(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, notFound := s.askJob(ctx, query)
	partition := query.Partition
	if !IsNotFound(notFound) || partition == "" {
		return answer, notFound
	}
	query.Partition = ""
	answer, err := s.askJob(ctx, query)
	if err != nil {
		return answer, err
	}
	job := &answer.Jobs[0]
	job.Triggers = slices.DeleteFunc(job.Triggers, func(t model.TriggerView) bool { return t.Partition != partition })
	if len(job.Triggers) == 0 {
		rows, err := s.scanTriggers(job, triggerSelection{partition: partition}, "").next(ctx, firstScanRows)
		if err != nil || len(rows) == 0 {
			return answer, cmp.Or(err, notFound)
		}
	}
	answer.Jobs[0] = newPartitionView(job, partition)
	return answer, nil
}

// newPartitionView returns the job's view without the runs and the health of its other partitions.
func newPartitionView(job *model.JobView, partition string) model.JobView {
	v := *job
	v.Partition = partition
	v.Runs = nil
	v.Unfinished = 0
	v.Queued = 0
	v.NextRequest = time.Time{}
	v.NextFire = time.Time{}
	v.Failing = false
	v.Overdue = false
	v.TriggerHealth = nil
	v.Orphans = nil
	if job.Rows != nil {
		v.Rows = new(*job.Rows)
		v.Rows.Partitions = model.PartitionTotals{}
	}
	return v
}

// askToExplain is like askPartition. The view also has the partition's paged triggers, or the first of the whole job's.
func (s *Service) askToExplain(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := s.askPartition(ctx, query)
	if err != nil {
		return answer, err
	}
	s.tryAddPagedRequests(ctx, answer.Jobs)
	job := &answer.Jobs[0]
	if query.Trigger != "" {
		job.NextFire = time.Time{} // It may be the time of another trigger.
		return answer, nil
	}
	unread := job.PagedTriggers() + int64(len(job.Triggers))
	complete := false
	if job.Partition == "" && (query.From.IsZero() || job.PagedTriggers() > maxExplainedTriggers) {
		_, err = s.addDueTriggers(ctx, job, answer.Now, &query, query.From, firstScanRows)
	} else {
		complete, err = s.addPagedTriggers(ctx, job, answer.Now, &query, maxExplainedTriggers)
	}
	unread -= int64(len(job.Triggers))
	if complete {
		unread = 0
	}
	job.SetPagedTriggers(max(unread, 0))
	return answer, err
}

// addPagedTriggers adds about limit of the paged triggers of a job or partition to its view, and reports whether it
// has added all of them. Each lists the scheduled times that the query asks for.
func (s *Service) addPagedTriggers(ctx context.Context, job *model.JobView, now time.Time, q *model.Query, limit int) (complete bool, err error) {
	viewer := s.newRowViewer(job, now)
	scan := s.scanTriggers(job, triggerSelection{partition: job.Partition}, "")
	remaining := *q
	for !scan.done && scan.scanned <= limit {
		rows, err := scan.next(ctx, limit+1-scan.scanned)
		if err != nil {
			return false, err
		}
		for i := range rows {
			t := viewer.view(&rows[i], &remaining)
			if remaining.TimesLimit == model.AnyTimes {
				remaining.Times -= len(t.Times)
			}
			job.Triggers = append(job.Triggers, withoutInputs(t, q))
		}
	}
	return scan.done && scan.scanned <= limit, nil
}

// withoutInputs drops a trigger's inputs if the query is for scheduled times, because it can read thousands of triggers.
func withoutInputs(t model.TriggerView, q *model.Query) model.TriggerView {
	if q.Times > 0 {
		t.Added = new(*t.Added)
		t.Added.Inputs = nil
	}
	return t
}

// addDueTriggers adds to the job's view the paged triggers that are due first, from dueFrom on. It reads at most limit
// rows, and stops sooner if it has found the earliest q.Times times in the query's range. It reports whether no trigger
// that is due later can have one of those times.
func (s *Service) addDueTriggers(ctx context.Context, job *model.JobView, now time.Time, q *model.Query, dueFrom time.Time, limit int) (complete bool, err error) {
	if job.PagedTriggers() == 0 || !job.RemovedAt.IsZero() {
		return true, nil
	}
	viewer := s.newRowViewer(job, now)
	remaining := *q
	if remaining.Until.IsZero() {
		remaining.Until = now.AddDate(100, 0, 0)
	}
	var earliest []time.Time
	var size rowCounter
	if dueFrom.Before(job.FirstWakeAt) {
		// Until PostgreSQL has vacuumed its index, that has an entry for each trigger that has run.
		dueFrom = job.FirstWakeAt
	}
	filter := store.DueFilter{Job: job.Key, After: model.WakeCursor{At: dueFrom}}
	for size.scanned < limit {
		filter.Until = remaining.Until
		filter.Limit = min(size.readLimit(), limit-size.scanned, max(q.Times+1, size.scanned, firstScanRows))
		rows, err := s.rows.DueTriggers(ctx, filter)
		if err != nil {
			return false, err
		}
		for i := range rows {
			row := &rows[i]
			if !row.Paging.WakeAt.Before(remaining.Until) {
				return true, nil
			}
			filter.After = row.WakeCursor()
			size.count(row)
			if !isPagedTriggerOf(job, row) || row.Next.IsZero() || len(viewer.pauses(row)) > 0 {
				continue
			}
			t := viewer.view(row, &remaining)
			job.Triggers = append(job.Triggers, withoutInputs(t, q))
			earliest = keepEarliest(earliest, &t, &remaining)
		}
		if len(rows) < filter.Limit {
			return true, nil
		}
	}
	return false, nil
}

// keepEarliest adds the times that the trigger will run to a sorted list, which it limits to q.Times. Once the list is
// full, it ends the query's range at the list's last time.
func keepEarliest(earliest []time.Time, t *model.TriggerView, q *model.Query) []time.Time {
	if q.Times == 0 || !t.WillRun() {
		return earliest
	}
	owed, _ := slices.BinarySearchFunc(t.Times, t.Next, time.Time.Compare)
	earliest = append(earliest, t.Times[owed:]...)
	if len(earliest) < q.Times {
		return earliest
	}
	slices.SortFunc(earliest, time.Time.Compare)
	q.Until = earliest[q.Times-1]
	return earliest[:q.Times]
}

// pagedTrigger returns the view of the job's paged trigger with that name, or nil.
func (s *Service) pagedTrigger(ctx context.Context, job *model.JobView, now time.Time, name string) (*model.TriggerView, error) {
	rows, err := s.scanTriggers(job, triggerSelection{name: name}, "").next(ctx, 1)
	if len(rows) == 0 {
		return nil, err
	}
	return new(s.newRowViewer(job, now).view(&rows[0], &model.Query{})), nil
}

// markPagedLabels adds to labels those of the records' triggers that are paged triggers of the job.
func (s *Service) markPagedLabels(ctx context.Context, job *model.JobView, records []model.Run, labels map[string]bool) error {
	var unknown []string
	for i := range records {
		label := records[i].Trigger
		if _, known := labels[label]; !known && job.MayHavePagedTriggers() {
			labels[label] = false
			unknown = append(unknown, label)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	rows, err := s.rows.Triggers(ctx, job.Key, unknown...)
	for i := range rows {
		labels[rows[i].Name] = isPagedTriggerOf(job, &rows[i])
	}
	return err
}
