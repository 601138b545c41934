package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// listUpcoming returns Overview.Next.
func (r *reader) listUpcoming() []model.UpcomingTrigger {
	list := r.listWaitingForNode()
	triggers := r.triggers.upcoming.first(maxOverviewItems)
	slices.SortStableFunc(triggers, func(a, b *trigger) int { return strings.Compare(a.Job, b.Job) })
	for _, t := range triggers {
		view := viewTrigger(t, &model.Query{})
		if t.isWaiting() {
			view.Partition = cmp.Or(view.Partition, t.job.partitionName())
		}
		if t.describesJob() || t.isWaiting() {
			list = append(list, model.UpcomingTrigger{Job: t.job.root().Key, TriggerView: view})
		}
	}
	slices.SortStableFunc(list, func(a, b model.UpcomingTrigger) int {
		return cmp.Or(a.Next.Compare(b.Next), strings.Compare(a.Job, b.Job))
	})
	return list[:min(len(list), maxOverviewItems)]
}

// listWaitingForNode describes the first due requests and retries that no node can run. No pool or limit counts these
// as waiting.
func (r *reader) listWaitingForNode() (list []model.UpcomingTrigger) {
	for _, p := range r.pools.all {
		for _, q := range p.labelQueues {
			for _, w := range q.waiting.first(maxOverviewItems) {
				if w.kind != forRequest && w.kind != forRetry {
					continue
				}
				if message := r.pools.describeNoNode(w.job); message != "" {
					list = append(list, viewWaitingForNode(w, message))
				}
			}
		}
	}
	for j := range r.rows.owners.all() {
		if j.active() && j.def.EachNode && len(list) < maxOverviewItems {
			list = append(list, r.listWorkOfLeftNodes(j)...)
		}
	}
	return list
}

// listWorkOfLeftNodes describes the due requests and retries of an each_node job that wait for a node to come back.
func (r *reader) listWorkOfLeftNodes(j *job) (list []model.UpcomingTrigger) {
	for p := range j.partitionsInMemory() {
		if !p.waitsForLeftNode() {
			continue
		}
		for _, w := range p.waiters() {
			if w.kind != forRequest && w.kind != forRetry || w.kind == forRetry && w.run.assigned() {
				continue
			}
			if view := viewWaitingForNode(w, "the node "+p.partitionName()+" has left"); !view.Next.After(r.Now) {
				list = append(list, view)
			}
		}
	}
	return list
}

// waitsForLeftNode reports whether the partition's node has left, and its grace period has not ended.
func (j *job) waitsForLeftNode() bool {
	return j.partition.nodeLeft != nil && j.partition.nodeLeft.timer.heap != nil
}

// hasUnnamedTrigger reports whether the label is that of one of the job's triggers that have no name.
func (j *job) hasUnnamedTrigger(label string) bool {
	if j.triggers.find(label, func(t *trigger) bool { return t.Name() == "" }) != nil {
		return true
	}
	return j.active() && slices.ContainsFunc(j.def.RequestTriggers(), func(t *config.RequestTrigger) bool { return t.Unnamed && t.Label == label })
}

func viewWaitingForNode(w *waiter, message string) model.UpcomingTrigger {
	record, _ := w.record()
	return model.UpcomingTrigger{Job: w.job.root().Key, TriggerView: model.TriggerView{
		Label: record.Trigger, Unnamed: w.job.hasUnnamedTrigger(record.Trigger), Partition: w.job.partitionName(), Next: record.ExpectedAt(),
		WaitReason: event.ReasonNoNode, WaitMessage: message,
	}}
}
