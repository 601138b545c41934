package storetest

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// triggerNames has a name for each trigger id, so that no two triggers have the same name.
var triggerNames = []string{"a", "a-1", "a/b", "a_", "ab", "B", "b", "c"}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) partition() string {
	if !g.partitioned {
		return sometimes(g, 10, "p")
	}
	return pick(g, "", "p", "p::", `p%_"é\`, "Q")
}

func (g *generator) key() string { return model.PartitionKey(g.job(), g.partition()) }

// largeSize returns a size that can make a partition large, or 0 if there are few partitions.
func (g *generator) largeSize(limit int64) int64 {
	if !g.partitioned {
		return 0
	}
	return g.Int64N(limit)
}

func (g *generator) triggerID() model.TriggerID { return model.TriggerID(g.IntN(len(triggerNames))) }

func (g *generator) wakeTime() model.WakeCursor {
	return model.WakeCursor{At: at(g.IntN(4)), Name: pick(g, "", "a", "ab", "p")}
}

func (g *generator) paging() *model.Paging {
	return pick(g, nil, &model.Paging{}, &model.Paging{WakeAt: g.wakeTime().At}, &model.Paging{WakeAt: g.wakeTime().At})
}

func (g *generator) jobRecord() model.JobRecord {
	record := model.JobRecord{Key: g.key(), Digest: g.Uint64(), RenamedTo: sometimes(g, 8, g.key()), Failing: g.IntN(2) == 0}
	if store.IsPartition(record.Key) {
		record.Paging = g.paging()
	}
	return record
}

func (g *generator) position() model.Position {
	position := model.Position{ID: g.triggerID(), Job: pick(g, "a", "a", g.job()), After: at(g.now)}
	position.Name = triggerNames[position.ID]
	if g.IntN(5) > 0 {
		position.Added = &config.TriggerSpec{Name: position.Name, Every: "1h"}
		position.Partition = g.partition()
		position.Paging = g.paging()
		position.AwaitedRun = sometimes(g, 5, id(1))
	}
	return position
}

func (g *generator) compareRows(when string, got, want *subject) {
	name := func() model.TriggerName { return model.TriggerName{Job: g.job(), Name: pick(g, triggerNames...)} }
	switch g.IntN(5) {
	case 0:
		names := slices.Compact([]model.TriggerName{name(), name()})
		got.equal(when+"the triggers", got.triggers(names...), want.triggers(names...))
	case 1:
		keys := slices.Compact([]string{g.key(), g.key()})
		got.equal(when+"the partitions", got.partitions(keys...), want.partitions(keys...))
	case 2:
		filter := store.DueFilter{Job: pick(g, "a", g.job()), After: sometimes(g, 2, g.wakeTime()), Until: g.wakeTime().At, Limit: g.IntN(5)}
		what := fmt.Sprintf("%sthe rows for %+v", when, filter)
		got.equal(what, query(got, got.store.DueTriggers, filter), query(want, want.store.DueTriggers, filter))
		got.equal(what, query(got, got.store.DuePartitions, filter), query(want, want.store.DuePartitions, filter))
	case 3:
		filter := store.TriggerFilter{Job: pick(g, "", "a", g.job()), After: sometimes(g, 2, name()), Limit: g.IntN(5)}
		if filter.Job != "" {
			filter.Prefix = pick(g, "", "", "a", "a_", "b")
			filter.Partition = sometimes(g, 3, g.partition())
		}
		what := fmt.Sprintf("%sthe triggers for %+v", when, filter)
		got.equal(what, query(got, got.store.ListTriggers, filter), query(want, want.store.ListTriggers, filter))
	default:
		filter := store.PartitionFilter{
			Job: g.job(), Prefix: pick(g, "", "", "p", "p%", "q"), After: sometimes(g, 2, g.partition()), Unhealthy: g.IntN(2) == 0, Limit: g.IntN(4),
		}
		what := fmt.Sprintf("%sthe partitions for %+v", when, filter)
		got.equal(what, query(got, got.store.ListPartitions, filter), query(want, want.store.ListPartitions, filter))
	}
}
