package app_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const atStartup = `jobs: [{name: first, command: "true", at: startup}]`

// waiting is a site that waits for an application, which answers once up is set.
func waiting(t *testing.T) (s *site, up *atomic.Bool) {
	up = new(atomic.Bool)
	application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(application.Close)
	s = newSite(t, "scheduler: {wait_for: '${file:address}'}\n"+atStartup)
	s.write("address", application.URL)
	return s, up
}

func (s *site) expectStandby() {
	s.t.Helper()
	if why := sure(s.Why(s.t.Context(), client.WhyQuery{Job: "first"})); why.Cause != client.CauseStandby || len(s.all(event.RunStarted)) > 0 {
		s.t.Fatalf("got %+v", why)
	}
}

func TestWaitsForTheApplication(t *testing.T) {
	t.Parallel()
	s, up := waiting(t)
	s.start().expectStandby()
	up.Store(true)
	s.await(event.RunSucceeded)
}

func TestTheWaitEndsWithItsSetting(t *testing.T) {
	t.Parallel()
	s, _ := waiting(t)
	s.start().reload(atStartup)
	s.await(event.RunSucceeded)
}

func TestOnlyAnOperatorEndsAnOperatorsStandby(t *testing.T) {
	t.Parallel()
	for _, byFlag := range []bool{true, false} {
		s, up := waiting(t)
		s.opts.Standby = byFlag
		s.start()
		if !byFlag {
			sure(s.Standby(t.Context(), client.StandbyRequest{}))
		}
		up.Store(true)
		s.reload(atStartup) // This alone would end a wait, and the next reload comes after that.
		s.reload(atStartup)
		s.expectStandby()
		sure(s.Standby(t.Context(), client.StandbyRequest{Off: true}))
		s.await(event.RunSucceeded)
	}
}

func TestWatchesFollowReloads(t *testing.T) {
	t.Parallel()
	s := newSite(t, "jobs: []").start()
	s.write("a.csv", "1")
	s.reload(`jobs: [{name: inbox, command: "true", watch: "*.csv"}]`)
	if run := sure(s.Run(t.Context(), s.await(event.RunSucceeded).Run.String())); run.File != s.path("a.csv") {
		t.Errorf("got %+v", run)
	}
}

func TestATimedStandbyOutlastsTheWaitForTheApplication(t *testing.T) {
	t.Parallel()
	s, _ := waiting(t)
	until := sure(s.start().Standby(t.Context(), client.StandbyRequest{For: "1h"})).Until
	s.restart()
	s.reload(atStartup) // This ends the wait.
	eventually(t, "the wait has ended", func() bool { return sure(s.Status(t.Context())).StandbyUntil.Equal(until.Time) })
	s.expectStandby()
}
