package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxGaps bounds Position.Gaps, which is written with every run.
const maxGaps = 5

// miss records the owed times up to through as missed, each for its cause.
func (s *State) miss(t *trigger, through time.Time) {
	s.missDowntime(t, through)
	s.pass(t, through, model.Missed, cmp.Or(t.held, event.ReasonLate))
}

func (s *State) missDowntime(t *trigger, through time.Time) {
	if t.down {
		s.pass(t, earlier(through, justBefore(s.up)), model.Missed, event.ReasonDown)
	}
}

// pass records the owed times up to through as not run. However many they are,
// they are counted and not visited.
func (s *State) pass(t *trigger, through time.Time, status model.Status, reason event.Reason) {
	if s.ledger.Restored {
		s.skipRestoredTimes(t, through)
	}
	s.recordGaps(t, through, status, reason)
}

func (s *State) recordGaps(t *trigger, through time.Time, status model.Status, reason event.Reason) {
	for !t.Next.IsZero() && !t.Next.After(through) {
		first := t.Next
		count, last := t.times.Span(justBefore(first), t.Closed.ClearUntil(first, through))
		gap := s.openGap(t, status, reason)
		gap.Last, gap.Until, gap.Count, gap.Message = last, last, gap.Count+count, t.why(reason)
		s.tellGap(t, gap, first, count)
		s.advance(t, last, t.timeAfter(last))
	}
}

// tellGap writes a gap that has gained count times from first on, and tells of them.
func (s *State) tellGap(t *trigger, gap *model.Gap, first time.Time, count int64) {
	s.saveGap(t.job, t, gap)
	kind := event.FireMissed
	if gap.Status == model.Skipped {
		kind = event.FireSkipped
	}
	e := s.emit(kind, t.Job, t.label())
	e.Run, e.ScheduledAt, e.Reason, e.Count = gap.Run, first, gap.Reason, count
}

// why is what there is to say beyond the reason.
func (t *trigger) why(reason event.Reason) string {
	if reason == event.ReasonPoolFull {
		return t.heldBy
	}
	return ""
}

func (t *trigger) lastGap() *model.Gap {
	if len(t.Gaps) == 0 {
		return nil
	}
	return &t.Gaps[len(t.Gaps)-1]
}

// adjoins reports whether at is the very next time after a gap.
func (t *trigger) adjoins(gap *model.Gap, at time.Time) bool {
	next, _ := t.times.Next(gap.Last)
	return next.Equal(at)
}

// openGap returns the record that the trigger's next time belongs in: the
// latest, if nothing has come between, or a new one.
func (s *State) openGap(t *trigger, status model.Status, reason event.Reason) *model.Gap {
	from := t.After
	if direct, _ := t.times.Next(t.After); !direct.Equal(t.Next) {
		from = justBefore(t.Next) // A closed stretch lies between.
	} else if gap := t.lastGap(); gap != nil && gap.Last.Equal(t.Previous) && gap.Status == status && gap.Reason == reason {
		return gap
	}
	s.addGap(t, model.Gap{Run: s.newRunID(), From: from, First: t.Next, Status: status, Reason: reason})
	return t.lastGap()
}

func (s *State) addGap(t *trigger, gap model.Gap) {
	if len(t.Gaps) == maxGaps {
		slightest := slices.MinFunc(t.Gaps, func(a, b model.Gap) int { return cmp.Compare(gapWeight(a, s.now), gapWeight(b, s.now)) })
		t.Gaps = slices.DeleteFunc(t.Gaps, func(g model.Gap) bool { return g.Run == slightest.Run })
	}
	t.Gaps = append(t.Gaps, gap)
}

// weight is high for a gap that is long and recent, as a clock's jump leaves one.
func gapWeight(g model.Gap, now time.Time) float64 {
	return g.Until.Sub(g.From).Seconds() / (now.Sub(g.Until).Abs() + longStep).Seconds()
}

// saveGap writes a gap's record. A listener's has no trigger.
func (s *State) saveGap(j *job, t *trigger, gap *model.Gap) {
	record := model.Run{
		ID: gap.Run, Job: j.Key, ScheduledAt: gap.First, LastAt: gap.Last, Count: gap.Count,
		FinishedAt: s.now, Status: gap.Status, Reason: gap.Reason, Error: gap.Message, Node: s.Node,
	}
	if t != nil {
		record.Trigger, record.TriggerID = t.label(), t.ID
	}
	s.write(&record)
}
