package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// patience is how long a scrape waits for the scheduler, well within Prometheus's own limit.
const patience = 2 * time.Second

// series describes the metrics that are made afresh at each scrape.
type series struct {
	responsive, standby, jobs                *prometheus.Desc
	poolSize, poolRunning, poolWaiting       *prometheus.Desc
	failing, overdue, paused                 *prometheus.Desc
	running, queued, lastSuccess, next       *prometheus.Desc
	runs, retries, missed, skipped, duration *prometheus.Desc
}

func newSeries() series {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("sidereal_"+name, help, labels, nil)
	}
	const job = "job_name" // Prometheus gives "job" a meaning of its own.
	return series{
		responsive:  desc("responsive", "1 if the scheduler answered this scrape."),
		standby:     desc("standby", "1 while the scheduler is on standby."),
		jobs:        desc("jobs", "Jobs in force, listeners included."),
		poolSize:    desc("pool_size", "A thread pool's slots on each node.", "pool"),
		poolRunning: desc("pool_running", "A thread pool's slots in use.", "pool"),
		poolWaiting: desc("pool_waiting", "Triggers and requests that wait for a slot.", "pool"),
		failing:     desc("job_failing", "1 from a failed run until one succeeds.", job),
		overdue:     desc("job_overdue", "1 when expect_success_within has passed with no success.", job),
		paused:      desc("job_paused", "1 while the job is paused.", job),
		running:     desc("job_running", "Runs that are running or retrying.", job),
		queued:      desc("job_queued", "Queued requests, timers included.", job),
		lastSuccess: desc("job_last_success_timestamp_seconds", "When the job's latest success ended.", job),
		next:        desc("job_next_run_timestamp_seconds", "When the job is next due.", job),
		runs:        desc("runs_total", "Runs that have ended, by outcome.", job, "outcome"),
		retries:     desc("retries_total", "Attempts that were to be followed by another.", job),
		missed:      desc("missed_times_total", "Scheduled times that were missed, by reason.", job, "reason"),
		skipped:     desc("skipped_times_total", "Scheduled times that were skipped, by reason.", job, "reason"),
		duration:    desc("run_duration_seconds", "How long a run's last attempt took.", job),
	}
}

// scraper is the prometheus.Collector of the series.
type scraper struct {
	metrics   *Metrics
	scheduler engine.Scheduler
	series    series
}

// Describe describes nothing, since which series exist depends on the scheduler.
func (*scraper) Describe(chan<- *prometheus.Desc) {}

func (s *scraper) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	p := page{s.series, out}
	whole, list := s.ask(ctx, model.Query{Overview: true}), s.ask(ctx, model.Query{List: true, Limit: MaxJobs})
	answered := whole != nil && list != nil
	p.gauge(p.responsive, one(answered))
	if answered {
		p.overview(whole.Overview)
		p.jobGauges(list, whole.Overview)
	}
	for job, t := range s.metrics.tallies(list) {
		p.tally(job, &t)
	}
}

// ask returns nil if there is no answer.
func (s *scraper) ask(ctx context.Context, q model.Query) *model.Answer {
	answer, err := s.scheduler.Ask(ctx, q)
	if err != nil || answer.Refusal != nil {
		return nil
	}
	return &answer
}

// page is one scrape's output.
type page struct {
	series
	out chan<- prometheus.Metric
}

func (p *page) overview(o *model.Overview) {
	p.gauge(p.standby, one(o.Standby))
	p.gauge(p.jobs, float64(o.Jobs))
	for _, pool := range o.Pools {
		p.gauge(p.poolSize, float64(pool.Size), pool.Name)
		p.gauge(p.poolRunning, float64(pool.Running), pool.Name)
		p.gauge(p.poolWaiting, float64(pool.Waiting), pool.Name)
	}
}

func (p *page) jobGauges(list *model.Answer, o *model.Overview) {
	descs := [...]*prometheus.Desc{p.failing, p.overdue, p.paused, p.running, p.queued}
	rest := [...]float64{float64(o.Failing), float64(o.Overdue), float64(o.Paused), float64(o.Unfinished), float64(o.Queued)}
	shared := list.More
	for i := range list.Jobs {
		j := &list.Jobs[i]
		if j.Key == OtherJobs {
			shared = true
			continue
		}
		for k, value := range [...]float64{one(j.Failing), one(j.Overdue), one(j.Paused), float64(j.Unfinished), float64(j.Queued)} {
			p.gauge(descs[k], value, j.Key)
			rest[k] -= value
		}
		p.instant(p.lastSuccess, j.SucceededAt, j.Key)
		p.instant(p.next, j.NextAt(), j.Key)
	}
	if shared {
		for k, value := range rest {
			p.gauge(descs[k], max(value, 0), OtherJobs)
		}
	}
}

func (p *page) tally(job string, t *tally) {
	for i, kind := range outcomes() {
		p.counter(p.runs, float64(t.runs[i]), job, strings.TrimPrefix(string(kind), "run."))
	}
	p.counter(p.retries, float64(t.retries), job)
	// A series that first shows up at 1 has no increase for an alert to see.
	for _, reason := range [...]event.Reason{event.ReasonDown, event.ReasonStandby, event.ReasonLate, event.ReasonPoolFull, event.ReasonOverlap} {
		t.lose(loss{event.FireMissed, reason}, 0)
	}
	for how, times := range t.lost {
		desc := p.missed
		if how.kind == event.FireSkipped {
			desc = p.skipped
		}
		p.counter(desc, float64(times), job, string(how.reason))
	}
	buckets := make(map[float64]uint64, bucketCount)
	for i, bound := range durationBounds() {
		buckets[bound] = t.buckets[i]
	}
	p.send(prometheus.NewConstHistogram(p.duration, t.timed, t.seconds, buckets, job))
}

func (p *page) instant(desc *prometheus.Desc, at time.Time, job string) {
	if !at.IsZero() {
		p.gauge(desc, float64(at.UnixMilli())/1000, job)
	}
}

func (p *page) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	p.send(prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (p *page) counter(desc *prometheus.Desc, value float64, labels ...string) {
	p.send(prometheus.NewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

// send leaves out a series whose label is not UTF-8, rather than fail the scrape.
func (p *page) send(metric prometheus.Metric, err error) {
	if err == nil {
		p.out <- metric
	}
}

func one(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
