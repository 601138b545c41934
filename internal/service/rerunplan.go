package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// maxReruns and maxRerunBytes bound a rerun, because it is one commit.
const (
	maxReruns     = maxBackfillTimes
	maxRerunBytes = 16 << 20
)

var errTooManyReruns = Invalidf("a rerun is limited to %d runs, with %d MiB of inputs and results in total; choose a shorter time range", maxReruns, maxRerunBytes>>20)

// rerunPlan is the work that a request selects.
type rerunPlan struct {
	request client.RerunRequest
	// job is as it was before history was searched. now is the leader's time.
	job      *model.JobView
	now      time.Time
	triggers triggerIndex
	// partitionTriggers has the triggers of each selected partition of a job that fans out.
	partitionTriggers map[string]triggerIndex
	// lastPaged is the paged trigger that was read last.
	lastPaged *model.TriggerView
	// work is ordered by scheduled time, once it has all been selected.
	work  []*work
	byKey map[workKey]*work
	bytes int
	// ranges are the selected records of several scheduled times, until they are split into work.
	ranges []model.Run
}

// isOneRun reports whether the request names a record of a single run or scheduled time.
func (p *rerunPlan) isOneRun() bool {
	return p.request.Run != "" && len(p.work) == 1 && p.work[0].source.Count <= 1
}

// planRerun selects the requested work, and leaves out what need not or cannot be repeated.
func (s *Service) planRerun(ctx context.Context, r client.RerunRequest) (*rerunPlan, error) {
	var named model.Run
	var err error
	if r.Run != "" {
		named, err = s.record(ctx, r.Run)
		if err != nil {
			return nil, err
		}
	}
	answer, err := s.askJob(ctx, model.Query{Job: cmp.Or(r.Job, named.Job)})
	if err != nil {
		return nil, err
	}
	job := &answer.Jobs[0]
	if len(job.MovingFrom) > 0 {
		return nil, model.Refuse(model.Conflict, "%s was renamed, and its history is still being moved; try again in a moment", job.Key)
	}
	p := &rerunPlan{request: r, job: job, now: answer.Now, triggers: indexTriggers(job), byKey: map[workKey]*work{}}
	p.partitionTriggers = map[string]triggerIndex{}
	if r.Run != "" {
		err = cmp.Or(s.loadPartitionTriggers(ctx, p, named.Partition), p.selectNamed(&named))
	} else {
		err = s.selectByStatus(ctx, p)
	}
	if err == nil {
		err = s.splitRanges(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	if len(p.work) == 0 && r.Run != "" {
		return nil, Invalidf("run %s has no scheduled time in that range; it covers %s", r.Run, describeTimes(&named))
	}
	if len(p.work) == 0 {
		return p, cmp.Or(s.checkKnown(ctx, r.Job, r.Trigger), s.checkPartitionKnown(ctx, r.Job, r.Partition))
	}
	slices.SortFunc(p.work, func(a, b *work) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(originalOf(&a.source), originalOf(&b.source)))
	})
	if err := s.applyLaterRecords(ctx, p); err != nil {
		return nil, err
	}
	return p, s.refuseUnrepeatable(ctx, p)
}

func describeTimes(record *model.Run) string {
	if record.Count <= 1 {
		return event.FormatTime(record.ScheduledAt)
	}
	return fmt.Sprintf("%d scheduled times, from %s to %s", record.Count, event.FormatTime(record.ScheduledAt), event.FormatTime(record.LastAt))
}

func (p *rerunPlan) selectNamed(record *model.Run) error {
	r := &p.request
	switch {
	case r.Again && !record.Status.Final():
		return model.Refuse(model.Conflict, "run %s is still %s; wait until it has ended, or cancel it", record.ID, record.Status)
	case record.Count > 1 && record.TriggerID != 0 && r.Since.IsZero() && r.Until.IsZero():
		return Invalidf("run %s covers %s; choose one with --at, or a range with --since and --until", record.ID, describeTimes(record))
	}
	return p.selectRecord(record)
}

