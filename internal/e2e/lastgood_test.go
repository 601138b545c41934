//go:build linux

package e2e

import "testing"

func TestLastGoodConfigIsUsedThroughAnotherPath(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("app/jobs.yaml", "jobs: [{name: tick, command: 'true', every: 100ms}]\n")
	s.shell("ln -s app current")
	s.start("-f", "app/jobs.yaml").stop()
	s.write("app/jobs.yaml", "jobs: [\n")
	s.start("-f", "current/jobs.yaml").await(succeeded("tick"))
}
