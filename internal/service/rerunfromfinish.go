package service

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A trigger with `from: finish` cannot compute its past times. But they are at least one interval apart, so the times
// of a record are known if its range has no room for a longer gap.

func isEvenlySpaced(record *model.Run, interval time.Duration) bool {
	return record.LastAt.Sub(record.ScheduledAt) == time.Duration(record.Count-1)*interval
}

// addEvenlySpaced selects the record's times in [from, until).
func (p *rerunPlan) addEvenlySpaced(record *model.Run, interval time.Duration, from, until time.Time) error {
	first := record.ScheduledAt.Add((from.Sub(record.ScheduledAt) + interval - 1).Truncate(interval))
	for at := first; at.Before(until); at = at.Add(interval) {
		if err := p.add(record, at); err != nil {
			return err
		}
	}
	return nil
}
