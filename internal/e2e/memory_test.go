//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// memoryCap is the most that an engine may take, in MiB. Each test gives it more than that to hold.
const memoryCap = 160

// largeRequests is how many requests of largeInput add up to more than memoryCap.
const largeRequests = 170

func largeInput() map[string]string { return map[string]string{"doc": strings.Repeat("x", 1_000_000)} }

// newCappedDir returns a test environment whose engines collect garbage well before memoryCap.
func newCappedDir(t *testing.T, jobs string) *testDir {
	s := newTestDir(t, jobs)
	s.env = append(s.env, "GOMEMLIMIT=70MiB")
	return s
}

// checkPeak fails the test if the engine's resident memory has ever passed memoryCap.
func (e *engine) checkPeak(after string) {
	e.t.Helper()
	e.checkPeakOf(process(e.cmd.Process.Pid), memoryCap, after)
}

// checkPeakOf fails the test if the process's resident memory has ever passed limit MiB.
func (e *engine) checkPeakOf(p process, limit int, after string) {
	e.t.Helper()
	_, rest, _ := strings.Cut(readFile(e.t, fmt.Sprintf("/proc/%d/status", int(p))), "VmHWM:")
	var kib int
	_, err := fmt.Sscan(rest, &kib)
	must(e.t, err)
	e.t.Logf("peak after %s: %d MiB", after, kib>>10)
	if kib>>10 > limit {
		e.t.Fatalf("after %s, the peak is %d MiB", after, kib>>10)
	}
}

// startUnlogged starts an engine whose log is discarded, for tests that print more than they could keep.
func (s *testDir) startUnlogged() *engine {
	s.t.Helper()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(s.t, err)
	defer null.Close()
	cmd := s.command(built("sidereal"), "run")
	cmd.Stdout = null
	e := s.spawn(cmd)
	s.until("the engine is ready", func() bool { return s.client().Ready(s.t.Context()) == nil })
	return e
}

// queueLarge adds largeRequests timers that are already due, spread over the jobs.
func (s *testDir) queueLarge(jobs ...string) {
	s.t.Helper()
	request := client.TriggerRequest{Inputs: largeInput(), At: time.Now()}
	for i := range largeRequests {
		request.Job = jobs[i%len(jobs)]
		_, err := s.client().Trigger(s.t.Context(), request)
		must(s.t, err)
	}
}

func (s *testDir) counts() client.Counts {
	s.t.Helper()
	status, err := s.client().Status(s.t.Context())
	must(s.t, err)
	return status.Counts
}

// countWhole counts the job's records with that status that still have largeInput.
func (s *testDir) countWhole(job string, status client.RunStatus) (n int) {
	s.t.Helper()
	want := largeInput()["doc"]
	for query := (client.RunsQuery{Job: job, Status: status, Limit: 1000}); ; {
		page, err := s.client().Runs(s.t.Context(), query)
		must(s.t, err)
		for _, run := range page.Runs {
			if run.Inputs["doc"] == want {
				n++
			}
		}
		if page.Next == "" {
			return n
		}
		query.Before = page.Next
	}
}

func TestMemoryWithLargeRequestsOfManyJobs(t *testing.T) {
	t.Parallel()
	var jobs []string
	file := "jobs:\n"
	for i := range largeRequests {
		jobs = append(jobs, fmt.Sprint("job", i))
		file += fmt.Sprintf("  - {name: job%d, plugin: probe, data: {do: count}, inputs: [doc]}\n", i)
	}
	s := newCappedDir(t, file)
	e := s.start("--standby")
	s.queueLarge(jobs...)
	e.checkPeak("queueing")
	e.kill()

	e = s.start()
	_, err := s.client().Standby(t.Context(), client.StandbyRequest{Off: true})
	must(t, err)
	s.until("all have run", func() bool { return len(e.all(event{Event: "run.succeeded"})) == largeRequests })
	e.checkPeak("the restart")
	if n := s.countWhole("", client.Succeeded); n != largeRequests {
		t.Errorf("%d of %d records have their input", n, largeRequests)
	}
	timeline, err := s.client().Timeline(t.Context(), client.TimelineQuery{JobsQuery: client.JobsQuery{Limit: largeRequests}})
	must(t, err)
	if last := timeline.Lanes[len(timeline.Lanes)-1].Runs; len(last) != 1 || !last[0].InputsOmitted {
		t.Error("the timeline's last lane does not have one record with its input omitted")
	}
	e.checkPeak("reading history")
	e.stop()
}

