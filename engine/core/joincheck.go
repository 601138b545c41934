package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	// joinGrace is how long a join waits after the last scheduled time that could complete it, even if no parent has work
	// for that time. A request for that time may be on its way.
	joinGrace = time.Second
	// An open row is checked regularly, because an edit can complete it without an arrival. The delay between the checks
	// grows with the row's age, from minJoinDelay to maxJoinDelay. A job with partition_by can have millions of open rows,
	// so its delay can grow to joinDelayPerPartition for each partition of its parents, up to maxPagedJoinDelay.
	minJoinDelay          = 10 * time.Second
	maxJoinDelay          = time.Minute
	joinDelayPerPartition = 10 * time.Millisecond
	maxPagedJoinDelay     = time.Hour
)

// joinCheck is the state of a join for the scheduled time of one row.
type joinCheck struct {
	joinInstance
	row     *joinRow
	members []joinMember
}

// joinMember is one parent's part in a joinCheck: its latest outcome that is neither later than the checked time nor
// too much earlier.
type joinMember struct {
	parent *config.Parent
	// row is nil if the parent has no such outcome. inRange means that the outcome is a later time of row.Range.
	row     *joinRow
	inRange bool
	// failure says why the outcome is not a success. pending are the partitions that have no outcome yet.
	failure string
	pending []string
}

func (m *joinMember) hasOutcome() bool {
	return m.row != nil && len(m.pending) == 0 && (m.failure != "" || m.row.Succeeded)
}

// ownRows lists the members' rows, except those that are members only through their Range.
func (c *joinCheck) ownRows() (rows []*joinRow) {
	for _, m := range c.members {
		if m.row != nil && !m.inRange {
			rows = append(rows, m.row)
		}
	}
	return rows
}

func (c *joinCheck) complete() bool {
	return !slices.ContainsFunc(c.members, func(m joinMember) bool { return !m.hasOutcome() })
}

// successPredatesPartitionBy reports whether the unnamed partition's join has a success whose input names a partition.
// That run began before an edit gave its job partitions. The input would start the follower in the named partition,
// whose own join could start it again for the same time.
func (c *joinCheck) successPredatesPartitionBy() bool {
	def := c.follower.def
	if c.partition != "" || def.PartitionBy == "" || !c.after.PerPartition() {
		return false
	}
	return slices.ContainsFunc(c.ownRows(), func(row *joinRow) bool { return def.PartitionOf(row.Inputs) != "" })
}

// failures describes the parents that did not succeed. It returns "" if there are none.
func (c *joinCheck) failures() string {
	var texts []string
	for _, m := range c.members {
		if m.failure != "" {
			texts = append(texts, m.parent.Job+" "+m.failure)
		}
	}
	return strings.Join(texts, "; ")
}

// recordedThrough returns the last time of the follower's skipped records that cover the checked time. It returns zero
// if the follower has no such record.
func (p *joinPass) recordedThrough(c *joinCheck) (last time.Time) {
	at := c.row.At
	for i := range c.after.Parents {
		// An earlier row can have a range that covers the row for the checked time.
		for _, upTo := range []time.Time{at, at.Add(-time.Millisecond)} {
			if row, _ := p.nearest(c.key(&c.after.Parents[i], upTo)); row != nil && !row.leavesUncovered(at) {
				last = cursor.Later(last, row.recordedThrough())
			}
		}
	}
	if last.Before(at) {
		return time.Time{}
	}
	return last
}

// recordedThrough returns the last of the row's times for which the follower has a skipped record, or zero.
func (row *joinRow) recordedThrough() time.Time {
	switch r := row.Range; {
	case r != nil && r.Recorded:
		return r.LastAt
	case !row.previouslyRecordedThrough.IsZero():
		return row.previouslyRecordedThrough
	case row.Skipped:
		return row.At
	}
	return time.Time{}
}

