package engine_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func TestRunsStartOnTimeAndAReloadTakesEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `jobs: [{name: a, command: x, every: 1500ms}]`)
		r.advance(3 * time.Second)
		r.engine.Apply(parse(t, `jobs: [{name: b, command: x, at: +250ms}]`))
		r.advance(time.Minute)
		r.wantStarts("a 1.5s", "a 3s", "b 3.25s")
	})
}

func TestResultsThatComeDuringACommitShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `jobs: [{name: a, <<: &j {command: x, at: +1s}}, {name: b, <<: *j}, {name: c, <<: *j}, {name: d, <<: *j}]`)
		r.store.set(func(s *testStore) { s.takes = 100 * time.Millisecond })
		r.runner.setDurations(map[string]time.Duration{"a": time.Millisecond, "b": 20 * time.Millisecond, "c": 30 * time.Millisecond, "d": 40 * time.Millisecond})
		r.advance(time.Minute)
		// No run starts before its commit has ended.
		r.wantStarts("a 1.1s", "b 1.1s", "c 1.1s", "d 1.1s")
		r.store.set(func(s *testStore) {
			if want := []int{0, 4, 1, 3}; !slices.Equal(s.records, want) {
				t.Errorf("records in each commit = %v, want %v", s.records, want)
			}
		})
	})
}

func TestAPoolOfQuickRunsIsRefilledByOneCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "thread_pools: {default: {size: 3}}\njobs: [{name: a, <<: &j {command: x, overlap: allow}}, {name: b, <<: *j}, {name: c, <<: *j}]")
		r.store.set(func(s *testStore) { s.takes = 100 * time.Millisecond })
		r.runner.setDurations(map[string]time.Duration{"a": 100 * time.Microsecond, "b": 200 * time.Microsecond, "c": 300 * time.Microsecond})
		var commands []model.Command
		for i := range 60 {
			commands = append(commands, model.Command{Verb: model.DoTrigger, Job: string(rune('a' + i%3))})
		}
		r.engine.Post(commands...)
		r.advance(time.Minute)
		r.wantEvents(event.RunSucceeded, 60)
		r.store.set(func(s *testStore) {
			// Twenty rounds of three, and a few commits at the start and the end. Split in two, the pool needs forty.
			if len(s.records) > 25 {
				t.Errorf("%d commits, with these many records: %v", len(s.records), s.records)
			}
		})
	})
}

func TestALargePoolCommitsOneHalfWhileTheOtherRuns(t *testing.T) {
	// A commit of 50 ms is slow enough that all runs should share it.
	for takes, want := range map[time.Duration]int{time.Millisecond: 100, 50 * time.Millisecond: 200} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "thread_pools: {default: {size: 100}}\njobs: [{name: a, command: x, overlap: allow}]")
			r.store.set(func(s *testStore) { s.takes = takes })
			r.runner.setDurations(map[string]time.Duration{"a": 500 * time.Microsecond})
			r.engine.Post(slices.Repeat([]model.Command{{Verb: model.DoTrigger, Job: "a"}}, 1000)...)
			r.advance(time.Minute)
			r.wantEvents(event.RunSucceeded, 1000)
			r.store.set(func(s *testStore) {
				// Each result, and the start that takes its slot, is a record.
				if usual := slices.Sorted(slices.Values(s.records))[len(s.records)/2]; usual != want {
					t.Errorf("commits of %s have these many records, want %d in most: %v", takes, want, s.records)
				}
			})
		})
	}
}

func TestShutdown(t *testing.T) {
	const jobs = `
scheduler: {shutdown_timeout: 10s}
jobs: [{name: quick, command: x, at: +1s}, {name: slow, command: x, at: +1s}, {name: never, command: x, at: +3s}]`
	for _, c := range []struct {
		name        string
		slow        time.Duration
		signals     int
		takes       time.Duration
		quick, last model.Status
	}{
		{"waits for runs", 8 * time.Second, 1, 7 * time.Second, model.Succeeded, model.Succeeded},
		{"cancels at the timeout", time.Hour, 1, 10 * time.Second, model.Succeeded, model.Interrupted},
		{"cancels at a second signal", time.Hour, 2, 0, model.Interrupted, model.Interrupted},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, jobs)
				r.runner.setDurations(map[string]time.Duration{"quick": 5 * time.Second, "slow": c.slow})
				r.advance(2 * time.Second)
				asked := time.Now()
				for range c.signals {
					r.engine.Stop()
				}
				if err := r.wait(); err != nil || time.Since(asked) != c.takes {
					t.Errorf("stopped after %s with %v, want %s", time.Since(asked), err, c.takes)
				}
				r.wantHistory("quick "+string(c.quick), "slow "+string(c.last))
				r.wantEvents(event.SchedulerStopped, 1)
			})
		})
	}
}

func TestWhileTheStoreIsDownNothingStartsAndResultsWait(t *testing.T) {
	for _, applies := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, `jobs: [{name: long, command: x, at: +1s}, {name: due, command: x, at: +3s}]`)
			r.runner.setDurations(map[string]time.Duration{"long": 5 * time.Second})
			r.advance(2 * time.Second)
			r.store.set(func(s *testStore) { s.down, s.applies = true, applies })
			r.advance(30 * time.Second)
			r.wantStarts("long 1s")
			r.wantEvents(event.RunSucceeded, 0)
			r.wantEvents(event.SchedulerError, 1)

			r.store.set(func(s *testStore) { s.down = false })
			r.advance(2 * time.Second)
			r.wantHistory("long succeeded", "due succeeded")
			r.wantEvents(event.RunStarted, 2)
			r.wantEvents(event.RunSucceeded, 2)
		})
	}
}

func TestShutdownDoesNotWaitForADeadStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `jobs: [{name: a, command: x, at: +1s}]`)
		r.runner.setDurations(map[string]time.Duration{"a": time.Hour})
		r.advance(2 * time.Second)
		r.store.set(func(s *testStore) { s.down = true })
		r.engine.Stop()
		if err := r.wait(); !errors.Is(err, errDown) {
			t.Errorf("Run = %v, want the store's error", err)
		}
	})
}

func TestAFencedEngineStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `jobs: [{name: a, command: x, every: 1s}]`)
		if _, err := r.store.Lead(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := r.wait(); !errors.Is(err, store.ErrFenced) {
			t.Errorf("Run = %v, want ErrFenced", err)
		}
		r.wantStarts()
	})
}

func TestHistoryIsPruned(t *testing.T) {
	for history, want := range map[string]int{"{max_runs: 3}": 3, "{keep: 20500ms}": 21, "{keep: 1s}": 10} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "history: "+history+"\njobs: [{name: a, command: x, every: 1s, start: +300ms}]")
			r.advance(60*time.Second + time.Millisecond)
			if got := len(r.history()); got != want {
				t.Errorf("with history %s, %d records are left, want %d", history, got, want)
			}
		})
	}
}

func TestOutputSoFarIsSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `jobs: [{name: a, command: x, at: +1s}]`)
		r.runner.setDurations(map[string]time.Duration{"a": time.Hour})
		r.advance(2 * time.Second)
		id := r.history()[0].ID
		r.store.set(func(s *testStore) { s.down = true })
		for _, text := range []string{"one", "one two", "one two three"} {
			r.runner.to.Progress(model.Output{Run: id, Data: []byte(text)})
			r.advance(time.Second)
		}
		r.store.set(func(s *testStore) { s.down = false })
		r.advance(2 * time.Second)
		if got, err := r.store.Output(t.Context(), id); string(got) != "one two three" {
			t.Errorf("output = %q, %v", got, err)
		}
	})
}

func TestListenersRunForTheShutdownAndItsInterruptedRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `
scheduler: {shutdown_timeout: 10s}
jobs: [{name: slow, command: x, at: +1s}]
listeners: [{name: alert, command: x, events: [run.interrupted, scheduler.stopped]}]`)
		r.runner.setDurations(map[string]time.Duration{"slow": time.Hour, "alert": 500 * time.Millisecond})
		r.advance(2 * time.Second)
		r.engine.Stop()
		if err := r.wait(); err != nil {
			t.Fatal(err)
		}
		r.wantStarts("slow 1s", "alert 12s", "alert 12.5s")
		r.wantHistory("slow interrupted", "alert succeeded", "alert succeeded")
		r.wantEvents(event.SchedulerStopped, 1)
	})
}

func TestAStuckListenerIsLeftForTheNextStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `
jobs: []
listeners: [{name: alert, command: x, events: [config.rejected]}]`)
		r.runner.setDurations(map[string]time.Duration{"alert": time.Hour})
		r.engine.Publish(event.Event{Time: time.Now(), Kind: event.ConfigRejected})
		r.advance(time.Second)
		r.engine.Stop()
		if err := r.wait(); err != nil {
			t.Fatal(err)
		}
		r.wantStarts("alert 0s")
		r.wantHistory("alert retrying")
	})
}

func TestACommandIsAnsweredAfterItsCommitAndDoneOnce(t *testing.T) {
	for _, applies := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, `jobs: [{name: a, command: x}]`)
			r.store.set(func(s *testStore) { s.down, s.applies = true, applies })
			reply := r.engine.Post(model.Command{Verb: model.DoTrigger, Job: "a"})
			r.advance(time.Minute)
			if len(reply) > 0 {
				t.Fatal("a reply came while the store was down")
			}
			if _, err := r.engine.Do(t.Context(), model.Command{Verb: model.DoTrigger, Job: "a"}); !errors.Is(err, errDown) {
				t.Errorf("Do = %v, want the store's error at once", err)
			}
			if a, err := r.engine.Ask(t.Context(), model.Query{Overview: true}); err != nil || a.Overview.Jobs != 1 {
				t.Errorf("Ask = %+v, %v", a, err)
			}

			r.store.set(func(s *testStore) { s.down = false })
			got := <-reply
			r.advance(time.Second)
			r.wantHistory("a succeeded")
			if got[0].Runs[0] != r.history()[0].ID {
				t.Errorf("the reply names %v, and the run is %s", got[0].Runs, r.history()[0].ID)
			}
		})
	}
}

func TestALongBacklogRunsInOrderAndDelaysNoOtherJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests = 5000 // More than the core keeps in memory.
		r := start(t, "history: {max_runs: 9999}\njobs: [{name: busy, command: x}, {name: other, command: x}]")
		r.runner.setDurations(map[string]time.Duration{"busy": time.Millisecond})
		commands := slices.Repeat([]model.Command{{Verb: model.DoTrigger, Job: "busy"}}, requests)
		if _, err := r.engine.Do(t.Context(), append(commands, model.Command{Verb: model.DoTrigger, Job: "other"})...); err != nil {
			t.Fatal(err)
		}
		r.advance(time.Minute)
		began := r.runner.began
		for i, record := range r.history() {
			if want := time.Duration(i%requests) * time.Millisecond; record.Status != model.Succeeded || record.StartedAt.Sub(began) != want {
				t.Fatalf("request %d is %s, and started at %s, not %s", i, record.Status, record.StartedAt.Sub(began), want)
			}
		}
		r.wantEvents(event.RunSucceeded, requests+1)
	})
}
