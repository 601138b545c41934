package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// maxNamedPartitions bounds each list of partitions in an explanation.
	maxNamedPartitions = 5
	// maxPartitionRecords bounds the records that are read to summarize a time. It is twice the limit of for_each.
	maxPartitionRecords = 20_000
)

// partitionHistory limits the records of one job to those of one partition.
type partitionHistory struct {
	store.History
	job, partition string
}

func (h partitionHistory) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	if filter.Job == h.job {
		filter.Partition = &h.partition
	}
	return h.History.Runs(ctx, filter)
}

// selectPartition limits the question to a partition, if one is given.
func (e *explainer) selectPartition(job, partition string) {
	e.partition = partition
	if partition != "" {
		e.History = partitionHistory{e.History, job, partition}
	}
}

// explainInPartition explains a partition's record in an answer about the whole job.
func (e *explainer) explainInPartition(ctx context.Context, r *model.Run, at time.Time) (client.Why, error) {
	inner := *e
	inner.selectPartition(e.job.Key, r.Partition)
	if r.Status == model.Queued {
		// What a request waits for depends on its partition's pause and runs.
		if err := inner.loadJob(ctx, e.job.Key); err != nil {
			return client.Why{}, err
		}
	}
	return inner.explainRecord(ctx, r, at)
}

// pronoun returns the subject with which another explanation can continue this one.
func (e *explainer) pronoun(other *client.Why) string {
	if other.Partition != e.partition {
		return fmt.Sprintf("Its partition %q", other.Partition)
	}
	return "It"
}

// summarizePartitions is given an explanation from the whole job's view, which may describe only one partition. If
// another partition needs more attention, it explains that one instead. It also counts the partitions.
func (e *explainer) summarizePartitions(ctx context.Context, q client.WhyQuery, why client.Why) (client.Why, error) {
	if q.At.IsZero() && e.job.PartitionTotals().Unhealthy() {
		return e.explainUnhealthy(ctx, q, why)
	}
	var err error
	if run := why.Run; run != nil && run.Job == e.job.Key && run.Partition != "" {
		why, err = e.addOtherPartitions(ctx, q, why)
	}
	if paused := e.job.PartitionTotals().Paused; paused > 0 && q.At.IsZero() {
		why.Summary += fmt.Sprintf(" %s has %s.", e.job.Key, model.Plural(paused, "paused partition"))
	}
	return why, err
}

// explainUnhealthy names the unhealthy partitions, and explains the first of them.
func (e *explainer) explainUnhealthy(ctx context.Context, q client.WhyQuery, why client.Why) (client.Why, error) {
	unhealthy, err := e.UnhealthyPartitions(ctx, e.job)
	if err != nil || len(unhealthy) == 0 {
		return why, err
	}
	var parts []string
	add := func(count int64, condition string, applies func(*client.Partition) bool) {
		var names []string
		for i := range unhealthy {
			if applies(&unhealthy[i]) {
				names = append(names, unhealthy[i].Partition)
			}
		}
		if count > 0 {
			parts = append(parts, countWithNames(int(count), condition, names))
		}
	}
	totals := e.job.PartitionTotals()
	add(totals.Failing, "failing", func(p *client.Partition) bool { return p.Failing })
	add(totals.Overdue, "overdue", func(p *client.Partition) bool { return p.Overdue })
	add(totals.Stuck, "stuck", func(p *client.Partition) bool { return p.Stuck })

	q.Partition = unhealthy[0].Partition
	first, found, err := e.explainPartition(ctx, q)
	if found {
		why = first
	}
	why.Summary = fmt.Sprintf("%s has %s: %s. %s", e.job.Key, model.Plural(totals.Active, "partition"), strings.Join(parts, ", "), why.Summary)
	return why, err
}

// explainPartition answers a query about one partition. found is false if the partition or the query's trigger does
// not exist there.
func (e *explainer) explainPartition(ctx context.Context, q client.WhyQuery) (why client.Why, found bool, err error) {
	sources := e.Sources
	sources.followed = nil
	why, err = Explain(ctx, sources, q)
	if _, refused := errors.AsType[*model.Refusal](err); refused {
		return why, false, nil
	}
	return why, err == nil, err
}

// explainParent answers a query about a parent of an after trigger. If each partition follows its own, it asks about
// the parent's partition with the same name.
func (e *explainer) explainParent(ctx context.Context, t *model.TriggerView, q client.WhyQuery) (client.Why, error) {
	if t.AfterTrigger.PerPartition && e.partition != "" {
		own := q
		own.Partition = e.partition
		why, err := Explain(ctx, e.Sources, own)
		if _, refused := errors.AsType[*model.Refusal](err); !refused {
			return why, err
		}
	}
	return Explain(ctx, e.Sources, q)
}