// leavesUncovered reports whether a time lies between two of the follower's records for the row's Range.
func (row *joinRow) leavesUncovered(at time.Time) bool {
	return row.Range != nil && slices.ContainsFunc(row.Range.Uncovered, func(s model.Stride) bool {
		return s.First <= at.UnixMilli() && at.UnixMilli() <= s.Last
	})
}

// uncoveredNear returns the uncovered parts of the ranges whose records the checked row's Range may rely on.
func (p *joinPass) uncoveredNear(c *joinCheck) (parts model.TimeSet) {
	first, last := c.row.At.UnixMilli(), c.row.Range.LastAt.UnixMilli()
	for i := range c.after.Parents {
		same, later := p.nearest(c.key(&c.after.Parents[i], c.row.At))
		earlier, _ := p.nearest(c.key(&c.after.Parents[i], cursor.JustBefore(c.row.At)))
		for _, row := range []*joinRow{earlier, same, later} {
			if row == nil || row.Range == nil {
				continue
			}
			for _, part := range row.Range.Uncovered {
				if part.First > first && part.First <= last && !slices.Contains(parts, part) {
					parts = append(parts, part)
				}
			}
		}
	}
	return parts
}

// uncoveredBy returns the parts of the interval (after, through] that are outside the record's range.
func uncoveredBy(record *model.Run, after, through time.Time) model.TimeSet {
	whole := model.Stride{First: after.UnixMilli() + 1, Last: through.UnixMilli(), Step: 1}
	if record.Count == 0 {
		return model.TimeSet{whole}
	}
	return slices.DeleteFunc(model.TimeSet{
		{First: whole.First, Last: record.ScheduledAt.UnixMilli() - 1, Step: 1},
		{First: record.LastAt.UnixMilli() + 1, Last: whole.Last, Step: 1},
	}, func(s model.Stride) bool { return s.First > s.Last })
}

// laterRecordCovering returns the first time of a skipped record that begins within the checked row's Range, and covers
// the rest of it. It returns zero if there is none.
func (p *joinPass) laterRecordCovering(c *joinCheck) (first time.Time) {
	last := c.row.Range.LastAt
	for i := range c.after.Parents {
		_, later := p.nearest(c.key(&c.after.Parents[i], c.row.At))
		if later != nil && !later.At.After(last) && !later.recordedThrough().Before(last) {
			first = cursor.EarliestSet(first, later.At)
		}
	}
	return first
}

// checkAll checks the listed rows, earliest first. The rows that must wait are handled last, so that they see the requests
// which the others have queued.
func (p *joinPass) checkAll() {
	slices.SortFunc(p.toCheck, func(a, b *joinRow) int { return cmp.Or(a.At.Compare(b.At), a.Compare(b.JoinKey)) })
	var checks []*joinCheck
	for _, row := range slices.Compact(p.toCheck) {
		instance, found := p.instanceOf(&row.JoinParent)
		switch {
		case !found:
			p.close(row, 0)
		case instance.after == nil:
			p.skipRemoved(instance, row)
		case !instance.namesParent(row.Index):
			p.close(row, 0)
		default:
			checks = append(checks, &joinCheck{joinInstance: instance, row: row})
			p.busy[instance.follower] = p.busy[instance.follower].including(row.At, row.At.Add(instance.after.Within))
		}
	}
	for _, c := range checks {
		if r := c.row.Range; r != nil && !r.Recorded {
			p.skipRange(c)
		}
		p.skipEndsOfShorterRanges(c)
		if c.row.Open {
			p.decide(c)
		}
	}
	for _, c := range checks {
		if c.row.Open {
			p.waitOrGiveUp(c)
		}
	}
}

