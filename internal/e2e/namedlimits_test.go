//go:build linux

package e2e

import "testing"

func TestALockAndLabelsOnOneScheduler(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `limits: {main-db: 1}
jobs:
  - {name: vacuum, command: 'until test -e gate; do sleep 0.02; done; touch vacuumed', limits: [main-db], run_on: {role: db}}
  - {name: backup, command: test -e vacuumed, limits: [main-db]}
  - {name: thumbnails, command: "true", run_on: {role: web}}
`).start("--label", "role=db")
	e.output("trigger", "vacuum")
	e.await(event{Event: "run.started", Job: "vacuum"})
	e.output("trigger", "backup")
	e.output("trigger", "thumbnails")
	e.expectPrints("why backup", "the limit main-db was held by vacuum")
	e.expectPrints("why thumbnails", "no live node was started with --label role=web")
	e.expectPrints("status", "main-db  1 of 1  vacuum   backup")
	e.openGate("gate")
	e.await(succeeded("backup"))
	e.stop()
	e.never(event{Event: "run.started", Job: "thumbnails"})

	e.expectPrints("run --label web", `the label "web" is not NAME=VALUE`)
	e = e.start("--label", "zone=a,role=web")
	e.await(succeeded("thumbnails"))
	e.stop()
}

func TestRunOnChoosesAFollower(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + "jobs:\n  - {name: say, command: 'basename \"$PWD\"', run_on: {role: web}}\n"
	f := newTestCluster(t)
	a := f.add("plain", jobs, f.db)
	a.await(event{Event: "scheduler.leading"})
	f.add("labelled", jobs, f.db, "--label", "role=web")
	if got := a.runCLI("trigger", "say", "--wait"); got != "labelled\n" {
		t.Errorf("the job ran on %q", got)
	}
}
