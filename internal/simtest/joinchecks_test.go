package simtest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// joinName is the name of the trigger that is a join. A config has at most one.
const joinName = "join"

// maxJoinCommits is how many commits a join may take to start its job, once its parents have succeeded.
const maxJoinCommits = 50

// joinLog is what the checker knows of the join. An edit that changes the join or the partitions of its jobs begins a new log.
type joinLog struct {
	description string
	// follower is the original key of the job that has the join.
	follower string
	def      *config.Job
	after    *config.AfterTrigger
	// firstCommit is the number of the first commit with this definition, and definedAt is the time of that commit.
	firstCommit int
	definedAt   time.Time
	// outcomes are the parents' records that have ended since then.
	outcomes map[event.RunID]bool
	// earlierCount has the number of times that such a record already had before then, if it had any.
	earlierCount map[event.RunID]int64
	// fired and complete are by the follower's partition. complete has the number of the commit in which the last parent succeeded.
	fired    map[jobTime]time.Time
	complete map[jobTime]int
	// firedAt has the scheduled times for which any partition has fired.
	firedAt map[int64]bool
	used    map[usedSuccess]bool
}

type usedSuccess struct {
	run       event.RunID
	partition string
}

// timeOutcomes are a job's outcomes for one scheduled time.
type timeOutcomes struct {
	firstCommit int
	// statuses has Succeeded for each partition that has succeeded, and Skipped for each that only had nothing to do.
	statuses map[string]model.Status
}

// trackJoin updates the join from the active config.
func (c *checker) trackJoin() {
	next := &joinLog{
		firstCommit: c.commits, definedAt: c.now(), outcomes: map[event.RunID]bool{}, earlierCount: map[event.RunID]int64{},
		fired: map[jobTime]time.Time{}, firedAt: map[int64]bool{}, complete: map[jobTime]int{}, used: map[usedSuccess]bool{},
	}
	describe := func(job *config.Job) string {
		return fmt.Sprint(originalKey(job.Key), job.Partitioning, c.partitionsOf(job))
	}
	for _, job := range c.active.Jobs {
		if len(job.After) == 0 || !job.After[0].IsJoin() {
			continue
		}
		next.follower = originalKey(job.Key)
		next.def = job
		next.after = job.After[0]
		next.description = fmt.Sprint(describe(job), next.after.Within)
		for _, parent := range next.after.Parents {
			next.description += describe(c.active.Job(parent.Job))
		}
	}
	if c.join == nil || c.join.description != next.description {
		c.checkJoinFired(c.commits - maxJoinCommits)
		c.join = next
	}
}

// noteJoinOutcome is called for each record that has an outcome. old is its previous version, which has an outcome too if
// the record is a range that has more times now.
func (c *checker) noteJoinOutcome(record, old *model.Run) {
	key := jobTime{record.Job, record.ScheduledAt.UnixMilli()}
	outcomes := c.outcomes[key]
	if outcomes == nil {
		outcomes = &timeOutcomes{firstCommit: c.commits, statuses: map[string]model.Status{}}
		c.outcomes[key] = outcomes
	}
	if record.CountsAsSuccess() && outcomes.statuses[record.Partition] != model.Succeeded {
		outcomes.statuses[record.Partition] = record.Status
	}
	j := c.join
	parent := j.parentOf(record)
	if parent == nil {
		return
	}
	if old.Status.Final() && !j.outcomes[record.ID] {
		j.earlierCount[record.ID] = old.Count
	}
	j.outcomes[record.ID] = true
	for _, partition := range c.waitingPartitions(parent, record) {
		at := jobTime{partition, key.at}
		if record.CountsAsSuccess() && j.complete[at] == 0 && j.after.Within == 0 && c.missingParent(at) == "" && c.isWithinLog(at.at) {
			j.complete[at] = c.commits
		}
	}
}

// noteShortenedRange is called for a range that has lost its future times, after the clock has jumped back. If all its
// remaining times were recorded before the join was defined, the join needs no record for it. mayLoseJoinRecord does not
// cover a range that first grows in the commit that handles the jump.
func (j *joinLog) noteShortenedRange(record *model.Run) {
	if record.Count <= j.earlierCount[record.ID] {
		delete(j.outcomes, record.ID)
	}
}

func (j *joinLog) parentOf(record *model.Run) *config.Parent {
	if j.after == nil {
		return nil
	}
	i := slices.IndexFunc(j.after.Parents, func(p config.Parent) bool { return originalKey(p.Job) == originalKey(record.Job) })
	if i < 0 {
		return nil
	}
	return &j.after.Parents[i]
}