// addOtherPartitions is given the explanation of one partition's record. It adds the outcomes of the other partitions
// for the same time. If that record is a success, and another partition has none, it explains the other.
func (e *explainer) addOtherPartitions(ctx context.Context, q client.WhyQuery, why client.Why) (client.Why, error) {
	aboutNow := q.At.IsZero()
	q.At, q.Until = e.from, e.until
	if aboutNow {
		q.At = cmp.Or(why.Run.LastAt.Time, why.Run.ScheduledAt.Time)
		q.Until = q.At.Add(time.Millisecond)
	}
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Trigger: e.trigger, From: q.At, Until: q.Until, Limit: maxPartitionRecords})
	if err != nil {
		return why, err
	}
	outcomes := groupPartitions(records)
	complete := len(records) < maxPartitionRecords
	if complete && slices.ContainsFunc(records, func(r model.Run) bool { return r.TriggerID != 0 }) {
		expected, err := e.FanOutPartitions(ctx, e.job)
		if err != nil {
			return why, err
		}
		outcomes.addMissing(expected)
	}
	if len(outcomes) < 2 {
		return why, nil
	}
	if why.Run.CountsAsSuccess() {
		other, found, err := e.explainUnsuccessful(ctx, q, outcomes)
		switch {
		case err != nil:
			return why, err
		case found && aboutNow:
			why.Summary += " " + other.Summary
			why.Run = other.Run
		case found:
			why = other
		}
	}
	why.Summary += " Partitions for that time: " + outcomes.String() + "."
	if !complete {
		why.Summary += fmt.Sprintf(" Only the newest %d records were counted.", maxPartitionRecords)
	}
	return why, nil
}

// explainUnsuccessful explains the first partition that should have succeeded in the query's range, and has not.
func (e *explainer) explainUnsuccessful(ctx context.Context, q client.WhyQuery, outcomes partitionOutcomes) (why client.Why, found bool, err error) {
	const maxAsked = 20
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(outcomes)), func(name string) bool { return outcomes[name] == outcomeSucceeded })
	for _, name := range names[:min(len(names), maxAsked)] {
		q.Partition = name
		why, found, err = e.explainPartition(ctx, q)
		notExpected := why.Cause == client.CauseNotDue || why.Cause == client.CauseAddedLater || why.Cause == client.CausePruned
		if err != nil || found && !notExpected {
			return why, found, err
		}
	}
	return why, false, nil
}

// partitionOutcomes has each partition's outcome in a range of time. An outcome is a status, or outcomeMissing.
type partitionOutcomes map[string]string

const (
	outcomeSucceeded = string(model.Succeeded)
	outcomeMissing   = "with no record"
)

// groupPartitions takes records with the newest first. A partition has succeeded only if each of its scheduled times
// has, at once or in a later repeat.
func groupPartitions(records []model.Run) partitionOutcomes {
	type work struct {
		partition, trigger string
		at                 int64
	}
	succeeded := map[work]bool{}
	outcomes := partitionOutcomes{}
	for i := range records {
		r := &records[i]
		w := work{r.Partition, r.Trigger, r.ScheduledAt.UnixMilli()}
		switch known := outcomes[r.Partition]; {
		case r.Partition == "", known != "" && known != outcomeSucceeded:
		case r.CountsAsSuccess():
			succeeded[w] = true
			outcomes[r.Partition] = outcomeSucceeded
		case !succeeded[w] || r.Count > 1:
			outcomes[r.Partition] = string(r.Status)
		}
	}
	return outcomes
}

func (o partitionOutcomes) addMissing(expected []string) {
	for _, name := range expected {
		o[name] = cmp.Or(o[name], outcomeMissing)
	}
}

// String returns text such as `1 failed ("acme"), 29 succeeded`.
func (o partitionOutcomes) String() string {
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		names[o[name]] = append(names[o[name]], name)
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(names)) {
		listed := names[outcome]
		if outcome == outcomeSucceeded {
			listed = nil
		}
		parts = append(parts, countWithNames(len(names[outcome]), outcome, listed))
	}
	return strings.Join(parts, ", ")
}

// countWithNames returns text such as `7 failing ("a", "b" and 5 more)`. names may have fewer than count items.
func countWithNames(count int, condition string, names []string) string {
	names = names[:min(len(names), maxNamedPartitions)]
	switch {
	case len(names) == 0:
		return fmt.Sprintf("%d %s", count, condition)
	case len(names) < count:
		return fmt.Sprintf("%d %s (%s and %d more)", count, condition, model.ListLabels(names), count-len(names))
	}
	return fmt.Sprintf("%d %s (%s)", count, condition, model.ListLabels(names))
}
