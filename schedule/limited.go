package schedule

import (
	"cmp"
	"time"
)

// A LimitedSource is a [Source] whose periods are known only for a range of years. It still
// returns periods for other years, so that a time near the end of the range can be moved past it.
// Those periods may be wrong.
type LimitedSource interface {
	Source
	// CheckYear returns an error for a year outside the range.
	CheckYear(year int) error
}

// CheckKnown returns an error if the calendar cannot tell whether t is excluded,
// because a [LimitedSource] does not cover that year. zone is the trigger's zone.
// It returns nil for a nil calendar.
func (c *Calendar) CheckKnown(t time.Time, zone *time.Location) error {
	if c == nil {
		return nil
	}
	for _, l := range c.layers {
		year := t.In(cmp.Or(l.zone, zone)).Year()
		for _, source := range l.sources {
			if limited, ok := source.(LimitedSource); ok {
				if err := limited.CheckYear(year); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// CheckKnown is [Calendar.CheckKnown] for the schedule's calendar and zone.
func (s *Spec) CheckKnown(t time.Time) error { return s.calendar.CheckKnown(t, s.zone) }
