package why_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// crowded has sync succeed twice, and then another job take the only slot.
func crowded(t *testing.T) *fixture {
	r := start(t, `
thread_pools: {default: {size: 1}}
jobs: [{name: sync, command: "true", cron: "0 * * * *"}, {name: hog, command: "true"}]`)
	r.takes["hog"] = 24 * time.Hour
	r.until("1 02:30")
	r.do(model.Command{Verb: model.DoTrigger, Job: "hog"})
	return r
}

func TestADayThatBeganWellIsToldByWhatIsHeldUp(t *testing.T) {
	r := crowded(t)
	day := client.WhyQuery{Job: "sync", At: march(t, "1 00:00"), Until: march(t, "2 00:00")}
	if got, err := r.explain(day); err != nil || got.Cause != client.CauseRan || !strings.Contains(got.Summary, "2 succeeded") {
		t.Errorf("got %+v, %v", got, err)
	}
	r.until("1 03:30")
	if got, err := r.explain(day); err != nil || got.Cause != client.CausePoolFull || !strings.Contains(got.Summary, "03:00:00") {
		t.Errorf("got %+v, %v", got, err)
	}
	r.expect("sync", "1 02:00", client.CauseRan)
}

func TestAPauseHoldsRequestsButNotARunByHand(t *testing.T) {
	r := crowded(t)
	r.do(model.Command{Verb: model.DoPause, Job: "sync"})
	r.do(model.Command{Verb: model.DoTrigger, Job: "sync", At: march(t, "1 02:35")})
	r.until("1 02:40")
	r.expect("sync", "", client.CausePaused, "request queued")
	r.expect("sync", "1 02:35", client.CausePaused)
	r.do(model.Command{Verb: model.DoTrigger, Job: "sync"})
	r.expect("sync", "", client.CausePoolFull, "hog")
	r.expect("sync", "1 02:40", client.CausePoolFull, "hog")
}

func TestAPausedTriggerIsNotResumedByItsJob(t *testing.T) {
	r := start(t, hourly)
	r.do(model.Command{Verb: model.DoPause, Job: "sync", Trigger: "*"})
	r.expect("sync", "", client.CausePaused, `"sync:*"`)
}
