package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file tells whether a parent may still get an outcome for a scheduled time, without anyone asking for a new run.

// maxAncestorsVisited bounds the jobs that one question visits through after triggers.
const maxAncestorsVisited = 1000

// timeSpan includes both of its ends. The zero value is empty.
type timeSpan struct{ first, last time.Time }

func (s timeSpan) contains(t time.Time) bool { return !t.Before(s.first) && !t.After(s.last) }

func (s timeSpan) overlaps(other timeSpan) bool {
	return !s.last.IsZero() && !s.first.After(other.last) && !s.last.Before(other.first)
}

func (s timeSpan) including(first, last time.Time) timeSpan {
	return timeSpan{cursor.EarliestSet(s.first, first), cursor.Later(s.last, last)}
}

// outcomeQuery asks whether a job will get an outcome for a scheduled time in the span.
type outcomeQuery struct {
	job string
	// partition is "" for any partition.
	partition string
	times     timeSpan
	// countStored means that due requests count if they are only in the store, where their times cannot be seen.
	countStored bool
}

func (c *joinCheck) query(parent *config.Parent, times timeSpan) outcomeQuery {
	q := outcomeQuery{job: parent.Job, times: times}
	if parent.SamePartition {
		q.partition = c.partition
	}
	return q
}

// newerOutcomeExpected reports whether a parent has work for a time that is later than that of its member, and not later
// than the checked time. The member's outcome is then stale.
func (p *joinPass) newerOutcomeExpected(c *joinCheck) bool {
	return slices.ContainsFunc(c.members, func(m joinMember) bool {
		newer := timeSpan{m.row.At.Add(time.Millisecond), c.row.At}
		return m.row.At.Before(c.row.At) && p.expectsOutcome(c.query(m.parent, newer))
	})
}

// mayStillComplete reports whether an outcome is expected that could be used together with the checked row.
func (p *joinPass) mayStillComplete(c *joinCheck) bool {
	at, within := c.row.At, c.after.Within
	return slices.ContainsFunc(c.members, func(m joinMember) bool {
		_, later := p.nearest(c.key(m.parent, at))
		if later != nil && later.Open && !later.wakeAt.After(p.trusted) && later.At.Sub(at) <= within {
			return true // That row is about to be checked, and may use this one.
		}
		q := c.query(m.parent, timeSpan{at.Add(-within), at.Add(within)})
		q.countStored = true
		if m.row == c.row {
			q.times = timeSpan{at, at}
		}
		settled := m.hasOutcome() && (within == 0 || m.row == c.row)
		return !settled && p.expectsOutcome(q)
	})
}

// expectsOutcome reports whether the job, or a job that it runs after, has work for one of the query's times.
func (p *joinPass) expectsOutcome(query outcomeQuery) bool {
	if p.moreArrivals {
		return true
	}
	queries := []outcomeQuery{query}
	for _, q := range growing(&queries) {
		j := p.jobs.byKey[q.job]
		if len(queries) > maxAncestorsVisited || p.busy[j].overlaps(q.times) || p.hasWorkFor(j, &q) {
			return true
		}
		for _, after := range j.def.After {
			for _, parent := range after.Parents {
				next := outcomeQuery{job: parent.Job, times: timeSpan{q.times.first.Add(-after.Within), q.times.last}, countStored: q.countStored}
				if parent.SamePartition {
					next.partition = q.partition
				}
				if !slices.Contains(queries, next) {
					queries = append(queries, next)
				}
			}
		}
	}
	return false
}

// hasWorkFor reports whether the job has a run, a request or an unrecorded scheduled time that the query asks about.
func (p *joinPass) hasWorkFor(j *job, q *outcomeQuery) bool {
	if p.hasOwnWorkFor(j, q) {
		return true
	}
	if q.partition != "" {
		partition := p.jobs.byKey[model.PartitionKey(j.Key, q.partition)]
		return partition != nil && p.hasOwnWorkFor(partition, q)
	}
	if j.def.PartitionBy != "" {
		// There are too many partitions to visit.
		totals := j.rowsOrEmpty().Partitions
		return q.countStored && totals.Unfinished+totals.Queued > 0
	}
	return slices.ContainsFunc(j.fanOut(), func(partition *job) bool { return p.hasOwnWorkFor(partition, q) })
}

