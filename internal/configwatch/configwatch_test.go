package configwatch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o644))
}

func noNotifications() *fswatch.Subscription { return (&fswatch.Watcher{PollOnly: true}).Subscribe() }

func oneJob(name string) string { return "jobs: [{name: " + name + ", command: x}]\n" }

// loads records each load as its jobs' keys, or as the causes of its problems.
type loads struct {
	mu   sync.Mutex
	seen []string
}

func (l *loads) add(cfg *config.Config, _ *config.Source, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, summarise(cfg, err))
}

func summarise(cfg *config.Config, err error) string {
	if err != nil {
		return err.(config.Problems)[0].Cause //nolint:errorlint // Anything else should fail the test.
	}
	var keys []string
	for _, job := range cfg.Jobs {
		keys = append(keys, job.Key)
	}
	return strings.Join(keys, "+")
}

// after gives the loads that are new once d has passed on the virtual clock.
func (l *loads) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := strings.Join(l.seen, ", ")
	l.seen = nil
	return seen
}

// expect checks all that is loaded within a second, and that no more follows.
func (l *loads) expect(t *testing.T, want string) {
	t.Helper()
	if got, late := l.after(time.Second), l.after(5*time.Second); got != want || late != "" {
		t.Fatalf("loaded %q and later %q, want %q", got, late, want)
	}
}

// polling watches real files on a virtual clock, as on a mount with no events.
func polling(t *testing.T, path string, from *config.Source, reloads Reloads) *loads {
	l := &loads{}
	w := &watcher{loader: new(config.Loader), path: path, last: from, onLoad: l.add, folders: noNotifications(), reloads: reloads}
	go w.run(t.Context())
	return l
}

func inBubble(t *testing.T, test func(t *testing.T)) {
	t.Chdir(t.TempDir())
	synctest.Test(t, test)
}

func TestWatchSeesEachKindOfSave(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		write(t, "jobs.yaml", oneJob("a"))
		l := polling(t, "jobs.yaml", nil, Reloads{})
		l.expect(t, "a")
		write(t, "jobs.yaml", oneJob("in-place"))
		l.expect(t, "in-place")
		for _, name := range []string{"b", "c"} {
			write(t, "jobs.tmp", oneJob(name))
			must(t, os.Rename("jobs.tmp", "jobs.yaml"))
			l.expect(t, name)
		}
		write(t, "jobs.yaml", oneJob("c"))
		l.expect(t, "")
		write(t, "jobs.yaml", "")
		l.expect(t, "the file is empty")
		must(t, os.Remove("jobs.yaml"))
		l.expect(t, "there is no such file")
		must(t, os.Symlink("jobs.yaml", "jobs.yaml"))
		l.expect(t, "the file cannot be read (too many levels of symbolic links)")
		must(t, os.Remove("jobs.yaml"))
		write(t, "elsewhere/real.yaml", oneJob("c"))
		must(t, os.Symlink("elsewhere/real.yaml", "jobs.yaml"))
		l.expect(t, "c")
		write(t, "elsewhere/real.yaml", oneJob("linked"))
		l.expect(t, "linked")
	})
}

// swapConfigMap updates conf/jobs.yaml as the kubelet does.
func swapConfigMap(t *testing.T, name string) {
	old, _ := os.Readlink("conf/..data")
	write(t, "conf/..v"+name+"/jobs.yaml", oneJob(name))
	must(t, os.Symlink("..v"+name, "conf/..data_tmp"))
	must(t, os.Rename("conf/..data_tmp", "conf/..data"))
	if old == "" {
		must(t, os.Symlink("..data/jobs.yaml", "conf/jobs.yaml"))
	} else {
		must(t, os.RemoveAll("conf/"+old))
	}
}

func TestWatchFollowsAConfigMap(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		swapConfigMap(t, "a")
		file, folder := polling(t, "conf/jobs.yaml", nil, Reloads{}), polling(t, "conf", nil, Reloads{})
		for _, step := range [][2]string{{"a", "b"}, {"b", "c"}, {"c", "d"}} {
			file.expect(t, step[0])
			folder.expect(t, step[0])
			swapConfigMap(t, step[1])
		}
	})
}

func TestWatchAFolder(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		write(t, "conf/a.yaml", oneJob("a"))
		_, from, err := config.Load("conf")
		must(t, err)
		force := make(chan struct{})
		l := polling(t, "conf", from, Reloads{Forced: force})
		for _, name := range []string{".a.yaml.swp", "a.yaml~", "#a.yaml#", ".#a.yaml", "4913", ".sidereal/x.yaml"} {
			write(t, "conf/"+name, "junk")
		}
		l.expect(t, "")
		force <- struct{}{}
		l.expect(t, "a")
		write(t, "conf/b.yml", oneJob("b"))
		l.expect(t, "a+b")
		must(t, os.Remove("conf/a.yaml"))
		l.expect(t, "b")
		must(t, os.Remove("conf/b.yml"))
		l.expect(t, "the folder has no .yaml or .yml file")
		must(t, os.RemoveAll("conf"))
		l.expect(t, "there is no such file")
		write(t, "conf/c.yaml", oneJob("c"))
		l.expect(t, "c")
	})
}

