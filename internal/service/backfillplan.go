package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// maxBackfillTimes bounds a backfill, because it is one commit.
const maxBackfillTimes = 10_000

// candidate is a scheduled time in the range of a backfill.
type candidate struct {
	trigger   *model.TriggerView
	partition string
	at        time.Time
	// recorded is true if any record covers this time. recordedByTrigger
	// is true only if the trigger itself made one, and not a backfill.
	recorded, recordedByTrigger bool
	succeeded                   bool
	// unfinished is true if this time is queued or running, or its trigger will still run it.
	unfinished bool
}

// planBackfill decides which scheduled times to run. previous is the id of
// the job's latest backfill, as it was before any history was read.
func (s *Service) planBackfill(ctx context.Context, r client.BackfillRequest) (plan client.Backfill, previous string, err error) {
	job, err := s.limitToPast(ctx, &r)
	if err != nil {
		return plan, "", err
	}
	partitions := []string{r.Partition}
	if r.Partition == "" && job.Partitioning.FansOut() {
		partitions, err = s.fanOutPartitions(ctx, job)
		if err != nil {
			return plan, "", err
		}
	}
	if len(partitions) == 0 {
		return plan, "", model.Refuse(model.Conflict, "%s has each_node, and no node matches it, so there is nothing to backfill", job.Key)
	}
	plan = client.Backfill{Job: r.Job, Times: []client.BackfillTime{}}
	var noTrigger error
	planned := false
	for _, partition := range partitions {
		r.Partition = partition
		switch err := s.planPartition(ctx, r, &plan); {
		case IsNotFound(err):
			noTrigger = err // An added trigger belongs to only one partition.
		case err != nil:
			return client.Backfill{}, "", err
		default:
			planned = true
		}
	}
	if !planned {
		return client.Backfill{}, "", noTrigger
	}
	slices.SortStableFunc(plan.Times, func(a, b client.BackfillTime) int { return a.ScheduledAt.Compare(b.ScheduledAt.Time) })
	return plan, job.LastBackfill, nil
}

// limitToPast ends the request's range at the leader's current time, if it ends later. It returns the whole job.
func (s *Service) limitToPast(ctx context.Context, r *client.BackfillRequest) (*model.JobView, error) {
	if err := checkRange(r.From, r.Until); err != nil {
		return nil, err
	}
	answer, err := s.askJob(ctx, model.Query{Job: r.Job, NoTriggers: true})
	if err != nil {
		return nil, err
	}
	if !r.From.Before(answer.Now) {
		return nil, Invalidf("%s is not in the past; a backfill runs only past scheduled times", event.FormatTime(r.From))
	}
	if r.Until.After(answer.Now) {
		r.Until = answer.Now
	}
	return &answer.Jobs[0], nil
}

// planPartition adds the scheduled times of the request's partition to the plan. Without a partition, it adds the job's.
func (s *Service) planPartition(ctx context.Context, r client.BackfillRequest, plan *client.Backfill) error {
	job, err := s.askPastTimes(ctx, &r)
	if err != nil {
		return err
	}
	candidates, err := listCandidates(job, r.Trigger)
	if err != nil {
		return err
	}
	if err := s.applyHistory(ctx, job, candidates); err != nil {
		return err
	}
	if !r.Again {
		if err := s.checkNotPruned(ctx, job, candidates); err != nil {
			return err
		}
	}
	for _, c := range candidates {
		switch {
		case c.unfinished:
			plan.Unfinished++
		case c.succeeded && !r.Again:
			plan.Succeeded++
		default:
			plan.Times = append(plan.Times, client.BackfillTime{Partition: c.partition, Trigger: c.trigger.Label, ScheduledAt: convert.Time(c.at)})
		}
	}
	if len(plan.Times) > maxBackfillTimes {
		return Invalidf("a backfill is limited to %d runs in all partitions together; split the range, or name a partition", maxBackfillTimes)
	}
	return nil
}

// askPastTimes returns the request's job or partition, with the scheduled times of all the requested triggers.
func (s *Service) askPastTimes(ctx context.Context, r *client.BackfillRequest) (*model.JobView, error) {
	query := model.Query{
		Job: r.Job, Partition: r.Partition, Trigger: r.Trigger,
		From: r.From, Until: r.Until, Times: maxBackfillTimes + 1, TimesLimit: model.AnyTimes,
	}
	answer, err := s.askPartition(ctx, query)
	if err != nil {
		return nil, err
	}
	job := &answer.Jobs[0]
	if r.Trigger != "" {
		return job, nil
	}
	for i := range job.Triggers {
		query.Times -= len(job.Triggers[i].Times)
	}
	complete, err := s.addPagedTriggers(ctx, job, answer.Now, &query, maxBackfillTriggers)
	if err == nil && !complete {
		err = Invalidf("%s has more than %d added triggers, so a backfill must name a trigger or a partition", job.Key, maxBackfillTriggers)
	}
	return job, err
}

