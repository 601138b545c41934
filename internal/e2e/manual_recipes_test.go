//go:build linux

package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestPostgresBackupExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "postgres-backup", "pg_dump", "pg_restore")
	server := pgtest.Start(t)
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE notes (body text); INSERT INTO notes VALUES ('a saved note')")
	host, port, err := net.SplitHostPort(db.Address)
	must(t, err)
	s.env = append(s.env, "PGHOST="+host, "PGPORT="+port, "PGUSER="+db.User, "PGPASSWORD="+db.Password, "PGDATABASE="+db.Name)
	s.shell(`mkdir backups; for day in $(seq 10 19); do touch backups/db-2001-01-$day.dump; done`)

	s.output("try", "backup")
	equal(t, "the number of dumps", s.shell("ls -A backups | wc -l"), "7\n")
	equal(t, "the oldest dump", s.shell("ls backups | sed -n 1p"), "db-2001-01-14.dump\n")
	restored := s.shell(`pg_restore --file=- "$(ls backups/* | tail -n 1)"`)
	equal(t, "the newest dump has the row", strings.Contains(restored, "a saved note"), true)

	before := s.shell("ls backups")
	server.Stop()
	if out, err := s.command(built("sidereal"), "try", "backup").CombinedOutput(); err == nil {
		t.Errorf("the backup of a stopped database succeeded:\n%s", out)
	}
	equal(t, "the dumps after a failure", s.shell("ls backups"), before)
}

func TestTenantsExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "tenants")
	s.write("orders/acme/1", "")
	s.write("orders/acme/2", "")
	e := s.start()
	s.output("trigger", "report:globex")
	e.await(event{Event: "job.failing", Job: "report", Trigger: "globex"})

	s.output("trigger", "report:acme", "--wait")
	equal(t, "the report", s.shell("cat reports/*"), "acme has 2 orders\n")
	equal(t, "the job is still failing", strings.Contains(s.output("jobs", "--only", "failing"), "report"), true)

	s.write("orders/globex/1", "")
	s.output("trigger", "report:globex")
	e.await(event{Event: "job.healthy", Job: "report", Trigger: "globex"})
}

func TestBusinessDaysExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "business-days")
	for _, c := range []struct{ job, from, want string }{
		{"daily-report", "2027-03-26", "2027-03-30T06:00:00Z"}, // After Good Friday and Easter Monday.
		{"invoices", "2027-10-02", "2027-11-02T08:00:00Z"},     // After All Saints' Day.
		{"payroll", "2027-12-01", "2027-12-30T16:00:00Z"},      // Before the company's own day off.
	} {
		var trigger struct{ Next []string }
		must(t, json.Unmarshal([]byte(s.output("next", c.job, "--from", c.from, "-n", "1", "--json")), &trigger))
		equal(t, c.job, strings.Join(trigger.Next, " "), c.want)
		s.output("try", c.job)
	}
}

func TestQueuedReminderExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "queued-reminder", "curl")
	s.write("app.sh", readFile(t, repository, "examples/queued-reminder/app.sh"))
	e := s.start()
	s.shell("sh app.sh remind 41 2100-01-01T09:00:00Z; sh app.sh remind 42 2100-01-01T09:00:00Z")
	e.stop()

	e = s.start()
	s.shell("sh app.sh cancel 41")
	reply := s.shell(`sh app.sh remind 42 "$(date -u +%FT%TZ)"`)
	equal(t, "the second request moved the first", strings.Contains(reply, `"moved"`), true)
	e.await(succeeded("remind"))
	equal(t, "the reminders", readFile(t, s.path("reminders.log")), "Order 42 is unpaid\n")
	equal(t, "the queue", s.output("runs", "remind", "--status", "queued", "--json"), "")
}

func TestCallAppExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "call-app")
	requests := make(chan *http.Request, 100)
	var count atomic.Int64
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		if count.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(app.Close)
	s.env = append(s.env, "TASK_URL="+app.URL, "APP_TOKEN=test-token", "NO_PROXY=*")
	e := s.start()
	s.output("trigger", "expire-carts")
	e.await(succeeded("expire-carts"))

	first := receive(s, requests)
	equal(t, "the method", first.Method, http.MethodPost)
	equal(t, "the token", first.Header.Get("Authorization"), "Bearer test-token")
	equal(t, "the request has a time", first.URL.Query().Get("before") != "", true)
	equal(t, "the request has a key", first.Header.Get("Idempotency-Key") != "", true)
	retry := receive(s, requests)
	equal(t, "the key of the retry", retry.Header.Get("Idempotency-Key"), first.Header.Get("Idempotency-Key"))
}

func TestPipelineExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "pipeline")
	e := s.start()
	s.output("trigger", "extract")
	e.await(event{Event: "run.failed", Job: "extract"})
	e.await(succeeded("clean-up"))
	e.never(event{Event: "run.started", Job: "transform"})
	equal(t, "working folders after a failure", s.shell("ls work"), "")

	s.write("source.txt", "tea\njam\ntea\n")
	s.output("trigger", "extract")
	e.await(succeeded("publish"))
	equal(t, "the result", readFile(t, s.path("published.txt")), "jam\ntea\n")
	equal(t, "working folders after a success", s.shell("ls work"), "")
}

func TestEmailAlertExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "email-alert", "df", "awk")
	messages := s.startSMTPServer()
	jobs := readFile(t, s.path("jobs.yaml"))
	s.write("jobs.yaml", strings.Replace(jobs, "limit: 90", "limit: 0", 1))
	e := s.start()
	expectSubject := func(want string) {
		t.Helper()
		s.output("trigger", "disk-space")
		if message := receive(s, messages); !strings.Contains(message, "Subject: "+want) {
			t.Errorf("want the subject %q in:\n%s", want, message)
		}
	}
	expectSubject("disk-space is failing")
	e.edit(strings.Replace(jobs, "limit: 90", "limit: 101", 1))
	expectSubject("disk-space is healthy")
}

func TestDeployFreezeExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "deploy-freeze")
	s.write("frozen", "")
	e := s.start()
	s.output("trigger", "deploy/website")
	e.await(event{Event: "fire.skipped", Job: "deploy/website", Reason: "vetoed"})
	s.output("trigger", "report", "--wait")

	s.shell("rm frozen")
	s.output("trigger", "deploy/website")
	e.await(event{Job: "deploy/website", Line: "Deploying the website"})
}
