package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// arrivalWakeAt is the WakeAt of every arrival. It is so early that arrivals are read before all other rows.
func arrivalWakeAt() time.Time { return model.FromMillis(1) }

// reportToJoins writes an arrival for a record that has an outcome, if a join needs it. It returns the arrival, or nil.
func (s *step) reportToJoins(record *model.Run) *model.JoinArrival {
	if s.Config == nil {
		return nil
	}
	// A timer that is cancelled before its time is no outcome for that time.
	isRequest := record.TriggerID == 0 && record.Reason != event.ReasonUpstream
	cancelledEarly := isRequest && record.Detail != nil && record.StartedAt.IsZero() && record.ScheduledAt.After(s.Now)
	if _, feeds := s.Config.FeedsJoin(record.Job); !feeds || cancelledEarly {
		return nil
	}
	arrival := &model.JoinArrival{
		Job: record.Job, Partition: record.Partition, Status: record.Status, Reason: record.Reason, LastAt: record.LastAt, Count: record.Count,
		IsRequest: isRequest,
	}
	s.Ledger.LastJoin++
	// The number is padded, so that arrivals are read in the order in which they were written.
	key := model.JoinKey{Series: fmt.Sprintf("arrival/%019d", s.Ledger.LastJoin), At: record.ScheduledAt}
	s.writeJoinRow(model.JoinRow{JoinKey: key, WakeAt: arrivalWakeAt(), Arrival: arrival})
	return arrival
}

// reportRunToJoins is like reportToJoins for a run that has ended. It adds what a success passes on.
func (s *step) reportRunToJoins(r *run) {
	arrival := s.reportToJoins(&r.record)
	if arrival == nil || arrival.Status != model.Succeeded {
		return
	}
	names, _ := s.Config.FeedsJoin(r.record.Job)
	arrival.JoinSuccess = model.JoinSuccess{
		Inputs: declaredInputs(r.detail.Inputs, names), Results: r.detail.Results,
		Backfill: r.detail.Backfill, Rerun: r.detail.Rerun != nil, Restores: s.Ledger.Corrections.Restores,
	}
	if r.maybeHandled {
		arrival.Restores--
	}
	if omitted := r.detail.Omitted; omitted != nil && omitted.Inputs && len(names) > 0 {
		arrival.Omitted = &model.OmittedInputs{Run: r.record.ID, Names: names}
	}
}

// joinTarget is a join that an arrival applies to.
type joinTarget struct {
	joinInstance
	parent *config.Parent
	source outcomeSource
}

// outcomeSource is a job or partition that an arrival gives an outcome for.
type outcomeSource struct {
	job, partition string
	// outcome describes the outcome, unless it is a success.
	outcome string
}

// targets lists the joins that an arrival applies to. A plain after trigger makes no record when its parent does not
// succeed. So such an outcome also applies to the joins that follow the jobs which therefore do not run.
func (js *joins) targets(arrival *model.JoinArrival) (targets []joinTarget) {
	origin := outcomeSource{js.jobs.currentKey(arrival.Job), arrival.Partition, describeOutcome(arrival)}
	sources := []outcomeSource{origin}
	for i := 0; i < len(sources); i++ {
		source := sources[i]
		for _, def := range js.Config.Followers(source.job) {
			follower := js.jobs.byKey[def.Key]
			targets = js.appendTargets(targets, follower, source)
			parent := def.SoleParent()
			if _, feeds := js.Config.FeedsJoin(def.Key); !feeds || parent == nil || arrival.Status == model.Succeeded {
				continue
			}
			next := outcomeSource{job: def.Key, outcome: "did not run, because " + origin.job + " " + origin.outcome}
			if parent.SamePartition {
				next.partition = source.partition
			}
			if parent.SamePartition || def.PartitionBy == "" {
				sources = append(sources, next)
			}
		}
	}
	return targets
}

// appendTargets appends the follower's joins that name the source.
func (js *joins) appendTargets(targets []joinTarget, follower *job, source outcomeSource) []joinTarget {
	for _, after := range follower.def.After {
		parent := after.Parent(source.job)
		if parent == nil || !after.IsJoin() {
			continue
		}
		record := &follower.extra().Joins[slices.IndexFunc(follower.extra().Joins, func(r model.JoinRecord) bool { return r.Label == after.Label })]
		partitions := []string{""}
		switch {
		case parent.SamePartition && source.partition != "":
			partitions = partitionsOf(follower, source.partition)
		case after.PerPartition():
			partitions = partitionsOf(follower, "")
		}
		for _, partition := range partitions {
			targets = append(targets, joinTarget{joinInstance{follower, record, after, partition}, parent, source})
		}
	}
	return targets
}

