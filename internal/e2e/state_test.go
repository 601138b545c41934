//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func TestStateFolderIsPrivateAndTakesOneEngine(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	e.await(event{Event: "store.created", Summary: "new store"})
	info, err := os.Stat(s.path(".sidereal"))
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the state folder has mode %v, want 0700", info.Mode())
	}

	s.expectStartFails(fmt.Sprintf("another engine (process %d)", e.cmd.Process.Pid))
	s.write("other/jobs.yaml", "jobs: []\n")
	s.expectStartFails("another engine", "-f", "other/jobs.yaml", "--state-dir", ".sidereal")
	e.awaitNewRuns("tick")
	e.stop()

	e = s.start()
	e.stop()
	e.never(event{Summary: "new store"})
	s.checkIntervalHistory("tick", tick)
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	s.start().stop()
	path := s.path(".sidereal/sidereal.db")
	db, err := sqlite3.Open(path)
	must(t, err)
	must(t, db.Exec(`INSERT INTO sidereal_schema_version (version_id, is_applied) VALUES (9999, 1)`))
	must(t, db.Close())

	before := s.stateFiles()
	s.write("jobs.yaml", ticking+oneShot("new"))
	s.expectStartFails("newer version")
	for name, content := range s.stateFiles() {
		if was, ok := before[name]; !ok || content != was && filepath.Base(name) != "sidereal.lock" {
			t.Errorf("the refused start wrote %s", name)
		}
	}
}

// stateFiles returns the content of each file in the state folder.
func (s *testDir) stateFiles() map[string]string {
	s.t.Helper()
	files := map[string]string{}
	must(s.t, filepath.WalkDir(s.path(".sidereal"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = readFile(s.t, path)
		}
		return err
	}))
	return files
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	const fromEnv, firstLine, secondLine = "env-5ecret-81f3", "file-5ecret-27ab", "file-5ecret-c90d"
	s := newTestDir(t, `jobs:
  - {name: prints, plugin: probe, at: now, data: {say: "the key is ${env:TOKEN}"}}
  - {name: fails, plugin: probe, at: now, data: {do: fail, say: "${file:key.txt}"}}
  - {name: crashes, plugin: bad, at: now, data: {do: crash, say: "${env:TOKEN}"}}
  - {name: argument, at: now, command: ["${env:TOKEN}"]}
  - name: shell
    at: now
    env: {KEY: "${file:key.txt}"}
    command: echo "$KEY" >&2; echo "$KEY" | tail -n 1; exit 1
`)
	s.install("bad", built("probe"))
	s.write("key.txt", firstLine+"\n"+secondLine+"\n")
	s.env = []string{"TOKEN=" + fromEnv}
	e := s.start()
	e.await(event{Job: "prints", Line: "the key is "})
	e.await(succeeded("prints"))
	failing := []string{"fails", "crashes", "argument", "shell"}
	for _, job := range failing {
		e.await(event{Event: "run.failed", Job: job})
	}
	for job, want := range map[string]string{"prints": "the key is " + fromEnv, "fails": firstLine + "\n" + secondLine} {
		if got := s.awaitEntry(job, "begin", 1).Say; got != want {
			t.Errorf("%s was given %q, want %q", job, got, want)
		}
	}
	e.kill() // A kill leaves the store's write-ahead log in place, so it is searched too.

	places := s.stateFiles()
	places["the log"], places["standard error"] = e.log.String(), e.stderr()
	places["the history"] = s.output("runs", "--json")
	for _, job := range append(failing, "prints") {
		places["the output of "+job] = s.output("logs", job)
	}
	for place, content := range places {
		if at := strings.Index(content, "5ecret"); at >= 0 {
			t.Errorf("a secret is in %s: %q", place, content[max(0, at-200):at+6])
		}
	}
}

func TestAnUnsetVariableIsNamedAtTheStart(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `jobs: [{name: a, command: [echo, "${env:NOT_SET_HERE}", "${env:PATH}", "${env:NOR_THIS:-x}"]}]`).start()
	if got := e.await(event{Event: "scheduler.warning", Summary: "not set"}).Summary; !strings.HasSuffix(got, ": NOT_SET_HERE") {
		t.Errorf("the warning is %q", got)
	}
}
