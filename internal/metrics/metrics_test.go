package metrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// fakeScheduler is a scheduler whose jobs the test sets. While it is unresponsive, Ask waits.
type fakeScheduler struct {
	engine.Scheduler
	jobs         []model.JobView
	unresponsive bool
}

func (s *fakeScheduler) add(state model.JobRecord) {
	s.jobs = append(s.jobs, model.JobView{JobRecord: state})
}

func (s *fakeScheduler) Ask(ctx context.Context, q model.Query) (model.Answer, error) {
	if s.unresponsive {
		<-ctx.Done()
		return model.Answer{}, ctx.Err()
	}
	if !q.Overview {
		return model.Answer{Jobs: s.jobs[:min(q.Limit, len(s.jobs))], More: len(s.jobs) > q.Limit}, nil
	}
	o := &model.Overview{Jobs: len(s.jobs), Pools: []model.PoolView{{Name: "reports", Size: 2, Running: 2, Waiting: 5}}}
	o.Limits = []model.LimitView{{Name: "main-db", Max: 1, Running: 1, Waiting: 3}}
	for _, job := range s.jobs {
		o.Failing += int(boolValue(job.Failing))
	}
	return model.Answer{Overview: o}, nil
}

func scrape(t testing.TB, m *Metrics) string {
	t.Helper()
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if w.Code != http.StatusOK {
		t.Fatalf("a scrape gives %d: %s", w.Code, w.Body)
	}
	return w.Body.String()
}

func expect(t *testing.T, page string, want ...string) {
	t.Helper()
	lines := strings.Split(page, "\n")
	for _, line := range want {
		if !slices.Contains(lines, "sidereal_"+line) {
			t.Errorf("the page lacks %s", line)
		}
	}
}

// busy returns metrics that have every series.
func busy() *Metrics {
	at, s := time.Unix(1_800_000_000, 0), &fakeScheduler{}
	s.add(model.JobRecord{Key: "backup", Failing: true, SucceededAt: at, Queued: 7})
	s.add(model.JobRecord{Key: `odd "name\`})
	s.jobs[0].Rows = &model.JobRows{Partitions: model.PartitionTotals{Stored: 31, Active: 30, Failing: 2}}
	s.jobs[0].NextRequest = at.Add(time.Hour)
	m := New(Options{Scheduler: s})
	m.ObserveCommit(2 * time.Millisecond)
	m.Publish(
		event.Event{Kind: event.RunStarted, Job: "backup", Attempt: 1, ScheduledAt: at, Time: at.Add(time.Minute), Late: 3 * time.Second},
		event.Event{Kind: event.RunRetrying, Job: "backup", Took: time.Hour},
		event.Event{Kind: event.RunStarted, Job: "backup", Attempt: 2, ScheduledAt: at, Time: at.Add(time.Hour), Late: time.Second},
		event.Event{Kind: event.RunFailed, Job: "backup", Took: 10 * time.Second},
		event.Event{Kind: event.RunInterrupted, Job: "backup"},
		event.Event{Kind: event.FireMissed, Job: "backup", Reason: event.ReasonDown, Count: 3},
		event.Event{Kind: event.FireSkipped, Job: "backup", Reason: event.ReasonOverlap, Count: 2},
		event.Event{Kind: event.PluginLoaded, Plugin: "exec"},
		event.Event{Kind: event.PluginCrashed, Plugin: "bad\xff"},
		event.Event{Kind: event.SchedulerError},
	)
	return m
}

func TestValues(t *testing.T) {
	expect(t, scrape(t, busy()),
		`runs_total{job_name="backup",outcome="failed"} 1`, `runs_total{job_name="odd \"name\\",outcome="failed"} 0`,
		`retries_total{job_name="backup"} 1`, `start_lateness_seconds_sum 3`, `commit_duration_seconds_sum 0.002`,
		`run_duration_seconds_count{job_name="backup"} 1`,
		`run_duration_seconds_bucket{job_name="backup",le="5"} 0`, `run_duration_seconds_bucket{job_name="backup",le="15"} 1`,
		`missed_times_total{job_name="backup",reason="down"} 3`, `missed_times_total{job_name="backup",reason="overlap"} 0`,
		`skipped_times_total{job_name="backup",reason="overlap"} 2`,
		`job_failing{job_name="backup"} 1`, `job_queued{job_name="backup"} 7`, `job_last_success_timestamp_seconds{job_name="backup"} 1.8e+09`,
		`pool_waiting{pool="reports"} 5`, `plugin_restarts_total{plugin="exec"} 0`, `plugin_restarts_total{plugin="bad?"} 1`,
		`job_partitions{job_name="backup"} 30`, `job_failing_partitions{job_name="backup"} 2`,
		`scheduler_errors_total 1`, `responsive 1`,
	)
}

func TestStartOnTheLastGoodConfigIsNoSuccess(t *testing.T) {
	m := New(Options{Scheduler: &fakeScheduler{}})
	m.Publish(event.Event{Kind: event.ConfigRejected}, event.Event{Kind: event.ConfigLoaded})
	expect(t, scrape(t, m), "config_last_reload_successful 0")
	m.Publish(event.Event{Kind: event.ConfigLoaded})
	expect(t, scrape(t, m), "config_last_reload_successful 1", `config_reloads_total{result="rejected"} 1`)
}

func TestSeriesAreCappedAndGoWithTheirJobs(t *testing.T) {
	s := &fakeScheduler{}
	m := New(Options{Scheduler: s})
	for i := range 3 * MaxJobs {
		s.add(model.JobRecord{Key: fmt.Sprintf("job%04d", i), Failing: true})
	}
	m.Publish(event.Event{Kind: event.RunFailed, Job: s.jobs[MaxJobs].Key}) // It has room until the first scrape.
	scrape(t, m)
	for _, job := range s.jobs {
		m.Publish(event.Event{Kind: event.RunFailed, Job: job.Key})
	}
	page := scrape(t, m)
	expect(t, page, `runs_total{job_name="job0499",outcome="failed"} 1`,
		`runs_total{job_name="(other)",outcome="failed"} 1001`, `job_failing{job_name="(other)"} 1000`)
	if n := strings.Count(page, "\nsidereal_retries_total{"); n != MaxJobs+1 {
		t.Errorf("%d jobs have series", n)
	}
	s.jobs = s.jobs[1:] // A large load removes jobs with no event for each.
	page = scrape(t, m)
	expect(t, page, `runs_total{job_name="job0500",outcome="failed"} 0`)
	if strings.Contains(page, "job0000") {
		t.Error("a removed job still has series")
	}
}

func TestScrapeAnswersWhenTheSchedulerDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(Options{Scheduler: &fakeScheduler{unresponsive: true}})
		m.Publish(event.Event{Kind: event.RunSucceeded, Job: "backup"})
		expect(t, scrape(t, m), "responsive 0", `runs_total{job_name="backup",outcome="succeeded"} 1`)
	})
}

func BenchmarkPublish(b *testing.B) {
	m, at := busy(), time.Now()
	run := []event.Event{
		{Kind: event.RunStarted, Job: "backup", Attempt: 1, ScheduledAt: at, Time: at},
		{Kind: event.RunSucceeded, Job: "backup", Took: time.Second},
	}
	b.ReportAllocs()
	for b.Loop() {
		m.Publish(run...)
	}
}
