package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	// hookJob is the job that has the added triggers.
	hookJob  = "hook"
	hookYAML = `  - name: hook
    plugin: http
    inputs: {customer: {type: integer, required: true}}
    partition_by: customer
    data:
      url: %s/customers/${input:customer}/renew
      ca: ca.pem
      sign: ${env:BENCH_KEY}
      json: {customer: "${input:customer}", at: "${run:scheduled_at}"}
`
	// triggerClients is how many connections to the API are kept open.
	triggerClients = 50
	// batchClients is how many batches are posted at once.
	batchClients = 2
)

// triggerBed is a testbed with one job that has an added trigger for each customer. Each run calls the receiver.
// Consecutive scenarios share it, because it takes long to fill.
type triggerBed struct {
	*testbed
	store    store
	receiver *receiver
	// customers is the number of triggers. edits counts the edits of the jobs file.
	customers, edits int
}

// scheduleFunc returns the schedule of the i-th trigger of a group.
type scheduleFunc func(i int) client.TriggerSpec

func dailySchedule(i int) client.TriggerSpec { return client.TriggerSpec{Cron: dailyCron(i)} }

// dailyAt returns a daily schedule that includes the given second.
func dailyAt(t time.Time) client.TriggerSpec {
	t = t.UTC()
	return client.TriggerSpec{Cron: fmt.Sprintf("%d %d %d * * ?", t.Second(), t.Minute(), t.Hour()), Timezone: "UTC"}
}

// newTriggerBed replaces the shared testbed with one that has no triggers and no engine yet.
func (b *bench) newTriggerBed() (*triggerBed, error) {
	b.closeTriggerBed()
	s, err := b.newTestbed(topology{nodes: 1, pool: 50})
	if err != nil {
		return nil, err
	}
	t := &triggerBed{testbed: s, store: b.current.store, receiver: startReceiver()}
	b.triggerBed = t
	s.env = []string{"BENCH_KEY=" + t.receiver.secret()}
	return t, s.replace("ca.pem", t.receiver.certificatePEM(), 0o600)
}

func (b *bench) closeTriggerBed() {
	if t := b.triggerBed; t != nil {
		t.close()
		t.receiver.Close()
		b.triggerBed = nil
	}
}

// withTriggers returns a scenario that runs in the shared testbed. It creates the triggers if no earlier scenario has.
func withTriggers(run func(*triggerBed) ([]figure, error)) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		if b.triggerBed == nil || b.triggerBed.store != b.current.store {
			if _, err := createByBatch(b); err != nil {
				return nil, err
			}
		}
		return run(b.triggerBed)
	}
}

func (t *triggerBed) hookOnly() string { return fmt.Sprintf(hookYAML, t.receiver.URL) }

// jobs returns the jobs file: the job with the triggers, the probe, and a job to edit.
func (t *triggerBed) jobs() string { return t.hookOnly() + probeJobs(t.edits) }

// restart stops the engines, and starts one with the given jobs.
func (t *triggerBed) restart(jobs string, flags ...string) error {
	if err := t.stop(); err != nil {
		return err
	}
	if _, err := t.launch(jobs, maxProbeRuns, flags...); err != nil {
		return err
	}
	if transport, ok := t.api().HTTP.Transport.(*http.Transport); ok {
		transport.MaxIdleConnsPerHost = triggerClients
	}
	return nil
}

func (t *triggerBed) api() *client.Client { return t.engines[0].api }

func triggerName(customer int) string { return fmt.Sprint("customer-", customer) }

func newTrigger(customer int, spec client.TriggerSpec) (client.NewTrigger, error) {
	spec.Name = triggerName(customer)
	spec.Inputs = client.Inputs{}
	err := spec.Inputs.Set("customer", customer)
	return client.NewTrigger{Job: hookJob, TriggerSpec: spec}, err
}

// put posts n triggers in full batches, for every stride-th customer. It returns when each batch was acknowledged.
func (t *triggerBed) put(n, stride int, schedule scheduleFunc) ([]time.Time, error) {
	// There are at least ten batches, so that the first tenth can be compared with the last.
	size := min(client.MaxBatchTriggers, max(n/10, 1))
	acknowledged := make([]time.Time, (n+size-1)/size)
	err := inParallel(len(acknowledged), batchClients, func(number int) error {
		var batch client.TriggerBatch
		for i := number * size; i < min(n, (number+1)*size); i++ {
			trigger, err := newTrigger(i*stride, schedule(i))
			if err != nil {
				return err
			}
			batch.Put = append(batch.Put, trigger)
		}
		reply, err := t.api().EditTriggers(t.ctx, batch)
		acknowledged[number] = time.Now()
		if err == nil && reply.Put != len(batch.Put) {
			return fmt.Errorf("a batch of %d triggers changed %d", len(batch.Put), reply.Put)
		}
		return err
	})
	slices.SortFunc(acknowledged, time.Time.Compare)
	return acknowledged, err
}

