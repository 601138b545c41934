package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDir(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "conf/jobs.yaml", "")
	must(t, os.Symlink("conf/jobs.yaml", "link.yaml"))
	for path, want := range map[string]string{
		"conf": "conf", "conf/jobs.yaml": "conf", "conf/gone.yaml": "conf", "gone/": "gone", "link.yaml": "", ".": "",
	} {
		if got, err := Dir(path); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("Dir(%q) = %q, %v; want %q within %s", path, got, err, want, dir)
		}
	}
}

func TestLoadReadsAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	written := make(chan error)
	go func() { written <- os.WriteFile(pipe, []byte(oneJob("a")), 0) }()
	cfg, _, err := Load(pipe)
	must(t, err)
	must(t, <-written)
	if len(cfg.Jobs) != 1 {
		t.Errorf("got %d jobs", len(cfg.Jobs))
	}
}

func TestAPipeInAFolderIsNotWaitedFor(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "a.yaml"), 0o600))
	if _, _, err := Load(dir); !strings.Contains(fmt.Sprint(err), "a.yaml: the file cannot be read (it is not a regular file)") {
		t.Errorf("got %v", err)
	}
}

func TestMachineZone(t *testing.T) {
	link := filepath.Join(t.TempDir(), "localtime")
	must(t, os.Symlink("../usr/share/zoneinfo/Asia/Kolkata", link))
	for tz, want := range map[string]string{
		"Europe/Berlin": "Europe/Berlin", ":Europe/Berlin": "Europe/Berlin", "": "UTC", ":" + link: "Asia/Kolkata",
	} {
		t.Setenv("TZ", tz)
		cfg, err := parseText("jobs: []")
		must(t, err)
		if got := cfg.Scheduler.Timezone.String(); got != want {
			t.Errorf("TZ=%s gives %s, want %s", tz, got, want)
		}
	}
}

func TestAGoodFileStaysGood(t *testing.T) {
	const text = `
scheduler: {timezone: UTC}
calendars: {weekend: {weekdays: [sat, sun]}}
defaults: {exclude: weekend}
jobs:
  - {name: a, command: x, at: startup}
  - {name: b, command: x, every: 1 week}
  - {name: c, command: x, cron: "0 9 * * *", end: 2027-01-03 12:00}`
	saturday := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	cfg, err := Parse(&Source{Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}, ReadAt: saturday})
	must(t, err)
	if got := cfg.Warnings(saturday).Error(); strings.Count(got, "excludes all its times") != 1 {
		t.Errorf("warnings:\n%s", got)
	}
}

func TestUnknownCountryHasAPosition(t *testing.T) {
	_, err := parseText("calendars: {c: {holidays: [DE, Narnia]}}\njobs: []")
	if !strings.HasPrefix(fmt.Sprint(err), "jobs.yaml:1:32: ") {
		t.Errorf("got %v", err)
	}
}

func TestDigest(t *testing.T) {
	const base = `
calendars: {c: {weekdays: [sat]}}
thread_pools: {p: {size: 1}}
jobs:
  - name: a
    command: echo
    data: {x: 1, y: [b, c], z: 2}
    triggers:
      - {cron: "0 3 * * *", exclude: c}
      - {every: 1h}`
	digest := func(text string) uint64 {
		cfg, err := parseText(text)
		must(t, err)
		return cfg.Jobs[0].Digest
	}
	for _, c := range []struct {
		old, new string
		same     bool
	}{
		{"jobs:", "# note\n\njobs:", true},
		{"x: 1, y: [b, c]", "y: ['b', \"c\"], x: 1", true},
		{"command: echo\n    data: {", "plugin: exec\n    data: {command: echo, ", true},
		{"{cron: \"0 3 * * *\", exclude: c}\n      - {every: 1h}", "{every: 60m}\n      - {exclude: c, cron: 0 3 * * *}", true},
		{"every: 1h", "every: 1h, priority: 5, misfire: fire-once", true},
		{"size: 1", "size: 2", true},
		{"x: 1", "x: '1'", false},
		{"x: 1, y: [b, c], z: 2", "x: 2, y: [b, c], z: 1", false},
		{"[b, c]", "[c, b]", false},
		{"echo", "exit", false},
		{"[sat]", "[sun]", false},
		{"exclude: c", "exclude: c, on_excluded: later", false},
		{"name: a", "name: a\n    pool: p", false},
		{"name: a", "name: a\n    timeout: 1s", false},
		{"name: a", "name: a\n    description: d", false},
		{"name: a", "name: a\n    timezone: Pacific/Chatham", false},
		{"every: 1h", "every: 2h", false},
		{"every: 1h", "every: 1h, name: n", false},
		{"every: 1h", "every: 1h, times: 1", false},
		{"every: 1h", "every: 1h, end: 2100-01-01", false},
		{"every: 1h", "every: 1h, jitter: 1s", false},
		{"every: 1h", "every: 1h, priority: 1", false},
		{"every: 1h", "every: 1h, misfire: skip", false},
		{"every: 1h", "every: 1h, data: {x: 2}", false},
	} {
		if !strings.Contains(base, c.old) {
			t.Fatalf("the base has no %q", c.old)
		}
		if same := digest(strings.Replace(base, c.old, c.new, 1)) == digest(base); same != c.same {
			t.Errorf("%q to %q: same digest is %t", c.old, c.new, same)
		}
	}
}

func oneJob(name string) string { return "jobs: [{name: " + name + ", command: x}]\n" }

func TestRereadSharesTheContentOfAnUnchangedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	reread := func(lastLine string, previous *Source) *Source {
		content := strings.Repeat("# A comment.\n", 10_000) + lastLine
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		src := Reread(path, previous)
		if string(src.Files[0].Content) != content {
			t.Fatalf("the content does not end with %q", lastLine)
		}
		return src
	}
	first := reread("# 1", nil)
	if same := reread("# 1", first); &same.Files[0].Content[0] != &first.Files[0].Content[0] {
		t.Error("an unchanged file was copied")
	}
	reread("# 2", first)
	reread("# 10", first)
}
