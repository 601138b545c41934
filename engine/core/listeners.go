package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// listeners queues requests for the jobs that react to something: listeners of events, and jobs with an after trigger.
// Each request is committed together with the change that caused it.
type listeners struct {
	*step
	jobs     *jobTable
	requests *requestQueues
	// These lists are in the file's order.
	all     []*job
	byEvent map[event.Kind][]*job
	vetoes  []*job
}

// rebuild indexes the listeners of the active config. They are at the end of Config.Jobs.
func (l *listeners) rebuild() {
	defs := l.Config.Jobs
	first := len(defs)
	for first > 0 && defs[first-1].Listener != nil {
		first--
	}
	l.byEvent = map[event.Kind][]*job{}
	l.vetoes = nil
	l.all = nil
	for _, def := range defs[first:] {
		j := l.jobs.byKey[def.Key]
		l.all = append(l.all, j)
		if def.Listener.Veto {
			l.vetoes = append(l.vetoes, j)
		}
		for _, name := range def.Listener.Events {
			kind := event.Kind(name)
			l.byEvent[kind] = append(l.byEvent[kind], j)
		}
	}
}

// notifyOfNewEvents calls notify for the events that were added to the batch since the last call. It reports whether
// any request was queued.
func (l *listeners) notifyOfNewEvents() (queued bool) {
	for len(l.byEvent) > 0 && l.notifiedEvents < len(l.batch.Events) {
		if l.notify(&l.batch.Events[l.notifiedEvents]) {
			queued = true
		}
		l.notifiedEvents++
	}
	return queued
}

// notifyOfExternal gives the listeners an event that was raised outside the core.
func (l *listeners) notifyOfExternal(e event.Event) {
	l.trackRejection(&e)
	l.notify(&e)
}

// notify queues a request for each listener that matches the event, and reports whether it queued any.
func (l *listeners) notify(e *event.Event) (queued bool) {
	candidates := l.byEvent[e.Kind]
	if len(candidates) == 0 {
		return false
	}
	// Events about listeners are not delivered, so that listeners cannot start each other forever.
	if j := l.jobs.byKey[e.Job]; j != nil && j.IsListener {
		return false
	}
	e = new(*e) // The requests need a copy, because the next step reuses the batch's events.
	e.Shorten()
	for _, j := range candidates {
		switch {
		case !j.def.Listener.Matches(e.Job, e.Trigger):
		case backlogFull(j):
			l.drop(j, e)
		default:
			j.editExtra().Dropped = model.Gap{}
			l.requests.push(j, l.newRequest(j, e))
			queued = true
		}
	}
	return queued
}

func (l *listeners) newRequest(listener *job, e *event.Event) model.Run {
	return l.requests.newRequest(listener, string(e.Kind), truncateToMillis(e.Time), &model.Detail{Event: e, Priority: listener.def.Priority})
}

func backlogFull(listener *job) bool { return listener.Queued >= int64(listener.def.Listener.Backlog) }

// drop records an event as missed because the listener's backlog is full. Consecutive dropped events share one record.
func (l *listeners) drop(listener *job, e *event.Event) {
	gap := &listener.editExtra().Dropped
	at := truncateToMillis(e.Time)
	if gap.Count == 0 {
		*gap = model.Gap{Run: l.NewRunID(), First: at, Status: model.Missed, Reason: event.ReasonBacklog}
		l.emitGap(listener.Key, "", gap, at, 1)
	}
	gap.Last = cursor.Later(at, gap.First)
	gap.Count++
	l.writeGap(listener.Key, "", 0, gap)
	l.saveJob(listener)
	l.markUndelivered(listener, e, "the listener's backlog was full")
}

// vetoesFor returns the veto listeners that must approve a run of the job with that trigger.
func (l *listeners) vetoesFor(j *job, trigger string) (defs []*config.Job) {
	for _, veto := range l.vetoes {
		if !j.IsListener && !veto.Paused && veto.def.Listener.Matches(j.root().Key, trigger) {
			defs = append(defs, veto.def)
		}
	}
	return defs
}

// pendingVetoes returns the veto listeners that must still approve the waiter's run.
func (l *listeners) pendingVetoes(w *waiter) []*config.Job {
	if w.kind == forTrigger {
		return l.vetoesFor(w.job, w.trigger.Label())
	}
	record, detail := w.record()
	if detail.VetoesPassed {
		return nil
	}
	return l.vetoesFor(w.job, record.Trigger)
}