// checkTriggers fails unless the job has one trigger for each customer, and no call has arrived since the last audit.
func (t *triggerBed) checkTriggers() error {
	job, err := t.api().Job(t.ctx, hookJob)
	if err != nil {
		return err
	}
	if stored := len(job.Triggers) + int(job.MoreTriggers); stored != t.customers {
		return fmt.Errorf("the job has %d triggers, but %d were created", stored, t.customers)
	}
	return audit(nil, t.receiver.take())
}

// scheduleCalls changes n triggers, which are spread over the store, so that they are next due one interval apart.
// With no interval, they are all due at once. It returns shortly before the first is due.
func (t *triggerBed) scheduleCalls(n int, interval time.Duration) (first time.Time, want []runlog.Slot, _ error) {
	const minIdle = 500 * time.Millisecond
	n = min(n, t.customers)
	stride := t.customers / n
	dueAt := func(i int) time.Time { return first.Add(time.Duration(i) * interval) }
	schedule := func(i int) client.TriggerSpec {
		if interval == 0 {
			return dailyAt(first)
		}
		return client.TriggerSpec{Every: "24h", Start: dueAt(i).UTC().Format(time.RFC3339Nano)}
	}
	// The time that this takes is not known in advance, so a sample is posted first, with times far in the future.
	sample := max(n/10, 1)
	began := time.Now()
	first = began.Add(12 * time.Hour).Truncate(time.Second)
	if _, err := t.put(sample, stride, schedule); err != nil {
		return first, nil, err
	}
	allowed := time.Since(began)*time.Duration(n/sample)*3/2 + 3*time.Second
	first = time.Now().Add(allowed).Truncate(time.Second)
	if _, err := t.put(n, stride, schedule); err != nil {
		return first, nil, err
	}
	if time.Until(first) < minIdle {
		return first, nil, fmt.Errorf("changing %d triggers took longer than the estimate of %s; try again on an idle machine", n, allowed)
	}
	for i := range n {
		want = append(want, runlog.Slot{Job: int64(i * stride), Due: dueAt(i).UnixMilli()})
	}
	log.Printf("%d calls begin in %.1f s", n, time.Until(first).Seconds())
	return first, want, t.sleep(time.Until(first) - 50*time.Millisecond)
}

// awaitCalls waits for the calls, and fails unless each arrived exactly once and no other arrived.
func (t *triggerBed) awaitCalls(want []runlog.Slot) (runs, error) {
	if err := errors.Join(t.await(len(want), t.receiver.count), t.sleep(afterCallTime)); err != nil {
		return nil, err
	}
	calls := t.receiver.take()
	return calls, audit(want, calls)
}

// observation is what the engine used, and how late the probe was, during some work.
type observation struct {
	// memory is the engine's resident set in MiB, sampled at regular intervals.
	memory []float64
	// cpu includes the plugins.
	cpu, took  time.Duration
	worstProbe float64
}

// observe calls work, which must not restart the engine.
func (t *triggerBed) observe(work func() error) (o observation, err error) {
	process, err := procfs.NewProc(t.engines[0].process.Pid)
	if err != nil {
		return o, err
	}
	done := make(chan struct{})
	sampled := make(chan []float64)
	go func() { sampled <- sampleMemory(process, done) }()
	t.profile("runs")
	o.worstProbe, err = t.worstProbeLateness(func() (err error) {
		began := time.Now()
		o.cpu, err = t.cpuDuring(work)
		o.took = time.Since(began)
		return err
	})
	t.endProfile()
	close(done)
	o.memory = <-sampled
	if err == nil && len(o.memory) == 0 {
		err = errors.New("cannot read the engine's memory")
	}
	return o, err
}

func sampleMemory(process procfs.Proc, done <-chan struct{}) (samples []float64) {
	ticks := time.Tick(20 * time.Millisecond)
	for {
		if stat, err := process.Stat(); err == nil {
			samples = append(samples, float64(stat.ResidentMemory())/mebibyte)
		}
		select {
		case <-done:
			return samples
		case <-ticks:
		}
	}
}
