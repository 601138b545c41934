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

// pagers returns a config whose listeners append each event's summary to the file "pages".
// That file is not on the store's disk.
func (s *site) pagers() string {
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
	downPage = "pager the store cannot be "
	overPage = "chat the store can be written again"
)

func (s *site) pages(start string) int {
	return strings.Count("\n"+readFile(s.t, s.path("pages")), "\n"+start)
}

func (s *site) awaitPages(start string, count int) {
	s.t.Helper()
	s.until(fmt.Sprintf("%d alerts begin with %q", count, start), func() bool { return s.pages(start) >= count })
}

func (s *site) expectAlerts(count int) {
	s.t.Helper()
	if s.pages(downPage) != count || s.pages("other ")+s.pages("off ") > 0 {
		s.t.Errorf("want %d alerts, to pager alone:\n%s", count, readFile(s.t, s.path("pages")))
	}
}

func TestAFullDiskAlertsFromMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.write("jobs.yaml", s.pagers())
	must(t, os.Mkdir(s.path("disk"), 0o700))
	unshare := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m none disk && exec "$@"`, "sh"}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		skipUnlessCI(t, "cannot mount a small disk: %v: %s", err, out)
	}
	e := s.spawn(s.command("unshare", append(unshare, built("sidereal"), "run", "--state-dir", "disk")...)).listen()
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
		return s.pages(downPage) > 0
	})
	e.never(succeeded("pager"))
	must(t, filler.Truncate(0))
	e.await(succeeded("pager"))
	s.awaitPages(overPage, 1)
	e.stop()
	s.expectAlerts(1)
}

func TestEachNodeAlertsWhilePostgreSQLIsDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	jobs := clusterHead + usualStore + f.pagers()
	a, b := f.add("a", jobs, f.db), f.add("b", jobs, f.db)
	f.leader().await(succeeded("tick"))
	f.server.Stop()
	f.awaitPages(downPage, 2)

	// One node starts during the outage, and another stops.
	c := f.prepare("c", jobs, f.db)
	f.ignite(c)
	f.awaitPages(downPage+"opened", 1)
	b.signal(syscall.SIGTERM)
	b.awaitExit(1)

	f.server.Resume(t)
	f.awaitPages(overPage, 2)
	runs := decodeLines[record](f.site, f.askStore("runs", "pager", "--json"))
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
	f := newFleet(t)
	hook := f.hook("HOOK")
	hook.down.Store(true)
	n := f.add("a", clusterHead+usualStore+`jobs: []
listeners:
  - {name: pager, events: [scheduler.error], plugin: http, retry: {attempts: 2, delay: 10ms}, data: {url: "${env:HOOK}", json: {text: "${event:summary}"}}}
`, f.db)
	f.server.Stop()
	n.await(event{Event: "scheduler.warning", Summary: "attempt 2 to tell the listener pager"})
	hook.down.Store(false)
	f.server.Resume(t)
	if got := receive(f.site, hook.calls); !strings.Contains(got.Text, "the store cannot be written") {
		t.Errorf("the listener got %q", got.Text)
	}
	n.stop()
}