// queueFollowers queues the jobs whose after trigger matches a run that has ended.
func (l *listeners) queueFollowers(ended *run) {
	for _, def := range l.Config.Followers(ended.record.Job) {
		follower := l.jobs.byKey[def.Key]
		for _, after := range follower.def.After {
			if !after.IsJoin() && after.Parents[0].Job == ended.record.Job && slices.Contains(after.Statuses, string(ended.record.Status)) {
				l.queueFollower(follower, after, causeOf(ended, after))
			}
		}
	}
}

// followerCause is what a run that follows other runs gets from them.
type followerCause struct {
	scheduledAt time.Time
	// partition is the follower's partition, if it is partitioned the same way as a parent.
	partition string
	inputs    map[string]string
	// omitted refers to the inputs, if they were left in the store.
	omitted         *model.OmittedInputs
	results         model.ParentResults
	backfill, rerun bool
	// maybeHandled means that commits which the store has lost may have queued the follower already.
	maybeHandled bool
}

func causeOf(ended *run, after *config.AfterTrigger) *followerCause {
	detail := &ended.detail
	cause := &followerCause{
		scheduledAt: ended.record.ScheduledAt, inputs: detail.Inputs, omitted: detail.Omitted,
		backfill: detail.Backfill, rerun: detail.Rerun != nil, maybeHandled: ended.maybeHandled,
	}
	if after.PerPartition() {
		cause.partition = ended.record.Partition
	}
	if len(detail.Results) > 0 {
		cause.results = model.ParentResults{ended.record.Job: detail.Results}
	}
	return cause
}

// queueFollower queues a request for j's after trigger. Of the cause's inputs, the request gets those that j declares.
func (l *listeners) queueFollower(j *job, after *config.AfterTrigger, cause *followerCause) {
	partitions := partitionsOf(j, cause.partition)
	if len(partitions) == 0 {
		return // The follower does not have that value, or does not run on that node.
	}
	record := l.requests.newRequest(j, after.Label, cause.scheduledAt, &model.Detail{
		Inputs:        declaredInputs(cause.inputs, j.def.Inputs),
		Omitted:       inheritOmitted(cause.omitted, j.def.Inputs),
		ParentResults: cause.results,
		Data:          after.Own,
		Priority:      after.Priority,
		Backfill:      cause.backfill,
	})
	// A parent's unnamed partition has no such input, and the request would then be copied to every partition.
	if cause.partition != "" && !lacksInputs(&record) {
		record.Detail.Inputs = withPartitionInput(j.def, cause.partition, record.Detail.Inputs)
	}
	if cause.rerun {
		record.Detail.Rerun = &model.Rerun{}
	}
	node := l.jobs.byKey[model.PartitionKey(j.Key, cause.partition)]
	switch {
	case j.extra().pausedTriggers[after.Label]:
		l.writeSkippedInPartitions(j, record, partitions, event.ReasonPaused)
	case cause.maybeHandled:
		l.writeSkippedInPartitions(j, record, partitions, event.ReasonRestored)
	case j.def.EachNode && cause.partition != "" && node != nil:
		node.assign(&record)
		l.requests.push(node, record)
	default:
		l.requests.route(j, record)
	}
}

// writeSkippedInPartitions records a request as skipped, in each of the partitions in which it would have run.
func (s *step) writeSkippedInPartitions(j *job, record model.Run, partitions []string, reason event.Reason) {
	if named := j.def.PartitionOf(record.Detail.Inputs); named != "" {
		partitions = []string{named}
	}
	for i, name := range partitions {
		if i > 0 {
			record.ID = s.NewRunID()
		}
		record.Partition = name
		s.writeSkipped(&record, reason)
	}
}

// declaredInputs returns the given inputs whose names are declared, or nil if there are none.
func declaredInputs(given map[string]string, declared []string) (inputs map[string]string) {
	for _, name := range declared {
		value, ok := given[name]
		if !ok {
			continue
		}
		if inputs == nil {
			inputs = make(map[string]string, len(declared))
		}
		inputs[name] = value
	}
	return inputs
}
