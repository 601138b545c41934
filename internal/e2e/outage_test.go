//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// alertConfig returns a config whose listeners append each event's summary to the file "pages".
// That file is not on the store's disk.
func (s *testDir) alertConfig() string {
	s.write("pages", "")
	write := fmt.Sprintf(`command: [sh, -c, 'echo "$SIDEREAL_JOB $1" >> %s', sh, "${event:summary}"]`, s.path("pages"))
	return fmt.Sprintf(`jobs: [{name: tick, command: "true", every: 200ms}]
listeners:
  - {name: pager, events: [scheduler.error], %[1]s}
  - {name: chat, events: [scheduler.warning], %[1]s}
  - {name: other, events: [config.rejected], %[1]s}
  - {name: off, events: [scheduler.error], paused: true, %[1]s}
`, write)
}

const (
	storeDownAlert      = "pager the store cannot be "
	storeRecoveredAlert = "chat the store can be written again"
)

func (s *testDir) countAlerts(start string) int {
	return strings.Count("\n"+readFile(s.t, s.path("pages")), "\n"+start)
}

func (s *testDir) awaitAlerts(start string, count int) {
	s.t.Helper()
	s.until(fmt.Sprintf("%d alerts begin with %q", count, start), func() bool { return s.countAlerts(start) >= count })
}

func (s *testDir) expectAlerts(count int) {
	s.t.Helper()
	if s.countAlerts(storeDownAlert) != count || s.countAlerts("other ")+s.countAlerts("off ") > 0 {
		s.t.Errorf("want %d alerts, to pager alone:\n%s", count, readFile(s.t, s.path("pages")))
	}
}

func TestAFullDiskAlertsFromMemory(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("jobs.yaml", s.alertConfig())
	must(t, os.Mkdir(s.path("disk"), 0o700))
	unshare := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m none disk && exec "$@"`, "sh"}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		skipUnlessCI(t, "cannot mount a small disk: %v: %s", err, out)
	}
	e := s.spawn(s.command("unshare", append(unshare, built("sidereal"), "run", "--state-dir", "disk")...)).readLog()
	e.await(succeeded("tick"))
	filler, err := os.Create(fmt.Sprintf("/proc/%d/root%s", e.cmd.Process.Pid, s.path("disk/filler")))
	must(t, err)
	defer filler.Close()
	// The engine may free some space itself, so the test keeps filling the disk until the alert arrives.
	s.until("the listener runs", func() bool {
		var err error
		for chunk := make([]byte, 64<<10); err == nil; {
			_, err = filler.Write(chunk)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		return s.countAlerts(storeDownAlert) > 0
	})
	e.never(succeeded("pager"))
	must(t, filler.Truncate(0))
	e.await(succeeded("pager"))
	s.awaitAlerts(storeRecoveredAlert, 1)
	e.stop()
	s.expectAlerts(1)
}

func TestEachNodeAlertsWhilePostgreSQLIsDown(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + f.alertConfig()
	a, b := f.add("a", jobs, f.db), f.add("b", jobs, f.db)
	f.leader().await(succeeded("tick"))
	f.server.Stop()
	f.awaitAlerts(storeDownAlert, 2)

	// One node starts during the outage, and another stops.
	c := f.prepare("c", jobs, f.db)
	f.launchNode(c)
	f.awaitAlerts(storeDownAlert+"opened", 1)
	b.signal(syscall.SIGTERM)
	b.awaitExit(1)

	f.server.Resume(t)
	f.awaitAlerts(storeRecoveredAlert, 2)
	runs := decodeLines[record](f.testDir, f.queryStore("runs", "pager", "--json"))
	delivered := slices.DeleteFunc(runs, func(r record) bool { return r.Key == "" || r.Status != "succeeded" })
	if len(delivered) != 2 {
		t.Errorf("the alerts of a and c are recorded as %+v", delivered)
	}
	a.stop()
	c.stop()
	f.expectAlerts(3)
}

func TestAnAlertThatFailsIsQueuedAfterTheOutage(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	hook := f.hook("HOOK")
	hook.down.Store(true)
	n := f.add("a", clusterHead+defaultStore+`jobs: []
listeners:
  - {name: pager, events: [scheduler.error], plugin: http, retry: {attempts: 2, delay: 10ms}, data: {url: "${env:HOOK}", json: {text: "${event:summary}"}}}
`, f.db)
	f.server.Stop()
	n.await(event{Event: "scheduler.warning", Summary: "attempt 2 to tell the listener pager"})
	hook.down.Store(false)
	f.server.Resume(t)
	if got := receive(f.testDir, hook.calls); !strings.Contains(got.Text, "the store cannot be written") {
		t.Errorf("the listener got %q", got.Text)
	}
	n.stop()
}
