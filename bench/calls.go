package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

// The history of callsWithHistory has a record for each job and hour.
const (
	historyJobs  = 10_000
	historyHours = 100
)

func callScenarios() []scenario {
	return []scenario{
		{"calls-10-jobs", onSQLite, callsWithJobs(10)},
		{"calls-100000-jobs", onSQLite, callsWithJobs(100_000)},
		{"calls-history", onSQLite, callsWithHistory},
		{"calls-history", onPostgres, callsWithHistory},
		{"import", "none", imports},
		{"output", onSQLite, commandOutput},
		{"sql-plugin", onSQLite, sqlPlugin},
	}
}

// callTimer times commands and API requests in a testbed. After an error, it does nothing more.
type callTimer struct {
	*testbed
	figures []figure
	err     error
}

// command times one call of the binary, and discards its output. No argument can contain a space.
func (c *callTimer) command(line string) {
	if c.err != nil {
		return
	}
	cmd := exec.CommandContext(c.ctx, c.binary, strings.Fields(line)...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "SIDEREAL_STATE_DIR="+c.path("state0"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		c.err = fmt.Errorf("sidereal %s: %w: %.500s", line, err, &stderr)
	}
	c.figures = append(c.figures, figure{measure: line, unit: "ms", value: milliseconds(time.Since(began))})
}

// get takes the median time of five requests.
func (c *callTimer) get(measure, path string) {
	var times []float64
	for len(times) < 5 && c.err == nil {
		began := time.Now()
		c.err = c.discardReply(path)
		times = append(times, milliseconds(time.Since(began)))
	}
	if c.err == nil {
		c.figures = append(c.figures, figure{measure: "GET " + measure, unit: "ms", value: percentile(times, 50)})
	}
}

func (c *callTimer) discardReply(path string) error {
	api := c.engines[0].api
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, api.URL+path, nil)
	if err != nil {
		return err
	}
	reply, err := api.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

// timeRunningScheduler times the calls that need a scheduler, and then stops it.
func (c *callTimer) timeRunningScheduler() {
	for _, route := range []string{
		"/status", "/jobs", "/jobs?search=y99", "/job?job=daily0", "/triggers", "/timeline", "/chain?job=daily0", "/why?job=daily0",
		"/runs", "/runs?job=daily0", "/runs?status=failed", "/audit", "/pools", "/config",
	} {
		c.get(route, client.Prefix+route)
	}
	c.get("/metrics", "/metrics")
	for _, line := range []string{
		"status", "jobs", "triggers -n 0", "runs", "runs -n 100000", "why daily0", "trigger 0 --wait", "logs 0",
		"pause *", "resume *", "reload",
	} {
		c.command(line)
	}
	c.err = errors.Join(c.err, c.stop())
}

func callsWithJobs(jobs int) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		s, err := b.newTestbed(oneNode())
		if err != nil {
			return nil, err
		}
		defer s.close()
		if _, err := s.launch(jobsOnDemand(1)+dailyJobs(b.scaled(jobs)), 1); err != nil {
			return nil, err
		}
		c := &callTimer{testbed: s}
		c.timeRunningScheduler()
		// The scheduler has stopped, so the first two commands read the store.
		for _, line := range []string{"runs daily0", "why daily0 now", "check", "next", "diff jobs.yaml jobs.yaml"} {
			c.command(line)
		}
		jobsFile, err := os.ReadFile(s.path("jobs.yaml"))
		if err != nil {
			return nil, err
		}
		if err := s.replace("all-changed.yaml", []byte(strings.ReplaceAll(string(jobsFile), "* * ?", "? * MON-FRI")), 0o600); err != nil {
			return nil, err
		}
		c.command("diff jobs.yaml all-changed.yaml")
		return c.figures, c.err
	}
}

func callsWithHistory(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	jobs := b.scaled(historyJobs)
	end := time.Now().UTC().Truncate(time.Hour)
	if err := errors.Join(s.writeHistory(jobs, end), s.write(dailyJobs(jobs))); err != nil {
		return nil, err
	}
	c := &callTimer{testbed: s}
	if b.current.store == onPostgres {
		c.command("store copy")
	} else {
		c.command("store backup backup.db")
	}
	if c.err != nil {
		return nil, c.err
	}
	if _, err := s.launch(jobsOnDemand(1)+dailyJobs(jobs), 1); err != nil {
		return nil, err
	}
	hoursAgo := func(hours int) string { return end.Add(-time.Duration(hours) * time.Hour).Format(time.RFC3339) }
	c.get("/runs of an old hour", client.Prefix+"/runs?from="+hoursAgo(90)+"&until="+hoursAgo(89))
	c.get("/runs of an old day", client.Prefix+"/runs?from="+hoursAgo(90)+"&until="+hoursAgo(66))
	c.get("/runs of the older half", client.Prefix+"/runs?until="+hoursAgo(50))
	c.get("/timeline of a day", client.Prefix+"/timeline?from="+hoursAgo(24))
	c.timeRunningScheduler()
	return c.figures, c.err
}

// writeHistory creates a SQLite store with the records of dailyJobs. One run in 5 takes a minute, and one in 50 fails.
func (s *testbed) writeHistory(jobs int, end time.Time) (err error) {
	if err := os.Mkdir(s.path("state0"), 0o700); err != nil {
		return err
	}
	db, err := sqlite.Open(s.ctx, s.path("state0/sidereal.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	epoch, err := db.Lead(s.ctx)
	if err != nil {
		return err
	}
	ledger := model.Ledger{LastRun: event.FirstRunID}
	for hour := range historyHours {
		at := end.Add(time.Duration(hour-historyHours) * time.Hour)
		records := make([]model.Run, jobs)
		for job := range records {
			ledger.LastRun++
			records[job] = model.Run{
				ID: ledger.LastRun, Job: fmt.Sprint("daily", job), Trigger: "every 1h", ScheduledAt: at, LastAt: at, Count: 1,
				StartedAt: at, FinishedAt: at.Add(time.Second), Status: model.Succeeded, Attempt: 1, Node: "bench",
			}
			if job%5 == 1 {
				records[job].FinishedAt = at.Add(time.Minute)
			}
			if (job+hour)%50 == 0 {
				records[job].Status = model.Failed
			}
		}
		ledger.Commit++
		if err := db.Commit(s.ctx, epoch, &model.Changes{Ledger: ledger, Runs: records}); err != nil {
			return err
		}
	}
	return nil
}
