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
// in the range, so it is chosen only for a range that is not large. The result is correct for any order of ids.

// maxRangeEntries limits a scan by time. It is greater than MaxSorted, because the scan sorts few of the entries.
const maxRangeEntries = 4 * MaxSorted

// nearbyPages is how many pages of the newest records are examined before any index by time.
const nearbyPages = 10

// lateTime is the expression that late_by_time indexes. A search for one job uses the plain column, so the "+ 0" keeps
// PostgreSQL from choosing this index for such a search.
const lateTime = `scheduled_at + 0`

func isTimeRangeOfAllJobs(filter store.RunFilter) bool {
	hasRange := !filter.From.IsZero() || !filter.Until.IsZero()
	return hasRange && filter.Job == "" && (filter.Status == "" || filter.Status == model.Succeeded)
}

// chooseTimeRangeAccess returns byID or byScheduledTime. No record of the page has an id below minID, unless records
// are deleted or changed after the probes have read them.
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
	inRange, err := db.Count(rangeSizeProbe(filter))
	if err != nil || inRange >= maxRangeEntries {
		return byID, 0, err
	}
	for _, probe := range []*Search{lastEndedProbe(filter), lastLateProbe(filter)} {
		last, err := db.FirstIDs(probe)
		if err != nil {
			return byID, 0, err
		}
		// These records would fill the page, so only records with greater ids can replace them.
		if int64(len(last)) == limit {
			minID = max(minID, slices.Min(last))
		}
	}
	return byScheduledTime, minID, nil
}

// mayHaveMissedMatches reports whether minID may have excluded records that belong in the search's result. That happens
// if a record that a probe found was deleted or changed before the search ran.
func (s *Search) mayHaveMissedMatches(result []model.Run) bool {
	if s.minID == 0 {
		return false
	}
	isFull := int64(len(result)) == s.Limit || s.filter.Paged && model.PageIsFull(result, s.filter.Limit)
	// minID applies only to final records, so an older record that is not final can fill the page.
	return !isFull || int64(result[len(result)-1].ID) < s.minID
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

// rangeSizeProbe finds the index entries that a scan by time would read.
func rangeSizeProbe(filter store.RunFilter) *Search {
	probe := newSearch(store.RunFilter{Limit: maxRangeEntries})
	probe.filter = filter // Only its range applies, so that the count reads a bounded part of each index.
	probe.addScan(Scan{Index: "final_by_time"}, `stage = 2`, probe.endedInRange())
	probe.addScan(Scan{Index: "late_by_time", OrderBy: lateTime}, `stage = 2`, probe.lateInRange())
	return probe
}

// lastEndedProbe finds the last matches that ended in the range or soon after it.
func lastEndedProbe(filter store.RunFilter) *Search {
	probe := newMatchProbe(filter)
	probe.addScan(Scan{Index: "final_by_time", OrderBy: `finished_at DESC`}, `stage = 2`, probe.endedInRange())
	return probe
}

// lastLateProbe finds the last matches that did not end on time.
func lastLateProbe(filter store.RunFilter) *Search {
	probe := newMatchProbe(filter)
	probe.addScan(Scan{Index: "late_by_time", OrderBy: lateTime + ` DESC`}, `stage = 2`, probe.lateInRange())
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
