package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A join is an after trigger that waits for several outcomes: those of several jobs, or those of all the partitions of
// one job. Joins are kept only in the store, so any number of them can be open.
//
// The step that records a parent's outcome also writes an arrival, without reading anything (joinarrival.go). The next
// step is due at once. It gets the arrival and the stored rows near its scheduled time. It applies the arrival to the
// parent's row for that time, and deletes the arrival. It then checks the row (joincheck.go). The check starts the
// follower, records it as skipped, or leaves the row open. An open row is checked again at its WakeAt, until the missing
// parents can no longer run for that time (joinforecast.go). A closed row is kept for history.keep, so that a rerun of a
// parent can complete the join, and so that no success starts the follower twice.

// JoinReads are the stored rows that a step needs for its joins.
type JoinReads struct {
	// Due are the first rows whose WakeAt is not later than the time that JoinsDue returned.
	Due []model.JoinRow
	// NextWake is the WakeAt of the row that follows Due, or zero if there is none.
	NextWake time.Time
	// Nearest are the rows next to the keys that JoinNeeds returned for Due.
	Nearest []model.JoinRow
	// Partitions are the keys of the partitions that JoinNeeds returned. NeededPartitions includes them.
	Partitions []string
}

// JoinsDue reports whether the next step needs Inputs.Joins, and returns the latest WakeAt that is due.
// The parameter is that step's Inputs.Elapsed.
func (s *State) JoinsDue(elapsed time.Duration) (until time.Time, due bool) {
	until = truncateToMillis(s.step.Ledger.TrustedTime.Add(elapsed))
	return until, s.joins.hasWork() && !s.step.joinsWakeAt.After(until)
}

// JoinNeeds returns what a step needs in order to handle a due row: the keys whose nearest rows must be in
// JoinReads.Nearest, and the keys of the partitions that must be in memory.
func (s *State) JoinNeeds(row *model.JoinRow) (keys []model.JoinKey, partitions []string) {
	var instances []joinInstance
	if row.Arrival != nil {
		for _, target := range s.joins.targets(row.Arrival) {
			instances = append(instances, target.joinInstance)
		}
	} else if instance, found := s.joins.instanceOf(row.Parent); found && row.Parent.Open {
		instances = append(instances, instance)
	}
	times := append([]time.Time{row.At}, s.joins.laterTimesToRead(row, len(instances))...)
	for _, instance := range instances {
		for i := range instance.record.Parents {
			for _, at := range times {
				keys = append(keys, instance.record.Key(i, instance.partition, at))
			}
		}
		partitions = append(partitions, s.joins.pagedPartitions(instance)...)
	}
	return keys, partitions
}

// joins applies arrivals to the stored rows of joins, and starts or skips the followers.
type joins struct {
	*step
	tables
	listeners *listeners
}

// joinInstance is a join as it applies to one partition of its job, or to the whole job.
type joinInstance struct {
	follower *job
	record   *model.JoinRecord
	// after is nil if the trigger or its job has been removed.
	after     *config.AfterTrigger
	partition string
}

func (in joinInstance) key(parent *config.Parent, at time.Time) model.JoinKey {
	return in.record.Key(slices.Index(in.record.Parents, parent.Job), in.partition, at)
}

// namesParent reports whether the trigger still uses the rows that have that index. If two parents were merged by a
// rename, it uses those of the first.
func (in joinInstance) namesParent(index int) bool {
	key := in.record.Parents[index]
	return in.after.Parent(key) != nil && slices.Index(in.record.Parents, key) == index
}

// predatesPartitionEdit reports whether the instance is left over from before an edit that made the job wait in each
// partition, or as a whole. New outcomes go to other instances, which could start the job for the same time.
func (in joinInstance) predatesPartitionEdit() bool {
	if in.partition != "" {
		return !in.after.PerPartition()
	}
	return in.after.PerPartition() && len(in.follower.rowsOrEmpty().names) > 0
}

// instanceOf returns the join that a row belongs to. It returns false if the join has been forgotten.
func (js *joins) instanceOf(row *model.JoinParent) (joinInstance, bool) {
	follower := js.jobs.byKey[js.jobs.currentKey(row.Follower)]
	if follower == nil {
		return joinInstance{}, false
	}
	i := slices.IndexFunc(follower.extra().Joins, func(r model.JoinRecord) bool { return r.ID == row.Join })
	if i < 0 {
		return joinInstance{}, false
	}
	instance := joinInstance{follower: follower, record: &follower.extra().Joins[i], partition: row.Partition}
	if follower.active() && instance.record.RemovedAt.IsZero() {
		i = slices.IndexFunc(follower.def.After, func(a *config.AfterTrigger) bool { return a.Label == instance.record.Label })
		instance.after = follower.def.After[i]
	}
	return instance, true
}

// hasWork reports whether the store may have rows, and whether a step can handle them.
func (js *joins) hasWork() bool {
	return !js.joinsWakeAt.IsZero() && js.Config != nil && !js.Ledger.Restored
}

// nextWake returns when a row is next due by the wall clock, or zero.
func (js *joins) nextWake() time.Time {
	if !js.hasWork() {
		return time.Time{}
	}
	return js.Now.Add(max(js.joinsWakeAt.Sub(js.Ledger.TrustedTime), 0))
}

// joinPass is one step's work on joins.
type joinPass struct {
	*joins
	// trusted is the time that WakeAt is compared with.
	trusted time.Time
	// series holds the rows that were read or created, each series in order of time. changed lists those to store.
	series  map[string][]*joinRow
	changed []*joinRow
	// toCheck are the rows to check in this step.
	toCheck []*joinRow
	// moreArrivals means that the store has arrivals that this step did not get.
	moreArrivals bool
	// busy has the scheduled times for which this step or the next may give each job a record.
	busy map[*job]timeSpan
}

