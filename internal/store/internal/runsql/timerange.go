package runsql

import (
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// This file plans a search for the records of all jobs in a range of scheduled times.
//
// A scan by id reads every record that is newer than the page. A scan by time reads an index entry for every record
// in the range. Ids grow with time, so a few ids from the indexes show which scan is shorter. They decide only the
// speed of the search: its result is correct for any order of ids.

// nearbyPages is how many pages of the newest records are examined before any index by time.
const nearbyPages = 10

// lateTime is the column of the index late_by_time. Its spelling keeps PostgreSQL from using that index for one job.
const lateTime = `scheduled_at + 0`

func isTimeRangeOfAllJobs(filter store.RunFilter) bool {
	hasRange := !filter.From.IsZero() || !filter.Until.IsZero()
	return hasRange && filter.Job == "" && (filter.Status == "" || filter.Status == model.Succeeded)
}

// chooseTimeRangeAccess returns byID or byScheduledTime. No record of the page has an id below minID.
func chooseTimeRangeAccess(filter store.RunFilter, db Prober) (how access, minID int64, err error) {
	limit := Limit(filter.Limit)
	if limit > MaxSorted {
		return byScheduledTime, 0, nil
	}
	newest, err := db.FirstIDs(newestProbe(filter))
	if err != nil || len(newest) == 0 {
		return byID, 0, err
	}
	// This is the usual case for a recent range, and for each page after the first.
	nearby, err := db.FirstIDs(nearbyProbe(filter, newest[0]-nearbyPages*limit))
	if err != nil || int64(len(nearby)) == limit {
		return byID, 0, err
	}
	var fromStart *Search
	for _, probe := range []func(store.RunFilter, string) *Search{endTimeProbe, lateProbe} {
		last, err := db.FirstIDs(probe(filter, `DESC`))
		if err != nil {
			return byID, 0, err
		}
		// These records would fill the page, so only records with greater ids can replace them.
		if int64(len(last)) == limit && slices.Min(last) > minID {
			minID = slices.Min(last)
			fromStart = probe(filter, `ASC`)
		}
	}
	if fromStart == nil {
		return byScheduledTime, 0, nil
	}
	fromStart.Limit = 1
	first, err := db.FirstIDs(fromStart)
	if err != nil || len(first) == 0 {
		return byID, 0, err
	}
	if newer, inRange := newest[0]-minID, minID-first[0]; newer < inRange {
		return byID, 0, nil
	}
	return byScheduledTime, minID, nil
}

// newestProbe finds the newest record that the filter's Before allows.
func newestProbe(filter store.RunFilter) *Search {
	probe := newSearch(store.RunFilter{Before: filter.Before, Limit: 1})
	probe.addScan(Scan{OrderBy: `id DESC`}, `TRUE`)
	return probe
}

// nearbyProbe finds the matches that have an id above the given one.
func nearbyProbe(filter store.RunFilter, above int64) *Search {
	probe := newMatchProbe(filter)
	probe.addScan(Scan{OrderBy: `id DESC`}, `id > `+probe.bind(above))
	return probe
}

// endTimeProbe finds the matches that ended in the range or soon after it. direction is ASC or DESC.
func endTimeProbe(filter store.RunFilter, direction string) *Search {
	probe := newMatchProbe(filter)
	probe.addScan(Scan{Index: "final_by_time", OrderBy: `finished_at ` + direction}, `stage = 2`, probe.endedInRange())
	return probe
}

// lateProbe finds the matches that did not end on time. direction is ASC or DESC.
func lateProbe(filter store.RunFilter, direction string) *Search {
	probe := newMatchProbe(filter)
	probe.addScan(Scan{Index: "late_by_time", OrderBy: lateTime + ` ` + direction}, `stage = 2`, probe.lateInRange())
	return probe
}

// newMatchProbe is like newSearch, but also applies the filter's status to each scan.
func newMatchProbe(filter store.RunFilter) *Search {
	probe := newSearch(filter)
	probe.addConditionIf(filter.Status != "", `status = %s`, string(filter.Status))
	return probe
}

// lateInRange returns the condition for the part of late_by_time that is in the filter's range.
func (s *Search) lateInRange() string {
	last := int64(math.MaxInt64)
	if !s.filter.Until.IsZero() {
		last = CeilMillis(s.filter.Until) - 1
	}
	return singleTime + ` AND NOT (` + endedOnTime + `) AND ` + lateTime + ` BETWEEN ` + s.bind(CeilMillis(s.filter.From)) + ` AND ` + s.bind(last)
}

// scanFinalByScheduledTime is like scanFinalByJobAndTime, for all jobs.
func (s *Search) scanFinalByScheduledTime(condition string) {
	// SQLite checks this in the index, before it reads the record. The unary plus prevents a search by id.
	mayBeOnPage := `+id >= ` + s.bind(s.minID)
	s.addScan(Scan{Index: "final_by_time"}, mayBeOnPage, s.endedInRange(), singleTime, endedOnTime, condition)
	s.addScan(Scan{Index: "late_by_time", OrderBy: lateTime}, mayBeOnPage, s.lateInRange(), condition)
	s.addScan(Scan{Index: "final_ranges", OrderBy: `job, last_at`}, mayBeOnPage, `last_at <> scheduled_at`, condition)
}
