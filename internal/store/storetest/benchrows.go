package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

const (
	rowsJob   = "remind"
	dayMillis = 24 * 60 * 60 * 1000
)

// BenchRows measures one job with many paged triggers, each in its own partition. Run it with -benchtime 1x.
func BenchRows(b *testing.B, factory Factory) {
	const triggers = 200_000
	for _, order := range []string{"ascending", "random"} {
		b.Run("names="+order, func(b *testing.B) {
			w := &rowsWorkload{subject: newSubject(b, factory), randomNames: order == "random"}
			for _, part := range []struct {
				name  string
				count int
			}{{"first tenth", triggers / 10}, {"middle", triggers * 8 / 10}, {"last tenth", triggers / 10}} {
				w.measure(b, "create "+part.name, part.count, func() { w.create(part.count, 10_000) })
			}
			keep := store.Retention{Before: at(-dayMillis), Newest: 10, MaxSize: 1 << 30}
			w.measure(b, "first runs in commits of 1000", triggers, func() { w.run(triggers, 1000, keep) })
			for _, batch := range []int{1000, 50} {
				w.measure(b, fmt.Sprint("second runs in commits of ", batch), triggers/10, func() { w.run(triggers/10, batch, keep) })
			}
			w.measure(b, "restart", 1, func() {
				w.restart()
				w.load()
			})
			w.measure(b, "first prune after restart", 1, func() { w.prune(keep) })
			newest := w.runs(store.RunFilter{Limit: 1})[0]
			keep.MaxSize = int64(w.started-triggers/10) * pruning.RecordBytes(&newest)
			w.measure(b, "prune by size", triggers/10, func() { w.prune(keep) })
		})
	}
}

// measure reports the time that work takes for each of its rows.
func (w *rowsWorkload) measure(b *testing.B, name string, rows int, work func()) {
	b.Run(name, func(b *testing.B) {
		began := w.cpuTime()
		for b.Loop() {
			work()
		}
		b.ReportMetric(float64((w.cpuTime()-began).Microseconds())/float64(b.N*rows), "cpu-µs/row")
		b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
	})
}

// rowsWorkload makes the calls that an engine makes for a job with a daily trigger for each customer.
type rowsWorkload struct {
	*subject
	randomNames      bool
	created, started int
	cursor           model.WakeCursor
}

func (w *rowsWorkload) customer(n int) string {
	if w.randomNames {
		return fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15)
	}
	return fmt.Sprintf("%016x", n)
}

func (w *rowsWorkload) create(count, batch int) {
	for range count / batch {
		var names []model.TriggerName
		var positions []model.Position
		for range batch {
			w.created++
			customer := w.customer(w.created)
			spec := &config.TriggerSpec{Name: "daily-" + customer, Cron: "H H * * *", Inputs: map[string]string{"customer": customer}}
			names = append(names, model.TriggerName{Job: rowsJob, Name: spec.Name})
			positions = append(positions, model.Position{
				ID: model.TriggerID(w.created), Job: rowsJob, Name: spec.Name, Schedule: "cron 17 4 * * * UTC", Added: spec, LoadedAt: at(0),
				After: at(0), Next: at(w.created), SpreadByName: true, Partition: customer, Paging: &model.Paging{WakeAt: at(w.created)},
			})
		}
		w.equal("existing triggers", len(w.triggers(names...)), 0)
		w.commit(model.Changes{Positions: positions})
	}
}

// run starts and ends the runs of the next triggers. It prunes as often as an engine would at 5,000 runs a second.
func (w *rowsWorkload) run(count, batch int, keep store.Retention) {
	var changes model.Changes
	for range count / batch {
		filter := store.DueFilter{Job: rowsJob, After: w.cursor, Until: at(100 * dayMillis), Limit: batch}
		positions := query(w.subject, w.store.DueTriggers, filter)
		started := w.start(positions)
		changes.Positions = positions
		changes.Runs = append(changes.Runs, started...)
		w.commit(changes)
		changes = succeed(started)
		if w.started%10_000 == 0 {
			w.prune(keep)
		}
	}
	w.commit(changes)
}

// start reads the triggers' partitions, moves the triggers to the next day, and returns their runs.
func (w *rowsWorkload) start(positions []model.Position) (runs []model.Run) {
	var keys []string
	for i := range positions {
		p := &positions[i]
		w.cursor = model.WakeCursor{At: p.Next, Name: p.Name}
		w.started++
		runs = append(runs, model.Run{
			ID: id(w.started), Job: rowsJob, Partition: p.Partition, Trigger: p.Name, TriggerID: p.ID, ScheduledAt: p.Next, LastAt: p.Next,
			Count: 1, StartedAt: p.Next, Status: model.Running, Attempt: 1, Node: "web-1", Detail: &model.Detail{Inputs: p.Added.Inputs},
		})
		keys = append(keys, model.PartitionKey(rowsJob, p.Partition))
		p.After = p.Next
		p.Previous = p.Next
		p.LastRun = p.Next
		p.Next = p.Next.Add(24 * time.Hour)
		p.Paging = &model.Paging{WakeAt: p.Next}
	}
	_, err := w.store.Partitions(w.Context(), keys...)
	w.must(err)
	return runs
}

// succeed returns the changes that end the runs.
func succeed(runs []model.Run) (changes model.Changes) {
	for _, run := range runs {
		end := run.StartedAt
		run.End(model.Succeeded, "", end)
		changes.Runs = append(changes.Runs, run)
		changes.Jobs = append(changes.Jobs, model.JobRecord{
			Key: run.PartitionKey(), Last: model.Outcome{Run: run.ID, Status: run.Status, At: end}, LastSuccess: end, SucceededAt: end,
			Activity: &model.PartitionActivity{At: end, Trigger: run.Trigger, NextAt: end.Add(24 * time.Hour)},
			Paging:   &model.Paging{WakeAt: end.Add(30 * 24 * time.Hour)},
		})
	}
	return changes
}
