package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

// The stall scenarios measure how much an API call or a reload delays other jobs.
// A probe job runs at short intervals, and each figure is its worst lateness during one kind of call.
// The probe's runs may overlap. Otherwise they would also wait for each other, and their delays would add up.
const (
	probeInterval = 10 * time.Millisecond
	maxProbeRuns  = int(4 * time.Hour / probeInterval)
	// callRepeats makes it likely that one call starts just before a scheduled time of the probe.
	callRepeats = 5
	// afterCallTime is how long after a call its effects are still attributed to it.
	afterCallTime = 300 * time.Millisecond
	// setupClients is how many requests add jobs or triggers at once.
	setupClients = 32
)

// stallCall is one kind of call.
type stallCall struct {
	name string
	run  func(repeat int) error
}

func stallWithFileJobs(b *bench) ([]figure, error) {
	return b.measureStalls(dailyJobs(b.scaled(100_000)), "", nil)
}

func stallWithAddedJobs(b *bench) ([]figure, error) {
	return b.measureStalls(dailyJobs(1), "add all the jobs", func(e *engine) error {
		n := b.scaled(100_000)
		err := e.postMany(n, "/api/v1/jobs", func(i int) string {
			return fmt.Sprintf(`{"name": "daily%d", "plugin": "noop"}`, i+1)
		})
		if err != nil {
			return err
		}
		return e.postMany(n, "/api/v1/triggers", func(i int) string {
			return fmt.Sprintf(`{"job": "daily%d", "name": "daily", "cron": %q}`, i+1, dailyCron(i))
		})
	})
}

func stallWithTriggers(b *bench) ([]figure, error) {
	return b.measureStalls(dailyJobs(1), "add all the triggers", func(e *engine) error {
		return e.postMany(b.scaled(20_000), "/api/v1/triggers", func(i int) string {
			return fmt.Sprintf(`{"job": "daily0", "name": "t%d", "cron": %q}`, i, dailyCron(i))
		})
	})
}

// measureStalls starts an engine with the probe and the given jobs, runs setup if it is not nil, and then makes each call.
func (b *bench) measureStalls(jobs, setupName string, setup func(*engine) error) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.settings += "api: {plugins: [noop]}\n"
	jobsFile := func(version int) string { return probeJobs(version) + jobs }
	if _, err := s.launch(jobsFile(0), maxProbeRuns); err != nil {
		return nil, err
	}
	var figures []figure
	measure := func(name string, work func() error) error {
		worst, err := s.worstProbeLateness(work)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		figures = append(figures, figure{measure: name, unit: "ms late", value: worst, target: limit(100)})
		return nil
	}
	if setup != nil {
		if err := measure(setupName, func() error { return setup(s.engines[0]) }); err != nil {
			return nil, err
		}
	}
	reload := stallCall{"reload with one edit", func(repeat int) error { return s.reload(jobsFile(repeat + 1)) }}
	for _, call := range append(stallCalls(s.engines[0]), reload) {
		err := measure(call.name, func() error {
			_, err := s.repeatCall(call)
			return err
		})
		if err != nil {
			return figures, err
		}
	}
	return figures, nil
}

// probeJobs returns the YAML of the probe, and of a job that is different in each version.
func probeJobs(version int) string {
	return fmt.Sprintf("  - {name: 0, plugin: noop, every: %s, misfire: fire-all, overlap: allow}\n", probeInterval) +
		fmt.Sprintf("  - {name: edited, plugin: noop, every: %dh}\n", version+5)
}

// repeatCall makes a call several times, and returns its longest duration.
func (s *testbed) repeatCall(call stallCall) (slowest time.Duration, _ error) {
	for repeat := range callRepeats {
		began := time.Now()
		err := call.run(repeat)
		slowest = max(slowest, time.Since(began))
		if err := errors.Join(err, s.awaitProbe()); err != nil {
			return 0, err
		}
		// The probe has just run. Vary how long before its next run the next call starts.
		time.Sleep(probeInterval * time.Duration(repeat+1) / callRepeats)
	}
	return slowest, nil
}