// joinRow is a step's own copy of a row that has a Parent.
type joinRow struct {
	model.JoinKey
	model.JoinParent
	wakeAt  time.Time
	changed bool
	// previouslyRecordedThrough is what recordedThrough returned before this step gave the row a longer Range.
	previouslyRecordedThrough time.Time
	// shorterRanges are the ranges that arrived in this step, and that Range has replaced or already included.
	shorterRanges []model.JoinRange
}

// apply handles the due rows. It must be called before the step changes any job's definition or partitions, because
// the rows were chosen for the state that the previous step left.
func (js *joins) apply(in *Inputs) {
	reads := in.Joins
	if reads == nil {
		return
	}
	p := &joinPass{joins: js, series: map[string][]*joinRow{}, busy: map[*job]timeSpan{}}
	p.trusted = truncateToMillis(js.Ledger.TrustedTime.Add(in.Elapsed))
	p.moreArrivals = reads.NextWake.Equal(arrivalWakeAt())
	js.joinsWakeAt = reads.NextWake
	for i := range reads.Nearest {
		p.load(&reads.Nearest[i])
	}
	var closed []*joinRow
	for i := range reads.Due {
		switch stored := &reads.Due[i]; {
		case stored.Arrival != nil:
			p.applyArrival(stored)
		case stored.Parent.Open:
			p.toCheck = append(p.toCheck, p.load(stored))
		default:
			closed = append(closed, p.load(stored))
		}
	}
	p.checkAll()
	for _, row := range closed {
		p.expire(row)
	}
	for _, row := range p.changed {
		js.writeJoinRow(model.JoinRow{JoinKey: row.JoinKey, WakeAt: row.wakeAt, Parent: &row.JoinParent})
	}
}

// search returns the index in its series of the row with that key, or the index where it would be.
func (p *joinPass) search(key model.JoinKey) (int, bool) {
	return slices.BinarySearchFunc(p.series[key.Series], key.At, func(row *joinRow, at time.Time) int { return row.At.Compare(at) })
}

// load returns the step's row with the stored row's key. If there is none yet, it adds a copy of the stored row.
func (p *joinPass) load(stored *model.JoinRow) *joinRow {
	i, found := p.search(stored.JoinKey)
	if found {
		return p.series[stored.Series][i]
	}
	row := &joinRow{JoinKey: stored.JoinKey, JoinParent: stored.Parent.Clone(), wakeAt: stored.WakeAt}
	if row.Rewinds != p.Ledger.Corrections.Rewinds {
		row.rewind(p.trusted)
		row.Rewinds = p.Ledger.Corrections.Rewinds
	}
	p.series[stored.Series] = slices.Insert(p.series[stored.Series], i, row)
	return row
}

// nearest returns the last row of the key's series that is not later than the key, and the first that is later. Either
// may be nil.
func (p *joinPass) nearest(key model.JoinKey) (atOrBefore, after *joinRow) {
	rows := p.series[key.Series]
	i, found := p.search(key)
	if found {
		i++
	}
	if i > 0 {
		atOrBefore = rows[i-1]
	}
	if i < len(rows) {
		after = rows[i]
	}
	return atOrBefore, after
}

// save marks a row to be stored, and to be read again after the delay.
func (p *joinPass) save(row *joinRow, delay time.Duration) {
	row.wakeAt = roundUpToMillis(p.trusted.Add(delay))
	if !row.changed {
		row.changed = true
		p.changed = append(p.changed, row)
	}
}

// close ends the checks of a row, and keeps the row until it expires. within is that of its trigger.
func (p *joinPass) close(row *joinRow, within time.Duration) {
	row.Open = false
	row.WaitingFor = ""
	delay := p.Config.History.Keep + within
	if row.Ran && row.Skipped && row.At.After(p.trusted) {
		// The clock may be ahead. If it is corrected, the skipped record is withdrawn, and the row needs another check.
		delay = min(delay, row.At.Sub(p.trusted))
	}
	p.save(row, delay)
}

// expire deletes a closed row that is due, unless this step has changed it or history.keep has been increased.
// It reopens a row whose skipped record was withdrawn, because the parent will not run for that time again.
func (p *joinPass) expire(row *joinRow) {
	switch left := row.keptSince().Add(p.Config.History.Keep).Sub(p.trusted); {
	case row.changed:
	case left > 0 && row.Ran && !row.Skipped && !row.Used:
		row.Open = true
		p.save(row, max(row.At.Sub(p.trusted), 0))
	case left > 0:
		p.save(row, min(left, p.Config.History.Keep))
	default:
		p.batch.Changes.ForgottenJoins = append(p.batch.Changes.ForgottenJoins, row.JoinKey)
	}
}

// keptSince returns the time from which history.keep counts for the row. That is UpdatedAt, unless the clock was ahead.
// If such a clock becomes trusted, the rows from that period must not expire at once.
func (row *joinRow) keptSince() time.Time {
	since := cursor.Later(row.UpdatedAt, row.At)
	if row.Used {
		since = cursor.Later(since, row.CheckedAt)
	}
	return since
}

func (s *step) writeJoinRow(row model.JoinRow) {
	s.batch.Changes.Joins = append(s.batch.Changes.Joins, row)
	s.joinsWakeAt = cursor.EarliestSet(s.joinsWakeAt, row.WakeAt)
}
