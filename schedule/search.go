package schedule

import "github.com/sidereal-scheduler/sidereal/schedule/internal/wall"

const (
	// horizon is longer than any date takes to fall on a given weekday again,
	// which is 40 years for 29 February.
	horizon = 50 * 366 * wall.Day
	// mostSteps is reached only by a calendar that excludes a schedule's times one
	// by one. It is enough for a month of every other second.
	mostSteps = 1_500_000
)

// A search bounds a hunt for something that a calendar allows, which may not exist.
type search struct {
	until        int64
	steps, least int
}

// newSearch begins at an instant. It takes at least so many steps, however far
// those lead, so that a sparse schedule is given its chance.
func newSearch(from int64, least int) search { return search{until: from + horizon, least: least} }

// goesOn counts a step that has reached t.
func (s *search) goesOn(t int64) bool {
	s.steps++
	return s.steps <= s.least || t < s.until && s.steps <= mostSteps
}
