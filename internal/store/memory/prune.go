package memory

import (
	"context"
	"math"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Prune deletes the records that keep does not cover. It looks only at the
// jobs that have gained a final record, lost their state or had one expire.
func (s *Store) Prune(ctx context.Context, keep engine.Retention) error {
	var left int
	err := s.inSteps(ctx, func() bool {
		s.noteRetention(keep)
		more := s.expireOne(keep) || s.keys.expireOne(keep.Before)
		left = len(s.records.touched) // Those touched after this can wait.
		return more
	})
	if err != nil {
		return err
	}
	return s.inSteps(ctx, func() bool {
		rs := s.records
		if left == 0 || len(rs.touched) == 0 {
			return false
		}
		if h := rs.touched[0]; !s.trimOne(h, keep) {
			rs.touched[0], rs.touched, h.touched = nil, rs.touched[1:], false
			left--
			if h.empty() {
				delete(rs.histories, h.job)
			}
		}
		return true
	})
}

// inSteps calls step under the lock until it returns false, and lets commits in between.
func (s *Store) inSteps(ctx context.Context, step func() bool) error {
	const stepsPerLock = 500
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.mu.Lock()
		for i := 0; more && i < stepsPerLock; i++ {
			more = step()
		}
		s.mu.Unlock()
	}
	return nil
}

func (s *Store) noteRetention(keep engine.Retention) {
	if keep.MaxRuns != s.pruned.MaxRuns || keep.Newest != s.pruned.Newest {
		for _, h := range s.records.histories {
			s.records.touch(h)
		}
	}
	s.pruned = keep
}

// expireOne hands the oldest record to its history, if it is old enough.
func (s *Store) expireOne(keep engine.Retention) bool {
	oldest, ok := s.records.unexpired.Min()
	if !ok || !oldest.record.run.FinishedAt.Before(keep.Before) {
		return false
	}
	s.records.unexpired.DeleteMin()
	h := s.records.histories[oldest.record.run.Job]
	s.records.insert(&h.expired, oldest.record.byID())
	s.records.touch(h)
	return true
}

// trimOne deals with one record of h, and reports whether it found one.
func (s *Store) trimOne(h *history, keep engine.Retention) bool {
	if keep.MaxRuns > 0 && h.final.Len() > keep.MaxRuns {
		oldest, _ := h.final.Min()
		s.records.remove(oldest.record)
		return true
	}
	oldest, ok := h.expired.Min()
	if !ok || oldest.id >= s.firstSpared(h, keep.Newest) {
		return false
	}
	if r := oldest.record; r.run.FinishedAt.Before(keep.Before) {
		s.records.remove(r)
	} else { // Before has moved back since it expired.
		h.expired.DeleteMin()
		s.records.unexpired.ReplaceOrInsert(r.byTime(r.run.FinishedAt))
	}
	return true
}

// firstSpared returns the id from which on a job's records stay at any age.
func (s *Store) firstSpared(h *history, newest int) event.RunID {
	first := event.RunID(math.MaxInt64)
	if _, known := s.jobs[h.job]; known && newest > 0 {
		h.final.Descend(func(e entry) bool {
			first = e.id
			newest--
			return newest > 0
		})
	}
	return first
}
