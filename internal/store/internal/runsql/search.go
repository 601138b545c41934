package runsql

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// MaxSorted decides how a filter by time or partition is searched. With fewer matches, it is faster to find them
// in an index by time or partition and sort them. With more, it is faster to scan the records in the order of their ids.
const MaxSorted = 10_000

// The conditions of the partial indexes. They must match the schemas.
const (
	notSucceeded = `status <> 'succeeded'`
	regular      = `due_at = scheduled_at AND due_at = last_at AND started_at IS NULL`
	singleTime   = `last_at = scheduled_at`
	endedOnTime  = `finished_at - scheduled_at BETWEEN 0 AND 10000`
	retrying     = `status = 'retrying'`
	// ofNamedTrigger must agree with isTriggerName.
	ofNamedTrigger = `status <> 'running' AND trigger_name <> '' AND trigger_name <> 'manual' AND trigger_name <> 'timer'
		AND trigger_name NOT LIKE '% %' AND trigger_name NOT LIKE '@%'`

	// Partitioned selects the records of named partitions.
	Partitioned = `octet_length(partition_name) > 0`
)

// isTriggerName reports whether a label can be a trigger's name. Any other label is usually a schedule, such as
// "every 1h" or "@daily".
func isTriggerName(label string) bool {
	return label != "" && label != model.LabelManual && label != model.LabelTimer &&
		!strings.Contains(label, " ") && !strings.HasPrefix(label, "@")
}

// access is a way to find final records.
type access int

const (
	byID access = iota
	byTime
	byPartition
	// byScheduledTime is for all jobs.
	byScheduledTime
)

// onTimeMillis is the upper bound in endedOnTime.
const onTimeMillis = 10_000

// Scan reads one index, and finds some of the records that match a filter.
type Scan struct {
	// Index is empty for the table itself.
	Index string
	Where string
	// OrderedByID is true if the index yields the matches in the order of their ids.
	OrderedByID bool
	// OrderBy is set for some indexes by time. PostgreSQL chooses the index by it.
	OrderBy string
}

// Search is a filter translated to SQL. Its result is the newest Limit records
// with an id below Before, out of all that its scans find. The scans do not overlap.
type Search struct {
	Scans         []Scan
	Before, Limit int64
	// Args are the values of $2, $3 and so on, each a string or an int64. The store defines $1.
	Args []any

	filter store.RunFilter
	// conditions are added to every scan.
	conditions []string
	// how is the way in which the scans find final records.
	how access
	// minID is the lowest id that a scan by scheduled time accepts, or 0.
	minID int64
}

// Prober runs the small queries with which [Find] chooses between indexes.
type Prober interface {
	// Count returns the size of a search's result.
	Count(*Search) (int64, error)
	// FirstIDs runs a search that has one scan. It returns the ids of the first Limit records in the order of the scan's
	// OrderBy. It may skip matches that the index does not hold in that order, because any subset of the matches
	// gives a valid lower bound for the ids of a page.
	FirstIDs(*Search) ([]int64, error)
}

// hasFewMatches reports whether a search has fewer than MaxSorted matches. It reports false for nil.
func hasFewMatches(db Prober, probe *Search) (bool, error) {
	if probe == nil {
		return false, nil
	}
	probe.Limit = MaxSorted
	matches, err := db.Count(probe)
	return matches < MaxSorted, err
}

// Find returns the records that match a filter, newest first. It chooses the indexes with db, and then calls read to
// run the search. The queries do not have to see the same snapshot.
func Find(filter store.RunFilter, db Prober, read func(*Search) ([]model.Run, error)) ([]model.Run, error) {
	search, err := plan(filter, db)
	if err != nil {
		return nil, err
	}
	runs, err := read(search)
	if err != nil || !search.mayHaveMissedMatches(runs) {
		return runs, err
	}
	return read(planWithAccess(filter, search.how, 0))
}

// plan chooses the indexes for a filter. The best choice often depends on the
// number of matches, so plan may query the database.
func plan(filter store.RunFilter, db Prober) (*Search, error) {
	useTrigger, err := shouldSearchByTrigger(filter, db)
	if err != nil {
		return nil, err
	}
	if useTrigger {
		s := newSearch(filter)
		s.scanTrigger()
		return s, nil
	}
	var minID int64
	how, err := chooseAccess(filter, db)
	if err == nil && how == byID && isTimeRangeOfAllJobs(filter) {
		how, minID, err = chooseTimeRangeAccess(filter, db)
	}
	if err != nil {
		return nil, err
	}
	return planWithAccess(filter, how, minID), nil
}

func planWithAccess(filter store.RunFilter, how access, minID int64) *Search {
	s := newSearch(filter)
	s.how = how
	s.minID = minID
	switch status := filter.Status; {
	case status == "" && filter.Job == "" && how == byID:
		s.addScan(Scan{OrderedByID: true}, `TRUE`)
	case status == "":
		s.scanQueued()
		s.scanStatus(model.Running)
		s.scanStatus(model.Retrying)
		s.scanFinal(how, `stage = 2`)
	case status == model.Queued:
		s.scanQueued()
	case status == model.Succeeded || how != byID:
		s.scanFinal(how, `stage = 2 AND status = `+s.bind(string(status)))
	default:
		s.scanStatus(status)
	}
	return s
}

