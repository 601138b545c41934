//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAWatchedFileRunsOnceHoweverTheConfigsPathIsSpelled(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("app/jobs.yaml", `jobs: [{name: import, watch: in/*, settle: 50ms, command: 'basename "$SIDEREAL_WATCH_FILE" >> ran'}]`)
	s.shell("mkdir app/in && ln -s app current && ln -s app/in inbox")
	var want strings.Builder
	for i, path := range []string{"app/jobs.yaml", s.path("current/jobs.yaml"), "inbox/../jobs.yaml", "current", s.path("app/in/../jobs.yaml")} {
		// The newest file is queued last, so any repeat would run before it.
		s.write(fmt.Sprint("app/in/", i), "")
		fmt.Fprintln(&want, i)
		e := s.start("-f", path)
		e.await(succeeded("import"))
		e.stop()
		equal(t, "the files that ran after -f "+path, readFile(t, s.path("app/ran")), want.String())
	}
}

// Kubernetes updates a ConfigMap by replacing the link ..data, and deleting the link's previous target.
func TestAWatchedFileRunsOnceAcrossAConfigMapUpdate(t *testing.T) {
	t.Parallel()
	const jobs = `jobs: [{name: import, watch: ../in/*, settle: 50ms, dir: .., command: 'basename "$SIDEREAL_WATCH_FILE" >> ran'}]`
	s := newTestDir(t, "")
	s.write("config/..v1/jobs.yaml", jobs)
	s.write("config/..v2/jobs.yaml", jobs+"\nhistory: {keep: 3d}")
	s.shell("ln -s ..v1 config/..data && ln -s ..data/jobs.yaml config/jobs.yaml")
	s.write("in/a", "")
	e := s.start("-f", "config/jobs.yaml", "--state-dir", "state")
	e.await(succeeded("import"))
	s.shell("ln -s ..v2 config/..next && mv -T config/..next config/..data && rm -r config/..v1")
	e.await(loaded())
	s.write("in/b", "")
	e.await(succeeded("import"))
	equal(t, "the files that ran", readFile(t, s.path("ran")), "a\nb\n")
}

func TestAQueuedFileRunsAtItsNewPathAfterItsFolderIsMoved(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("old/jobs.yaml", `jobs: [{name: import, watch: in/*, settle: 50ms, command: 'cat "$SIDEREAL_WATCH_FILE" >> ran'}]`)
	s.write("old/in/a", "a\n")
	e := s.start("-f", "old/jobs.yaml", "--standby")
	s.until("the file is queued", func() bool {
		return strings.Contains(s.output("runs", "-f", "old/jobs.yaml", "--json"), `"queued"`)
	})
	e.stop()
	s.shell("mv old new")
	e = s.start("-f", "new/jobs.yaml")
	e.await(succeeded("import"))
	s.write("new/in/b", "b\n")
	e.await(succeeded("import"))
	equal(t, "the files that ran", readFile(t, s.path("new/ran")), "a\nb\n")
}
