package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Moves records the nominal times that on_excluded has moved across a trigger's position, which is
// the instant up to which its times have been handled. Store it with the position. The calendar
// can then be edited without repeating or losing a time. The zero value records no moves.
//
// Each range is [from, until) in milliseconds. It is in wall time for a schedule that follows the
// wall clock, and otherwise in Unix time.
type Moves struct {
	// Early holds the nominal times after the position that have already been handled.
	Early [][2]int64 `json:"early,omitempty"`
	// Owed holds the nominal times at or before the position that have not been handled yet.
	Owed [][2]int64 `json:"owed,omitempty"`
}

// IsZero reports whether nothing has been moved across the position.
func (m Moves) IsZero() bool { return len(m.Early) == 0 && len(m.Owed) == 0 }

// A resumeState holds what a resumed schedule adds to its base schedule.
type resumeState struct {
	base    *Schedule
	at      int64
	moves   Moves
	handled spans // the points that have been handled
	catchUp bool  // fire once just after at, for the unhandled times that now fall in the past
}

func (s *Schedule) base() *Schedule {
	if s.resumed == nil {
		return s
	}
	return s.resumed.base
}

func (s *Schedule) handled() spans {
	if s.resumed == nil {
		return nil
	}
	return s.resumed.handled
}

// Moves returns the nominal times that have been moved across at, assuming that all times up to
// and including at have been handled.
func (s *Schedule) Moves(at time.Time) Moves {
	r := s.resumed
	t := toMillis(at)
	switch {
	case r == nil && s.spec.onExcluded == skip:
		return Moves{}
	case r != nil && t <= r.at:
		return r.moves
	}
	boundary := s.position(t + 1)
	var early, owed []span
	if r != nil {
		for _, e := range r.moves.Early {
			early = append(early, span{max(e[0], boundary), e[1]})
		}
	}
	if s.spec.onExcluded != skip {
		s.visitMovesAcross(t, func(_ wall.Occurrence, positions []int64, length int64) {
			for _, p := range positions {
				if s.spec.onExcluded == earlier {
					early = s.appendPoints(early, max(p, boundary), p+length)
				} else {
					owed = s.appendPoints(owed, p, min(p+length, boundary))
				}
			}
		})
	}
	return Moves{Early: s.base().ranges(early), Owed: s.base().ranges(owed)}
}

func (s *Schedule) appendPoints(to []span, from, until int64) []span {
	if from < until && s.nextPoint(from) < until {
		return append(to, span{from, until})
	}
	return to
}

// ranges returns the fewest ranges that cover exactly the points in all.
func (s *Schedule) ranges(all []span) (ranges [][2]int64) {
	for _, part := range merge(all) {
		first := s.nextPoint(part.from)
		switch last := len(ranges) - 1; {
		case first >= part.until:
		case last >= 0 && s.nextPoint(ranges[last][1]) == first:
			ranges[last][1] = part.until
		default:
			ranges = append(ranges, [2]int64{first, part.until})
		}
	}
	return ranges
}

// Resume returns the schedule that continues from the position at. m is the result of
// [Schedule.Moves] for that position, possibly under a different calendar or on_excluded.
//
// A nominal time that has been handled does not fire again, and one that the calendar now skips is
// dropped. Every other nominal time fires once. If it now falls at or before at, it fires one
// millisecond after at, unless it was moved onto a time that has been handled. So even a trigger's
// first position needs its Moves.
func (s *Schedule) Resume(at time.Time, m Moves) *Schedule {
	s = s.base()
	t := toMillis(at)
	if m.IsZero() && s.spec.onExcluded == skip {
		return s
	}
	owed := toSpans(m.Owed)
	done := append(owed.gaps(s.position(t+1)), toSpans(m.Early)...)
	resumed := *s
	resumed.resumed = &resumeState{base: s, at: t, moves: m, handled: merge(done)}
	resumed.resumed.catchUp = s.hasOverdueOwed(owed, t) || s.spec.onExcluded == earlier && resumed.movesIntoPast(t)
	return &resumed
}

func toSpans(ranges [][2]int64) spans {
	all := make([]span, len(ranges))
	for i, r := range ranges {
		all[i] = span{r[0], r[1]}
	}
	return merge(all)
}

// without returns the schedule without the given points.
func (s *Schedule) without(points []span) *Schedule {
	rest := *s.base()
	rest.resumed = &resumeState{at: wall.First, handled: merge(points)}
	return &rest
}

// hasOverdueOwed reports whether any owed point now falls at or before at.
func (s *Schedule) hasOverdueOwed(owed spans, at int64) bool {
	if len(owed) == 0 {
		return false
	}
	return s.without(owed.gaps(wall.Never)).next(wall.First, at+1) != wall.Never
}

// movesIntoPast reports whether an unhandled point is moved to an instant at or before at, other
// than one that a handled point already fired at.
func (s *Schedule) movesIntoPast(at int64) (found bool) {
	handled := s.without(s.handled().gaps(wall.Never))
	s.visitMovesAcross(at, func(occurrence wall.Occurrence, positions []int64, length int64) {
		for _, p := range positions {
			// The first point of each source range decides for the whole range.
			if wait := s.nextPoint(p) - p; wait < length && !found {
				destination := occurrence.At
				if !occurrence.Skipped {
					destination += wait
				}
				found = destination < s.end && handled.next(destination, destination+1) == wall.Never
			}
		}
	})
	return found
}