// decide starts or skips the follower, if the outcomes so far settle that. Otherwise it leaves the row open.
func (p *joinPass) decide(c *joinCheck) {
	p.findMembers(c)
	within := c.after.Within
	failures := c.failures()
	usedOutsideWindow := func(row *joinRow) bool { return row.UsedFor.After(c.row.At.Add(within)) }
	switch {
	case !c.row.Used && slices.ContainsFunc(c.ownRows(), usedOutsideWindow):
		p.skip(c, "another parent's success was used for a later time, before an edit shortened within", []*joinRow{c.row})
	case slices.ContainsFunc(c.ownRows(), func(row *joinRow) bool { return row.Used }):
		p.close(c.row, within) // The follower has already run for this time.
	case failures != "" && within == 0:
		p.skip(c, failures, c.ownRows())
	case !c.complete() || p.newerOutcomeExpected(c):
	case failures != "":
		p.skip(c, failures, c.ownRows())
		for _, row := range c.ownRows() {
			row.GroupedAt = c.row.At
		}
	case c.predatesPartitionEdit() || c.successPredatesPartitionBy():
		p.skip(c, "an edit changed the job's partitions while it waited", c.ownRows())
	default:
		p.start(c)
	}
}

func (p *joinPass) findMembers(c *joinCheck) {
	c.members = make([]joinMember, len(c.after.Parents))
	for i := range c.members {
		m := &c.members[i]
		m.parent = &c.after.Parents[i]
		row, _ := p.nearest(c.key(m.parent, c.row.At))
		switch earliest := c.row.At.Add(-c.after.Within); {
		case row == nil:
		case row.Range != nil && row.At.Before(c.row.At) && !row.Range.LastAt.Before(earliest):
			m.row = row
			m.inRange = true
			m.failure = row.Range.Outcome
		case row.At.Equal(c.row.At) || !row.At.Before(earliest) && mayPair(row, c.row):
			m.row = row
			p.describeMember(m)
		}
	}
}

// mayPair reports whether a row can be used together with a row for a later time. A row that was skipped together with
// other rows belongs to them, unless someone has asked for a rerun or a backfill.
func mayPair(earlier, later *joinRow) bool {
	requested := earlier.Rerun || earlier.Backfill || later.Rerun || later.Backfill
	return !earlier.Used && (earlier.GroupedAt.IsZero() || earlier.GroupedAt.Equal(later.At) || requested)
}

// describeMember sets failure and pending from the member's row.
func (p *joinPass) describeMember(m *joinMember) {
	var awaited, failed []string
	if m.parent.AllPartitions && !m.row.Used {
		awaited = p.awaitedPartitions(p.jobs.byKey[m.parent.Job], m.row)
	}
	for _, name := range awaited {
		if m.row.Failures[name] != "" {
			failed = append(failed, name)
		} else {
			m.pending = append(m.pending, name)
		}
	}
	switch {
	case m.row.Failures[""] != "":
		m.failure = m.row.Failures[""]
		m.pending = nil
	case len(failed) > 1:
		m.failure = "did not succeed for " + listPartitions(failed)
	case len(failed) == 1:
		m.failure = m.row.Failures[failed[0]] + " for " + failed[0]
	case m.row.NothingToDo && !m.row.Succeeded && len(m.pending) == 0:
		m.failure = "had nothing to do"
	}
}