// shouldSearchByTrigger reports whether the index by_trigger is the best. If the trigger has many records, a further
// condition may have a better one.
func shouldSearchByTrigger(filter store.RunFilter, db Prober) (bool, error) {
	if filter.Job == "" || !isTriggerName(filter.Trigger) || filter.Status == model.Running {
		return false, nil
	}
	if filter.Status == "" && filter.Partition == nil && !hasTimeRange(filter) {
		return true, nil
	}
	probe := newSearch(store.RunFilter{Job: filter.Job, Trigger: filter.Trigger})
	probe.addScan(Scan{Index: "by_trigger", OrderedByID: true}, ofNamedTrigger)
	return hasFewMatches(db, probe)
}

func hasTimeRange(filter store.RunFilter) bool {
	return !filter.From.IsZero() || !filter.Until.IsZero() || !filter.Since.IsZero()
}

func chooseAccess(filter store.RunFilter, db Prober) (access, error) {
	if few, err := hasFewMatches(db, partitionProbe(filter)); few || err != nil {
		return byPartition, err
	}
	if few, err := hasFewMatches(db, statusProbe(filter)); few || err != nil {
		return byID, err
	}
	if few, err := hasFewMatches(db, timeProbe(filter)); few || err != nil {
		return byTime, err
	}
	return byID, nil
}

// partitionProbe returns a search for all the final records of the filter's partition,
// or nil if the index by partition does not apply.
func partitionProbe(filter store.RunFilter) *Search {
	if filter.Job == "" || filter.Partition == nil || filter.Status != "" && !filter.Status.Final() {
		return nil
	}
	probe := newSearch(store.RunFilter{Job: filter.Job, Partition: filter.Partition})
	probe.scanFinal(byPartition, `stage = 2`)
	return probe
}

// hasFailureIndex reports whether the index by_job_and_status finds the final records that match a filter.
func hasFailureIndex(filter store.RunFilter) bool {
	return filter.Job != "" && filter.Status != "" && filter.Status != model.Succeeded && filter.Status.Final()
}

// statusProbe returns a search for all the job's records with the filter's status,
// or nil unless there is a choice between the index by status and those by time.
func statusProbe(filter store.RunFilter) *Search {
	if !hasFailureIndex(filter) || !hasTimeRange(filter) {
		return nil
	}
	probe := newSearch(store.RunFilter{Job: filter.Job})
	probe.scanStatus(filter.Status)
	return probe
}

// timeProbe returns a search for the final records in the filter's time range,
// or nil if no index by time applies.
func timeProbe(filter store.RunFilter) *Search {
	var probe *Search
	switch {
	case filter.Status != "" && filter.Status != model.Succeeded && !hasFailureIndex(filter):
		return nil
	case filter.Job == "" && !filter.Since.IsZero():
		// The other conditions are left out, so that the count reads a bounded part of the index.
		probe = newSearch(store.RunFilter{Since: filter.Since, Before: filter.Before})
	case filter.Job != "" && hasTimeRange(filter):
		probe = newSearch(filter)
	default:
		return nil
	}
	probe.scanFinal(byTime, `stage = 2`)
	return probe
}

func newSearch(filter store.RunFilter) *Search {
	s := &Search{
		Before: cmp.Or(int64(filter.Before), math.MaxInt64),
		Limit:  Limit(filter.Limit),
		filter: filter,
	}
	if filter.Started {
		s.conditions = append(s.conditions, `started_at IS NOT NULL`)
	}
	s.addConditionIf(filter.Job != "", `job = %s`, filter.Job)
	if filter.Partition != nil {
		s.conditions = append(s.conditions, `partition_name = `+s.bind(*filter.Partition))
	}
	s.addConditionIf(filter.Trigger != "", `trigger_name = %s`, filter.Trigger)
	s.addConditionIf(!filter.From.IsZero(), `last_at >= %s`, CeilMillis(filter.From))
	s.addConditionIf(!filter.Until.IsZero(), `scheduled_at < %s`, CeilMillis(filter.Until))
	s.addConditionIf(!filter.Since.IsZero(), `(stage <> 2 OR finished_at >= %s)`, CeilMillis(filter.Since))
	return s
}

// bind adds an argument, and returns its placeholder.
func (s *Search) bind(value any) string {
	s.Args = append(s.Args, value)
	return fmt.Sprint("$", len(s.Args)+1)
}

func (s *Search) addConditionIf(wanted bool, condition string, value any) {
	if wanted {
		s.conditions = append(s.conditions, fmt.Sprintf(condition, s.bind(value)))
	}
}

func (s *Search) addScan(scan Scan, conditions ...string) {
	scan.Where = strings.Join(append(conditions, s.conditions...), " AND ")
	s.Scans = append(s.Scans, scan)
}

