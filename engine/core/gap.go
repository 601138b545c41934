package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// maxGaps bounds Position.Gaps, which is written with every run.
const maxGaps = 5

// miss records the owed times up to through as missed, each for its cause.
func (s *State) miss(t *trigger, through time.Time) {
	s.missDowntime(t, through)
	s.pass(t, through, Missed, cmp.Or(t.held, event.ReasonLate))
}

func (s *State) missDowntime(t *trigger, through time.Time) {
	if t.down {
		s.pass(t, earlier(through, justBefore(s.up)), Missed, event.ReasonDown)
	}
}

// pass records the owed times up to through as not run. However many they are,
// they are counted and not visited.
func (s *State) pass(t *trigger, through time.Time, status Status, reason event.Reason) {
	for !t.Next.IsZero() && !t.Next.After(through) {
		first := t.Next
		count, last := t.times.Span(justBefore(first), t.Closed.clearUntil(first, through))
		gap := s.openGap(t, status, reason)
		gap.Last, gap.Until, gap.Count = last, last, gap.Count+count
		s.saveGap(t, gap)

		kind := event.FireMissed
		if status == Skipped {
			kind = event.FireSkipped
		}
		e := s.emit(kind, t.Job, t.label())
		e.Run, e.ScheduledAt, e.Reason, e.Count = gap.Run, first, reason, count
		s.advance(t, last, t.timeAfter(last))
	}
}

// openGap returns the record that the trigger's next time belongs in: the
// latest, if nothing has come between, or a new one.
func (s *State) openGap(t *trigger, status Status, reason event.Reason) *Gap {
	from := t.After
	if direct, _ := t.times.Next(t.After); !direct.Equal(t.Next) {
		from = justBefore(t.Next) // A closed stretch lies between.
	} else if n := len(t.Gaps); n > 0 {
		if gap := &t.Gaps[n-1]; gap.Last.Equal(t.After) && gap.Status == status && gap.Reason == reason {
			return gap
		}
	}
	if len(t.Gaps) == maxGaps {
		slightest := slices.MinFunc(t.Gaps, func(a, b Gap) int { return cmp.Compare(a.weight(s.now), b.weight(s.now)) })
		t.Gaps = slices.DeleteFunc(t.Gaps, func(g Gap) bool { return g.Run == slightest.Run })
	}
	t.Gaps = append(t.Gaps, Gap{Run: s.newRunID(), From: from, First: t.Next, Status: status, Reason: reason})
	return &t.Gaps[len(t.Gaps)-1]
}

// weight is high for a gap that is long and recent, as a clock's jump leaves one.
func (g Gap) weight(now time.Time) float64 {
	return g.Until.Sub(g.From).Seconds() / (now.Sub(g.Until).Abs() + longStep).Seconds()
}

func (s *State) saveGap(t *trigger, gap *Gap) {
	s.out.Changes.Runs = append(s.out.Changes.Runs, Run{
		ID: gap.Run, Job: t.Job, Trigger: t.label(), TriggerID: t.ID,
		ScheduledAt: gap.First, LastAt: gap.Last, Count: gap.Count,
		FinishedAt: s.now, Status: gap.Status, Reason: gap.Reason, Node: s.Node,
	})
}
