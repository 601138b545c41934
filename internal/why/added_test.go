package why_test

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestATriggerAddedAfterItsTimeIsNotBlamedOnDowntime(t *testing.T) {
	r := start(t, "jobs: [{name: remind, command: x}]")
	r.until("1 01:00")
	r.do(model.Command{Verb: model.DoAddTrigger, Job: "remind", NewTrigger: &config.TriggerSpec{Name: "a", At: "2027-03-01T00:10:00Z"}})
	r.until("1 01:01")
	r.expect("remind", "1 00:10", client.CauseRan, "50m late because its trigger was added after that time")
}

func TestARemovedJobTellsWhatCannotRun(t *testing.T) {
	r := start(t, "jobs: [{name: remind, command: x}]")
	r.do(model.Command{Verb: model.DoTrigger, Job: "remind", At: march(t, "2 00:00")})
	r.edit("jobs: []")
	r.expect("remind", "", client.CauseRemoved, "so 1 queued request cannot run.")
}
