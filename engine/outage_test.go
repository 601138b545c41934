package engine_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const alerting = `
jobs: [{name: tick, command: x, every: 1s}]
listeners:
  - {name: pager, command: x, events: [scheduler.error], match: {job: tick}}
  - {name: chat, command: x, events: [scheduler.warning]}
  - {name: other, command: x, events: [job.failing]}
  - {name: off, command: x, events: [scheduler.error], paused: true}
  - {name: muted, command: x, events: [scheduler.error]}
`

func (r *rig) setStoreDown(down bool) { r.store.set(func(s *testStore) { s.down = down }) }

func (r *rig) wantRuns(job string, want int) {
	r.Helper()
	r.runner.mu.Lock()
	defer r.runner.mu.Unlock()
	got := slices.DeleteFunc(slices.Clone(r.runner.starts), func(start string) bool { return !strings.HasPrefix(start, job+" ") })
	if len(got) != want {
		r.Errorf("%s started as %q, want %d runs", job, got, want)
	}
}

func (r *rig) wantRecords(job string, want ...model.Status) {
	r.Helper()
	var got []model.Status
	for _, record := range r.history() {
		if record.Job == job {
			got = append(got, record.Status)
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s has the records %q, want %q", job, got, want)
	}
}

func startAlerting(t *testing.T) *rig {
	r := start(t, alerting)
	r.engine.Post(model.Command{Verb: model.DoPause, Job: "muted"})
	r.advance(1500 * time.Millisecond)
	return r
}

func TestAnOutageAlertsOnceAndIsRecordedAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startAlerting(t)
		for outages := 1; outages <= 2; outages++ {
			r.setStoreDown(true)
			r.advance(3 * time.Minute)
			r.wantRuns("pager", outages)
			r.wantRuns("chat", outages-1)
			r.setStoreDown(false)
			r.advance(10 * time.Second)
			r.wantRuns("pager", outages)
			r.wantRuns("chat", outages)
		}
		r.wantRecords("pager", model.Succeeded, model.Succeeded)
		r.wantRecords("other")
		for _, paused := range []string{"off", "muted"} {
			r.wantRuns(paused, 0)
			r.wantRecords(paused, model.Queued, model.Queued)
		}
	})
}

func TestAStoreThatKeepsFailingBrieflyIsOneOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startAlerting(t)
		for range 10 {
			r.setStoreDown(true)
			r.advance(510 * time.Millisecond)
			r.setStoreDown(false)
			r.advance(1490 * time.Millisecond)
		}
		r.wantEvents(event.SchedulerError, 10)
		r.wantRuns("chat", 0)
		r.advance(10 * time.Second)
		r.wantRuns("pager", 1)
		r.wantRuns("chat", 1)
		r.wantRecords("pager", model.Succeeded)
	})
}

func TestAShutdownDuringAnOutageWaitsForTheAlert(t *testing.T) {
	for name, test := range map[string]struct {
		takes        time.Duration
		stops        int
		endsAfter10s bool
	}{
		"it ends":         {takes: 15 * time.Second, stops: 1},
		"a second signal": {takes: time.Hour, stops: 2, endsAfter10s: true},
		"it hangs":        {takes: time.Hour, stops: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startAlerting(t)
				r.runner.setDurations(map[string]time.Duration{"pager": test.takes})
				r.setStoreDown(true)
				for range test.stops {
					r.engine.Stop()
				}
				ended := make(chan error, 1)
				go func() { ended <- r.wait() }()
				r.advance(10 * time.Second)
				if got := len(ended) > 0; got != test.endsAfter10s {
					t.Errorf("ended after 10s = %t", got)
				}
				r.advance(time.Minute)
				if len(ended) == 0 {
					t.Error("the shutdown did not end")
				}
				r.wantRuns("pager", 1)
			})
		})
	}
}

func TestAShutdownJustAfterAnOutageRecordsTheAlert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startAlerting(t)
		r.runner.setDurations(map[string]time.Duration{"pager": 5 * time.Second})
		r.setStoreDown(true)
		r.advance(time.Second)
		r.setStoreDown(false)
		r.engine.Stop()
		if err := r.wait(); err != nil {
			t.Fatal(err)
		}
		r.wantRecords("pager", model.Succeeded)
		r.wantRecords("chat", model.Succeeded)
	})
}

func TestEachNodeAlertsOnceAndKnowsThePausedListeners(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a, b := c.joinReporting("a", alerting), c.joinReporting("b", alerting)
		a.do(model.Command{Verb: model.DoPause, Job: "muted"})
		c.advance(time.Second)
		a.down.Store(true)
		b.down.Store(true)
		c.advance(30 * time.Second)
		c.wantRuns("pager", 2)
		a.down.Store(false)
		b.down.Store(false)
		c.advance(30 * time.Second)
		c.wantRuns("pager", 2)
		c.wantRuns("muted", 0)
		var nodes []string
		for _, record := range c.records(model.Succeeded) {
			if record.Job == "pager" {
				nodes = append(nodes, record.Node)
			}
		}
		slices.Sort(nodes)
		if !slices.Equal(nodes, []string{"a", "b"}) {
			t.Errorf("the alert is recorded for %q", nodes)
		}
	})
}
