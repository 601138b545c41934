package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
	"github.com/sidereal-scheduler/sidereal/client"
)

// The trigger scenarios measure one job with many added triggers, each in its own partition.

const (
	minTriggers  = 1000
	maxEngineMiB = 150
	// maxDelay is the target for the duration of a read, and for the lateness of a run, in milliseconds.
	maxDelay = 50
)

// triggerScenarios are ordered so that the later ones run after the outage, when every partition has a stored record.
func triggerScenarios(s store) []scenario {
	return []scenario{
		{"triggers-batch", s, createByBatch},
		{"triggers-single", s, withTriggers(createSingly)},
		{"triggers-outage", s, catchUpAfterOutage},
		{"triggers-memory", s, withTriggers(idleMemory)},
		{"triggers-read", s, withTriggers(readTriggers)},
		{"triggers-steady", s, withTriggers(steadyCalls)},
		{"triggers-burst", s, withTriggers(burstOfCalls)},
		{"triggers-restart", s, withTriggers(restartAndTakeOver)},
		{"triggers-scan", s, withTriggers(scanAfterEdit)},
	}
}

func minimum(bound float64) target { return target{direction: atLeast, bound: bound} }

func (o observation) peakMemory() figure {
	return figure{measure: "peak memory", unit: "MiB", value: slices.Max(o.memory), target: limit(maxEngineMiB)}
}

func (o observation) cpuForEach(n int) figure {
	return figure{measure: "CPU for each", unit: "µs", value: float64(o.cpu.Microseconds()) / float64(n)}
}

func (o observation) cpuShare() figure {
	return figure{measure: "CPU", unit: "% of a core", value: 100 * o.cpu.Seconds() / o.took.Seconds()}
}

func (o observation) probeLateness(goal target) figure {
	return figure{measure: "worst lateness of the probe", unit: "ms", value: o.worstProbe, target: goal}
}

func createByBatch(b *bench) ([]figure, error) {
	t, err := b.newTriggerBed()
	if err != nil {
		return nil, err
	}
	if err := t.restart(t.jobs()); err != nil {
		return nil, err
	}
	t.customers = b.scaled(b.triggers)
	var times []time.Time
	o, err := t.observe(func() error {
		began := time.Now()
		acknowledged, err := t.put(t.customers, 1, dailySchedule)
		times = append([]time.Time{began}, acknowledged...)
		return err
	})
	if err != nil {
		return nil, err
	}
	batches := len(times) - 1
	tenth := max(batches/10, 1)
	rate := func(from, to int) float64 {
		return float64(t.customers) * float64(to-from) / float64(batches) / times[to].Sub(times[from]).Seconds()
	}
	// The first batch is left out of the first tenth, because no other batch overlaps its preparation.
	return []figure{
		{measure: "rate", unit: "triggers/s", value: rate(0, batches), target: minimum(20_000)},
		{measure: "rate of the last tenth", unit: "triggers/s", value: rate(batches-tenth, batches),
			peer: peer{"first tenth", rate(1, 1+tenth)}, target: timesPeer(atLeast, 0.9)},
		o.cpuForEach(t.customers), o.peakMemory(), o.probeLateness(target{}),
	}, t.checkTriggers()
}

