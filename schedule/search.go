package schedule

import "github.com/sidereal-scheduler/sidereal/schedule/internal/wall"

const (
	// searchHorizon is longer than the longest gap before a date falls on the same weekday again,
	// which is 40 years for 29 February.
	searchHorizon = 50 * 366 * wall.Day
	// maxSearchSteps is reached only if a calendar excludes a schedule's times one by one. It is
	// enough for a month of times that are two seconds apart.
	maxSearchSteps = 1_500_000
)

// A searchLimit ends a search for an allowed time, because there may be none.
type searchLimit struct {
	until           int64
	steps, minSteps int
}

// newSearchLimit starts a search at from. It allows minSteps steps even beyond the horizon, for
// schedules whose times are years apart.
func newSearchLimit(from int64, minSteps int) searchLimit {
	return searchLimit{until: from + searchHorizon, minSteps: minSteps}
}

// allowsStep counts a step that has reached t, and reports whether the search may continue.
func (s *searchLimit) allowsStep(t int64) bool {
	s.steps++
	return s.steps <= s.minSteps || t < s.until && s.steps <= maxSearchSteps
}
