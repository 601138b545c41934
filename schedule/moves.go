package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Moves records the nominal times that on_excluded has carried across a position
// on a schedule. Stored with the position, it lets a calendar be edited without
// repeating or losing any. The zero value records none.
//
// Each range is [from, until) in milliseconds: since the epoch, or since 1970 on
// the wall clock for a schedule that follows it.
type Moves struct {
	// Early holds nominal times after the position that are dealt with.
	Early [][2]int64 `json:"early,omitempty"`
	// Owed holds nominal times up to the position that are still to come.
	Owed [][2]int64 `json:"owed,omitempty"`
}

// IsZero reports whether nothing has been moved across the position.
func (m Moves) IsZero() bool { return len(m.Early) == 0 && len(m.Owed) == 0 }

// A resumption is what sets a resumed schedule apart from its base.
type resumption struct {
	base    *Schedule
	at      int64
	moves   Moves
	done    spans // the points that are dealt with
	catchUp bool  // nominal times whose place is past come as one, just after at
}

func (s *Schedule) base() *Schedule {
	if s.resumed == nil {
		return s
	}
	return s.resumed.base
}

func (s *Schedule) done() spans {
	if s.resumed == nil {
		return nil
	}
	return s.resumed.done
}

// Moves gives the nominal times that have been moved across at, given that all
// times up to and including it are dealt with.
func (s *Schedule) Moves(at time.Time) Moves {
	r, t := s.resumed, toMillis(at)
	switch {
	case r == nil && s.spec.onExcluded == skip:
		return Moves{}
	case r != nil && t <= r.at:
		return r.moves
	}
	cut := s.position(t + 1)
	var early, owed []span
	if r != nil {
		for _, e := range r.moves.Early {
			early = append(early, span{max(e[0], cut), e[1]})
		}
	}
	if s.spec.onExcluded != skip {
		s.crossings(t, func(_ wall.Place, positions []int64, length int64) {
			for _, p := range positions {
				if s.spec.onExcluded == earlier {
					early = s.appendPoints(early, max(p, cut), p+length)
				} else {
					owed = s.appendPoints(owed, p, min(p+length, cut))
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

// ranges covers the points that the spans cover, and no others, as briefly as it can.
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

// Resume gives the schedule from the position at on. m is what [Schedule.Moves]
// gave for that position, perhaps under another calendar or on_excluded.
//
// A nominal time that is dealt with does not come again, and one that the
// calendar now skips is gone. Any other comes once. If its place is past, it comes
// a millisecond after at, unless it has just been moved back onto a time that is
// dealt with. So even a trigger's first position needs its Moves.
func (s *Schedule) Resume(at time.Time, m Moves) *Schedule {
	s = s.base()
	t := toMillis(at)
	if m.IsZero() && s.spec.onExcluded == skip {
		return s
	}
	owed := toSpans(m.Owed)
	done := append(owed.gaps(s.position(t+1)), toSpans(m.Early)...)
	resumed := *s
	resumed.resumed = &resumption{base: s, at: t, moves: m, done: merge(done)}
	resumed.resumed.catchUp = s.owesPast(owed, t) || s.spec.onExcluded == earlier && resumed.strands(t)
	return &resumed
}

func toSpans(ranges [][2]int64) spans {
	all := make([]span, len(ranges))
	for i, r := range ranges {
		all[i] = span{r[0], r[1]}
	}
	return merge(all)
}

// without is the schedule less some of its points.
func (s *Schedule) without(points []span) *Schedule {
	rest := *s.base()
	rest.resumed = &resumption{at: wall.First, done: merge(points)}
	return &rest
}

// owesPast reports whether any of the owed points now has its place at or before at.
func (s *Schedule) owesPast(owed spans, at int64) bool {
	if len(owed) == 0 {
		return false
	}
	return s.without(owed.gaps(wall.Never)).next(wall.First, at+1) != wall.Never
}

// strands reports whether a point still to come is moved back to at or before,
// where no point that is dealt with lands.
func (s *Schedule) strands(at int64) (stranded bool) {
	dealtWith := s.without(s.done().gaps(wall.Never))
	s.crossings(at, func(place wall.Place, positions []int64, length int64) {
		for _, p := range positions {
			// In a column, what holds for a stretch's first point holds for them all.
			if wait := s.nextPoint(p) - p; wait < length && !stranded {
				lands := place.At
				if !place.Skipped {
					lands += wait
				}
				stranded = lands < s.end && dealtWith.next(lands, lands+1) == wall.Never
			}
		}
	})
	return stranded
}