// waitingPartitions returns the follower's partitions that a parent's outcome counts for.
func (c *checker) waitingPartitions(parent *config.Parent, record *model.Run) []string {
	partitions := c.partitionsOf(c.join.def)
	switch {
	case !parent.SamePartition:
		return partitions
	case record.Partition != "" && (c.join.def.PartitionBy != "" || slices.Contains(partitions, record.Partition)):
		return []string{record.Partition}
	}
	return nil
}

// isWithinLog reports whether the parents' outcomes for that time all belong to the join's current definition.
// A run that began earlier can end in a partition that its job no longer has.
func (c *checker) isWithinLog(at int64) bool {
	return !slices.ContainsFunc(c.join.after.Parents, func(p config.Parent) bool {
		outcomes := c.outcomes[jobTime{originalKey(p.Job), at}]
		if outcomes == nil {
			return false
		}
		partitions := c.partitionsOf(c.activeJob(originalKey(p.Job)))
		for name := range outcomes.statuses {
			if p.AllPartitions && !slices.Contains(partitions, name) {
				return true
			}
		}
		return outcomes.firstCommit < c.join.firstCommit
	})
}

// missingParent returns a parent that has not succeeded for a partition of the follower at exactly that time, or "".
func (c *checker) missingParent(at jobTime) string {
	for i := range c.join.after.Parents {
		parent := &c.join.after.Parents[i]
		if outcomes := c.outcomes[jobTime{originalKey(parent.Job), at.at}]; outcomes == nil || !c.hasSucceeded(parent, at.job, outcomes.statuses) {
			return parent.Job
		}
	}
	return ""
}

func (c *checker) hasSucceeded(parent *config.Parent, partition string, statuses map[string]model.Status) bool {
	if parent.SamePartition {
		return statuses[partition] == model.Succeeded || statuses[""] == model.Succeeded && c.join.def.FansOut()
	}
	anySucceeded := false
	for _, status := range statuses {
		anySucceeded = anySucceeded || status == model.Succeeded
	}
	if !parent.AllPartitions || statuses[""] == model.Succeeded {
		return anySucceeded
	}
	// A partition that was added after the scheduled time is not waited for.
	return anySucceeded && !slices.ContainsFunc(c.partitionsOf(c.activeJob(originalKey(parent.Job))), func(name string) bool { return statuses[name] == "" })
}

// checkJoinStart is called for a new record of the join's job. It checks that the join fires once, and only after its parents.
func (c *checker) checkJoinStart(record *model.Run) {
	j := c.join
	if record.Reason == event.ReasonUpstream {
		c.counts.JoinsSkipped++
	}
	if record.Detail == nil || j.after == nil || j.follower != record.Job {
		return
	}
	c.counts.JoinsFired++
	at := jobTime{at: record.ScheduledAt.UnixMilli()}
	if j.def.FansOut() {
		at.job = record.Partition
	} else if j.after.PerPartition() {
		at.job = j.def.PartitionOf(record.Detail.Inputs)
	}
	before, fired := j.fired[at]
	if fired && (!c.mayExpire() || c.now().Sub(before).Abs() < time.Hour) {
		c.fail("the join of %s fired twice for %s", record.PartitionKey(), record.ScheduledAt)
	}
	j.fired[at] = c.now()
	j.firedAt[at.at] = true
	missing := c.missingParent(at)
	if j.def.PartitionBy != "" && c.missingParent(jobTime{at: at.at}) == "" {
		missing = "" // The parents' runs began before an edit gave them partitions, and an input names the partition.
	}
	if missing != "" && j.after.Within == 0 && c.isWithinLog(at.at) && !c.mayHaveNewPartition(missing, at.at) {
		c.fail("the join of %s fired for %s without a success of %s", record.PartitionKey(), record.ScheduledAt, missing)
	}
	c.checkJoinResults(record, at.job)
}

// mayHaveNewPartition reports whether a parent has succeeded for a time in some partitions, and may have got its other
// partitions only after that time. The join does not wait for those.
func (c *checker) mayHaveNewPartition(parent string, at int64) bool {
	outcomes := c.outcomes[jobTime{originalKey(parent), at}]
	if outcomes == nil || !c.join.after.Parent(parent).AllPartitions || milli(at).After(c.join.definedAt) {
		return false
	}
	return slices.Contains(slices.Collect(maps.Values(outcomes.statuses)), model.Succeeded)
}

