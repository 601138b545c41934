package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// scrapeTimeout is how long a scrape waits for the scheduler. It is well below Prometheus's default timeout.
const scrapeTimeout = 2 * time.Second

// descriptors describe the metrics that are built at each scrape.
type descriptors struct {
	responsive, standby, jobs                        *prometheus.Desc
	poolSize, poolRunning, poolWaiting               *prometheus.Desc
	limitRunning, limitWaiting                       *prometheus.Desc
	failing, overdue, paused                         *prometheus.Desc
	partitions, failingPartitions, overduePartitions *prometheus.Desc
	running, queued, lastSuccess, next               *prometheus.Desc
	runs, retries, missed, skipped, duration         *prometheus.Desc
}

func newDescriptors() descriptors {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("sidereal_"+name, help, labels, nil)
	}
	const job = "job_name" // Prometheus gives "job" a meaning of its own.
	return descriptors{
		responsive:   desc("responsive", "1 if the scheduler answered this scrape."),
		standby:      desc("standby", "1 while the scheduler is on standby."),
		jobs:         desc("jobs", "Active jobs, including listeners."),
		poolSize:     desc("pool_size", "A thread pool's slots on each node.", "pool"),
		poolRunning:  desc("pool_running", "A thread pool's slots in use.", "pool"),
		poolWaiting:  desc("pool_waiting", "Triggers and requests that wait for a slot.", "pool"),
		limitRunning: desc("limit_running", "Runs that hold a named limit.", "limit"),
		limitWaiting: desc("limit_waiting", "Triggers and requests that wait for a named limit.", "limit"),
		failing:      desc("job_failing", "1 from a failed run until one succeeds.", job),
		overdue:      desc("job_overdue", "1 when expect_success_within has passed with no success.", job),
		paused:       desc("job_paused", "1 while the job is paused.", job),
		running:      desc("job_running", "Runs that are running or retrying.", job),
		queued:       desc("job_queued", "Queued requests, timers included.", job),
		lastSuccess:  desc("job_last_success_timestamp_seconds", "When the job's latest success ended.", job),
		next:         desc("job_next_run_timestamp_seconds", "When the job is next due.", job),
		runs:         desc("runs_total", "Runs that have ended, by outcome.", job, "outcome"),
		retries:      desc("retries_total", "Attempts after which a retry was scheduled.", job),
		missed:       desc("missed_times_total", "Scheduled times that were missed, by reason.", job, "reason"),
		skipped:      desc("skipped_times_total", "Scheduled times that were skipped, by reason.", job, "reason"),
		duration:     desc("run_duration_seconds", "How long a run's last attempt took.", job),

		partitions:        desc("job_partitions", "The partitions of a job that has for_each, partition_by or each_node.", job),
		failingPartitions: desc("job_failing_partitions", "The job's partitions that are failing.", job),
		overduePartitions: desc("job_overdue_partitions", "The job's partitions that are overdue.", job),
	}
}

// scraper is the prometheus.Collector of the metrics that are built at each scrape.
type scraper struct {
	metrics     *Metrics
	service     *service.Service
	descriptors descriptors
}

// Describe sends no descriptors, because the set of series depends on the scheduler's state.
func (*scraper) Describe(chan<- *prometheus.Desc) {}

func (s *scraper) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	w := scrapeWriter{s.descriptors, out}
	snapshot, err := s.service.Snapshot(ctx, MaxJobs)
	w.gauge(w.responsive, boolValue(err == nil))
	if err == nil {
		w.overview(snapshot.Totals)
		w.jobGauges(snapshot)
	}
	for job, counters := range s.metrics.copyCounters(snapshot) {
		w.jobCounters(job, &counters)
	}
}

// scrapeWriter sends the metrics of one scrape.
type scrapeWriter struct {
	descriptors
	out chan<- prometheus.Metric
}