// stallCalls are plain HTTP requests, so they work with any version of the binary.
func stallCalls(e *engine) []stallCall {
	get := func(path string) func(int) error {
		return func(int) error { return e.request(http.MethodGet, path, "") }
	}
	post := func(path, body string) error { return e.request(http.MethodPost, path, body) }
	pauseAndResume := func(selection string) func(int) error {
		return func(int) error {
			return errors.Join(post("/api/v1/pause", selection), post("/api/v1/resume", selection))
		}
	}
	misspelt := `{"requests": [` + strings.Repeat(`{"job": "dialy0"},`, 999) + `{"job": "dialy0"}]}`
	return []stallCall{
		{"no call", func(int) error { return nil }},
		{"status", get("/api/v1/status")},
		{"page of jobs", get("/api/v1/jobs")},
		{"search", get("/api/v1/jobs?search=daily99999")},
		{"list paused jobs", get("/api/v1/jobs?only=paused")},
		{"one job", get("/api/v1/job?job=daily0")},
		{"page of triggers", get("/api/v1/triggers")},
		{"metrics", get("/metrics")},
		{"1,000 misspelt triggers", func(int) error { return post("/api/v1/trigger/batch", misspelt) }},
		{"add a trigger", func(repeat int) error {
			return post("/api/v1/triggers", fmt.Sprintf(`{"job": "daily0", "name": "extra%d", "cron": %q}`, repeat, dailyCron(repeat+1)))
		}},
		{"pause a trigger", pauseAndResume(`{"job": "daily0", "trigger": "extra0"}`)},
		{"pause a job's triggers by glob", pauseAndResume(`{"job": "daily0", "trigger": "*"}`)},
		{"pause one job by glob", pauseAndResume(`{"job": "*dited"}`)},
		{"pause all jobs by glob", pauseAndResume(`{"job": "daily*"}`)},
	}
}

// worstProbeLateness calls work, and returns the probe's worst lateness in milliseconds.
// It fails unless each of the probe's scheduled times in that period ran once.
func (s *testbed) worstProbeLateness(work func() error) (float64, error) {
	if err := s.awaitProbe(); err != nil {
		return 0, err
	}
	from := time.Now()
	if err := errors.Join(work(), s.sleep(afterCallTime)); err != nil {
		return 0, err
	}
	until := time.Now()
	if err := s.awaitProbe(); err != nil {
		return 0, err
	}
	during := slices.DeleteFunc(runs(s.runLog.Entries()), func(run runlog.Entry) bool {
		return run.Due < from.UnixMilli() || run.Due >= until.UnixMilli()
	})
	if len(during) == 0 {
		return 0, errors.New("the probe job did not run")
	}
	first := time.UnixMilli(slices.MinFunc(during, func(a, b runlog.Entry) int { return cmp.Compare(a.Due, b.Due) }).Due)
	expected := plan{jobs: 1, times: len(during), every: probeInterval}.slots(first)
	return slices.Max(during.lateness(from)), audit(expected, during)
}

// awaitProbe returns once the probe has caught up with the time of the call.
func (s *testbed) awaitProbe() error {
	began := time.Now()
	for s.runLog.Last().Due < began.UnixMilli() {
		if time.Since(began) > startStopTimeout {
			return fmt.Errorf("the probe job did not catch up within %s", startStopTimeout)
		}
		if err := s.sleep(time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// request sends an HTTP request, and discards a successful response.
func (e *engine) request(method, path, body string) error {
	request, err := http.NewRequest(method, e.api.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.api.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, content)
	}
	return err
}

// postMany posts n bodies to a path, from several clients at once.
func (e *engine) postMany(n int, path string, body func(i int) string) error {
	return inParallel(n, setupClients, func(i int) error { return e.request(http.MethodPost, path, body(i)) })
}
