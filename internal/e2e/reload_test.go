//go:build linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSIGHUPReloads(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	began := time.Now()
	e.signal(syscall.SIGHUP)
	e.await(loaded())
	t.Logf("from SIGHUP until the config is active: %v", time.Since(began))
	e.awaitNewRuns("tick")
	e.stop()
	s.checkIntervalHistory("tick", tick)
}

func TestBadFileChangesNothing(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	s.write("jobs.yaml", header+oneShot("good")+`  - {name: a, plugin: probe, evry: 1s}
  - {name: b, plugin: probe, pool: defaults}
  - {name: c, plugin: probe, data: {do: dance}}
`)
	problems := e.await(rejected("")).Error
	for _, want := range []string{`jobs.yaml:4:\d+: .*"every"`, `jobs.yaml:5:\d+: .*"default"`, `jobs.yaml:6:\d+: .*crash`} {
		if !regexp.MustCompile(want).MatchString(problems) {
			t.Errorf("nothing matches %s in:\n%s", want, problems)
		}
	}
	e.awaitNewRuns("tick")
	e.never(event{Job: "good"})

	e.edit("jobs: []\n")
	e.await(event{Event: "job.removed", Job: "tick"})
}

func TestRejectedFileIsTriedAgainWhenPluginsChange(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	s.write("jobs.yaml", ticking+"  - {name: new, plugin: latecomer, at: now}\n")
	e.await(rejected("latecomer"))
	s.install("latecomer", built("probe"))
	e.await(succeeded("new"))
	e.stop()
	s.expectOutcome("new", "succeeded")

	// A file that was rejected at startup is also tried again.
	s.write("jobs.yaml", ticking+"  - {name: newer, plugin: straggler, at: now}\n")
	e = s.start()
	e.await(rejected("straggler"))
	s.install("straggler", built("probe"))
	e.await(succeeded("newer"))
}

func TestChangesThatNeedARestart(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	for _, change := range []struct{ key, yaml string }{
		{"store", "store: {type: memory}\n"},
		{"scheduler.name", "scheduler: {name: renamed}\n"},
	} {
		s.write("jobs.yaml", change.yaml+ticking+oneShot("new"))
		if got := e.await(rejected(change.key)); !strings.Contains(got.Error, "restart") {
			t.Errorf("no mention of a restart in %v", got)
		}
	}
	e.stop()
	e.never(event{Job: "new"})
	s.start().await(succeeded("new"))
}

func TestStartWithNoGoodConfig(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.expectStartFails("jobs.yaml")
	s.write("jobs.yaml", "jobs: [\n")
	s.expectStartFails("jobs.yaml:").await(rejected("jobs.yaml:"))
	if _, err := os.Stat(s.path(".sidereal")); err == nil {
		t.Error("a refused start left a state folder")
	}

	// The last good config of other.yaml must not be used for jobs.yaml.
	s.write("other.yaml", ticking)
	s.start("-f", "other.yaml").stop()
	s.expectStartFails("jobs.yaml:")
}

func TestLastGoodConfigIsTheLatest(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "jobs: []\n")
	e := s.start()
	e.edit(ticking)
	e.kill()
	must(t, os.Remove(s.path("jobs.yaml")))
	for range 2 { // The first start on a bad file must not replace the last good config.
		e = s.start()
		e.awaitNewRuns("tick")
		e.stop()
	}
}

func TestRunKeepsItsDefinition(t *testing.T) {
	t.Parallel()
	saying := func(word string) string {
		return header + "  - {name: slow, plugin: probe, every: 100ms, data: {gate: go, say: " + word + "}}\n"
	}
	s := newTestDir(t, saying("old"))
	e := s.start()
	s.awaitEntry("slow", "begin", 1)
	e.edit("jobs: []\n")
	e.edit(saying("new"))
	s.openGate("go")
	first, second := s.awaitEntry("slow", "end", 1), s.awaitEntry("slow", "end", 2)
	if first.Say != "old" || second.Say != "new" {
		t.Errorf("the runs printed %q and %q, want old and new", first.Say, second.Say)
	}
	e.stop()
	s.checkIntervalHistory("slow", tick)
}

func TestJobThatIsBackLateSkipsTheTimesBetween(t *testing.T) {
	t.Parallel()
	const settings = "scheduler: {misfire_threshold: 1s}\n"
	s := newTestDir(t, settings+ticking)
	e := s.start()
	e.awaitNewRuns("tick")
	e.edit(settings + "jobs: [{name: timer, plugin: probe, at: +2s}]\n")
	e.await(succeeded("timer"))
	e.edit(settings + ticking)
	e.awaitNewRuns("tick")
	e.stop()
	if records := s.checkIntervalHistory("tick", tick); count(records, "skipped removed") < 19 {
		t.Errorf("want two seconds of scheduled times skipped as removed, got %+v", records)
	}
}

func TestICSEditTakesEffect(t *testing.T) {
	t.Parallel()
	closedAround := func(day time.Time) string {
		return fmt.Sprintf("BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:%s\nDTEND;VALUE=DATE:%s\nEND:VEVENT\nEND:VCALENDAR\n",
			day.AddDate(0, 0, -2).Format("20060102"), day.AddDate(0, 0, 3).Format("20060102"))
	}
	s := newTestDir(t, "calendars: {closed: {ics: closed.ics}}\n"+ticking+"  - {name: shop, plugin: probe, every: 100ms, exclude: closed}\n")
	s.write("closed.ics", closedAround(time.Now()))
	e := s.start()
	e.awaitNewRuns("tick")

	opened := time.Now().Truncate(time.Millisecond)
	s.write("closed.ics", closedAround(time.Now().AddDate(0, 1, 0)))
	e.await(loaded())
	e.awaitNewRuns("shop")

	s.write("closed.ics", closedAround(time.Now()))
	closed := e.await(loaded()).Time
	e.awaitNewRuns("tick")
	e.stop()
	for _, r := range s.checkIntervalHistory("shop", tick) {
		if r.At.Before(opened) || r.At.After(closed) {
			t.Errorf("%+v is outside the period that the calendar allowed, from %v to %v", r, opened, closed)
		}
	}
}

func TestFolderOfFiles(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("conf/settings.yaml", "plugins: {dir: ../plugins}\n")
	s.write("conf/tick.yml", ticking)
	s.write("conf/notes.txt", "not: [yaml")
	e := s.start("-f", "conf")
	e.awaitNewRuns("tick")

	s.write("conf/added.yaml", "jobs:\n"+oneShot("added"))
	e.await(succeeded("added"))
	s.write("conf/twice.yaml", "jobs:\n"+tickJob)
	if got := e.await(rejected("twice.yaml:2:")); !strings.Contains(got.Error, "tick.yml") {
		t.Errorf("the other file is not named in %v", got)
	}
	must(t, os.Remove(s.path("conf/twice.yaml")))
	must(t, os.Remove(s.path("conf/added.yaml")))
	e.await(event{Event: "job.removed", Job: "added"})
	e.stop()
	s.env = []string{"SIDEREAL_CONFIG=conf"}
	s.checkIntervalHistory("tick", tick)
}
