//go:build linux

package e2e

import (
	"encoding/json"
	"os/user"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// wantAudit checks the output of `sidereal audit --json`. The wanted entries are oldest first.
func wantAudit(t *testing.T, output string, want ...string) {
	t.Helper()
	self, err := user.Current()
	must(t, err)
	var got []string
	for line := range strings.Lines(output) {
		var e client.AuditEntry
		must(t, json.Unmarshal([]byte(line), &e))
		fields := []string{strings.Replace(e.Actor, "user "+self.Username, "USER", 1), e.Action, e.Job, e.Reason, strings.Join(e.Keys, ",")}
		if !e.Until.IsZero() {
			fields = append(fields, "timed")
		}
		got = append(got, strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), "|"))
	}
	slices.Reverse(got)
	if !slices.Equal(got, want) {
		t.Errorf("the audit log has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheAuditLogIsReadWhileTheEngineIsDown(t *testing.T) {
	t.Parallel()
	jobs := `api: {listen: "127.0.0.1:0", token: a-secret-token}
jobs:
  - {name: billing, command: "true", inputs: [card], env: {DB_PASSWORD: a-likely-secret}}
  - {name: caller, command: [` + built("sidereal") + `, resume, "bill*"]}
`
	s := newTestDir(t, jobs)
	e := s.start()
	s.output("trigger", "billing", "--input", "card=4111", "--wait")
	page, err := client.Local(s.path(".sidereal")).Runs(t.Context(), client.RunsQuery{Job: "billing"})
	must(t, err)
	s.output("rerun", page.Runs[0].Run, "--again", "--wait")
	s.output("standby", "--for", "1h", "--reason", "upgrade")
	wantAudit(t, s.output("audit", "-n", "1", "--json"), "USER|standby|upgrade|timed")
	s.output("standby", "--off")
	s.output("pause", "billing", "--for", "2h", "--reason", "rotating a-secret-token, a-likely-secret and db://app:a-password@db")
	s.output("resume", "billing")
	s.output("pause", "bill*")
	s.output("trigger", "caller", "--wait")
	e.signal(syscall.SIGHUP)
	e.await(loaded())
	e.stop()
	wantAudit(t, s.output("audit", "-n", "2", "--json"), "signal SIGHUP|reload", "signal SIGTERM|stop")
	s.write("jobs.yaml", strings.Replace(jobs, `"true"`, `"echo 4111"`, 1))
	s.start()
	s.output("stop")

	wantAudit(t, s.output("audit", "billing", "--since", "-1h", "--json"),
		"USER|trigger|billing", "USER|rerun|billing", "USER|pause|billing|rotating ***, *** and db://app:***@db|timed",
		"USER|resume|billing", "USER|pause|bill*", "job caller as USER|resume|bill*", "file edit|edit|billing|command")
	wantAudit(t, s.output("audit", "-n", "1", "--json"), "USER|stop")
	if table := s.output("audit"); strings.Contains(table, "4111") || !strings.Contains(table, "first-load") {
		t.Errorf("the table is\n%s", table)
	}
}

func TestTheAuditLogOfACluster(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + "jobs: [{name: billing, command: 'true'}]\n"
	leader := f.add("one", jobs, f.db, "--node", "one")
	leader.await(event{Event: "scheduler.leading"})
	follower := f.add("two", jobs, f.db, "--node", "two")
	follower.runCLI("pause", "billing", "--reason", "migration")
	f.write(follower.file(), strings.Replace(jobs, "'true'", "'true', timeout: 1h", 1))
	leader.await(event{Event: "job.changed"})
	leader.stop()
	follower.await(event{Event: "scheduler.leading"})
	follower.runCLI("resume", "billing")
	f.db.Exec(t, `SELECT sidereal.schedule('fleet', 'billing')`)
	follower.await(succeeded("billing"))
	follower.stop()
	wantAudit(t, f.output("audit", "-f", follower.file(), "--json"), "file edit|first-load", "USER on two|pause|billing|migration",
		"file edit|edit|billing|timeout", "signal SIGTERM on one|stop", "USER on two|resume|billing",
		"database role "+f.db.User+"|trigger|billing", "signal SIGTERM on two|stop")
}
