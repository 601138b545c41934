//go:build linux

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestMaintenanceOutlastsEveryNode(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + `jobs:
  - {name: poll, command: [sleep, "0.1"], every: 200ms, from: finish, overlap: allow}
  - {name: billing, command: ["true"]}
`
	a := f.add("a", jobs, f.db)
	a.await(succeeded("poll"))
	follower := f.add("b", jobs, f.db)
	follower.runCLI("pause", "billing", "--for", "2h", "--reason", "audit")
	follower.runCLI("pause", "*")
	if printed := follower.runCLI("resume", "*"); !strings.Contains(printed, "billing is still paused") {
		t.Errorf("resume printed %q", printed)
	}
	a.await(succeeded("poll"))
	follower.runCLI("standby", "--for", "1h", "--reason", "upgrade", "--drain")
	f.stopAll()

	c := f.add("c", jobs, f.db)
	c.await(event{Event: "scheduler.leading"})
	status, err := c.api().Status(t.Context())
	if err != nil || status.StandbyUntil.IsZero() || status.StandbyReason != "upgrade" || len(status.Paused) != 1 || status.Paused[0].PauseReason != "audit" {
		t.Fatalf("the status is %+v, %v", status, err)
	}
	c.runCLI("standby", "--off")
	c.await(succeeded("poll"))

	// The records are newest first.
	runs := decodeLines[client.Run](f.testDir, c.runCLI("runs", "poll", "--json"))
	for i := 1; i < len(runs); i++ {
		if ran := !runs[i].StartedAt.IsZero(); ran && runs[i-1].ScheduledAt.Before(runs[i].StartedAt.Add(200*time.Millisecond)) {
			t.Errorf("%+v is scheduled less than an interval after %+v", runs[i-1], runs[i])
		}
	}
}