// checkJoinResults checks that each parent's results come from a success that is recent enough, and that has not been used before.
func (c *checker) checkJoinResults(record *model.Run, partition string) {
	j := c.join
	for job, results := range record.Detail.ParentResults {
		id, _ := event.ParseRunID(results[runResult])
		source := c.records[id]
		age := record.ScheduledAt.Sub(source.ScheduledAt)
		switch parent := j.parentOf(&source); {
		case source.Job != originalKey(job) || source.Status != model.Succeeded || parent == nil:
			c.fail("the join of %s got results of %s that are not from one of its successes", record.PartitionKey(), job)
		case age < 0 || age > j.after.Within:
			c.fail("the join of %s for %s used the success of %s for %s", record.PartitionKey(), record.ScheduledAt, job, source.ScheduledAt)
		case parent.SamePartition && j.outcomes[id] && source.Partition != "" && source.Partition != partition:
			c.fail("the join of %s used a success of %s", record.PartitionKey(), source.PartitionKey())
		case j.used[usedSuccess{id, partition}]:
			c.fail("the join of %s fired twice for the success of %s for %s", record.PartitionKey(), job, source.ScheduledAt)
		}
		j.used[usedSuccess{id, partition}] = true
	}
}

// checkJoinFired checks that the join has fired for each time for which all parents had succeeded by that commit.
func (c *checker) checkJoinFired(commit int) {
	if c.join == nil || c.mayExpire() {
		return
	}
	for at, completedIn := range c.join.complete {
		_, fired := c.join.fired[at]
		// A parent's input can limit the run to one partition.
		fired = fired || !c.join.after.PerPartition() && c.join.firedAt[at.at]
		if !fired && completedIn <= commit {
			c.fail("the join of %s did not fire for %s in the partition %q", c.join.follower, milli(at.at), at.job)
		}
	}
}

// mayLoseJoinRecord reports whether the join may have no record for a parent's record, now that the clock has jumped back.
func (c *checker) mayLoseJoinRecord(id event.RunID) bool {
	record := c.records[id]
	at := record.LastAt
	if at.After(c.now()) && c.join.earlierCount[id] > 0 {
		return true // The range is about to be shortened, perhaps to times from before the join's definition.
	}
	// The join stops checking a time once the trusted time has passed it. The clock can be corrected to before that.
	if at.After(c.now()) && !at.After(c.clock.Add(-c.trustedLag)) {
		return true
	}
	// The future records of a deleted trigger stay, but the join's records for those times are withdrawn.
	trigger := c.byID[record.TriggerID]
	didNotRun := record.Status == model.Missed || record.Status == model.Skipped
	if at.After(c.now()) && didNotRun && trigger != nil && !trigger.deletedAt.IsZero() {
		return true
	}
	// After history.keep, the engine trusts a clock that is ahead. Its open joins then wait for that clock's time.
	return c.mayExpire() && c.endCommittedAt[id].After(c.now())
}

// checkJoinAccounted is called once the engine has caught up. The follower must have a record for each outcome of a parent.
func (c *checker) checkJoinAccounted(records []model.Run) {
	j := c.join
	c.checkJoinFired(c.commits - 1)
	var own []model.Run
	for _, r := range records {
		if r.Trigger == joinName && originalKey(r.Job) == j.follower {
			own = append(own, r)
		}
	}
	for _, r := range records {
		// A timer that ends before its time is no outcome for that time.
		endedEarly := r.StartedAt.IsZero() && r.TriggerID == 0 && r.Detail != nil && r.FinishedAt.Before(r.ScheduledAt)
		allowance := time.Hour
		if c.endCommittedAt[r.ID].After(c.now()) || r.FinishedAt.After(c.now()) {
			allowance += c.trustedLag // It ended during a clock jump, so the join checks it again by the trusted time.
		}
		if !j.outcomes[r.ID] || c.now().Sub(r.LastAt) < allowance || r.CancelledBeforeStart() || endedEarly {
			continue
		}
		for _, partition := range c.waitingPartitions(j.parentOf(&r), &r) {
			covers := func(f model.Run) bool {
				return (f.Partition == partition || !j.after.PerPartition() || f.Partition == "") && !f.LastAt.Before(r.LastAt) && f.ScheduledAt.Sub(r.LastAt) <= j.after.Within
			}
			if !slices.ContainsFunc(own, covers) {
				c.fail("the join of %s has no record for the %s record of %s for %s", model.PartitionKey(j.follower, partition), r.Status, r.PartitionKey(), r.LastAt)
			}
		}
	}
}
