package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeWithOtherVariablesChangesNothingUntilItIsReloaded(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	file := func(name string) string {
		return fmt.Sprintf("vars: {stage: staging}\nscheduler: {name: fleet}\n%sjobs: [{name: '%s-${var:stage}', command: 'true'}]\n", defaultStore, name)
	}
	a := f.add("a", file("report"), f.db)
	f.env = append(f.env, "SIDEREAL_VAR_STAGE=prod")
	b := f.add("b", file("report"), f.db)
	warning := event{Event: "scheduler.warning", Summary: `stage is "prod" here and "staging" in the cluster`}
	expectJob := func(step, want string) {
		t.Helper()
		if got := b.runCLI("jobs"); !strings.Contains(got, want) {
			t.Errorf("after %s, the jobs are\n%swant %s", step, got, want)
		}
	}

	b.await(warning)
	expectJob("its start", "report-staging")
	f.expectPrints("status -f "+a.file(), "its file differs from the active config")
	f.write(b.file(), file("export"))
	b.await(warning)
	expectJob("an edit of its file", "report-staging")
	b.runCLI("reload")
	expectJob("a reload", "export-prod")
	f.stopAll()
}

func TestTheLastGoodConfigKeepsItsVariables(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "vars: {stage: dev}\njobs: [{name: show, command: [echo, '${var:stage}']}]\n")
	s.start("--var", "stage=staging").stop()
	s.write("jobs.yaml", "jobs: [\n")
	e := s.start("--var", "stage=prod")
	e.await(event{Event: "scheduler.warning", Summary: `stage is "staging" and not "prod"`})
	equal(t, "the output", s.output("trigger", "show", "--wait"), "staging\n")
	e.stop()
}
