//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"testing"
)

func TestPoolLimitPriorityAndResize(t *testing.T) {
	t.Parallel()
	sized := func(size int) string {
		jobs := fmt.Sprintf("thread_pools: {small: {size: %d}}\n", size) + ticking
		for _, p := range []int{3, 8, 1, 6, 7, 2, 5, 4} {
			jobs += fmt.Sprintf("  - {name: p%d, priority: %[1]d, pool: small, plugin: probe, at: now, data: {gate: p%[1]d}}\n", p)
		}
		return jobs
	}
	s := newTestDir(t, sized(2))
	e := s.start()
	// going lets the runs in release end, and then checks that exactly the jobs in want are running.
	going := func(want []string, release ...string) {
		t.Helper()
		for _, job := range release {
			s.openGate(job)
			e.await(succeeded(job))
		}
		for _, job := range want {
			s.awaitEntry(job, "begin", 1)
		}
		e.awaitNewRuns("tick") // This gives the engine time to start any excess runs.
		if got, _ := inProgress(s.journal()); !slices.Equal(got, want) {
			e.fatalf("%v are in progress, want %v", got, want)
		}
	}
	going([]string{"p7", "p8"})
	going([]string{"p6", "p7"}, "p8")
	going([]string{"p5", "p7"}, "p6")
	if _, most := inProgress(s.journal()); most != 2 {
		t.Errorf("a pool of 2 had %d runs in progress", most)
	}
	e.edit(sized(4))
	going([]string{"p3", "p4", "p5", "p7"})
	e.edit(sized(1))
	going([]string{"p3"}, "p4", "p5", "p7")
	going([]string{"p2"}, "p3")
	going(nil, "p2", "p1")
}

// inProgress replays a journal, ignoring the job "tick". It returns the jobs that are
// running at the end, and the largest number that ran at once.
func inProgress(journal []entry) (jobs []string, most int) {
	for _, n := range journal {
		if n.Step == "end" {
			jobs = slices.DeleteFunc(jobs, func(job string) bool { return job == n.Job })
		} else if n.Job != "tick" {
			jobs = append(jobs, n.Job)
		}
		most = max(most, len(jobs))
	}
	slices.Sort(jobs)
	return jobs, most
}
