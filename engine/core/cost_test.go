package core

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// These tests bound the work of a step or an answer. They count allocations and operations, because time is unreliable.

// allocated returns how many bytes one call allocates.
func allocated(call func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// wantGrowth fails if 20 times the size makes a call allocate more than maxFactor times as much.
func wantGrowth(t *testing.T, maxFactor uint64, prepare func(size int) (call func())) {
	t.Helper()
	const small, large = 200, 4000
	const noise = 16 << 10
	few, many := allocated(prepare(small)), allocated(prepare(large))
	if many > few*maxFactor+noise {
		t.Errorf("it allocates %d bytes at size %d, and %d bytes at size %d", few, small, many, large)
	}
}

// hideJobs makes any visit of all jobs find none, so that the result of such a visit would be wrong.
func (r *rig) hideJobs() {
	r.jobs.ordered = newJobIndex()
	r.jobs.byKey = nil
}

func TestAnUnknownJobIsRefusedWithoutASearch(t *testing.T) {
	wantGrowth(t, 1, func(size int) func() {
		r := newRig(t, hourlyJobs(size))
		return func() {
			for _, verb := range []model.Verb{model.DoTrigger, model.DoPause, model.DoCancel, model.DoRemoveJob} {
				refusal := r.give(Inputs{Commands: []model.Command{{Verb: verb, Job: "jbo000001"}}}).Replies[0].Refusal
				if refusal.UnknownJob != "jbo000001" || refusal.Message != "no job named \"jbo000001\"; `sidereal jobs` lists them" {
					t.Errorf("%s is refused with %+v", verb, refusal)
				}
			}
			if refusal := r.Answer(model.Query{Job: "jbo000001"}).Refusal; refusal.UnknownJob != "jbo000001" {
				t.Errorf("the query is refused with %+v", refusal)
			}
		}
	})
}

func TestAScheduledRunAllocatesNothing(t *testing.T) {
	r := newRig(t, hourlyJobs(1))
	results := make([]model.Result, 1)
	allocations := testing.AllocsPerRun(100, func() {
		results[0] = model.Result{Ticket: r.advance(time.Hour).Starts[0].Ticket, Status: model.Succeeded, FinishedAt: r.now}
		r.give(Inputs{Results: results})
	})
	if allocations > 0 {
		t.Errorf("a run makes %v allocations", allocations)
	}
}

func TestAReloadVisitsOnlyWhatChanged(t *testing.T) {
	wantGrowth(t, 1, func(size int) func() {
		r := newRig(t, hourlyJobs(size))
		r.do(repeat(size, addJob)...)
		r.do(repeat(size, addTrigger)...)
		r.give(Inputs{})
		cfg := r.parse(hourlyJobs(size + 1))
		return func() {
			batch := r.give(Inputs{Config: cfg})
			if len(batch.Changes.Jobs) != 1 || r.step.compiled != 0 {
				t.Errorf("it changed %d jobs, and compiled %d", len(batch.Changes.Jobs), r.step.compiled)
			}
		}
	})
}

func TestNewDefaultsReachAddedJobsAndTriggersOverSeveralSteps(t *testing.T) {
	const count = 3 * maxCompilesPerStep
	r := newRig(t, hourlyJobs(1))
	r.do(repeat(count, addJob)...)
	r.do(repeat(count, addTrigger)...)

	changed := len(r.give(Inputs{Config: r.parse("defaults: {timeout: 5m, jitter: 1s}\n" + hourlyJobs(1))}).Changes.Jobs)
	for {
		if changed > maxCompilesPerStep || r.step.compiled > maxCompilesPerStep {
			t.Fatalf("one step changed %d jobs, and compiled %d", changed, r.step.compiled)
		}
		if wake, _ := r.NextWake(); wake.After(r.now) {
			break
		}
		changed = len(r.give(Inputs{}).Changes.Jobs)
	}

	jobs := r.Answer(model.Query{List: true}).Jobs
	if len(jobs) != count+1 || len(jobs[count].Triggers) != count+1 {
		t.Fatalf("there are %d jobs", len(jobs))
	}
	for _, job := range jobs {
		if job.Timeout != 5*time.Minute {
			t.Fatalf("%s has the timeout %s", job.Key, job.Timeout)
		}
		for _, trigger := range job.Triggers {
			if trigger.Jitter != time.Second {
				t.Fatalf("%s:%s has the jitter %s", job.Key, trigger.Label, trigger.Jitter)
			}
		}
	}
}

func TestTheOverviewComesFromCountersAndIndexes(t *testing.T) {
	r := newRig(t, "thread_pools: {default: {size: 60}}\n"+hourlyJobs(200))
	r.end(r.advance(time.Hour).Starts, model.Failed)
	r.do(model.Command{Verb: model.DoPause, Job: "job00019*"}, model.Command{Verb: model.DoTrigger, Job: "job000150", At: r.now.Add(time.Hour)})
	r.hideJobs()

	o := r.Answer(model.Query{Overview: true}).Overview
	got := fmt.Sprint(o.Jobs, o.Paused, o.Failing, o.Unfinished, o.Queued, len(o.FailingJobs), len(o.Runs), len(o.Next))
	if want := "200 10 60 60 1 50 50 50"; got != want {
		t.Errorf("the counts are %s, want %s", got, want)
	}
	if o.FailingJobs[0].Key != "job000000" || o.Runs[0].Job != "job000060" || o.Next[0].Job != "job000120" {
		t.Errorf("the lists start with %s, %s and %s", o.FailingJobs[0].Key, o.Runs[0].Job, o.Next[0].Job)
	}
}

func TestAPageVisitsOnlyItsOwnJobs(t *testing.T) {
	r := newRig(t, hourlyJobs(2000))
	// A listing that reaches its scan limit says so.
	a := r.Answer(model.Query{List: true, KeysOnly: true, After: "job001000", Limit: 10, ScanLimit: 11})
	if a.ScannedThrough != "" || a.Total != 2000 || !a.More || len(a.Keys) != 10 || a.Keys[0] != "job001001" {
		t.Errorf("the page is %+v", a)
	}
	a = r.Answer(model.Query{Job: "job00150*", KeysOnly: true, ScanLimit: 11})
	if a.ScannedThrough != "" || a.Total != 10 {
		t.Errorf("the glob's page is %+v", a)
	}
	a = r.Answer(model.Query{Search: "none", ScanLimit: 100})
	if a.ScannedThrough != "job000099" {
		t.Errorf("the search stopped at %q", a.ScannedThrough)
	}
}

func TestAListingInChunksEqualsTheWholeListing(t *testing.T) {
	r := newRig(t, hourlyJobs(100))
	r.do(model.Command{Verb: model.DoPause, Job: "job*7"})
	inSmallChunks := func(q model.Query) (model.Answer, error) {
		q.ScanLimit = 7
		return r.Answer(q), nil
	}
	for _, q := range []model.Query{{}, {Search: "JOB00003"}, {Job: "*5"}, {Only: model.IsPaused}, {Only: model.IsPaused, Search: "2"}, {KeysOnly: true}} {
		for _, q.After = range []string{"", "job000033", "job000097"} {
			for _, q.Limit = range []int{0, 1, 3, 7, 10, 100} {
				got, _ := AskInChunks(q, inSmallChunks)
				if want := r.Answer(q); !reflect.DeepEqual(got, want) {
					t.Errorf("%+v: got %d of %d, more: %t; want %d of %d, more: %t", q, len(got.Jobs), got.Total, got.More, len(want.Jobs), want.Total, want.More)
				}
			}
		}
	}
}

func TestChangingManyTriggersTakesLinearSpace(t *testing.T) {
	byName := func(verb model.Verb) func(string) model.Command {
		return func(name string) model.Command { return model.Command{Verb: verb, Job: "job000000", Trigger: name} }
	}
	const linear = 50 // This is more than 20, because append grows a long slice in smaller steps. Quadratic would be 400.
	wantGrowth(t, linear, func(size int) func() {
		r := newRig(t, hourlyJobs(1))
		return func() {
			r.do(repeat(size, addTrigger)...)
			r.do(byName(model.DoPause)("*"))
			r.do(repeat(size, byName(model.DoResume))...)
			r.do(repeat(size, byName(model.DoPause))...)
			r.do(repeat(size, byName(model.DoRemoveTrigger))...)
		}
	})
}

func TestCommandsFindATriggerWithoutVisitingTheOthers(t *testing.T) {
	r := newRig(t, hourlyJobs(1))
	r.do(repeat(100, addTrigger)...)
	// With the list cut after its first trigger, only the index can find the others.
	r.jobs.byKey["job000000"].triggers.first.next = nil
	for _, verb := range []model.Verb{model.DoPause, model.DoResume, model.DoTrigger, model.DoRemoveTrigger} {
		if reply := r.do(model.Command{Verb: verb, Job: "job000000", Trigger: "added000050"}).Replies[0]; !reply.Changed {
			t.Errorf("%s changed nothing", verb)
		}
	}
	if reply := r.do(addTrigger("added000060")).Replies[0]; reply.Changed {
		t.Error("an existing trigger was added again")
	}
}

// busyJobWithTriggers has a job whose triggers are all due at 00:01, and an urgent job that shares its one slot.
func busyJobWithTriggers(t *testing.T, triggers string) *rig {
	return newRig(t, "thread_pools: {default: {size: 1}}\njobs:\n- {name: urgent, command: x, priority: 9}\n- name: job\n  command: x\n  triggers:\n"+triggers)
}

// blockTriggers starts a manual run of the job, and lets its triggers become due behind it.
func (r *rig) blockTriggers(wait time.Duration) (manualRun []model.Start) {
	manualRun = slices.Clone(r.do(model.Command{Verb: model.DoTrigger, Job: "job"}).Starts)
	r.advance(wait)
	return manualRun
}

func TestTheEndOfARunWakesFewOfItsJobsTriggers(t *testing.T) {
	const count = 500
	r := busyJobWithTriggers(t, numbered(count, "  - {name: t%03d, at: '2027-01-04T00:01:00Z'}"))
	manualRun := r.blockTriggers(time.Minute)
	r.do(model.Command{Verb: model.DoTrigger, Job: "urgent"})
	batch := r.end(manualRun, model.Succeeded)
	if woken := r.Answer(model.Query{Overview: true}).Overview.Pools[0].Waiting; woken > maxWokenTriggers+1 {
		t.Errorf("%d triggers were woken", woken)
	}

	for i := range count {
		batch = r.end(batch.Starts, model.Succeeded)
		if want := fmt.Sprintf("t%03d", i); len(batch.Starts) != 1 || batch.Starts[0].Trigger != want {
			t.Fatalf("%d runs started, want only %s", len(batch.Starts), want)
		}
	}
}

func TestBlockedTriggersStartWhenTheWokenOnesDoNot(t *testing.T) {
	const count = 5 * maxWokenTriggers
	const last = "  - {name: last, at: '2027-01-04T00:02:00Z'}\n"
	wantLast := func(t *testing.T, batch *Batch) {
		if len(batch.Starts) != 1 || batch.Starts[0].Trigger != "last" {
			t.Errorf("%d runs started, want only the last trigger's", len(batch.Starts))
		}
	}
	t.Run("misfired", func(t *testing.T) {
		r := busyJobWithTriggers(t, numbered(count, "  - {name: t%d, at: '2027-01-04T00:01:00Z', misfire: skip}")+last)
		wantLast(t, r.end(r.blockTriggers(time.Hour), model.Succeeded))
	})
	t.Run("paused while waiting for a slot", func(t *testing.T) {
		r := busyJobWithTriggers(t, numbered(count, "  - {name: t%d, at: '2027-01-04T00:01:00Z'}")+last)
		manualRun := r.blockTriggers(time.Hour)
		r.do(model.Command{Verb: model.DoTrigger, Job: "urgent"})
		urgentRun := slices.Clone(r.end(manualRun, model.Succeeded).Starts)
		r.do(model.Command{Verb: model.DoPause, Job: "job", Trigger: "t*"})
		wantLast(t, r.end(urgentRun, model.Succeeded))
	})
}

func TestASweepOfManyJobsTakesSeveralSteps(t *testing.T) {
	const removed = 2*maxSweptPerStep + 10
	r := newRig(t, "history: {keep: 1h}\n"+hourlyJobs(removed+1))
	r.give(Inputs{Config: r.parse("history: {keep: 1h}\n" + hourlyJobs(1))})
	forgotten := 0
	for end := r.now.Add(2 * time.Hour); r.now.Before(end); {
		wake, _ := r.NextWake()
		batch := r.advance(wake.Sub(r.now))
		if len(batch.Changes.ForgottenJobs) > maxSweptPerStep {
			t.Fatalf("one step forgot %d jobs", len(batch.Changes.ForgottenJobs))
		}
		forgotten += len(batch.Changes.ForgottenJobs)
	}
	if forgotten != removed {
		t.Errorf("%d jobs were forgotten, want %d", forgotten, removed)
	}
}

func TestAScheduledRunAllocatesOnlyItself(t *testing.T) {
	r := newRig(t, hourlyJobs(1))
	results := make([]model.Result, 1)
	allocations := testing.AllocsPerRun(100, func() {
		results[0] = model.Result{Ticket: r.advance(time.Hour).Starts[0].Ticket, Status: model.Succeeded, FinishedAt: r.now}
		r.give(Inputs{Results: results})
	})
	if allocations > 1 {
		t.Errorf("a run takes %v allocations", allocations)
	}
}

// countMovedWaiters makes the steps, and returns the most triggers that any one of them moved to another queue.
func (r *rig) countMovedWaiters(steps int, step func()) (most int) {
	queues := map[*trigger]*heap[*waiter]{}
	countMoved := func() (moved int) {
		for _, j := range r.jobs.byKey {
			for t := range j.triggers.all() {
				if queues[t] != t.waiter.queued.heap {
					moved++
				}
				queues[t] = t.waiter.queued.heap
			}
		}
		return moved
	}
	countMoved()
	for range steps {
		step()
		most = max(most, countMoved())
	}
	return most
}

func TestAStepVisitsFewOfTheWaitersForALimitOrForLabels(t *testing.T) {
	t.Parallel()
	const count, steps = 300, 60
	const settings = "thread_pools: {default: {size: 2}}\nlimits: {lock: 1, rate: {rate: 3/10s}, slow: {rate: 1/10s}}\njobs:\n"
	jobsWith := func(keys string) string {
		return numbered(count, "- {name: job%03d, command: x, at: +1s, "+keys+"}")
	}
	for name, jobs := range map[string]string{
		"a lock":                      jobsWith("limits: [lock]"),
		"a rate and the pool in turn": jobsWith("limits: [rate]"),
		"a rate and a lock in turn":   jobsWith("limits: [rate, lock]"),
		"one job's triggers":          "- name: job\n  command: x\n  limits: [slow]\n  triggers:\n" + numbered(count, "  - {name: t%03d, at: +1s}"),
		"labels that a node has":      jobsWith("run_on: {role: web}"),
		"labels that no node has":     jobsWith("run_on: {role: db}, limits: [lock]") + "- {name: tick, command: x, every: 1s, limits: [lock]}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, settings+jobs)
			r.give(Inputs{Members: []model.Member{{Session: 1, Node: "test", Ready: true, Labels: []string{"role=web"}}}})
			running := slices.Clone(r.advance(time.Second).Starts)
			started := 0
			most := r.countMovedWaiters(steps, func() {
				r.now = r.now.Add(time.Second)
				running = slices.Clone(r.end(running, model.Succeeded).Starts)
				started += len(running)
			})
			if most > 2*maxWokenTriggers || started < 5 {
				t.Errorf("one step moved %d waiters, and %d runs started", most, started)
			}
		})
	}
}

// A waiter that is popped from its queue and put back does not count as moved, but the step allocates a list of those.
func TestAFreeSlotDoesNotCauseASearchOfOtherLabels(t *testing.T) {
	wantGrowth(t, 1, func(size int) func() {
		r := newRig(t, "jobs:\n"+numbered(size, "- {name: job%06d, command: x, at: +1s, run_on: {role: db}}"))
		r.advance(time.Second)
		return func() { r.advance(time.Second) }
	})
}
