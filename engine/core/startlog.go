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
	// exact has a group for each millisecond with a start. unconfirmed counts the starts of the latest step, which
	// are in no group yet. count is the total of both.
	exact              []model.StartGroup
	unconfirmed, count int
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

// replaceWithConfirmed copies the starts of another log, except for its unconfirmed ones.
func (s *startLog) replaceWithConfirmed(other *startLog) {
	*s = startLog{exact: slices.Clone(other.exact), stored: slices.Clone(other.stored), count: other.count - other.unconfirmed}
}

// isEmpty reports whether there are no starts to store.
func (s *startLog) isEmpty() bool { return len(s.stored) == 0 && s.unconfirmed == 0 }

// add counts a start. It gets its time from the next call of confirm.
func (s *startLog) add() {
	s.unconfirmed++
	s.count++
}

// confirm records the unconfirmed starts at the given time.
func (s *startLog) confirm(now time.Time, period time.Duration) {
	s.expire(now, period)
	s.expireStored(now, period)
	starts := model.StartGroup{At: now.UnixMilli(), Count: s.unconfirmed}
	s.exact = addToGroups(s.exact, starts, 1)
	s.stored = addToGroups(s.stored, starts, max(period.Milliseconds()/storedGroups, 1))
	s.unconfirmed = 0
}

// toStore returns a copy of the stored starts, with the unconfirmed starts at the given time.
func (s *startLog) toStore(now time.Time) []model.StartGroup {
	groups := slices.Clone(s.stored)
	if s.unconfirmed > 0 {
		groups = append(groups, model.StartGroup{At: now.UnixMilli(), Count: s.unconfirmed})
	}
	return groups
}

// addToGroups appends the starts. It merges them with the last group if both are in one interval of the given width.
func addToGroups(groups []model.StartGroup, starts model.StartGroup, width int64) []model.StartGroup {
	last := len(groups) - 1
	if last < 0 || groups[last].At/width != starts.At/width {
		return append(groups, starts)
	}
	groups[last] = model.StartGroup{At: starts.At, Count: groups[last].Count + starts.Count}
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

// expireStored is like expire for the stored starts.
func (s *startLog) expireStored(now time.Time, period time.Duration) {
	s.stored = s.stored[countExpired(s.stored, now, period):]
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
