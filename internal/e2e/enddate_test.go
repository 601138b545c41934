//go:build linux

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestAnAmbiguousEndDateIsAnErrorThatStopsNoJob(t *testing.T) {
	t.Parallel()
	const remedy = "write 2150-03-31 23:59:59 to include that day"
	const jobs = "jobs:\n  - {name: old, command: 'true', every: 100ms, end: 2150-03-31}\n"
	s := newTestDir(t, jobs)
	if output, err := s.command(built("sidereal"), "check").CombinedOutput(); err == nil || !strings.Contains(string(output), remedy) {
		t.Errorf("check printed %s (%v)", output, err)
	}
	e := s.start()
	e.await(event{Event: "scheduler.error", Error: remedy})
	e.await(succeeded("old"))

	var trigger client.NewTrigger
	must(t, json.Unmarshal([]byte(`{"job": "old", "name": "added", "cron": "0 9 * * *", "end": "2150-03-31"}`), &trigger))
	if _, err := s.client().AddTrigger(t.Context(), trigger); err == nil || !strings.Contains(err.Error(), remedy) {
		t.Errorf("adding a trigger gave %v", err)
	}
	s.write("jobs.yaml", jobs+"  - {name: new, command: 'true', cron: '0 9 * * *', end: 2150-03-31}\n")
	e.await(rejected(remedy))
	e.edit(strings.ReplaceAll(jobs, "03-31", "03-31 23:59:59"))
}
