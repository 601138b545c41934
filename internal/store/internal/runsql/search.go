package runsql

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Few is how many records are sooner sorted than searched for among the rest.
const Few = 10_000

// The conditions of the partial indexes, as the schemas have them.
const (
	notSucceeded = `status <> 'succeeded'`
	regular      = `due_at = scheduled_at AND due_at = last_at AND started_at IS NULL`
	oneTime      = `last_at = scheduled_at`
	endedOnTime  = `finished_at - scheduled_at BETWEEN 0 AND 10000`
)

// onTimeMillis is the upper bound in endedOnTime.
const onTimeMillis = 10_000

// Scan is a walk of one index, which finds some of the records that a filter picks.
type Scan struct {
	// Index is empty for the table itself.
	Index, Where string
	// Ordered says that the walk meets them in the order of their ids.
	Ordered bool
	// Key, if set, is the order of an index by time. PostgreSQL chooses the index by it.
	Key string
}

// Search is a filter in SQL. The newest of what its scans find are the answer,
// and no record is found twice.
type Search struct {
	Scans []Scan
	// Before and Limit are the filter's, and never zero. Each scan is to apply them.
	Before, Limit int64
	// Args, each a string or an int64, are the values of $2, $3 and so on. $1 is left to the store.
	Args []any

	filter store.RunFilter
	where  string
}

// Recent reports whether the search depends on how many records have finished
// since filter.Since. If so, the store counts them, up to Few.
func Recent(filter store.RunFilter) bool {
	return !filter.Since.IsZero() && filter.Job == "" && (filter.Status == "" || filter.Status == model.Succeeded)
}

// TimeSearch returns the search for a job's final records by their times. It is nil if the
// filter has no such search. Otherwise the store counts what it finds, up to Few.
func TimeSearch(filter store.RunFilter) *Search {
	timed := !filter.From.IsZero() || !filter.Until.IsZero() || !filter.Since.IsZero()
	if filter.Job == "" || !timed || filter.Status != "" && filter.Status != model.Succeeded {
		return nil
	}
	s := newSearch(filter)
	s.finalByJobAndTime(`stage = 2`)
	return s
}

// Before returns the id below which a filter's records lie.
func Before(filter store.RunFilter) int64 { return cmp.Or(int64(filter.Before), math.MaxInt64) }

func newSearch(filter store.RunFilter) *Search {
	s := &Search{Before: Before(filter), Limit: cmp.Or(int64(max(filter.Limit, 0)), math.MaxInt64), filter: filter}
	if filter.Started {
		s.where = ` AND started_at IS NOT NULL`
	}
	s.restrict(filter.Job != "", `job = %s`, filter.Job)
	s.restrict(filter.Trigger != "", `trigger_name = %s`, filter.Trigger)
	s.restrict(!filter.From.IsZero(), `last_at >= %s`, Bound(filter.From))
	s.restrict(!filter.Until.IsZero(), `scheduled_at < %s`, Bound(filter.Until))
	s.restrict(!filter.Since.IsZero(), `(stage <> 2 OR finished_at >= %s)`, Bound(filter.Since))
	return s
}

// NewSearch chooses the indexes for a filter. few says that it is Recent or
// has a TimeSearch, and that the count is under Few.
func NewSearch(filter store.RunFilter, few bool) *Search {
	s := newSearch(filter)
	switch status := filter.Status; {
	case status == "" && filter.Job == "" && !few:
		s.scan("", true, `TRUE`)
	case status == "":
		s.queued()
		s.withStatus(model.Running)
		s.withStatus(model.Retrying)
		s.final(few, `stage = 2`)
	case status == model.Queued:
		s.queued()
	case status == model.Succeeded:
		s.final(few, `stage = 2 AND status = 'succeeded'`)
	default:
		s.withStatus(status)
	}
	return s
}

func (s *Search) arg(value any) string {
	s.Args = append(s.Args, value)
	return fmt.Sprint("$", len(s.Args)+1)
}

func (s *Search) restrict(wanted bool, condition string, value any) {
	if wanted {
		s.where += " AND " + fmt.Sprintf(condition, s.arg(value))
	}
}

func (s *Search) scan(index string, ordered bool, conditions ...string) {
	s.Scans = append(s.Scans, Scan{Index: index, Where: strings.Join(conditions, " AND ") + s.where, Ordered: ordered})
}

func (s *Search) withStatus(status model.Status) {
	is := `status = ` + s.arg(string(status))
	if s.filter.Job == "" || Stage(status) == UnderWay {
		s.scan("by_status", true, notSucceeded, is)
	} else {
		s.scan("by_job_and_status", true, `stage <> 1`, notSucceeded, is)
	}
}

// queued finds most requests of a given time by when they are due, which is the same.
func (s *Search) queued() {
	switch f := s.filter; {
	case f.Started:
	case f.Job != "" && !f.From.IsZero() && !f.Until.IsZero():
		s.scan("queued_by_time", false, `stage = 0`, regular, `due_at >= `+s.arg(Bound(f.From)), `due_at < `+s.arg(Bound(f.Until)))
	default:
		s.withStatus(model.Queued)
		return
	}
	s.scan("queued_irregular", false, `stage = 0`, `NOT (`+regular+`)`)
}

func (s *Search) final(few bool, condition string) {
	switch {
	case few && s.filter.Job != "":
		s.finalByJobAndTime(condition)
	case few:
		s.scan("final_by_time", false, condition, `finished_at >= `+s.arg(Bound(s.filter.Since)))
	case s.filter.Job != "":
		s.scan("final_by_job", true, condition)
	default:
		s.scan("", true, condition)
	}
}

// finalByJobAndTime finds most records of a given time by when they ended, which is
// soon after it. So a run that ends on time needs no index entry for its scheduled time.
func (s *Search) finalByJobAndTime(condition string) {
	scan := func(index, key string, conditions ...string) {
		s.scan(index, false, append(conditions, condition)...)
		s.Scans[len(s.Scans)-1].Key = key
	}
	from := Bound(s.filter.From)
	lastEnd := int64(math.MaxInt64)
	if !s.filter.Until.IsZero() {
		lastEnd = Bound(s.filter.Until) + onTimeMillis
	}
	ended := `finished_at BETWEEN ` + s.arg(max(from, Bound(s.filter.Since))) + ` AND ` + s.arg(lastEnd)
	for _, kind := range []string{"0", "1"} {
		scan("final_by_end", `finished_at, id`, Kind+` = `+kind, ended, oneTime, endedOnTime)
	}
	scan("final_late", `scheduled_at`, `scheduled_at >= `+s.arg(from), oneTime, `NOT (`+endedOnTime+`)`)
	scan("final_ranges", `last_at`, `last_at <> scheduled_at`)
}