// listPartitions names the first few partitions, and counts the rest.
func listPartitions(names []string) string {
	const maxNamed = 3
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// start queues the follower's run, and marks each parent's success as used.
func (p *joinPass) start(c *joinCheck) {
	cause := followerCause{scheduledAt: c.row.At, partition: c.partition, maybeHandled: true}
	// If two parents have the same input, the one with the later time counts.
	slices.SortStableFunc(c.members, func(a, b joinMember) int { return a.row.At.Compare(b.row.At) })
	inputs := map[string]string{}
	results := model.ParentResults{}
	for _, m := range c.members {
		row := m.row
		maps.Copy(inputs, row.Inputs)
		if len(row.Results) > 0 {
			results[m.parent.Job] = row.Results
		}
		cause.backfill = cause.backfill || row.Backfill
		cause.rerun = cause.rerun || row.Rerun
		// If all the successes are from before a restore, the lost commits may have started the follower.
		cause.maybeHandled = cause.maybeHandled && row.Restores < p.Ledger.Corrections.Restores
		row.Used = true
		row.CheckedAt = p.Now
		if row.At.Before(c.row.At) {
			row.UsedFor = c.row.At
		}
		row.JoinSuccess = model.JoinSuccess{}
		row.Done = nil
		row.Failures = nil
		p.close(row, c.after.Within)
	}
	cause.inputs = inputs
	if len(results) > 0 {
		cause.results = results
	}
	p.listeners.queueFollower(c.follower, c.after, &cause)
}

// skip records the checked time as skipped, unless it has such a record already. It closes the given rows.
func (p *joinPass) skip(c *joinCheck, message string, rows []*joinRow) {
	at := c.row.At
	if p.recordedThrough(c).IsZero() || c.recordIsTooLateFor(rows) {
		p.writeSkippedJoin(c.joinInstance, model.Run{ScheduledAt: at, LastAt: at, Count: 1, Reason: event.ReasonUpstream, Error: message})
	}
	for _, row := range rows {
		row.Skipped = true
		p.close(row, c.after.Within)
	}
}

// recordIsTooLateFor reports whether the checked time was recorded together with a later time, which is outside the
// window of one of the rows that have no record yet.
func (c *joinCheck) recordIsTooLateFor(rows []*joinRow) bool {
	var recordedAt time.Time
	for _, row := range rows {
		recordedAt = cursor.Later(recordedAt, row.GroupedAt)
	}
	// A used row is not among the rows to skip, but it may have been skipped with a later time before it was used.
	for _, row := range c.ownRows() {
		if row.Used && row.At.Equal(c.row.At) {
			recordedAt = cursor.Later(recordedAt, row.GroupedAt)
		}
	}
	return slices.ContainsFunc(rows, func(row *joinRow) bool { return !row.Skipped && recordedAt.After(row.At.Add(c.after.Within)) })
}

// skipRange records the times of the checked row's Range. It leaves out those that the
// follower has a skipped record for, because another parent or partition missed them too.
func (p *joinPass) skipRange(c *joinCheck) {
	r := c.row.Range
	record := model.Run{
		Job: c.follower.Key, ScheduledAt: c.row.At, LastAt: r.LastAt, Count: r.Count,
		Reason: event.ReasonUpstream, Error: c.record.Parents[c.row.Index] + " " + r.Outcome,
	}
	after := cmp.Or(p.recordedThrough(c), cursor.JustBefore(c.row.At))
	through := r.LastAt
	if first := p.laterRecordCovering(c); !first.IsZero() {
		through = cursor.JustBefore(first)
	}
	r.Recorded = true
	r.Uncovered = p.uncoveredNear(c)
	if i := slices.IndexFunc(r.Uncovered, func(part model.Stride) bool { return part.Last >= r.LastAt.UnixMilli() }); i >= 0 {
		// The range ends between two records, so its end needs a record of its own.
		after = cursor.Earlier(after, model.FromMillis(r.Uncovered[i].First-1))
		through = r.LastAt
		r.Uncovered = slices.Delete(r.Uncovered, i, i+1)
	}
	if !after.Before(through) {
		return
	}
	if overlaps := !after.Before(c.row.At) || through.Before(r.LastAt); overlaps {
		if times := p.jobs.scheduleOfRange(&record); times != nil {
			record.ScheduledAt, _ = times.Next(after)
			record.Count, record.LastAt = times.Span(after, through)
			r.Uncovered = append(r.Uncovered, uncoveredBy(&record, after, through)...)
		}
	}
	for _, part := range p.withoutRecordedTimes(c, record) {
		p.writeSkippedJoin(c.joinInstance, part)
	}
}

// skipRemoved records an open time of a join whose trigger has been removed.
func (p *joinPass) skipRemoved(instance joinInstance, row *joinRow) {
	recorded := false
	for i := range instance.record.Parents {
		if other, _ := p.nearest(instance.record.Key(i, instance.partition, row.At)); other != nil && other.At.Equal(row.At) {
			recorded = recorded || other.Skipped || other.Used
			other.Skipped = true
			p.close(other, 0)
		}
	}
	if !recorded {
		p.writeSkippedJoin(instance, model.Run{ScheduledAt: row.At, LastAt: row.At, Count: 1, Reason: event.ReasonRemoved})
	}
}

// writeSkippedJoin completes a record that has its times, reason and message. It writes a copy for each partition that
// would have run.
func (p *joinPass) writeSkippedJoin(instance joinInstance, record model.Run) {
	record.Job = instance.follower.Key
	record.Trigger = instance.record.Label
	record.End(model.Skipped, record.Reason, p.Now)
	for _, partition := range partitionsOf(instance.follower, instance.partition) {
		record.ID = p.NewRunID()
		record.Partition = partition
		p.writeRecord(&record)
		p.emitRun(event.FireSkipped, &record).Count = record.Count
		p.reportToJoins(&record)
	}
}

// waitOrGiveUp sets the time of an open row's next check. If the join can no longer complete, it records that instead.
func (p *joinPass) waitOrGiveUp(c *joinCheck) {
	p.findMembers(c)
	row, within := c.row, c.after.Within
	untilDeadline := row.At.Add(within + joinGrace).Sub(p.Now)
	age := p.trusted.Sub(row.UpdatedAt)
	expired := p.trusted.Sub(row.keptSince()) > p.Config.History.Keep+within
	missing := p.describeMissing(c)
	if expired || untilDeadline <= 0 && !p.mayStillComplete(c) {
		p.giveUp(c, missing)
		return
	}
	longest := maxJoinDelay
	if c.partition != "" && c.follower.def.PartitionBy != "" && !c.complete() {
		longest = p.longestPagedDelay(c)
	}
	delay := min(max(age/10, minJoinDelay), longest)
	waitsForPartitions := slices.ContainsFunc(c.members, func(m joinMember) bool { return len(m.pending) > 0 })
	if untilDeadline > 0 && !c.complete() && !waitsForPartitions {
		delay = min(untilDeadline, longest)
	}
	row.WaitingFor = missing
	row.CheckedAt = p.Now
	p.save(row, delay)
}

// longestPagedDelay returns the longest delay between the checks of a row, for a job that has partition_by.
func (p *joinPass) longestPagedDelay(c *joinCheck) time.Duration {
	var partitions int64
	for _, parent := range c.after.Parents {
		partitions += p.jobs.byKey[parent.Job].rowsOrEmpty().allPartitions.Stored
	}
	return min(max(time.Duration(partitions)*joinDelayPerPartition, maxJoinDelay), maxPagedJoinDelay)
}

func (p *joinPass) giveUp(c *joinCheck, missing string) {
	if c.after.Within == 0 {
		p.skip(c, "found no success of "+missing+" for this time", c.ownRows())
		return
	}
	message := "found no unused success of " + missing + " within " + schedule.FormatDuration(c.after.Within)
	p.skip(c, cmp.Or(c.failures(), message), []*joinRow{c.row})
}

// describeMissing names the parents that a check lacks, with their partitions that have no outcome.
func (p *joinPass) describeMissing(c *joinCheck) string {
	var missing, others []string
	for _, m := range c.members {
		_, later := p.nearest(c.key(m.parent, c.row.At))
		succeededLater := later != nil && later.Succeeded && !later.Used && later.At.Sub(c.row.At) <= c.after.Within
		switch {
		case len(m.pending) > 0:
			missing = append(missing, m.parent.Job+" ("+listPartitions(m.pending)+")")
		case !m.hasOutcome() && !succeededLater:
			missing = append(missing, m.parent.Job)
		case m.row != c.row:
			others = append(others, m.parent.Job)
		}
	}
	if len(missing) == 0 {
		missing = others // One of them is about to have a newer outcome.
	}
	return strings.Join(missing, " and ")
}
