package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// rewind brings every position that lies in the future back to now.
func (s *State) rewind() {
	s.ledger.LatestTime, s.sweepAt = s.now, s.now
	s.beginWithdrawal()
	for _, key := range slices.Sorted(maps.Keys(s.jobs)) {
		j := s.jobs[key]
		if j.RemovedAt.After(s.now) {
			j.RemovedAt = s.now
			s.saveJob(j)
		}
		if j.SucceededAt.After(s.now) || j.ExpectedSince.After(s.now) {
			j.SucceededAt, j.ExpectedSince = earlier(j.SucceededAt, s.now), earlier(j.ExpectedSince, s.now)
			s.saveJob(j)
		}
		for _, r := range j.runs {
			r.began = earlier(r.began, s.now)
			if r.record.DueAt.After(s.now) {
				r.record.DueAt = s.now
				s.writeRun(r)
			}
		}
		s.rearm(j)
		withdrawn := make([]int64, len(j.triggers))
		for i, t := range j.triggers {
			withdrawn[i] = s.withdraw(t)
		}
		for i, t := range j.triggers {
			s.resume(t, withdrawn[i])
		}
	}
}

// withdraw takes back the future records that the position remembers,
// and closes the stretches between them. It returns how many times it freed.
func (s *State) withdraw(t *trigger) (count int64) {
	if t.spec.Startup() {
		return 0
	}
	from := later(s.now, justBefore(t.LoadedAt))
	kept := t.Gaps[:0]
	for _, gap := range t.Gaps {
		if gap.Until.After(s.now) {
			t.close(from, gap.From)
			from = later(from, gap.Until)
			count += gap.Count
			if !s.trim(t, &gap, s.now) {
				s.out.Changes.Withdrawn = append(s.out.Changes.Withdrawn, gap.Run)
				continue
			}
			count -= gap.Count
		}
		kept = append(kept, gap)
	}
	t.Gaps = kept
	t.close(from, t.After)
	return count
}

// trim cuts a record down to its times up to through, and reports whether it has any.
func (s *State) trim(t *trigger, gap *model.Gap, through time.Time) bool {
	if gap.First.After(through) {
		return false
	}
	times := t.spec.Bind(t.LoadedAt)
	if t.spec.Elapsed() > 0 {
		times = times.Restart(gap.First, -1) // Its grid may since have been restarted.
	}
	more, last := times.Span(gap.First, earlier(gap.Last, through))
	gap.Count, gap.Last = 1+more, later(last, gap.First)
	gap.Until = gap.Last
	s.saveGap(t.job, t, gap)
	return true
}

// close marks the trigger's times in (after, through] as not to run again, unless withdrawRecord reopens them.
func (t *trigger) close(after, through time.Time) {
	first := after.Add(time.Millisecond)
	if !first.Before(t.Restart.Start) && t.Calendar == "" {
		// Its times there are known, so the idle stretch before them can stay open.
		next, ok := t.grid().Next(after)
		if !ok {
			return
		}
		first = next
	}
	if !first.After(through) {
		t.Closed = append(t.Closed.Without(first, through), model.Interval(first, through))
		t.job.rewound = true
	}
}

// ranAhead reports whether the trigger ran at before the clock came back.
func (t *trigger) ranAhead(at time.Time) bool {
	if _, closed := t.Closed.Find(at); !closed {
		return false
	}
	if !t.Restart.Start.IsZero() || t.spec.Relative() && t.spec.Times() > 0 {
		return true // Its times may have been others then.
	}
	next, _ := t.times.Next(justBefore(at))
	return next.Equal(at)
}

// resume sets a trigger going from now, after the clock has come back.
func (s *State) resume(t *trigger, withdrawn int64) {
	if t.After.After(s.now) {
		s.reanchor(t, withdrawn)
		t.LateSince, t.held, t.down = time.Time{}, "", false
		if t.Previous.After(s.now) {
			t.Previous = time.Time{}
		}
	}
	t.LastRun = earlier(t.LastRun, s.now)
	s.save(t)
	if !t.removed() {
		s.sleep(t)
	} else if t.RemovedAt.After(s.now) {
		t.RemovedAt, t.ReturnBy = s.now, earlier(t.ReturnBy, s.now)
		s.awaitReturn(t)
	}
}

// reanchor puts the position at now. A schedule that counts from a moment in
// the future is made to count from now, or it would be silent until then.
func (s *State) reanchor(t *trigger, withdrawn int64) {
	if t.spec.Relative() && t.LoadedAt.After(s.now) {
		if !t.Next.IsZero() || withdrawn > 0 {
			t.begin(s.now)
		}
		return
	}
	if t.Restart.Start.After(s.now) {
		left := t.times.Left(t.After)
		if left >= 0 && t.def != nil && t.def.Misfire == config.MisfireNowRemainingCount {
			left += max(withdrawn-1, 0) // They had counted as one run.
		}
		t.Restart = model.IntervalRestart{Start: s.now.Add(t.spec.Elapsed()), Left: left}
	}
	t.LoadedAt, t.After = earlier(t.LoadedAt, s.now), s.now
	t.Moves = t.grid().Moves(s.now)
	t.bind()
}
