package core

import (
	"iter"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxUnindexedTriggers is the largest triggerSet that is searched linearly. Most jobs have one trigger, and need no
// maps.
const maxUnindexedTriggers = 8

// triggerSet holds one job's triggers, including removed triggers, in the order in which they were added. It is a
// linked list, so that removal takes constant time even with thousands of triggers.
type triggerSet struct {
	first, last *trigger
	size        int32
	// addedCount counts the triggers that were added at run time.
	addedCount int32
	// lookup is nil for a small set.
	lookup *triggerLookup

	// mayReturn counts the removed triggers that are within their grace period.
	mayReturn int32
	// orphans counts the triggers whose countedAsOrphan is set.
	orphans int32
	// byActivity counts the scheduled and the paused triggers. It is updated at the end of each step.
	byActivity [activityCount]int32
	// hadAdded is set once the set has had a trigger that was added at run time.
	hadAdded bool
	// hadClosed is set once any trigger has had a range in Position.Closed, which happens only after the clock jumps
	// back.
	hadClosed bool
	// latestRun caches the latest LastRun of all the triggers, in Unix milliseconds, or is 0 if none has run. If
	// latestRunStale is set, it is only an upper bound.
	latestRunStale bool
	latestRun      int64
}

// triggerLookup indexes a large triggerSet. A removed trigger may share its label with another.
type triggerLookup struct {
	byID    map[model.TriggerID]*trigger
	byLabel map[string][]*trigger
}

// all iterates over the triggers. The loop body may remove the current trigger.
func (s *triggerSet) all() iter.Seq[*trigger] {
	return func(yield func(*trigger) bool) {
		for t := s.first; t != nil; {
			next := t.next
			if !yield(t) {
				return
			}
			t = next
		}
	}
}

func (s *triggerSet) add(t *trigger) {
	t.previous = s.last
	t.next = nil
	if s.last == nil {
		s.first = t
	} else {
		s.last.next = t
	}
	s.last = t
	s.size++
	if t.Added() != nil {
		s.addedCount++
	}
	if s.lookup == nil && s.size > maxUnindexedTriggers {
		s.lookup = &triggerLookup{byID: map[model.TriggerID]*trigger{}, byLabel: map[string][]*trigger{}}
		for other := s.first; other != t; other = other.next {
			s.index(other)
		}
	}
	s.index(t)
	s.count(t)
}

func (s *triggerSet) remove(t *trigger) {
	if t.previous == nil {
		s.first = t.next
	} else {
		t.previous.next = t.next
	}
	if t.next == nil {
		s.last = t.previous
	} else {
		t.next.previous = t.previous
	}
	t.previous = nil
	t.next = nil
	s.size--
	if t.Added() != nil {
		s.addedCount--
	}
	s.unindex(t, t.Label())
	s.countOrphan(t, false)
	s.countActivity(t, activityNone)
	if t.InGracePeriod() {
		s.mayReturn--
	}
	s.latestRunStale = s.latestRunStale || !t.LastRun.IsZero()
}

// update calls the change function, and then updates the set's indexes and counters. Use it to change a trigger's
// label, grace period or Position.Closed, or to move its LastRun back.
func (s *triggerSet) update(t *trigger, change func()) {
	label, lastRun := t.Label(), t.LastRun
	if t.InGracePeriod() {
		s.mayReturn--
	}
	change()
	s.count(t)
	s.latestRunStale = s.latestRunStale || t.LastRun.Before(lastRun)
	if t.Label() != label {
		s.unindex(t, label)
		s.index(t)
	}
}

func (s *triggerSet) count(t *trigger) {
	if t.InGracePeriod() {
		s.mayReturn++
	}
	s.hadAdded = s.hadAdded || t.Added() != nil
	s.hadClosed = s.hadClosed || len(t.Extra().Closed) > 0
	s.noteLastRun(t)
}

func (s *triggerSet) noteLastRun(t *trigger) { s.latestRun = max(s.latestRun, t.LastRun.UnixMilli()) }

func (s *triggerSet) countOrphan(t *trigger, orphaned bool) {
	switch {
	case orphaned && !t.countedAsOrphan:
		s.orphans++
	case !orphaned && t.countedAsOrphan:
		s.orphans--
	}
	t.countedAsOrphan = orphaned
}

func (s *triggerSet) countActivity(t *trigger, activity triggerActivity) {
	if t.countedActivity != activityNone {
		s.byActivity[t.countedActivity]--
	}
	if activity != activityNone {
		s.byActivity[activity]++
	}
	t.countedActivity = activity
}

func (s *triggerSet) index(t *trigger) {
	if s.lookup != nil {
		s.lookup.byID[t.ID] = t
		s.lookup.byLabel[t.Label()] = append(s.lookup.byLabel[t.Label()], t)
	}
}

func (s *triggerSet) unindex(t *trigger, label string) {
	if s.lookup == nil {
		return
	}
	delete(s.lookup.byID, t.ID)
	s.lookup.byLabel[label] = slices.DeleteFunc(s.lookup.byLabel[label], func(other *trigger) bool { return other == t })
	if len(s.lookup.byLabel[label]) == 0 {
		delete(s.lookup.byLabel, label)
	}
}

// withID returns the trigger with that id, or nil.
func (s *triggerSet) withID(id model.TriggerID) *trigger {
	if s.lookup != nil {
		return s.lookup.byID[id]
	}
	for t := range s.all() {
		if t.ID == id {
			return t
		}
	}
	return nil
}

// find returns the first trigger with that label for which accept is true, or nil.
func (s *triggerSet) find(label string, accept func(*trigger) bool) *trigger {
	if s.lookup != nil {
		if i := slices.IndexFunc(s.lookup.byLabel[label], accept); i >= 0 {
			return s.lookup.byLabel[label][i]
		}
		return nil
	}
	for t := range s.all() {
		if t.Label() == label && accept(t) {
			return t
		}
	}
	return nil
}

// withLabel lists the triggers with the given label, except removed triggers. Unnamed triggers can share a label.
func (s *triggerSet) withLabel(label string) (triggers []*trigger) {
	s.find(label, func(t *trigger) bool {
		if !t.Removed() {
			triggers = append(triggers, t)
		}
		return false
	})
	return triggers
}

// lastRun returns the latest scheduled time that any of the triggers ran.
func (s *triggerSet) lastRun() time.Time {
	if s.latestRunStale {
		s.refreshLatestRun()
	}
	if s.latestRun == 0 {
		return time.Time{}
	}
	return model.FromMillis(s.latestRun)
}

func (s *triggerSet) refreshLatestRun() {
	var latest int64
	for t := range s.all() {
		latest = max(latest, t.LastRun.UnixMilli())
		if latest == s.latestRun {
			break
		}
	}
	s.latestRun = latest
	s.latestRunStale = false
}

// alreadyRan reports whether another trigger has already run the job for the scheduled time t.Next. That can have
// happened while t was removed, or before the clock jumped back.
func (s *triggerSet) alreadyRan(t *trigger) bool {
	if t.NextRanWhileRemoved() {
		return true
	}
	if !s.hadClosed {
		return false
	}
	for other := range s.all() {
		// An added trigger is separate work, and never an edited form of another trigger.
		if (other == t || other.Added() == nil && t.Added() == nil) && other.RanBeforeRewind(t.Next) {
			return true
		}
	}
	return false
}