func (s *Search) scanTrigger() {
	scan := Scan{Index: "by_trigger", OrderedByID: true}
	if s.filter.Status != "" {
		s.addScan(scan, ofNamedTrigger, `status = `+s.bind(string(s.filter.Status)))
		return
	}
	s.addScan(scan, ofNamedTrigger)
	s.scanStatus(model.Running)
}

func (s *Search) scanStatus(status model.Status) {
	switch {
	case s.filter.Job == "" || status == model.Running:
		s.addScan(Scan{Index: "by_status", OrderedByID: true}, notSucceeded, `status = `+s.bind(string(status)))
	case status == model.Retrying && s.filter.Partition != nil:
		s.addScan(Scan{Index: "retrying_by_partition", OrderedByID: true}, retrying)
	case status == model.Retrying:
		s.addScan(Scan{Index: "retrying_by_job", OrderedByID: true}, retrying)
	default:
		s.addScan(Scan{Index: "by_job_and_status", OrderedByID: true}, `stage <> 1`, notSucceeded, `status = `+s.bind(string(status)))
	}
}

// scanPartitions scans an index that begins with job and partition. If the filter is for all partitions, that index
// finds only the records without one, and partitionedIndex finds the rest.
func (s *Search) scanPartitions(scan Scan, partitionedIndex string, conditions ...string) {
	condition := strings.Join(conditions, " AND ")
	if s.filter.Partition != nil {
		s.addScan(scan, condition)
		return
	}
	s.addScan(scan, condition, `partition_name = ''`)
	scan.Index = partitionedIndex
	s.addScan(scan, condition, Partitioned)
}

// scanQueued finds queued requests. A regular one is due at its scheduled time and
// has never started, so the index by due time also finds it by scheduled time.
func (s *Search) scanQueued() {
	filter := s.filter
	byDueTime := Scan{Index: "queued_by_time", OrderBy: `due_at, id`}
	switch {
	case filter.Started:
		// No regular request matches.
	case filter.Job != "" && !filter.From.IsZero() && !filter.Until.IsZero():
		from := s.bind(CeilMillis(filter.From))
		until := s.bind(CeilMillis(filter.Until))
		s.scanPartitions(byDueTime, "partitioned_queued", `stage = 0`, regular, `due_at >= `+from, `due_at < `+until)
	case filter.Job != "" && filter.Partition != nil:
		s.addScan(byDueTime, `stage = 0`)
		return
	default:
		s.scanStatus(model.Queued)
		return
	}
	s.addScan(Scan{Index: "queued_irregular"}, `stage = 0`, `NOT (`+regular+`)`)
}

func (s *Search) scanFinal(how access, condition string) {
	switch {
	case how == byPartition:
		for _, kind := range []string{"0", "1"} {
			s.addScan(Scan{Index: "final_by_end", OrderBy: `finished_at, id`}, KindExpr+` = `+kind, condition)
		}
	case how == byScheduledTime:
		s.scanFinalByScheduledTime(condition)
	case how == byTime && s.filter.Job != "":
		s.scanFinalByJobAndTime(condition)
	case how == byTime:
		s.addScan(Scan{Index: "final_by_time"}, condition, `finished_at >= `+s.bind(CeilMillis(s.filter.Since)))
	case s.filter.Job != "":
		s.addScan(Scan{Index: "final_by_job", OrderedByID: true}, condition)
	default:
		s.addScan(Scan{OrderedByID: true}, condition)
	}
}

// endedInRange returns a condition on the end time. It holds for each match that ended on time.
func (s *Search) endedInRange() string {
	firstEnd := max(CeilMillis(s.filter.From), CeilMillis(s.filter.Since))
	lastEnd := int64(math.MaxInt64)
	if !s.filter.Until.IsZero() {
		lastEnd = CeilMillis(s.filter.Until) + onTimeMillis
	}
	return `finished_at BETWEEN ` + s.bind(firstEnd) + ` AND ` + s.bind(lastEnd)
}

// scanFinalByJobAndTime uses the index by end time for the runs that ended soon after their scheduled
// time. That is most runs, so only the others need an entry in an index by scheduled time.
func (s *Search) scanFinalByJobAndTime(condition string) {
	from := CeilMillis(s.filter.From)
	endedInRange := s.endedInRange()
	for _, kind := range []string{"0", "1"} {
		s.scanPartitions(Scan{Index: "final_by_end", OrderBy: `finished_at, id`}, "partitioned_by_end",
			KindExpr+` = `+kind, endedInRange, singleTime, endedOnTime, condition)
	}
	s.addScan(Scan{Index: "final_late", OrderBy: `scheduled_at`},
		`scheduled_at >= `+s.bind(from), singleTime, `NOT (`+endedOnTime+`)`, condition)
	s.addScan(Scan{Index: "final_ranges", OrderBy: `last_at`}, `last_at <> scheduled_at`, condition)
}
