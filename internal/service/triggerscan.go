package service

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// These bound one read of a triggerScan. The first read is small, because a trigger's inputs can be large.
const (
	firstScanRows = 32
	maxScanRows   = 1000
)

// triggerSelection selects a job's triggers. A field with the zero value matches all of them.
type triggerSelection struct {
	// name is exact, and match is a glob.
	name, match string
	partition   string
}

func (s triggerSelection) matches(name, partition string) bool {
	return (s.name == "" || name == s.name) && (s.partition == "" || partition == s.partition) &&
		(s.match == "" || config.MatchGlob(s.match, name))
}

// prefix returns the text with which every selected name starts.
func (s triggerSelection) prefix() string {
	if s.name != "" {
		return s.name
	}
	if i := strings.IndexAny(s.match, `*?[\`); i >= 0 {
		return s.match[:i]
	}
	return s.match
}

// triggerScan reads the selected paged triggers of one job from the store, in the order of their names.
type triggerScan struct {
	rows      callerRows
	job       *model.JobView
	selection triggerSelection
	// after is the name of the last row that was read, whether or not it was selected. done means that there are no more.
	after string
	done  bool
	rowCounter
}

// rowCounter counts the rows that were read, and their size in bytes.
type rowCounter struct{ scanned, bytes int }

func (c *rowCounter) count(row *model.Position) {
	c.scanned++
	c.bytes += model.RecordOverhead + len(row.Name) + len(row.Schedule) + model.InputsSize(row.Added.Inputs)
}

// readLimit returns how many rows take about model.PageBytes, to judge by those that were read so far.
func (c *rowCounter) readLimit() int {
	if c.scanned == 0 {
		return firstScanRows
	}
	return max(1, min(maxScanRows, model.PageBytes*c.scanned/c.bytes))
}

func (s *Service) scanTriggers(job *model.JobView, selection triggerSelection, after string) *triggerScan {
	return &triggerScan{rows: s.rows, job: job, selection: selection, after: after, done: !job.MayHavePagedTriggers()}
}

// PagedTriggers iterates over a job's paged triggers in the order of their names. An error ends the iteration.
func PagedTriggers(ctx context.Context, reader store.Reader, job *model.JobView) iter.Seq2[*model.Position, error] {
	return pagedTriggers(ctx, callerRows{reader}, job)
}

func pagedTriggers(ctx context.Context, reader callerRows, job *model.JobView) iter.Seq2[*model.Position, error] {
	return func(yield func(*model.Position, error) bool) {
		for scan := (triggerScan{rows: reader, job: job, done: !job.MayHavePagedTriggers()}); !scan.done; {
			readCtx, cancel := context.WithTimeout(ctx, Timeout)
			rows, err := scan.next(readCtx, maxScanRows)
			cancel()
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range rows {
				if !yield(&rows[i], nil) {
					return
				}
			}
		}
	}
}

// next reads up to limit rows, and returns those that are selected.
func (s *triggerScan) next(ctx context.Context, limit int) ([]model.Position, error) {
	if s.done {
		return nil, nil
	}
	limit = min(limit, s.readLimit())
	var rows []model.Position
	// After a rename, rows move from the former keys to the current one, so that is read last.
	for _, key := range slices.Concat(s.job.MovingFrom, []string{s.job.Key}) {
		found, err := s.read(ctx, key, limit)
		if err != nil {
			return nil, err
		}
		rows = append(found, rows...)
	}
	if len(s.job.MovingFrom) > 0 {
		slices.SortStableFunc(rows, func(a, b model.Position) int { return strings.Compare(a.Name, b.Name) })
	}
	s.done = len(rows) < limit || s.selection.name != ""
	rows = slices.CompactFunc(rows, func(a, b model.Position) bool { return a.ID == b.ID })
	rows = rows[:min(len(rows), limit)]
	for i := range rows {
		s.after = rows[i].Name
		s.count(&rows[i])
	}
	return slices.DeleteFunc(rows, func(row model.Position) bool {
		return !isPagedTriggerOf(s.job, &row) || !s.selection.matches(row.Name, row.Partition)
	}), nil
}

func (s *triggerScan) read(ctx context.Context, job string, limit int) ([]model.Position, error) {
	if s.selection.name != "" {
		limit = 1 // A name comes before all others that start with it.
	}
	return s.rows.ListTriggers(ctx, store.TriggerFilter{
		Job: job, Prefix: s.selection.prefix(), Partition: s.selection.partition,
		After: model.TriggerName{Job: job, Name: s.after}, Limit: limit,
	})
}

// isPagedTriggerOf reports whether the row is a paged trigger that the job still has. A deleted one may still be stored.
func isPagedTriggerOf(job *model.JobView, row *model.Position) bool {
	switch {
	case row.Paging == nil || job.Rows == nil || row.ID <= job.Rows.DeletedThrough:
		return false
	case row.RemovedAt.IsZero():
		return true
	}
	return row.Orphaned() && !row.RemovedAt.Before(job.Rows.OrphansDeletedAt)
}
