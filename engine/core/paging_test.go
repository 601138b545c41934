package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

const (
	customers    = 2000
	testPageSize = 8
)

// backlogTest runs a job with many customers on two slots, beside a job that is due every minute.
type backlogTest struct {
	*testing.T
	node *virtual.Node
	cfg  *config.Config
	// starts counts the runs of each customer. mostRows is the most rows that were in memory after any step.
	starts   map[string]int
	mostRows int
	// latest is the greatest delay of the other job.
	latest time.Duration
}

func newBacklogTest(t *testing.T, keys string) *backlogTest {
	b := &backlogTest{T: t, starts: map[string]int{}}
	now := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	yaml := "scheduler: {timezone: UTC}\nthread_pools: {default: {size: 2}}\njobs:\n- {name: other, command: x, cron: '* * * * *'}\n" +
		"- {name: remind, command: x, inputs: [customer], " + keys + "}\n"
	b.cfg = must(config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}, ReadAt: now}))
	b.node = &virtual.Node{Name: "test", Store: memory.New(), Now: now, Paging: core.PagingLimits{UnpagedTriggers: -1, PageSize: testPageSize}}
	b.node.Acted = func(*core.Batch) { b.mostRows = max(b.mostRows, b.node.State().RowsInMemory()) }
	b.node.Work = func(start *model.Start) (time.Duration, model.Result) {
		customer := start.Inputs["customer"]
		b.starts[customer]++
		switch customer {
		case "":
			b.latest = max(b.latest, start.StartedAt.Sub(start.ScheduledAt))
		case "blocked":
			return 100 * time.Hour, model.Result{Status: model.Succeeded}
		}
		return time.Second, model.Result{Status: model.Succeeded}
	}
	b.start()
	return b
}

func (b *backlogTest) start() {
	if err := b.node.Start(b.Context(), b.cfg); err != nil {
		b.Fatal(err)
	}
}

func (b *backlogTest) runFor(d time.Duration) {
	if err := b.node.RunUntil(b.Context(), b.node.Now.Add(d)); err != nil {
		b.Fatal(err)
	}
}

func dailyTrigger(name, customer string) model.Command {
	spec := &config.TriggerSpec{Name: name, Cron: "0 1 * * *", Inputs: map[string]string{"customer": customer}}
	return model.Command{Verb: model.DoAddTrigger, Job: "remind", NewTrigger: spec}
}

func request(_, customer string) model.Command {
	return model.Command{Verb: model.DoTrigger, Job: "remind", Inputs: map[string]string{"customer": customer}}
}

func TestBacklogRunsOnceInBoundedMemory(t *testing.T) {
	for _, test := range []struct {
		name, keys string
		command    func(name, customer string) model.Command
		// blocked is how many commands are first sent for a customer whose run never ends.
		blocked int
	}{
		{name: "triggers in partitions", keys: "partition_by: customer", command: dailyTrigger},
		{name: "triggers that may overlap", keys: "overlap: allow", command: dailyTrigger},
		{name: "triggers that wait for each other", keys: "overlap: wait", command: dailyTrigger},
		{name: "requests in partitions", keys: "partition_by: customer", command: request},
		{name: "triggers behind a blocked partition", keys: "partition_by: customer", command: dailyTrigger, blocked: 500},
		{name: "requests behind a blocked partition", keys: "partition_by: customer", command: request, blocked: 500},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := newBacklogTest(t, test.keys)
			for i := range test.blocked {
				b.node.Do(test.command(fmt.Sprint("a", i), "blocked"))
			}
			for i := range customers {
				b.node.Do(test.command(fmt.Sprint("t", i), fmt.Sprint("c", i)))
			}
			b.runFor(2 * time.Hour)

			for i := range customers {
				if count := b.starts[fmt.Sprint("c", i)]; count != 1 {
					t.Fatalf("customer %d ran %d times", i, count)
				}
			}
			if limit := 24 * testPageSize; b.mostRows > limit {
				t.Errorf("%d rows were in memory, want at most %d", b.mostRows, limit)
			}
			if left := b.node.State().RowsInMemory(); test.blocked == 0 && left > 0 {
				t.Errorf("%d idle rows are in memory", left)
			}
			if b.latest > 2*time.Second {
				t.Errorf("the other job was %s late", b.latest)
			}
		})
	}
}

// A store of an earlier release has no paged triggers.
func TestExcessTriggersArePagedAtStart(t *testing.T) {
	b := newBacklogTest(t, "overlap: allow")
	b.node.Paging.UnpagedTriggers = customers
	b.start()
	for i := range 50 {
		b.node.Do(dailyTrigger(fmt.Sprint("t", i), fmt.Sprint("c", i)))
	}
	b.node.Do(model.Command{Verb: model.DoPause, Job: "remind", Trigger: "t49"})
	b.runFor(time.Minute)
	b.node.Crash()
	b.node.Paging.UnpagedTriggers = 10
	b.start()
	b.runFor(2 * time.Hour)

	want := model.TriggerTotals{Stored: 40, Scheduled: 39, Paused: 1}
	if job := b.node.Answer(model.Query{Job: "remind"}).Jobs[0]; len(job.Triggers) != 10 || job.Rows.Triggers != want {
		t.Errorf("%d triggers are in memory, and the others are %+v", len(job.Triggers), job.Rows.Triggers)
	}
	if b.starts["c0"] != 1 || b.starts["c48"] != 1 || b.starts["c49"] != 0 {
		t.Errorf("the runs were %v", b.starts)
	}
}

func TestHashSpreadsAddedTriggersByName(t *testing.T) {
	b := newBacklogTest(t, "overlap: allow")
	for i := range 20 {
		b.node.Do(model.Command{Verb: model.DoAddTrigger, Job: "remind", NewTrigger: &config.TriggerSpec{Name: fmt.Sprint("t", i), Cron: "H 3 * * *"}})
	}
	b.runFor(0)
	db := b.node.Store
	nextTimes := func() map[time.Time]bool {
		times := map[time.Time]bool{}
		for i := range 20 {
			times[must(db.Triggers(t.Context(), model.TriggerName{Job: "remind", Name: fmt.Sprint("t", i)}))[0].Next] = true
		}
		return times
	}
	if times := nextTimes(); len(times) < 10 {
		t.Errorf("20 triggers have only %d different times", len(times))
	}

	// A trigger that an earlier release has stored keeps the job's time, even if it is posted again.
	spec := &config.TriggerSpec{Name: "old", Cron: "H 3 * * *"}
	def := must(b.cfg.CompileStoredTrigger(b.cfg.Job("remind"), spec, false))
	next, _ := def.Schedule.Bind(b.node.Now).Next(b.node.Now)
	b.node.Crash()
	changes := model.Changes{Ledger: must(db.Load(t.Context())).Ledger}
	changes.Ledger.LastTrigger++
	changes.Positions = []model.Position{{
		ID: changes.Ledger.LastTrigger, Job: "remind", Name: "old", Schedule: def.Schedule.Key(), Added: spec,
		LoadedAt: b.node.Now, After: b.node.Now, Next: next,
	}}
	if err := db.Commit(t.Context(), must(db.Lead(t.Context())), &changes); err != nil {
		t.Fatal(err)
	}
	b.start()
	b.node.Do(model.Command{Verb: model.DoAddTrigger, Job: "remind", NewTrigger: spec})
	b.runFor(0)
	if got := must(db.Triggers(t.Context(), model.TriggerName{Job: "remind", Name: "old"}))[0].Next; !got.Equal(next) {
		t.Errorf("the stored trigger has moved from %s to %s", next, got)
	}
}