func createSingly(t *triggerBed) ([]figure, error) {
	n := t.scaled(30_000)
	o, err := t.observe(func() error {
		return inParallel(n, triggerClients, func(i int) error {
			trigger, err := newTrigger(t.customers+i, dailySchedule(i))
			if err == nil {
				_, err = t.api().AddTrigger(t.ctx, trigger)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	t.customers += n
	return []figure{
		{measure: "rate", unit: "triggers/s", value: float64(n) / o.took.Seconds(), target: minimum(5000)},
		o.cpuForEach(n), o.peakMemory(),
	}, t.checkTriggers()
}

// catchUpAfterOutage starts an engine on a store in which every trigger became due during the past hour, and none has run.
// To get that store without waiting, it creates the triggers during standby, with a start that is an hour in the past.
func catchUpAfterOutage(b *bench) ([]figure, error) {
	t, err := b.newTriggerBed()
	if err != nil {
		return nil, err
	}
	t.customers = b.scaled(b.triggers)
	outageBegan := time.Now().Add(-time.Hour).Truncate(time.Second)
	dueAt := func(customer int) time.Time {
		return outageBegan.Add(time.Duration(customer*3600/t.customers) * time.Second)
	}
	t.scheduler = "misfire_threshold: 24h" // A new trigger's past times are scheduled only within this threshold.
	if err := t.restart(t.hookOnly(), "--standby"); err != nil {
		return nil, err
	}
	_, err = t.put(t.customers, 1, func(customer int) client.TriggerSpec {
		spec := dailyAt(dueAt(customer))
		spec.Start = outageBegan.Format(time.RFC3339)
		return spec
	})
	if err != nil {
		return nil, err
	}
	want := make([]runlog.Slot, t.customers)
	for customer := range want {
		want[customer] = runlog.Slot{Job: int64(customer), Due: dueAt(customer).UnixMilli()}
	}
	t.scheduler = ""
	if err := t.restart(t.jobs()); err != nil {
		return nil, err
	}
	began := time.Now()
	o, err := t.observe(func() error { return t.await(len(want), t.receiver.count) })
	if err != nil {
		return nil, err
	}
	calls, err := t.awaitCalls(want)
	quarter := len(o.memory) / 4
	return []figure{
		{measure: "rate", unit: "calls/s", value: calls.rate(began)},
		{measure: "memory in the last quarter", unit: "MiB", value: percentile(o.memory[3*quarter:], 50),
			peer: peer{"second quarter", percentile(o.memory[quarter:2*quarter+1], 50)}, target: timesPeer(atMost, 1.1)},
		o.cpuForEach(len(want)), o.peakMemory(), o.probeLateness(limit(100)),
		{measure: "p99 lateness of the probe", unit: "ms", value: percentile(runs(t.runLog.Entries()).lateness(began), 99), target: limit(maxDelay)},
	}, err
}

// idleMemory measures the engine as the previous scenario left it. The other scenarios report the memory while it is busy.
func idleMemory(t *triggerBed) ([]figure, error) {
	o, err := t.observe(func() error { return t.sleep(3 * time.Second) })
	if err != nil {
		return nil, err
	}
	return []figure{{measure: "idle memory", unit: "MiB", value: o.memory[len(o.memory)-1], target: limit(maxEngineMiB)}}, t.checkTriggers()
}

func readTriggers(t *triggerBed) ([]figure, error) {
	get := func(path string) func(int) error {
		return func(int) error { return t.engines[0].request(http.MethodGet, path, "") }
	}
	list := func(want int, query func(name string) client.TriggersQuery) func(int) error {
		return func(repeat int) error {
			page, err := t.api().Triggers(t.ctx, query(triggerName(t.customers*repeat/callRepeats)))
			if err == nil && len(page.Triggers) != want {
				return fmt.Errorf("the reply has %d triggers instead of %d", len(page.Triggers), want)
			}
			return err
		}
	}
	middle, err := t.api().Triggers(t.ctx, client.TriggersQuery{Job: hookJob, Match: "customer-5*", Limit: 1})
	if err != nil {
		return nil, err
	}
	calls := []stallCall{
		{"one trigger", list(1, func(name string) client.TriggersQuery { return client.TriggersQuery{Job: hookJob, Trigger: name} })},
		{"page of triggers", list(100, func(string) client.TriggersQuery { return client.TriggersQuery{Job: hookJob, After: middle.Next} })},
		{"status", get("/api/v1/status")},
		{"metrics", get("/metrics")},
		{"reload", func(int) error {
			_, err := t.api().Reload(t.ctx)
			return err
		}},
		{"save an edit and reload", func(int) error {
			t.edits++
			return t.reload(t.jobs())
		}},
	}
	var figures []figure
	o, err := t.observe(func() error {
		for _, call := range calls {
			slowest, err := t.repeatCall(call)
			if err != nil {
				return fmt.Errorf("%s: %w", call.name, err)
			}
			figures = append(figures, figure{measure: call.name, unit: "ms", value: milliseconds(slowest), target: limit(maxDelay)})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A scan that the reloads had started would show in the CPU time.
	return append(figures, o.probeLateness(limit(maxDelay)), o.cpuShare()), t.checkTriggers()
}

// scanAfterEdit changes a setting that all the rows depend on, and watches the first seconds of the resulting scan.
func scanAfterEdit(t *triggerBed) ([]figure, error) {
	t.settings += "history: {keep: 1000h}\n"
	o, err := t.observe(func() error { return errors.Join(t.reload(t.jobs()), t.sleep(5*time.Second)) })
	if err != nil {
		return nil, err
	}
	return []figure{o.probeLateness(limit(maxDelay)), o.cpuShare(), o.peakMemory()}, t.checkTriggers()
}

// observeCalls schedules calls as scheduleCalls does, and waits for them.
func (t *triggerBed) observeCalls(n int, interval time.Duration) (first time.Time, calls runs, o observation, err error) {
	first, want, err := t.scheduleCalls(n, interval)
	if err != nil {
		return first, nil, o, err
	}
	o, err = t.observe(func() (err error) {
		calls, err = t.awaitCalls(want)
		return err
	})
	return first, calls, o, err
}

func steadyCalls(t *triggerBed) ([]figure, error) {
	first, calls, o, err := t.observeCalls(t.scaled(60_000), time.Millisecond)
	if err != nil {
		return nil, err
	}
	late := calls.lateness(first)
	return []figure{
		{measure: "p50", unit: "ms", value: percentile(late, 50)},
		{measure: "p99", unit: "ms", value: percentile(late, 99), target: limit(maxDelay)},
		o.cpuForEach(len(calls)), o.peakMemory(),
	}, nil
}

func burstOfCalls(t *triggerBed) ([]figure, error) {
	first, calls, o, err := t.observeCalls(t.scaled(100_000), 0)
	if err != nil {
		return nil, err
	}
	return []figure{
		{measure: "rate", unit: "calls/s", value: calls.rate(first), target: minimum(5000)},
		o.cpuForEach(len(calls)), o.peakMemory(), o.probeLateness(target{}),
	}, nil
}

func restartAndTakeOver(t *triggerBed) ([]figure, error) {
	restart, err := t.interruptCalls("restart", func() error { return t.restart(t.jobs()) })
	if err != nil || t.store != onPostgres {
		return restart, err
	}
	follower, err := t.startEngine(1, nil)
	if err != nil {
		return nil, err
	}
	t.engines = append(t.engines, follower)
	if err := follower.awaitReady(false); err != nil {
		return nil, err
	}
	takeover, err := t.interruptCalls("takeover", func() error {
		t.engines = t.engines[1:]
		return nil
	})
	return append(restart, takeover...), err
}

// interruptCalls sends SIGTERM to the leader while calls are due every 10 ms, and calls resume once it has exited.
// The figure is the time from the signal to the first call that became due after the exit.
func (t *triggerBed) interruptCalls(name string, resume func() error) ([]figure, error) {
	first, want, err := t.scheduleCalls(400, 10*time.Millisecond)
	if err != nil {
		return nil, err
	}
	if err := t.sleep(time.Until(first) + 500*time.Millisecond); err != nil {
		return nil, err
	}
	signalled := time.Now()
	if err := t.engines[0].stop(); err != nil {
		return nil, err
	}
	exited := time.Now()
	if err := resume(); err != nil {
		return nil, err
	}
	calls, err := t.awaitCalls(want)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(calls, func(call runlog.Entry) bool { return call.Due > exited.UnixMilli() })
	if i < 0 {
		return nil, errors.New("all the calls were due before the engine exited")
	}
	return []figure{{measure: name, unit: "ms", value: milliseconds(time.UnixMicro(calls[i].At).Sub(signalled)), target: limit(1000)}}, nil
}
