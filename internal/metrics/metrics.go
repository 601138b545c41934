// Package metrics serves the scheduler's metrics to Prometheus. Counters come
// from events. Gauges are read from the scheduler at each scrape, so they
// are correct after a restart too.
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
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const (
	// MaxJobs is how many jobs have their own series. They are the first jobs by key.
	MaxJobs = 500
	// OtherJobs is the job_name that the remaining jobs share.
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
	jobs  map[string]*jobCounters
	other jobCounters
	// loaded is true after the first config.loaded event.
	loaded bool
}

// New returns metrics with all counters at zero.
func New(opts Options) *Metrics {
	m := &Metrics{
		jobs: make(map[string]*jobCounters),
		commit: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "sidereal_commit_duration_seconds", Help: "How long the store takes to commit.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 5},
		}),
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "sidereal_start_lateness_seconds", Help: "How long after it is due a run starts.",
			Buckets: []float64{.001, .005, .01, .05, .1, .5, 1, 5, 15, 60, 300, 3600},
		}),
		reloads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sidereal_config_reloads_total", Help: "Reloads of the config, by result.",
		}, []string{"result"}),
		reloaded: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "sidereal_config_last_reload_successful", Help: "0 while the jobs file on disk is rejected.",
		}),
		crashes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sidereal_plugin_restarts_total", Help: "Times that a plugin crashed or failed to start.",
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
		&scraper{m, service.New(service.Options{Scheduler: opts.Scheduler}), newDescriptors()},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// The route needs no token, so the limit keeps its callers from overloading the scheduler.
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, ErrorHandling: promhttp.ContinueOnError})
	return m
}

// ObserveCommit records how long one commit took.
func (m *Metrics) ObserveCommit(took time.Duration) { m.commit.Observe(took.Seconds()) }

// Publish implements event.Sink.
func (m *Metrics) Publish(events ...event.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range events {
		m.count(&events[i])
	}
}

func (m *Metrics) count(e *event.Event) {
	switch e.Kind {
	case event.RunStarted:
		if e.Attempt <= 1 {
			m.lateness.Observe(max(e.Late, 0).Seconds())
		}
	case event.RunSucceeded, event.RunSkipped, event.RunFailed, event.RunCancelled, event.RunInterrupted:
		m.countersOf(e.Job).addRun(e)
	case event.RunRetrying:
		m.countersOf(e.Job).retries++
	case event.FireMissed, event.FireSkipped:
		m.countersOf(e.Job).addNotRun(notRunCause{e.Kind, e.Reason}, max(e.Count, 1))
	case event.JobRemoved:
		delete(m.jobs, e.Job)
	case event.ConfigLoaded:
		// At startup, the last good config may be loaded after the file was rejected.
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

// restartsOf cleans the plugin's name, because a file name need not be valid UTF-8.
func (m *Metrics) restartsOf(plugin string) prometheus.Counter {
	return m.crashes.WithLabelValues(strings.ToValidUTF8(plugin, "?"))
}

func (m *Metrics) countersOf(job string) *jobCounters {
	counters := m.jobs[job]
	if counters == nil {
		if len(m.jobs) >= MaxJobs || job == OtherJobs {
			return &m.other
		}
		counters = new(jobCounters)
		m.jobs[job] = counters
	}
	return counters
}
