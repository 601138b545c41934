package worker

import (
	"testing"
	"testing/synctest"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
)

func TestResultsWaitOnlyForPendingRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished finishedRuns
		var pending multiplex.PendingRuns
		to := reporter{done: make(chan model.Result, 3)}
		wantReported := func(want int) {
			t.Helper()
			synctest.Wait()
			if len(to.done) != want {
				t.Errorf("%d results were reported, want %d", len(to.done), want)
			}
		}
		pending.Add()
		go finished.report(finishedRun{reporter: to}, &pending)
		go finished.report(finishedRun{reporter: to}, &pending)
		wantReported(0)
		pending.Done()
		wantReported(2)
		finished.report(finishedRun{reporter: to}, &pending)
		wantReported(3)
	})
}