func (s *Service) selectByStatus(ctx context.Context, p *rerunPlan) error {
	r := &p.request
	selected := map[model.Status]bool{model.Failed: r.Failed, model.Interrupted: r.Failed, model.Missed: r.Missed, model.Skipped: r.Skipped}
	for status, wanted := range selected {
		if !wanted {
			continue
		}
		filter := store.RunFilter{Job: r.Job, Partition: onlyPartition(r.Partition), Trigger: r.Trigger, Status: status, From: r.Since, Until: r.Until}
		err := s.eachRecord(ctx, filter, func(record *model.Run) error {
			if record.CountsAsSuccess() && !r.Again {
				return nil // It had nothing to do. Many such runs must not exceed maxReruns.
			}
			if err := s.loadPartitionTriggers(ctx, p, record.Partition); err != nil {
				return err
			}
			return p.selectRecord(record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachRecord passes all the records that match the filter to visit, newest first, until it fails.
func (h *History) eachRecord(ctx context.Context, filter store.RunFilter, visit func(*model.Run) error) error {
	return h.eachPage(ctx, filter, func(page []model.Run) (bool, error) {
		for i := range page {
			if err := visit(&page[i]); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

func (p *rerunPlan) selectRecord(record *model.Run) error {
	if record.Count <= 1 || record.TriggerID == 0 {
		return p.add(record, record.ScheduledAt)
	}
	p.ranges = append(p.ranges, *record)
	if len(p.ranges) > maxReruns {
		return errTooManyReruns
	}
	return nil
}

// add selects a record's work for one scheduled time, if that is in the requested range.
// Of several selected records of the same work, the newest is repeated.
func (p *rerunPlan) add(record *model.Run, at time.Time) error {
	if r := &p.request; at.Before(r.Since) || !r.Until.IsZero() && !at.Before(r.Until) {
		return nil
	}
	key := p.triggersOf(record).keyOf(record, at)
	w := p.byKey[key]
	if w == nil {
		w = &work{at: at}
		p.byKey[key] = w
		p.work = append(p.work, w)
		p.bytes += record.Size() - len(record.Error)
	}
	if record.ID > w.source.ID {
		w.source = *record
		w.source.Error = "" // It is not needed, and may be large.
	}
	if len(p.work) > maxReruns || p.bytes > maxRerunBytes {
		return errTooManyReruns
	}
	return nil
}

// splitRanges selects each scheduled time of p.ranges. Such a record has only its first
// and last time, so the times in between come from its trigger's schedule.
func (s *Service) splitRanges(ctx context.Context, p *rerunPlan) error {
	slices.SortFunc(p.ranges, func(a, b model.Run) int {
		return cmp.Or(cmp.Compare(a.TriggerID, b.TriggerID), a.ScheduledAt.Compare(b.ScheduledAt))
	})
	var known scheduledTimes
	for i := range p.ranges {
		if err := s.splitRange(ctx, p, &p.ranges[i], &known); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) splitRange(ctx context.Context, p *rerunPlan, record *model.Run, known *scheduledTimes) error {
	from := slices.MaxFunc([]time.Time{record.ScheduledAt, p.request.Since}, time.Time.Compare)
	end := record.LastAt.Add(time.Millisecond)
	until := slices.MinFunc([]time.Time{end, cmp.Or(p.request.Until, end)}, time.Time.Compare)
	if !from.Before(until) {
		return nil
	}
	t, err := s.triggerOf(ctx, p, record)
	if err != nil {
		return err
	}
	if t != nil && t.FromFinish && isEvenlySpaced(record, t.Interval) {
		return p.addEvenlySpaced(record, t.Interval, from, until)
	}
	var times []time.Time
	if t != nil {
		times, err = known.between(ctx, s, p, record.Partition, t, from, until)
		if err != nil {
			return err
		}
	}
	whole := from.Equal(record.ScheduledAt) && until.Equal(end)
	if t == nil || from.Before(t.RestartedAt) || whole && int64(len(times)) != record.Count {
		cause := fmt.Sprintf("it covers %s, and its trigger's current schedule does not say which times those were; use `sidereal backfill` or `sidereal trigger`", describeTimes(record))
		if p.request.Run != "" {
			return model.Refuse(model.Conflict, "run %s cannot be repeated: %s", record.ID, cause)
		}
		p.work = append(p.work, &work{source: *record, at: from, leftOut: client.LeftOutRefused, cause: cause})
		return nil
	}
	for _, at := range times {
		if err := p.add(record, at); err != nil {
			return err
		}
	}
	return nil
}

// scheduledTimes holds one trigger's times in [from, until), so that consecutive records need only one query.
type scheduledTimes struct {
	trigger     *model.TriggerView
	from, until time.Time
	times       []time.Time
}

// between returns the trigger's times in [from, until).
func (c *scheduledTimes) between(ctx context.Context, s *Service, p *rerunPlan, partition string, t *model.TriggerView, from, until time.Time) ([]time.Time, error) {
	if c.trigger != t || from.Before(c.from) || until.After(c.until) {
		query := model.Query{Job: p.job.Key, Trigger: t.Label, From: from, Until: until, Times: maxReruns + 1, TimesLimit: model.AnyTimes}
		if p.job.Partitioning.FansOut() {
			query.Partition = partition
		}
		if len(p.ranges) > 1 && p.now.After(until) {
			query.Until = p.now
		}
		answer, err := s.askJob(ctx, query)
		if err != nil {
			return nil, err
		}
		*c = scheduledTimes{trigger: t, from: from, until: query.Until}
		listed := 0 // Unnamed triggers can share a label, and the limit is for all of them together.
		for _, view := range answer.Jobs[0].Triggers {
			listed += len(view.Times)
			if view.HasSchedule && view.ID == t.ID {
				c.times = view.Times
			}
		}
		if listed == query.Times {
			if len(c.times) == 0 {
				return nil, errTooManyReruns
			}
			c.until = c.times[len(c.times)-1].Add(time.Millisecond)
		}
	}
	if until.After(c.until) {
		return nil, errTooManyReruns
	}
	first, _ := slices.BinarySearchFunc(c.times, from, time.Time.Compare)
	end, _ := slices.BinarySearchFunc(c.times, until, time.Time.Compare)
	return c.times[first:end], nil
}

// applyLaterRecords reads all records of the selected work, to find what has happened to it since.
func (s *Service) applyLaterRecords(ctx context.Context, p *rerunPlan) error {
	filter := store.RunFilter{Job: p.job.Key, From: p.work[0].at, Until: p.work[len(p.work)-1].at.Add(time.Millisecond)}
	if p.request.Run != "" || p.request.Partition != "" {
		filter.Partition = onlyPartition(p.work[0].source.Partition)
	}
	return s.eachRecord(ctx, filter, func(record *model.Run) error {
		if w := p.byKey[p.triggersOf(record).keyOf(record, record.ScheduledAt)]; w != nil {
			w.apply(record, p.request.Again)
		}
		return nil
	})
}

// refuseUnrepeatable refuses the remaining work that may have succeeded, or that cannot be repeated exactly.
func (s *Service) refuseUnrepeatable(ctx context.Context, p *rerunPlan) error {
	pruned, err := s.prunedByPartition(ctx, p)
	if err != nil {
		return err
	}
	// The leader gives the same answer for all work of the same kind, so it is asked once for each.
	refusals := map[string]*model.Refusal{}
	for _, w := range p.work {
		if w.leftOut != "" {
			continue
		}
		command := p.command(w)
		detail := command.Work
		kind := fmt.Sprintf("%q %d %t %t %t %q", command.Trigger, detail.Rerun.TriggerID, w.at.After(p.now),
			detail.Event != nil, detail.File != nil, slices.Sorted(maps.Keys(detail.Inputs)))
		if p.job.Partitioning.FansOut() {
			kind += command.Partition // The partition may have been removed.
		}
		refusal, asked := refusals[kind]
		if !asked {
			refusal, err = s.checkRerun(ctx, &command)
			if err != nil {
				return err
			}
			refusals[kind] = refusal
		}
		switch {
		case refusal != nil:
			w.refuse(refusal.Message)
		case w.source.Reason == event.ReasonUpstream:
			w.refuse("a job that it runs after did not succeed; rerun or backfill that job, and this one will follow")
		case !p.request.Again && pruned[w.source.Partition].Backfilled.Contains(w.at):
			w.refuse("it may have succeeded since, in a run whose record is pruned; to run it anyway, add --again")
		case detail.File != nil:
			if err := watch.CheckUnchanged(model.SeenFile{Path: detail.File, Stamp: detail.Stamp}); err != nil {
				w.refuse(err.Error())
			}
		}
	}
	return nil
}

// checkRerun asks the leader whether it would accept a DoRerun.
func (s *Service) checkRerun(ctx context.Context, command *model.Command) (*model.Refusal, error) {
	_, err := s.ask(ctx, model.Query{Check: command})
	refusal, refused := errors.AsType[*model.Refusal](err)
	switch {
	case !refused:
		return nil, err
	case refusal.Kind == model.Invalid: // The command is well formed, so the leader does not know its verb.
		return nil, model.Refuse(model.Conflict, "the leader is an earlier release, which has no rerun; try again when it has been upgraded")
	}
	return refusal, nil
}