func (w *scrapeWriter) overview(o *model.Overview) {
	w.gauge(w.standby, boolValue(o.Standby))
	w.gauge(w.jobs, float64(o.Jobs))
	for _, pool := range o.Pools {
		w.gauge(w.poolSize, float64(pool.Size), pool.Name)
		w.gauge(w.poolRunning, float64(pool.Running), pool.Name)
		w.gauge(w.poolWaiting, float64(pool.Waiting), pool.Name)
	}
	for _, limit := range o.Limits {
		w.gauge(w.limitRunning, float64(limit.Running), limit.Name)
		w.gauge(w.limitWaiting, float64(limit.Waiting), limit.Name)
	}
}

func (w *scrapeWriter) jobGauges(snapshot *service.Snapshot) {
	o := snapshot.Totals
	descs := [...]*prometheus.Desc{w.failing, w.overdue, w.paused, w.running, w.queued}
	// OtherJobs gets what remains of the totals.
	rest := [...]float64{float64(o.Failing), float64(o.Overdue), float64(o.Paused), float64(o.Unfinished), float64(o.Queued)}
	hasOthers := snapshot.MoreJobs
	for i := range snapshot.Jobs {
		j := &snapshot.Jobs[i]
		if j.Key == OtherJobs {
			hasOthers = true
			continue
		}
		for k, value := range [...]float64{boolValue(j.Failing), boolValue(j.Overdue), boolValue(j.Paused || j.AllTriggersPaused), float64(j.Unfinished), float64(j.Queued)} {
			w.gauge(descs[k], value, j.Key)
			rest[k] -= value
		}
		w.timestamp(w.lastSuccess, j.SucceededAt, j.Key)
		w.timestamp(w.next, j.NextAt(), j.Key)
		if j.HasPartitions() {
			totals := j.PartitionTotals()
			w.gauge(w.partitions, float64(totals.Active), j.Key)
			w.gauge(w.failingPartitions, float64(totals.Failing), j.Key)
			w.gauge(w.overduePartitions, float64(totals.Overdue), j.Key)
		}
	}
	if hasOthers {
		for k, value := range rest {
			w.gauge(descs[k], max(value, 0), OtherJobs)
		}
	}
}

func (w *scrapeWriter) jobCounters(job string, counters *jobCounters) {
	for i, kind := range outcomeKinds {
		w.counter(w.runs, float64(counters.runs[i]), job, strings.TrimPrefix(string(kind), "run."))
	}
	w.counter(w.retries, float64(counters.retries), job)
	// These series start at 0, because an alert on increase() misses a series that first appears at 1.
	for _, reason := range [...]event.Reason{
		event.ReasonDown, event.ReasonStandby, event.ReasonLate, event.ReasonPoolFull, event.ReasonOverlap, event.ReasonLimit, event.ReasonNoNode,
	} {
		counters.addNotRun(notRunCause{event.FireMissed, reason}, 0)
	}
	for cause, times := range counters.notRun {
		desc := w.missed
		if cause.kind == event.FireSkipped {
			desc = w.skipped
		}
		w.counter(desc, float64(times), job, string(cause.reason))
	}
	buckets := make(map[float64]uint64, len(durationBounds))
	for i, bound := range durationBounds {
		buckets[bound] = counters.buckets[i]
	}
	w.send(prometheus.NewConstHistogram(w.duration, counters.durationCount, counters.durationSum, buckets, job))
}

func (w *scrapeWriter) timestamp(desc *prometheus.Desc, at time.Time, job string) {
	if !at.IsZero() {
		w.gauge(desc, float64(at.UnixMilli())/1000, job)
	}
}

func (w *scrapeWriter) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	w.send(prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (w *scrapeWriter) counter(desc *prometheus.Desc, value float64, labels ...string) {
	w.send(prometheus.NewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

// send leaves out a series whose label is not UTF-8, rather than fail the scrape.
func (w *scrapeWriter) send(metric prometheus.Metric, err error) {
	if err == nil {
		w.out <- metric
	}
}

func boolValue(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
