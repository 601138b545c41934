package worker

import (
	"testing"
	"testing/synctest"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
)

func TestResultsWaitOnlyForRunnableGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished finishedRuns
		var runnable multiplex.RunnableGoroutines
		to := reporter{done: make(chan model.Result, 3)}
		wantReported := func(want int) {
			t.Helper()
			synctest.Wait()
			if len(to.done) != want {
				t.Errorf("%d results were reported, want %d", len(to.done), want)
			}
		}
		runnable.Add()
		go finished.report(finishedRun{reporter: to}, &runnable)
		go finished.report(finishedRun{reporter: to}, &runnable)
		wantReported(0)
		runnable.Done()
		wantReported(2)
		finished.report(finishedRun{reporter: to}, &runnable)
		wantReported(3)
	})
}