func TestWatchICSFiles(t *testing.T) {
	event := func(date string) string {
		return "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:" + date + "\nEND:VEVENT\nEND:VCALENDAR\n"
	}
	inBubble(t, func(t *testing.T) {
		write(t, "jobs.yaml", "calendars: {c: {ics: cal/c.ics}}\n"+oneJob("a"))
		l := polling(t, "jobs.yaml", nil, Reloads{})
		l.expect(t, `"cal/c.ics": there is no such file`)
		write(t, "cal/c.ics", event("20270101"))
		l.expect(t, "a")
		write(t, "cal/c.ics", event("20270102"))
		l.expect(t, "a")
		write(t, "jobs.yaml", oneJob("b"))
		l.expect(t, "b")
		write(t, "cal/c.ics", event("20270103"))
		l.expect(t, "")
	})
}

func TestWatchWaitsForTheSecondHalfOfASave(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const half = "jobs:\n- {name: a, command: x}\n"
		write(t, "jobs.yaml", half)
		l := polling(t, "jobs.yaml", nil, Reloads{})
		time.Sleep(debounceDelay / 2)
		write(t, "jobs.yaml", half+"- {name: b, command: x}\n")
		l.expect(t, "a+b")
	})
}

func TestARequestEndsTheWaitForASave(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		write(t, "jobs.yaml", oneJob("a"))
		requests := make(chan struct{})
		l := polling(t, "jobs.yaml", nil, Reloads{Requested: requests})
		synctest.Wait()
		write(t, "jobs.yaml", oneJob("b"))
		requests <- struct{}{}
		if got := l.after(2 * requestDebounceDelay); got != "b" {
			t.Errorf("loaded %q, want b", got)
		}
		l.expect(t, "")
	})
}

func TestWatchIsNotStarved(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const gap = 31 * time.Millisecond
		write(t, "jobs.yaml", oneJob("first"))
		l := polling(t, "jobs.yaml", nil, Reloads{})
		l.expect(t, "first")
		var quiet time.Duration
		for i := range 100 {
			write(t, "jobs.yaml", oneJob(fmt.Sprint(i)))
			quiet += gap
			if l.after(gap) != "" {
				quiet = 0
			}
			if quiet > time.Second {
				t.Fatalf("no load in the second before save %d", i)
			}
		}
		write(t, "jobs.yaml", oneJob("last"))
		l.expect(t, "last")
	})
}

func TestWatchComparesContentOnlyWhileStampsAreRecent(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		l := &loads{}
		w := &watcher{loader: new(config.Loader), path: "jobs.yaml", onLoad: l.add, folders: noNotifications()}
		write(t, "jobs.yaml", oneJob("a"))
		w.poll(t.Context())
		// As on a file system whose clock has not ticked since the last save.
		editUnstamped := func(name string) {
			write(t, "jobs.yaml", oneJob(name))
			w.stamps = w.readStamps()
			w.poll(t.Context())
		}
		editUnstamped("b")
		time.Sleep(timestampResolution)
		editUnstamped("c")
		editUnstamped("d")
		if got := l.after(0); got != "a, b, c" {
			t.Errorf("loaded %q", got)
		}
		// A failed read is tried again whatever the stamps say.
		w.last = &config.Source{Files: []config.File{{Name: "jobs.yaml", Cause: "input/output error"}}}
		w.poll(t.Context())
		l.expect(t, "d")
	})
}

func TestNotificationsFollowLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	swapConfigMap(t, "a")
	var notifications fswatch.Watcher
	defer notifications.Close()
	if !notifications.Subscribe().SetDirs(t.TempDir()) {
		t.Skip("the system has no file watches left")
	}
	w := &watcher{loader: new(config.Loader), path: "conf/jobs.yaml", folders: notifications.Subscribe()}
	w.updateStamps()
	write(t, "conf/..va/jobs.yaml", oneJob("b"))
	select {
	case <-w.folders.Changed():
	case <-time.After(time.Minute):
		t.Fatal("no notification")
	}
}

func TestWatchOnTheRealClock(t *testing.T) {
	t.Chdir(t.TempDir())
	swapConfigMap(t, "a")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, got := map[string]string{"a": "b", "b": "c"}, ""
	Watch(ctx, new(config.Loader), "conf", nil, Reloads{}, func(cfg *config.Config, _ *config.Source, err error) {
		name := summarise(cfg, err)
		got += name
		if next[name] == "" {
			cancel()
		} else {
			swapConfigMap(t, next[name])
		}
	})
	if got != "abc" {
		t.Errorf("loaded %q", got)
	}
}

func BenchmarkPollUnchanged(b *testing.B) {
	path := filepath.Join(b.TempDir(), "jobs.yaml")
	write(b, path, strings.Repeat("# A comment that makes the file large.\n", 20_000))
	w := &watcher{loader: new(config.Loader), path: path, onLoad: func(*config.Config, *config.Source, error) {}, folders: noNotifications()}
	w.poll(b.Context())
	w.stampsAreRecent = false
	for b.Loop() {
		w.poll(b.Context())
	}
}