// listCandidates returns the times of the trigger with that label, oldest first. An empty label means all triggers.
func listCandidates(job *model.JobView, label string) ([]candidate, error) {
	var candidates []candidate
	var fromFinish error
	found := false
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if !t.HasSchedule || !t.RemovedAt.IsZero() || (label != "" && t.Label != label) {
			continue
		}
		if t.FromFinish {
			fromFinish = model.NoPastTimes(job.Key, t.Label)
			continue
		}
		if t.TimesError != "" {
			return nil, Invalidf("%s", t.TimesError)
		}
		found = true
		for _, at := range t.Times {
			candidates = append(candidates, candidate{
				trigger: t, partition: cmp.Or(job.Partition, t.Partition), at: at, unfinished: !t.Next.IsZero() && !at.Before(t.Next),
			})
		}
	}
	switch {
	case !found && fromFinish != nil:
		return nil, fromFinish
	case !found && label != "":
		return nil, model.Refuse(model.NotFound, "%s has no trigger %q with a schedule", job.Key, label)
	case !found && slices.ContainsFunc(job.Triggers, func(t model.TriggerView) bool { return t.AfterTrigger != nil }):
		return nil, Invalidf("%s has no schedule of its own; backfill the jobs that it runs after, and it will follow them", job.Key)
	case !found:
		return nil, Invalidf("%s has no schedule, so there is nothing to backfill; run it with `sidereal trigger`", job.Key)
	case len(candidates) > maxBackfillTimes:
		return nil, Invalidf("a backfill is limited to %d scheduled times; split the range", maxBackfillTimes)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.at.Compare(b.at) })
	return candidates, nil
}

// applyHistory updates each candidate from the records that cover its time. A record
// of a trigger that has since been edited or renamed counts for every trigger of the file.
func (s *Service) applyHistory(ctx context.Context, job *model.JobView, candidates []candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	active := map[string]bool{}
	for i := range job.Triggers {
		if job.Triggers[i].RemovedAt.IsZero() {
			active[job.Triggers[i].Label] = true
		}
	}
	filter := store.RunFilter{Job: job.Key, From: candidates[0].at, Until: candidates[len(candidates)-1].at.Add(time.Millisecond)}
	if first := candidates[0].partition; !slices.ContainsFunc(candidates, func(c candidate) bool { return c.partition != first }) {
		filter.Partition = onlyPartition(first)
	}
	return s.eachPage(ctx, filter, func(page []model.Run) (bool, error) {
		if err := s.markPagedLabels(ctx, job, page, active); err != nil {
			return false, err
		}
		for i := range page {
			record := &page[i]
			if record.ScheduledBy() == 0 && !why.IsBackfill(record) {
				continue // Other requests do not stand for a scheduled time.
			}
			first, _ := slices.BinarySearchFunc(candidates, record.ScheduledAt, func(c candidate, at time.Time) int { return c.at.Compare(at) })
			for k := first; k < len(candidates) && !candidates[k].at.After(record.LastAt); k++ {
				if candidates[k].isCoveredBy(record, active) {
					candidates[k].apply(record)
				}
			}
		}
		return true, nil
	})
}

// isCoveredBy reports whether a record that includes the candidate's time is about the candidate.
// active has the labels of the job's triggers.
func (c *candidate) isCoveredBy(record *model.Run, active map[string]bool) bool {
	mayBeRenamed := c.trigger.Added == nil && !active[record.Trigger]
	return record.Partition == c.partition && (record.Trigger == c.trigger.Label || mayBeRenamed)
}

func (c *candidate) apply(record *model.Run) {
	c.recorded = true
	c.recordedByTrigger = c.recordedByTrigger || madeByTrigger(record, c.trigger)
	c.succeeded = c.succeeded || record.CountsAsSuccess()
	c.unfinished = c.unfinished || !record.Status.Final()
}

func madeByTrigger(record *model.Run, trigger *model.TriggerView) bool {
	return record.TriggerID == trigger.ID && !why.IsBackfill(record)
}

// checkNotPruned returns an error if a candidate may have had a success whose record was pruned.
func (s *Service) checkNotPruned(ctx context.Context, job *model.JobView, candidates []candidate) error {
	pruned, err := s.store.Pruned(ctx, model.PartitionKey(job.Key, job.Partition))
	if err != nil {
		return err
	}
	var unknown []time.Time
	hasOlder := map[*model.TriggerView]bool{}
	for _, c := range candidates {
		if c.succeeded || c.unfinished {
			continue
		}
		if pruned.Backfilled.Contains(c.at) || (!c.recordedByTrigger && pruned.Succeeded.Contains(c.at)) {
			unknown = append(unknown, c.at)
			continue
		}
		passed := c.at.After(c.trigger.LoadedAt) && !c.at.After(c.trigger.Previous)
		if c.recorded || !passed {
			continue
		}
		// The trigger has passed this time, but there is no record. Either its calendar excluded
		// the time, or the records are still stored under the job's former key. If the trigger
		// has an older record under the current key, the calendar must be the cause.
		_, searched := hasOlder[c.trigger]
		if !searched && c.trigger.Calendar != "" {
			hasOlder[c.trigger], err = s.hasOlderRecord(ctx, job.Key, c)
			if err != nil {
				return err
			}
		}
		if !hasOlder[c.trigger] {
			unknown = append(unknown, c.at)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return model.Refuse(model.Conflict, "history is pruned for %d of the scheduled times, up to %s, so they may have succeeded; start after that, or run them all with --again",
		len(unknown), event.FormatTime(unknown[len(unknown)-1]))
}

// hasOlderRecord reports whether the candidate's trigger made a final record for an earlier time.
func (s *Service) hasOlderRecord(ctx context.Context, job string, c candidate) (bool, error) {
	const maxSearched = 2000
	older, err := s.boundedStore().Runs(ctx, store.RunFilter{Job: job, Partition: onlyPartition(c.partition), Until: c.at, Limit: maxSearched})
	return slices.ContainsFunc(older, func(r model.Run) bool { return r.Status.Final() && madeByTrigger(&r, c.trigger) }), err
}
