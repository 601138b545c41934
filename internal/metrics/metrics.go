// Package metrics serves the scheduler's metrics to Prometheus. Counters come
// from its events. Gauges are read from the scheduler at each scrape, so they
// are right after a restart too.
package metrics

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// MaxJobs is how many jobs, the first by key, have series of their own.
	MaxJobs = 500
	// OtherJobs is the job_name that the rest share.
	OtherJobs = "(other)"
)

// Options are the settings of a Metrics.
type Options struct {
	Scheduler engine.Scheduler
}

// Metrics is an event.Sink, and the http.Handler of /metrics.
type Metrics struct {
	http.Handler

	commit, lateness prometheus.Histogram
	reloads, crashes *prometheus.CounterVec
	reloaded         prometheus.Gauge
	errors           prometheus.Counter

	mu    sync.Mutex
	jobs  map[string]*tally
	other tally
	// loaded says that a config has been in force.
	loaded bool
}

// New returns metrics that have seen nothing.
func New(opts Options) *Metrics {
	m := &Metrics{
		jobs: make(map[string]*tally),
		commit: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "sidereal_commit_duration_seconds", Help: "How long the store takes to commit.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 5},
		}),
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "sidereal_start_lateness_seconds", Help: "How long after it is due a run starts.",
			Buckets: []float64{.001, .005, .01, .05, .1, .5, 1, 5, 15, 60, 300, 3600},
		}),
		reloads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sidereal_config_reloads_total", Help: "Readings of the jobs file, by result.",
		}, []string{"result"}),
		reloaded: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "sidereal_config_last_reload_successful", Help: "0 while the jobs file on disk is rejected.",
		}),
		crashes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sidereal_plugin_restarts_total", Help: "Times that a plugin died or would not start.",
		}, []string{"plugin"}),
		errors: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "sidereal_scheduler_errors_total", Help: "scheduler.error events, such as a store that cannot be written.",
		}),
	}
	m.reloads.WithLabelValues("loaded")
	m.reloads.WithLabelValues("rejected")
	m.reloaded.Set(1)

	registry := prometheus.NewRegistry()
	registry.MustRegister(m.commit, m.lateness, m.reloads, m.reloaded, m.crashes, m.errors,
		&scraper{m, opts.Scheduler, newSeries()},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// The route needs no token, so its callers may not keep the scheduler busy.
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, ErrorHandling: promhttp.ContinueOnError})
	return m
}

// ObserveCommit notes how long one commit took.
func (m *Metrics) ObserveCommit(took time.Duration) { m.commit.Observe(took.Seconds()) }

// Publish implements event.Sink.
func (m *Metrics) Publish(events ...event.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range events {
		m.note(&events[i])
	}
}

func (m *Metrics) note(e *event.Event) {
	switch e.Kind {
	case event.RunStarted:
		if e.Attempt <= 1 {
			m.lateness.Observe(max(e.Late, 0).Seconds())
		}
	case event.RunSucceeded, event.RunFailed, event.RunCancelled, event.RunInterrupted:
		m.tallyOf(e.Job).ended(e)
	case event.RunRetrying:
		m.tallyOf(e.Job).retries++
	case event.FireMissed, event.FireSkipped:
		m.tallyOf(e.Job).lose(loss{e.Kind, e.Reason}, max(e.Count, 1))
	case event.JobRemoved:
		delete(m.jobs, e.Job)
	case event.ConfigLoaded:
		// The first may be of the last good config, which follows the file's rejection.
		if m.loaded {
			m.reloaded.Set(1)
		}
		m.reloads.WithLabelValues("loaded").Inc()
		m.loaded = true
	case event.ConfigRejected:
		m.reloads.WithLabelValues("rejected").Inc()
		m.reloaded.Set(0)
	case event.PluginLoaded:
		m.restartsOf(e.Plugin) // Starts at 0, so that the first crash is an increase.
	case event.PluginCrashed:
		m.restartsOf(e.Plugin).Inc()
	case event.SchedulerError:
		m.errors.Inc()
	}
}

// restartsOf takes a file's name, which need not be valid as a label.
func (m *Metrics) restartsOf(plugin string) prometheus.Counter {
	return m.crashes.WithLabelValues(strings.ToValidUTF8(plugin, "?"))
}

func (m *Metrics) tallyOf(job string) *tally {
	t := m.jobs[job]
	if t == nil {
		if len(m.jobs) >= MaxJobs || job == OtherJobs {
			return &m.other
		}
		t = new(tally)
		m.jobs[job] = t
	}
	return t
}