// hasOwnWorkFor is like hasWorkFor, and leaves out the job's partitions.
func (p *joinPass) hasOwnWorkFor(j *job, q *outcomeQuery) bool {
	if slices.ContainsFunc(j.runs, func(r *run) bool { return q.times.contains(r.record.ScheduledAt) }) {
		return true
	}
	if queue := j.requests; queue != nil {
		dueInStore := queue.moreInStore && !queue.windowEnd.DueAt.After(p.Now)
		if q.countStored && dueInStore || slices.ContainsFunc(queue.window, func(r model.Run) bool { return q.times.contains(r.ScheduledAt) }) {
			return true
		}
	}
	for t := range j.triggers.all() {
		if (t.Extra().Partition == "" || q.partition == "" || t.Extra().Partition == q.partition) && t.owesTimeIn(q.times) {
			return true
		}
	}
	return false
}

// owesTimeIn reports whether the trigger has a scheduled time in the span that has no record yet.
func (t *trigger) owesTimeIn(times timeSpan) bool {
	switch {
	case t.Spec == nil || t.Finished() || t.Removed() || t.Next.After(times.last):
		return false
	case times.contains(t.Next):
		return true
	}
	next, ok := t.AllTimes().Next(cursor.JustBefore(times.first))
	return ok && times.contains(next)
}

// awaitedPartitions returns the partitions of a parent that a row still needs a success from.
//
// A partition that has been removed is not needed. Nor is one that was added at or after the row's time, unless it has
// work or an outcome for that time. But if such a partition has succeeded, all those added before it are needed too.
func (p *joinPass) awaitedPartitions(parent *job, row *joinRow) (names []string) {
	addedBy := cursor.JustBefore(row.At)
	var others []*job
	for _, partition := range parent.fanOut() {
		if _, done := slices.BinarySearch(row.Done, partition.partitionName()); done {
			addedBy = cursor.Later(addedBy, partition.extra().ListedAt)
		} else {
			others = append(others, partition)
		}
	}
	q := &outcomeQuery{times: timeSpan{row.At, row.At}, countStored: true}
	for _, partition := range others {
		name := partition.partitionName()
		if !partition.extra().ListedAt.After(addedBy) || row.Failures[name] != "" || p.moreArrivals || p.hasOwnWorkFor(partition, q) {
			names = append(names, name)
		}
	}
	return names
}

// partitionsOf returns the partitions of a follower that have a part in a join. It returns the named one if the job
// has it. For the name "", it returns all those of a job that fans out, and otherwise the unnamed partition.
func partitionsOf(follower *job, name string) []string {
	rows := follower.rowsOrEmpty()
	switch {
	case !follower.active() || !follower.def.FansOut():
	case name == "" && len(rows.names) > 0:
		return rows.names
	case name != "" && !rows.isListed[name]:
		return nil
	}
	return []string{name}
}

// pagedPartitions returns the keys of the partitions that a check of the join looks at, and that may not be in memory.
func (js *joins) pagedPartitions(instance joinInstance) (keys []string) {
	if instance.partition == "" || instance.after == nil {
		return nil
	}
	jobs := []*job{instance.follower}
	for i, j := range growing(&jobs) {
		if i == maxAncestorsVisited {
			break
		}
		if j.def.PartitionBy != "" {
			keys = append(keys, model.PartitionKey(j.Key, instance.partition))
		}
		for _, parent := range j.def.Parents() {
			if ancestor := js.jobs.byKey[parent.Job]; parent.SamePartition && !slices.Contains(jobs, ancestor) {
				jobs = append(jobs, ancestor)
			}
		}
	}
	return keys
}
