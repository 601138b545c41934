package why_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestALimitIsExplainedWithItsHolder(t *testing.T) {
	r := start(t, `
limits: {db: 1}
defaults: {limits: [db]}
jobs: [{name: sync, command: "true", cron: "0 * * * *"}, {name: hog, command: "true"}, {name: manual, command: "true"}]`)
	r.takes["hog"] = 24 * time.Hour
	r.do(model.Command{Verb: model.DoTrigger, Job: "hog"})
	r.until("1 02:30")
	r.do(model.Command{Verb: model.DoTrigger, Job: "manual"})
	r.expect("sync", "", client.CauseLimit, "held by hog")
	r.expect("sync", "1 01:00", client.CauseLimit, "missed", "held by hog")
	r.expect("manual", "", client.CauseLimit, "held by hog")
}

func TestTheReasonForAWaitFollowsTheNodes(t *testing.T) {
	r := start(t, `
thread_pools: {default: {size: 1}}
jobs: [{name: web, command: "true", cron: "0 1 * * *", run_on: {role: web}}, {name: hog, command: "true"}]`)
	r.takes["hog"] = 24 * time.Hour
	r.do(model.Command{Verb: model.DoTrigger, Job: "hog"})
	r.until("1 01:30")
	r.expect("web", "", client.CauseNoNode, "--label role=web")
	r.Inputs().Members = []model.Member{{Session: 1, Node: "one", Ready: true, Labels: []string{"role=web"}}}
	r.expect("web", "", client.CausePoolFull, "held by hog")
}