// describeOutcome returns the words that follow the job's name in a message, or "" for a success.
func describeOutcome(arrival *model.JoinArrival) string {
	switch {
	case arrival.Status == model.Succeeded:
		return ""
	case arrival.Status == model.Failed:
		return "failed"
	case arrival.Reason == event.ReasonNothingToDo:
		return "had nothing to do"
	case arrival.Status == model.Missed || arrival.Status == model.Skipped:
		return fmt.Sprintf("was %s with the reason %s", arrival.Status, arrival.Reason)
	}
	return "was " + string(arrival.Status)
}

// applyArrival updates the rows that a stored arrival applies to, lists them for a check, and deletes the arrival.
func (p *joinPass) applyArrival(stored *model.JoinRow) {
	p.batch.Changes.ForgottenJoins = append(p.batch.Changes.ForgottenJoins, stored.JoinKey)
	for _, target := range p.targets(stored.Arrival) {
		row := p.load(&model.JoinRow{JoinKey: target.key(target.parent, stored.At), Parent: &model.JoinParent{
			Follower: target.follower.Key, Join: target.record.ID, Index: slices.Index(target.record.Parents, target.parent.Job), Partition: target.partition,
		}})
		p.updateRow(row, &target, stored.Arrival)
		row.UpdatedAt = p.trusted
		row.Rewinds = p.Ledger.Corrections.Rewinds
		row.Open = true
		p.toCheck = append(p.toCheck, row)
		p.reopenLaterRows(&target, stored.At)
	}
}

// updateRow applies an outcome to a parent's row. A success is never replaced by another kind of outcome.
func (p *joinPass) updateRow(row *joinRow, target *joinTarget, arrival *model.JoinArrival) {
	if arrival.Count > 1 {
		row.addRange(model.JoinRange{LastAt: arrival.LastAt, Count: arrival.Count, Outcome: target.source.outcome})
	}
	if row.Used {
		return
	}
	notRun := arrival.Status == model.Missed || arrival.Status == model.Skipped && arrival.Reason != event.ReasonNothingToDo
	row.Ran = row.Ran || !notRun || arrival.IsRequest
	partition := ""
	if target.parent.AllPartitions {
		partition = target.source.partition
	}
	i, done := slices.BinarySearch(row.Done, partition)
	switch {
	case arrival.Status == model.Succeeded:
		p.addSuccess(row, target, arrival.JoinSuccess)
	case arrival.Reason == event.ReasonNothingToDo:
		row.NothingToDo = true
	default:
		if partition != "" && !done || partition == "" && !row.Succeeded {
			row.SetFailure(partition, target.source.outcome)
		}
		return
	}
	delete(row.Failures, partition)
	delete(row.Failures, "")
	if partition != "" && !done {
		row.Done = slices.Insert(row.Done, i, partition)
	}
}

// addRange applies a range that begins at the row's time. The row keeps only its longest range.
func (row *joinRow) addRange(added model.JoinRange) {
	old := row.Range
	if old != nil && !added.LastAt.After(old.LastAt) {
		row.shorterRanges = append(row.shorterRanges, added)
		return
	}
	row.previouslyRecordedThrough = row.recordedThrough()
	if old != nil {
		added.Uncovered = old.Uncovered
	}
	if old != nil && !old.Recorded {
		row.shorterRanges = append(row.shorterRanges, *old)
	}
	row.Range = &added
}

func (p *joinPass) addSuccess(row *joinRow, target *joinTarget, success model.JoinSuccess) {
	success.Inputs = declaredInputs(success.Inputs, target.follower.def.Inputs)
	if target.parent.AllPartitions {
		// Each partition has its own results, and its own value of the input that names it.
		success.Results = nil
		delete(success.Inputs, p.Config.Job(target.parent.Job).PartitionInput())
		if row.Succeeded {
			success.Backfill = success.Backfill || row.Backfill
			success.Rerun = success.Rerun || row.Rerun
			success.Restores = max(success.Restores, row.Restores)
		}
	}
	row.JoinSuccess = success
	row.Succeeded = true
}

// reopenLaterRows makes the next row of each other parent due, if it is within the trigger's window. The follower takes
// the latest parent's time, so only the check of such a row can use the outcome that has arrived.
func (p *joinPass) reopenLaterRows(target *joinTarget, at time.Time) {
	for i := range target.after.Parents {
		other := &target.after.Parents[i]
		_, later := p.nearest(target.key(other, at))
		if other != target.parent && later != nil && !later.Used && later.At.Sub(at) <= target.after.Within {
			later.Open = true
			p.save(later, 0)
		}
	}
}
