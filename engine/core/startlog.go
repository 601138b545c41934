package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// storedGroups is the number of groups into which the stored form of a startLog divides a rate's period.
const storedGroups = 8

// startLog has the starts that count towards a limit's rate, oldest first.
type startLog struct {
	// exact has a group for each millisecond with a start. count is their total.
	exact []model.StartGroup
	count int
	// stored has the same starts in larger groups, because every commit writes it. Each start counts as if it were the
	// latest of its group. So a new leader may wait a little longer than necessary, but never exceeds the rate.
	stored []model.StartGroup
}

func (s *startLog) load(stored []model.StartGroup) {
	s.exact = slices.Clone(stored)
	s.stored = slices.Clone(stored)
	for _, group := range stored {
		s.count += group.Count
	}
}

func (s *startLog) add(now time.Time, period time.Duration) {
	s.expire(now, period)
	s.expireStored(now, period)
	s.count++
	s.exact = addToGroups(s.exact, now.UnixMilli(), 1)
	s.stored = addToGroups(s.stored, now.UnixMilli(), max(period.Milliseconds()/storedGroups, 1))
}

// postponeLatest moves the latest starts to the given time.
func (s *startLog) postponeLatest(now time.Time) {
	for _, groups := range [...][]model.StartGroup{s.exact, s.stored} {
		if last := len(groups) - 1; last >= 0 {
			groups[last].At = max(groups[last].At, now.UnixMilli())
		}
	}
}

// addToGroups adds a start to the last group if both are in the same interval of the given width.
func addToGroups(groups []model.StartGroup, at, width int64) []model.StartGroup {
	last := len(groups) - 1
	if last < 0 || groups[last].At/width != at/width {
		return append(groups, model.StartGroup{At: at, Count: 1})
	}
	groups[last] = model.StartGroup{At: at, Count: groups[last].Count + 1}
	return groups
}

// expire drops the exact starts that are at least one period old.
func (s *startLog) expire(now time.Time, period time.Duration) {
	n := countExpired(s.exact, now, period)
	for _, group := range s.exact[:n] {
		s.count -= group.Count
	}
	s.exact = s.exact[n:]
}

// expireStored is like expire for the stored starts. It sets them to nil if none remain.
func (s *startLog) expireStored(now time.Time, period time.Duration) {
	s.stored = s.stored[countExpired(s.stored, now, period):]
	if len(s.stored) == 0 {
		s.stored = nil
	}
}

// countExpired returns how many groups are at least one period old. If the clock was set back, it first moves the
// groups that are in the future to the present, so that they block starts for only one period.
func countExpired(groups []model.StartGroup, now time.Time, period time.Duration) (n int) {
	for i := len(groups) - 1; i >= 0 && groups[i].At > now.UnixMilli(); i-- {
		groups[i].At = now.UnixMilli()
	}
	for n < len(groups) && !expiryOf(groups[n], period).After(now) {
		n++
	}
	return n
}

func expiryOf(group model.StartGroup, period time.Duration) time.Time {
	return roundUpToMillis(model.FromMillis(group.At).Add(period))
}

// nextExpiry returns when the oldest start stops counting, or zero if there is none.
func (s *startLog) nextExpiry(period time.Duration) time.Time {
	if len(s.exact) == 0 {
		return time.Time{}
	}
	return expiryOf(s.exact[0], period)
}
