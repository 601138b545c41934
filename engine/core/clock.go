package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// longStep is the step of the clock that is taken for a fault. A schedule
	// waits out a shorter step back.
	longStep = 24 * time.Hour
	// drift is how far the clock may gain on elapsed time and not have jumped.
	drift = time.Minute
)

// Horizon is the time before which history has been kept long enough.
func (s *State) Horizon() time.Time { return s.ledger.Trusted.Add(-s.cfg.History.Keep) }

// watchClock notices steps of the clock since the last step, made at last.
func (s *State) watchClock(last time.Time, elapsed time.Duration, booting bool) {
	if !booting && s.now.Sub(last)-elapsed > longStep {
		s.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock jumped ahead from %s, or the machine slept; the times between are late", event.FormatTime(last))
	}
	if s.ledger.Clock.Sub(s.now) > longStep {
		s.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock went back from %s; times that did not run are scheduled again", event.FormatTime(s.ledger.Clock))
		s.rewind()
	}
	s.ledger.Clock = later(s.ledger.Clock, s.now)
	s.age(elapsed, booting)
}

// age moves the trusted time on. After a jump ahead it goes by elapsed time
// alone, until all that came before the jump has been kept long enough anyway.
func (s *State) age(elapsed time.Duration, booting bool) {
	l, slack := &s.ledger, drift
	if booting && l.Doubted == 0 {
		slack = longStep // Downtime cannot be told from a jump.
	}
	expected := l.Trusted.Add(elapsed)
	if l.Trusted.IsZero() || s.now.Sub(expected) <= slack || l.Doubted >= s.cfg.History.Keep {
		l.Trusted, l.Doubted = s.now, 0
		return
	}
	l.Trusted, l.Doubted = expected, l.Doubted+max(elapsed, 1)
}

// rewind brings every position that lies in the future back to now.
func (s *State) rewind() {
	s.ledger.Clock, s.sweepAt = s.now, s.now
	for _, key := range slices.Sorted(maps.Keys(s.jobs)) {
		j := s.jobs[key]
		if j.RemovedAt.After(s.now) {
			j.RemovedAt = s.now
			s.saveJob(j)
		}
		withdrawn := make([]int64, len(j.triggers))
		for i, t := range j.triggers {
			withdrawn[i] = s.withdraw(t)
		}
		closed := j.closed()
		for i, t := range j.triggers {
			s.resume(t, withdrawn[i], closed)
		}
	}
}

// withdraw takes back the trigger's records of future times that did not run,
// and closes the stretches between them. It returns how many times it freed.
func (s *State) withdraw(t *trigger) (count int64) {
	if t.spec.Startup() {
		return 0
	}
	from := later(s.now, justBefore(t.Loaded))
	kept := t.Gaps[:0]
	for _, gap := range t.Gaps {
		if gap.Last.After(s.now) {
			t.close(from, gap.From)
			from = later(from, gap.Last)
			count += gap.Count
			if !s.trim(t, &gap) {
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

// trim cuts a record down to the times that are past, if it has any.
func (s *State) trim(t *trigger, gap *Gap) bool {
	if gap.First.After(s.now) {
		return false
	}
	times := t.spec.Bind(t.Loaded)
	if t.spec.Elapsed() > 0 {
		times = times.Restart(gap.First, -1) // Its grid may since have been restarted.
	}
	more, last := times.Span(gap.First, s.now)
	gap.Count, gap.Last = 1+more, later(last, gap.First)
	s.saveGap(t, gap)
	return true
}

// close marks the trigger's times in (after, through] as never to run again.
func (t *trigger) close(after, through time.Time) {
	first := after.Add(time.Millisecond)
	if t.Grid.Start.IsZero() && !t.Moving {
		next, ok := t.spec.Bind(t.Loaded).Next(after)
		if !ok {
			return
		}
		first = next
	}
	if !first.After(through) {
		t.Closed = t.Closed.union(Times{stretch(first, through)})
	}
}

// closed is every stretch that one of the job's triggers has been through.
func (j *job) closed() (all Times) {
	for _, t := range j.triggers {
		all = all.union(t.Closed)
	}
	return all
}

// resume sets a trigger going from now, after the clock has come back.
func (s *State) resume(t *trigger, withdrawn int64, closed Times) {
	if t.After.After(s.now) && (!t.spec.Startup() || !t.Next.IsZero()) {
		if t.Loaded.After(s.now) && !t.oneShot() {
			t.Closed = t.Closed.union(closed)
		}
		s.reanchor(t, withdrawn)
		t.LastRun, t.Previous = earlier(t.LastRun, s.now), time.Time{}
		t.LateSince, t.held, t.down = time.Time{}, "", false
		s.save(t)
	}
	if !t.removed() {
		s.sleep(t)
	} else if t.RemovedAt.After(s.now) {
		t.RemovedAt, t.BackBy = s.now, earlier(t.BackBy, s.now)
		s.awaitReturn(t)
		s.save(t)
	}
}

// reanchor puts the position at now. A schedule that counts from a moment in
// the future is made to count from now, or it would be silent until then.
func (s *State) reanchor(t *trigger, withdrawn int64) {
	interval := t.spec.Elapsed()
	unmoored := t.spec.Relative() && t.Loaded.After(s.now)
	switch {
	case unmoored && (t.LastRun.IsZero() || t.spec.Startup()):
		t.begin(s.now)
		return
	case interval > 0 && (unmoored || t.Grid.Start.After(s.now)):
		left := t.times.Left(t.After)
		if left >= 0 && t.def != nil && t.def.Misfire == config.MisfireNowRemainingCount {
			left += max(withdrawn-1, 0) // They had counted as one run.
		}
		t.Loaded, t.Grid = earlier(t.Loaded, s.now), Grid{Start: s.now.Add(interval), Left: left}
	case !t.spec.Relative() || !t.oneShot() && t.spec.Times() == 0:
		t.Loaded = earlier(t.Loaded, s.now)
	}
	t.After = s.now
	t.Moves = t.spec.Bind(t.Loaded).Moves(s.now)
	t.bind()
}