func TestMemoryWithLargeRequestsOfOneJob(t *testing.T) {
	t.Parallel()
	const file = "jobs:\n  - {name: %s, plugin: probe, data: {do: count}, inputs: [%s], cron: '@yearly', paused: true}\n"
	s := newCappedDir(t, fmt.Sprintf(file, "old", "doc"))
	e := s.start()
	s.queueLarge("old")
	e.kill()

	e = s.start()
	s.write("jobs.yaml", fmt.Sprintf(file, "old", "other"))
	e.await(rejected(fmt.Sprint(largeRequests, " waiting requests")))
	e.checkPeak("checking an edit")

	e.edit(fmt.Sprintf(file, "new, renamed_from: old", "doc"))
	s.until("all have moved", func() bool {
		job, err := s.client().Job(t.Context(), "new")
		return err == nil && job.Queued == largeRequests
	})
	e.checkPeak("a rename")

	// On a busy machine, one call can time out. It then says to repeat it.
	s.until("all are cancelled", func() bool {
		_, err := s.client().Cancel(t.Context(), client.CancelRequest{Job: "new", Queued: true})
		return err == nil
	})
	if n := s.countWhole("new", client.Cancelled); n != largeRequests {
		t.Errorf("%d of %d requests were cancelled", n, largeRequests)
	}
	e.checkPeak("cancelling")

	s.output("why", "new", "2020-01-01T00:00:00Z")
	s.output("why", "new")
	e.checkPeak("why")
	e.stop()
}

func TestMemoryWithManyRunsThatFlood(t *testing.T) {
	t.Parallel()
	const runs = 120
	// Each run prints more than is kept, and then waits until all have.
	s := newCappedDir(t, fmt.Sprintf(`thread_pools: {default: {size: %d}}
jobs:
  - name: flood
    overlap: allow
    command: seq -f %%01000.0f 600; touch printed/$$; read -r line <>gate
`, runs))
	must(t, os.Mkdir(s.path("printed"), 0o755))
	must(t, syscall.Mkfifo(s.path("gate"), 0o600))
	gate, err := os.OpenFile(s.path("gate"), os.O_RDWR, 0)
	must(t, err)
	defer gate.Close()
	e := s.startUnlogged()
	_, err = s.client().TriggerMany(t.Context(), slices.Repeat([]client.TriggerRequest{{Job: "flood"}}, runs))
	must(t, err)
	s.until("all have printed", func() bool {
		printed, _ := os.ReadDir(s.path("printed"))
		return len(printed) == runs
	})
	_, err = gate.WriteString(strings.Repeat("\n", runs))
	must(t, err)
	s.until("all have succeeded", func() bool {
		page, err := s.client().Runs(t.Context(), client.RunsQuery{Status: client.Succeeded, Limit: runs})
		return err == nil && len(page.Runs) == runs
	})
	e.checkPeak("the floods")
	plugins := process(e.cmd.Process.Pid).children()
	if len(plugins) == 0 {
		t.Fatal("the engine has no plugin process")
	}
	for _, plugin := range plugins {
		e.checkPeakOf(plugin, 100, "the floods, in a plugin")
	}
	e.stop()
}

func TestMemoryWithLargeRetries(t *testing.T) {
	t.Parallel()
	s := newCappedDir(t, `jobs:
  - {name: flaky, plugin: probe, data: {do: fail}, inputs: [doc], overlap: allow, retry: {attempts: 2, delay: 1h}}
  - {name: next, plugin: probe, data: {do: count}, inputs: [doc], after: {job: flaky, status: [cancelled]}}
`)
	e := s.start()
	s.queueLarge("flaky")
	s.until("all wait for a retry", func() bool { return len(e.all(event{Event: "run.retrying"})) == largeRequests })
	e.checkPeak("the first attempts")
	e.kill()

	e = s.start()
	e.checkPeak("the restart")
	// On a busy machine one request can time out before it has rewritten all the records.
	s.until("all are cancelled", func() bool {
		_, err := s.client().Cancel(t.Context(), client.CancelRequest{Job: "flaky"})
		return err == nil
	})
	s.until("all followers have run", func() bool { return len(e.all(succeeded("next"))) == largeRequests })
	if n := s.countWhole("next", client.Succeeded); n != largeRequests {
		t.Errorf("%d of %d followers got the input", n, largeRequests)
	}
	e.checkPeak("cancelling")
	e.stop()
}
