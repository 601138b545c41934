//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// drained reports whether the jobs have no queued, retrying or running runs.
func (s *testDir) drained(jobs ...string) bool {
	for _, job := range jobs {
		for _, status := range []client.RunStatus{client.Queued, client.Retrying, client.Running} {
			page, err := s.client().Runs(s.t.Context(), client.RunsQuery{Job: job, Status: status, Limit: 1})
			must(s.t, err)
			if len(page.Runs) > 0 {
				return false
			}
		}
	}
	return true
}

func TestStateAndRequestsThroughFiftyKills(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, header+`
  - {name: sdk, plugin: probe, every: 20ms, data: {do: tally}}
  - name: shell
    every: 30ms
    recover: true
    command: |
      n=$(tr -cd 0-9 < "$SIDEREAL_STATE_FILE")
      echo "{\"N\": $((n + 1))}" > "$SIDEREAL_STATE_FILE"
      sleep 0.02
  - {name: follows, plugin: probe, after: sdk, recover: true}
  - {name: waits, plugin: probe, at: now, retry: {attempts: 3, delay: 1h}, data: {do: fail}}
listeners:
  - {name: hears, plugin: probe, events: [run.succeeded], match: {job: sdk}, backlog: 100000}
`)
	e := s.start()
	e.await(event{Event: "run.retrying", Job: "waits"})
	waiting := s.history("waits")[0]
	random := rand.New(rand.NewPCG(3, 4))
	interruptions := map[string]int{}
	for range 50 {
		e.await(succeeded("sdk"))
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond)))) // The kill may come at any moment.
		e.kill()
		for _, r := range decodeLines[record](s, s.output("runs", "--json", "-n", "0")) {
			if r.Status == "running" {
				interruptions[r.Run]++
			}
		}
		e = s.start()
	}
	e.awaitNewRuns("shell")
	s.output("pause", "s*")
	s.until("all runs have ended", func() bool { return s.drained("sdk", "shell", "follows", "hears") })

	for _, job := range []string{"sdk", "shell"} {
		var state struct{ N int }
		must(t, json.Unmarshal([]byte(s.output("state", job)), &state))
		equal(t, "the counter of "+job, state.N, count(s.history(job), "succeeded"))
	}
	equal(t, "the waiting retry", s.history("waits")[0], waiting)
	equal(t, "the attempts of the waiting run", len(s.journalEntries("waits", "begin")), 1)
	recovered := 0
	for _, r := range slices.Concat(s.history("shell"), s.history("follows"), s.history("hears")) {
		if cuts := interruptions[r.Run]; r.ran() && (r.Status == "succeeded") != (cuts <= 3) {
			t.Errorf("wrong outcome after %d interruptions: %+v", cuts, r)
		} else if cuts > 0 {
			recovered++
		}
	}
	if recovered == 0 {
		t.Error("no kill interrupted a run")
	}
	s.checkOnceForEachCause(slices.DeleteFunc(s.history("sdk"), func(r record) bool { return r.Status != "succeeded" }))
}

func (s *testDir) checkOnceForEachCause(causes []record) {
	s.t.Helper()
	if followed := s.history("follows"); !slices.EqualFunc(causes, followed, func(a, b record) bool { return a.At.Equal(b.At) }) {
		s.t.Errorf("%d successes caused %d runs; want one run each, with the same scheduled time", len(causes), len(followed))
	}
	equal(s.t, "the listener's runs", len(s.history("hears")), len(causes))
	heardBy := map[string]string{}
	for _, n := range s.journalEntries("hears", "begin") {
		var cause struct{ Run string }
		must(s.t, json.Unmarshal([]byte(n.Event), &cause))
		if other, ok := heardBy[cause.Run]; ok && (other != n.Run || !n.Recovering) {
			s.t.Errorf("the listener ran again for an event, and not as a recovery: %+v", n)
		}
		heardBy[cause.Run] = n.Run
	}
}

func TestKeysRunOnceThroughAKill(t *testing.T) {
	t.Parallel()
	const keys, senders = 1000, 8
	s := newTestDir(t, "history: {max_runs: 10}\njobs: [{name: order, plugin: probe, inputs: [key], overlap: allow}]\n")
	byCommand := func() {
		for _, key := range []string{"0", "499", "999"} {
			s.output("trigger", "order", "--key", key, "--input", "key="+key)
		}
	}
	var runOf sync.Map
	var answered atomic.Int64
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	e := s.start()
	byCommand()
	for first := range senders {
		sending.Go(func() {
			apiClient := s.client()
			// Neighbouring senders send the same key at about the same time.
			for i := first; i < 2*keys && t.Context().Err() == nil; {
				key := strconv.Itoa(i / 2)
				got, err := apiClient.Trigger(t.Context(), client.TriggerRequest{Job: "order", Key: key, Inputs: map[string]string{"key": key}})
				if err != nil {
					time.Sleep(10 * time.Millisecond)
					continue
				}
				if run, known := runOf.LoadOrStore(key, got.Run); known && run != got.Run {
					t.Errorf("requests with the key %s returned two runs, %s and %s", key, run, got.Run)
				}
				answered.Add(1)
				i += senders
			}
		})
	}
	s.until("half of the requests are answered", func() bool { return answered.Load() >= keys })
	e.kill()
	cutOff := slices.DeleteFunc(s.history("order"), func(r record) bool { return r.Status != "running" })
	e = s.start()
	s.until("all requests are answered", func() bool { return answered.Load() == 2*keys })
	s.until("all have run", func() bool { return s.drained("order") })
	e.stop()
	s.start()
	s.until("history is pruned", func() bool { return len(s.history("order")) < keys/2 })
	byCommand()
	s.until("all have run", func() bool { return s.drained("order") })

	ran := map[string]int{}
	for _, n := range s.journalEntries("order", "begin") {
		ran[n.Key]++
	}
	for i := range keys {
		key := strconv.Itoa(i)
		if ran[key] > 1 || ran[key] == 0 && !slices.ContainsFunc(cutOff, func(r record) bool { return r.Key == key }) {
			t.Errorf("the key %s ran %d times", key, ran[key])
		}
	}
}

func TestTenThousandFilesThroughAKill(t *testing.T) {
	t.Parallel()
	const files = 10_000
	s := newTestDir(t, header+"  - {name: intake, plugin: probe, watch: in/*, settle: 200ms, overlap: allow, recover: true}\n")
	s.shell(fmt.Sprintf("mkdir arriving; cd arriving; seq %d | xargs touch", files))
	e := s.start()
	s.shell("mv arriving in")
	for range 500 {
		e.await(succeeded("intake"))
	}
	e.kill()
	e = s.start()
	// A new file is queued after the existing files, so they have all been queued once it has.
	deliver := func(name string) {
		s.write(name, "")
		s.until(name+" is queued", func() bool {
			newest, err := s.client().Runs(t.Context(), client.RunsQuery{Job: "intake", Limit: 1})
			must(t, err)
			return newest.Runs[0].File == s.path(name)
		})
		s.until("all have run", func() bool { return s.drained("intake") })
	}
	deliver("in/later")
	e.stop()
	e = s.start()
	deliver("in/last")
	e.stop()

	runOf := map[string]string{}
	for _, n := range s.journalEntries("intake", "begin") {
		if run, again := runOf[n.File]; again && (run != n.Run || !n.Recovering) {
			t.Fatalf("ran again, and not as a recovery: %+v", n)
		}
		runOf[n.File] = n.Run
	}
	equal(t, "files that ran", len(runOf), files+2)
	equal(t, "successes", count(s.history("intake"), "succeeded"), files+2)
}
