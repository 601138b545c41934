package worker

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const mebibyte = 1 << 20

// hold is a command that keeps that many MiB until it is killed. dd fills its buffer, and then blocks on the pipe.
func hold(mebibytes int) string {
	return fmt.Sprintf("(dd if=/dev/zero bs=%dM count=1 | sleep 600)", mebibytes)
}

func TestUsageIsReportedWhateverTheOutcome(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	for _, end := range []string{"true", "false"} {
		usage := r.run(t, command("dd if=/dev/zero of=/dev/null bs=100M count=2; "+end)).Usage
		if usage == nil || usage.CPUMillis == 0 || usage.PeakMemory < 100*mebibyte || usage.PeakMemory > 120*mebibyte {
			t.Errorf("%s: got %+v, want some CPU time and about 100 MiB", end, usage)
		}
	}
	if got := r.run(t, command("true", "dir", "/no/such/folder")); got.Usage != nil {
		t.Errorf("a command that did not start used %+v", got.Usage)
	}
}

func TestASmallCommandIsNotChargedThePluginsMemory(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	if usage := r.run(t, command("echo; sleep 1; echo")).Usage; usage.PeakMemory == 0 || usage.PeakMemory > 10*mebibyte {
		t.Errorf("got %+v", usage)
	}
	for range 10 {
		if usage := r.run(t, command("true")).Usage; usage.PeakMemory > 10*mebibyte {
			t.Errorf("a command that ends at once got %+v", usage)
		}
	}
}

func TestMaxMemoryCoversAllOfARunsProcesses(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	var lastRun atomic.Int64
	for name, script := range map[string]string{
		"one process":             hold(70),
		"the sum of two":          hold(35) + " & " + hold(35),
		"an orphan":               "(" + hold(70) + " &); sleep 600",
		"another session":         "setsid -w sh -c '" + hold(70) + "'",
		"after the command ended": hold(70) + " &",
		"ignoring SIGTERM":        "trap '' TERM; " + hold(70),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := command(script)
			start.Run += event.RunID(lastRun.Add(1))
			start.Job.MaxMemory = 50 * mebibyte
			start.Job.KillGrace = 1 << 50
			got := r.run(t, start)
			if got.Status != model.Failed || got.Reason != event.ReasonMemory || !strings.Contains(got.Error, "max_memory is 50.0 MiB") || got.Usage.PeakMemory <= 50*mebibyte {
				t.Errorf("got %s (%s) %q, %+v", got.Status, got.Reason, got.Error, got.Usage)
			}
		})
	}
}

func TestSharedMemoryCountsOnce(t *testing.T) {
	t.Parallel()
	// The shell and its six subshells share one 10 MB variable.
	start := command(`big=$(head -c 10000000 /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6; do (sleep 1; :) & done; wait`)
	start.Job.MaxMemory = 60 * mebibyte
	if got := newFixture(t).run(t, start); got.Status != model.Succeeded {
		t.Errorf("got %s: %s", got.Status, got.Error)
	}
}

func TestTheKernelPicksACommandBeforeTheEngine(t *testing.T) {
	t.Parallel()
	before, _ := os.ReadFile("/proc/self/oom_score_adj")
	got := newFixture(t).run(t, command("cat /proc/self/oom_score_adj /proc/"+strconv.Itoa(os.Getpid())+"/oom_score_adj"))
	if want := []string{"1000", strings.TrimSpace(string(before))}; !slices.Equal(texts(got.Output), want) {
		t.Errorf("got %q, want %q", texts(got.Output), want)
	}
}
